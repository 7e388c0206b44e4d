"""The result of `sample_size`, and what a pilot fit says of the population to plan for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING, Any

import pandas as pd

from cogsure.analysis.planning.sample_size import Scenario
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
        from cogsure.results.figures.plans import sample_size_plot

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


def size_title(model: Model, scenario: Scenario, deadline: float | None) -> str:
    effect = _EFFECTS[scenario.compare].format(scenario.parameter)
    return f"{model.name}: sample size for {effect}{deadline_words(deadline)}"


def assumptions(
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


def read_pilot(
    model: Model, fit: Any, parameter: str, term: str | None, compare: str | None
) -> tuple[dict[str, float], dict[str, float], dict[str, Any]]:
    """The means, the SDs, and what the pilot says of the effect. It may be a saved fit."""
    if not hasattr(fit, "between"):
        raise InputError("A pilot must tell how people differ; fit it with a participant.")
    variances = fit.between.set_index(["parameter", "term"]).sd.pow(2).to_dict()
    if any((name, "Intercept") not in variances for name in model.free):
        raise InputError(f"The pilot must have effects for all of {', '.join(model.free)}.")
    cells = fit.constrained.groupby("parameter").estimate.mean()
    mean = {name: float(cells[name]) for name in model.free}
    own = {name: variances.get((name, "each cell"), 0) for name in model.free}
    sd = {name: sqrt(variances[name, "Intercept"] + own[name]) for name in model.free}
    rows = fit.effects[(fit.effects.parameter == parameter) & (fit.effects.term != "Intercept")]
    effects = dict(zip(rows.term, rows.estimate, strict=True))
    if compare == "mean" or (term is None and not effects):
        return mean, sd, {}
    simple = [name for name in effects if ":" not in name]
    term = simple[0] if term is None and len(effects) == len(simple) == 1 else term
    require_choice("term", term, simple)
    # The pilot's overall mean lies midway between the two conditions or groups.
    mean[parameter] -= effects[term] / 2
    within = (parameter, term) in variances
    found = {"effect": effects[term], "compare": compare or ("within" if within else "between")}
    if within and found["compare"] == "within":
        found["effect_sd"] = sqrt(variances[parameter, term] + 2 * own[parameter])
    return mean, sd, found
