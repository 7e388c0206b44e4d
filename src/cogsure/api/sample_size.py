"""`sample_size`: how many participants, and how many trials from each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.population import Scenario, measure, predict
from cogsure.api.inputs import deadline_words, read_experiment
from cogsure.api.scenarios import read_number, read_scenario
from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.results.fit.result import Fit
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TRIALS, MAX_TRIAL_COUNTS, MAX_PARTICIPANTS, MAX_SIZES = 20_000, 50, 1_000_000, 10_000
_PARTICIPANTS = np.r_[4:200, 200:500:10, 500:2001:50]
_SCALES = 2 ** np.arange(-2, 2.1, 2 / 3)
_EFFECTS = {
    "within": "an effect on {} within people",
    "between": "a difference in {} between two groups",
    "mean": "the mean of {}",
}


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize(Printable):
    """What each combination of participants and trials would give."""

    #: A row a design: participants (in all), trials (a person and condition), power, width,
    #: reliability, difference_reliability (within people), cost, and whether it is `enough`.
    table: pd.DataFrame
    goals: Mapping[str, float]
    _scenario: Scenario
    _title: str
    _assumptions: Sequence[str]

    @property
    def cheapest(self) -> dict[str, float] | None:
        """The cheapest row that meets every goal, or None if none does."""
        rows = self._frontier.nsmallest(1, "cost").to_dict("records")
        return {str(name): value for name, value in rows[0].items()} if rows else None

    def plot(self) -> "Figure":
        """Contours over participants and trials, a panel a goal."""
        from cogsure.results.figures.sample_size import sample_size_plot

        return sample_size_plot(self.table, self.goals, self.cheapest, self._title)

    def printout(self) -> Printout:
        goals = " and ".join(
            f"{name} of at {'most' if name == 'width' else 'least'} {goal:g}"
            for name, goal in self.goals.items()
        )
        if best := self.cheapest:
            shown, caption = self._frontier, f"The fewest participants for {goals}"
            each = " in each condition" * (self._scenario.compare == "within")
            split = " in two groups" * (self._scenario.compare == "between")
            verdict = (
                f"{best['participants']:,} participants{split} with {best['trials']:,} trials"
                f"{each}: power {best['power']:.2f}, expected interval width {best['width']:.3g}, "
                f"reliability {best['reliability']:.2f}."
            )
        else:
            shown = self.table.groupby("trials").tail(1).drop(columns="enough")
            caption = "With the most participants"
            verdict = f"No design here gives {goals}; try more participants or trials."
        places = dict.fromkeys(("power", "reliability", "difference_reliability"), 2)
        cost = [f"{value:,.2f}".removesuffix(".00") for value in shown.cost]
        return Printout(
            self._title,
            [frame_grid(shown.round(places).assign(cost=cost), caption)],
            {"Cheapest": [verdict], "Assumes": self._assumptions},
        )

    @property
    def _frontier(self) -> pd.DataFrame:
        return self.table[self.table.enough].groupby("trials").head(1).drop(columns="enough")


def sample_size(
    model: Model,
    design: Any,
    at: Mapping[str, float] | Fit,
    *,
    parameter: str,
    sd: Mapping[str, float] | None = None,
    compare: str | None = None,
    effect: float | None = None,
    effect_sd: float | None = None,
    null: float | None = None,
    term: str | None = None,
    participants: int | Sequence[int] | None = None,
    trials: int | Sequence[int] | None = None,
    power: float | None = None,
    width: float | None = None,
    reliability: float | None = None,
    person_cost: float = 100,
    trial_cost: float = 1,
    significance_level: float = 0.05,
    deadline: float | None = None,
    columns: Mapping[str, str] | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> SampleSize:
    """Plan a study that `fit` will analyse with a `participant`.

    Parameters
    ----------
    design
        One person's experiment in one condition, as for `sampling_distribution`.
    at
        The population's means in the first condition or group; or a pilot `Fit` with a participant,
        which also gives whichever of `sd`, `compare`, `effect` and `effect_sd` you leave out.
    parameter, sd
        The parameter of interest, and each parameter's true SD between people (others: 0).
    compare
        "within" people (the default), "between" two groups, or the "mean" against `null`.
    effect, effect_sd
        The mean change in the second condition or group, and its true SD between people.
    term
        The pilot's effect to plan for, if it has several.
    participants, trials
        The grid: people in all, and trials a person and condition, in whole repetitions of the
        design. By default 4 to 2,000 people, and a quarter to four times the design.
    power, width, reliability
        Goals, all to be met. With none, a power of 0.8.
    person_cost, trial_cost
        In any one unit.
    significance_level
        Of the two-sided test. `width` is that of the matching interval: 95% for 0.05.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"drift": 1.5, "boundary": 1.3, "ndt": 0.3}
    >>> plan = cs.sample_size(
    ...     cs.DDM(), 100, at, parameter="drift", sd={"drift": 0.45}, effect=0.2, effect_sd=0.25
    ... )
    >>> plan.cheapest["power"] >= 0.8
    True
    """
    stated = {"compare": compare, "effect": effect, "effect_sd": effect_sd, "null": null}
    scenario = read_scenario(model, at, parameter, term, sd, **stated)
    goals = {
        name: read_number(name, goal, 0) if name == "width" else read_number(name, goal, 0, 1)
        for name, goal in {"power": power, "width": width, "reliability": reliability}.items()
        if goal is not None
    } or {"power": 0.8}
    if "power" in goals and not scenario.effect:
        raise InputError("Power needs an effect other than 0; give one, or a width or reliability.")
    level = read_number("significance_level", significance_level, 1e-10, 0.5)
    costs = read_number("person_cost", person_cost, 0), read_number("trial_cost", trial_cost, 0)
    experiment = read_experiment(model, design, columns, deadline)
    run = experiment.repeated(1).trials
    fewest = run * experiment.fewest_repetitions
    usual = (np.rint(experiment.trials * _SCALES / run) * run).clip(fewest, MAX_TRIALS // run * run)
    counts = _read_counts("trials", trials, usual, fewest, MAX_TRIALS, MAX_TRIAL_COUNTS)
    if (counts % run).any():
        raise InputError(f"trials must be multiples of {run}, the design's smallest whole run.")
    between = scenario.compare == "between"
    even = _PARTICIPANTS[_PARTICIPANTS % (1 + between) == 0]
    sizes = _read_counts(
        "participants", participants, even, 2 + 2 * between, MAX_PARTICIPANTS, MAX_SIZES
    )

    parts = []
    for count in counts:
        moments = measure(experiment.repeated(int(count // run)), scenario, rng, workers)
        cost = sizes * (costs[0] + costs[1] * count * (1 + (scenario.compare == "within")))
        found = predict(moments, scenario, sizes, level)
        parts.append(pd.DataFrame({"participants": sizes, "trials": count, **found, "cost": cost}))
    table = pd.concat(parts, ignore_index=True)
    table["enough"] = np.all(
        [
            table[key] <= goal if key == "width" else table[key] >= goal
            for key, goal in goals.items()
        ],
        axis=0,
    )
    title = f"{model.name}: sample size for {_EFFECTS[scenario.compare].format(parameter)}"
    title += deadline_words(deadline)
    return SampleSize(
        table, goals, scenario, title, _assumptions(scenario, level, costs, isinstance(at, Fit))
    )


def _read_counts(name: str, given: Any, usual: Array, least: int, most: int, limit: int) -> Array:
    counts = np.ravel(usual if given is None else given)
    if not (
        counts.dtype.kind in "iuf"
        and 0 < len(counts) <= limit
        and ((least <= counts) & (counts <= most) & (counts == np.floor(counts))).all()
    ):
        raise InputError(f"{name} must be 1 to {limit:,} whole numbers from {least} to {most:,}.")
    return np.unique(counts).astype(int)


def _assumptions(
    scenario: Scenario, level: float, costs: tuple[float, float], pilot: bool
) -> list[str]:
    name, effect = scenario.parameter, scenario.effect
    people = ", ".join(
        f"{own} {mean:.3g} ({scenario.sd[own]:.3g})" for own, mean in scenario.mean.items()
    )
    second = "condition" if scenario.compare == "within" else "group"
    lines = [
        f"Parameters are normal and independent across people, with means (SDs) {people}.",
        f"The mean of {name} is tested against {scenario.mean[name] - effect:z.3g}."
        if scenario.compare == "mean"
        else f"In the second {second}, {name} differs by {effect:.3g} (SD across people "
        f"{scenario.effect_sd:.3g}), and nothing else does.",
        f"A two-sided test at {level:g} and a {100 * (1 - level):g}% interval, from a mixed model "
        "of each person's bias-corrected estimates. The model is true, no person is lost, and "
        "no trial is lost except to a deadline.",
        "Reliability is the test-retest correlation if people do not change between sessions.",
        f"A person costs {costs[0]:g} and a trial {costs[1]:g}.",
    ]
    if held := scenario.people[1]:
        lines.append(f"{held:.0%} of people would pass a parameter's bound, and are held at it.")
    if pilot:
        lines.append(
            "Values not stated are a pilot's estimates, taken as true. A small pilot's effect is "
            "uncertain: also plan for the smallest effect of interest."
        )
    return lines
