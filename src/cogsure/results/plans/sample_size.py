"""The result of `sample_size`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure import __version__
from cogsure.analysis.planning.sample_size import FITTED
from cogsure.analysis.planning.scenario import Scenario
from cogsure.core.arrays import Seed
from cogsure.core.model import Model
from cogsure.core.works import Citation
from cogsure.results.plans.pilot import Pilot
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.methods import conventions_words, model_words, seed_words
from cogsure.results.text.printout import Grid, Printout
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page

_EFFECTS = {
    "within": "an effect on {} within people",
    "between": "a difference in {} between two groups",
    "mean": "the mean of {}",
}


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize(Reportable):
    """What each combination of participants and trials would give."""

    #: A row a design: participants (in all), trials (a person and condition), power with its
    #: Monte Carlo power_error, width, reliability, difference_reliability (within people), cost,
    #: and whether it is `enough`.
    table: pd.DataFrame
    goals: Mapping[str, float]
    _scenario: Scenario
    _title: str
    #: Those of the design as it was given.
    _trials: int
    _assumptions: Sequence[str]
    _advice: Sequence[str]
    #: The opening of the methods paragraph: what was planned, and how.
    _planned: Citation

    @property
    def fewest(self) -> pd.DataFrame:
        """For each number of trials, the row with the fewest participants that meets every goal."""
        rows = self.table[self.table.enough].groupby("trials").head(1)
        return rows.drop(columns=["enough", "power_error"]).reset_index(drop=True)

    @property
    def cheapest(self) -> dict[str, float] | None:
        """The cheapest row that meets every goal, or None if none does."""
        enough = self.table[self.table.enough].drop(columns="enough")
        rows = enough.nsmallest(1, "cost").to_dict("records")
        return {str(name): value for name, value in rows[0].items()} if rows else None

    def plot(self) -> "Figure":
        """Contours over participants and trials, a panel a goal."""
        from cogsure.results.figures.plans import sample_size_plot

        return sample_size_plot(self.table, self.goals, self.cheapest, self._title)

    @property
    def _methods(self) -> Citation:
        if best := self.cheapest:
            found = f"The cheapest design tried with {self._goals} has {self._design(best)}"
        else:
            found = f"No design tried gives {self._goals}. {self._largest}"
        said = [self._planned.words, *self._assumptions, found, *self._as_given, *self._weak(best)]
        words = " ".join(said)
        return self._planned._replace(words=words)

    def printout(self) -> Printout:
        if best := self.cheapest:
            shown, caption = self.fewest, f"The fewest participants for {self._goals}"
            verdict = " ".join([self._design(best), *self._as_given])
        else:
            shown = self.table.groupby("trials").tail(1).drop(columns=["enough", "power_error"])
            caption = "With the most participants"
            verdict = f"No design here gives {self._goals}; try more participants or trials."
        rows = [
            [_entry(name, value) for name, value in row.items()] for row in shown.to_dict("records")
        ]
        grid = Grid.of(list(shown), rows, caption, range(shown.shape[1]))
        remarks = {
            "Cheapest": [verdict, *self._weak(best)],
            "Assumes": self._assumptions,
            "Error": self._error(best),
            "Advice": self._advice,
        }
        return Printout(self._title, [grid], remarks)

    def _page(self) -> "Page":
        from cogsure.results.text.page import Page, Picture, Section, methods_section

        shown = self.shown()
        verdict, *concerns = shown.remarks["Cheapest"]
        concerns += [] if self.cheapest else [self._largest]
        has_contours = self.table[["participants", "trials"]].nunique().min() > 1
        figure = [Picture.of(self.plot(), "What each design would give")] if has_contours else []
        assumed = [*shown.remarks["Assumes"], *shown.remarks.get("Assumed", ())]
        sections = [
            Section("The plan", [*figure, *shown.grids, *self._error(self.cheapest)]),
            Section("Assumptions", [assumed]),
            methods_section(self._methods),
        ]
        scope = "This holds if people follow the model, and differ as the assumptions below say."
        return Page(self._title, verdict, concerns, scope, sections)

    @property
    def _goals(self) -> str:
        return " and ".join(
            f"{name} of at {'most' if name == 'width' else 'least'} {goal:g}"
            for name, goal in self.goals.items()
        )

    @property
    def _largest(self) -> str:
        return f"The largest has {self._design(self.table.tail(1).to_dict('records')[0])}"

    @property
    def _as_given(self) -> list[str]:
        """The cheapest design rests on costs that the user may never have thought of."""
        best, own = self.cheapest, self.fewest[self.fewest.trials == self._trials]
        if not best or best["trials"] == self._trials:
            return []
        text = f"With {self._trials:,} trials it takes {{:,}} participants."
        return [text.format(size) for size in own.participants]

    def _design(self, row: Mapping[Any, float]) -> str:
        each = " in each condition" * (self._scenario.compare == "within")
        split = " in two groups" * (self._scenario.compare == "between")
        split += f" of {row['participants'] // 2:,}" * bool(split and not row["participants"] % 2)
        return (
            f"{row['participants']:,} participants{split} with {row['trials']:,} trials{each}: "
            f"power {row['power']:.2f}, expected interval width {row['width']:.3g}, "
            f"reliability {row['reliability']:.2f}."
        )

    def _weak(self, best: Mapping[str, float] | None) -> list[str]:
        """Fisher information is too hopeful where one person's trials say little."""
        if not (best and self._scenario.joint):
            return []
        text = (
            "Most of the spread in people's values of this is error. In such designs the true "
            "power can be lower by up to .2, so leave a margin or add trials."
        )
        return [text] * (best.get("difference_reliability", best["reliability"]) < 0.5)

    def _error(self, best: Mapping[str, float] | None) -> list[str]:
        if not best or "power" not in self.goals or not best["power_error"] >= 0:
            return []
        rows = self.table[self.table.trials == best["trials"]]
        text = f"The Monte Carlo error of the cheapest design's power is {best['power_error']:.4f}"
        if len(rows) > 1 and best["power"] < 0.999:
            slope = np.gradient(rows.power, rows.participants)[
                rows.participants == best["participants"]
            ]
            text += f", or {best['power_error'] / slope[0]:.1f} participants"
        return [f"{text}. The plan is an approximation, which can be out by a few points more."]


def _entry(name: Any, value: float) -> str:
    if value != value:
        return "-"
    if name == "width":
        return f"{value:#.3g}".removesuffix(".")
    whole = name in ("participants", "trials", "cost")
    return f"{value:,.2f}".removesuffix(".00" * whole)


def size_title(model: Model, scenario: Scenario, deadline: float | None) -> str:
    effect = _EFFECTS[scenario.compare].format(scenario.parameter)
    return f"{model.name}: sample size for {effect}{deadline_words(deadline)}"


def planned(
    model: Model, conventions: str, scenario: Scenario, deadline: float | None, rng: Seed
) -> Citation:
    cited = model_words(model.name, model.citation)
    effect = _EFFECTS[scenario.compare].format(scenario.parameter)
    sentences = [
        f"We planned the sample size for {effect}{deadline_words(deadline)}, under {cited.words}.",
        conventions_words(conventions),
        f"Power was computed with cogsure {__version__} ({seed_words(rng)}) from the noncentral t "
        "distribution, allowing for each person's measurement error.",
    ]
    return cited._replace(words=" ".join(filter(None, sentences)))


def assumptions(
    scenario: Scenario,
    level: float,
    costs: tuple[float, float],
    pilot: Pilot,
    deadline: float | None,
) -> list[str]:
    name, scales = scenario.parameter, scenario.scales
    people = ", ".join(
        f"{scales[own].label(own)} {scales[own].link(mean) + 0.0:.3g} ({scenario.sd[own]:.3g})"
        for own, mean in scenario.mean.items()
    )
    related = (
        "correlated as in the pilot" if np.tril(scenario.correlation, -1).any() else "independent"
    )
    analysis = (
        f"a hierarchical model of {scenario.analysed[name].label(name)}, fitted to all the trials"
        if scenario.joint
        else "a mixed model of each person's bias-corrected estimates"
    )
    shrunken = " of that model's shrunken estimates," * scenario.joint
    lines = [
        f"Parameters are normal and {related} across people, with means (SDs) {people}.",
        _effect(scenario),
        f"The analysis is a two-sided test at {level:g} and a {100 * (1 - level):g}% interval, "
        f"from {analysis}. The model is true, no person is lost, and no trial is lost"
        f"{' except to the deadline' * bool(deadline)}.",
        f"Reliability is the test-retest correlation{shrunken} if people do not change between "
        "sessions."
        + " That of estimates from each person's trials alone is lower."
        * scenario.joint,
        f"A person costs {costs[0]:g} and a trial {costs[1]:g}.",
    ]
    if held := scenario.people(FITTED, None).held:
        lines.append(f"{held:.0%} of people would pass a parameter's bound, and are held at it.")
    if pilot.mean:
        term = f" The effect is the one that it calls “{pilot.term}”." * bool(pilot.term)
        lines.append(
            f"Values that were not stated are a pilot's estimates, taken as true.{term} Items "
            "count as fixed."
        )
    return lines


def _effect(scenario: Scenario) -> str:
    name, effect, varies = scenario.parameter, scenario.effect, scenario.effect_sd
    if scenario.compare == "mean":
        return f"The mean of {name} is tested against {scenario.null + 0.0:.3g}."
    within = scenario.compare == "within"
    spread = varies if within else np.hypot(scenario.sd[name], varies / np.sqrt(2))
    details = [f"SD across people {varies:.3g}"] * bool(within or varies)
    if spread and effect:
        details.append(f"Cohen's d{'z' * within} of {abs(effect) / spread:.2g} in true values")
    said = f" ({'; '.join(details)})" * bool(details)
    return (
        f"In the second {'condition' if within else 'group'}, {scenario.scales[name].label(name)} "
        f"differs by {effect:.3g}{said}, and nothing else does."
    )


def advice(scenario: Scenario, taken: Sequence[str]) -> list[str]:
    """For the user, and so no part of the report. `taken` are the options that a pilot gave."""
    name, analysed = scenario.parameter, scenario.analysed[scenario.parameter]
    rough = (
        f"A small pilot gives only a rough {' and '.join(taken)}. Also plan with values of your "
        "own, such as the smallest effect of interest."
    )
    skewed = (
        f"If people's {name} is skewed, give parameter='{analysed.name}({name})', with its SD and "
        "effect on that scale."
    )
    return [rough] * bool(taken) + [skewed] * (scenario.scales[name] is not analysed)
