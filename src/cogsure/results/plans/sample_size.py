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
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.methods import conventions_words, model_words, seed_words
from cogsure.results.text.printout import Printout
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
    _assumptions: Sequence[str]
    _advice: Sequence[str]
    #: The opening of the methods paragraph: what was planned, and how.
    _planned: Citation

    @property
    def cheapest(self) -> dict[str, float] | None:
        """The cheapest row that meets every goal, or None if none does."""
        rows = self._frontier.nsmallest(1, "cost").to_dict("records")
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
        words = " ".join([self._planned.words, *self._assumptions, found, *self._weak(best)])
        return self._planned._replace(words=words)

    def printout(self) -> Printout:
        if best := self.cheapest:
            shown, caption = self._frontier, f"The fewest participants for {self._goals}"
            verdict = self._design(best) + self._error(best)
        else:
            shown = self.table.groupby("trials").tail(1).drop(columns="enough")
            caption = "With the most participants"
            verdict = f"No design here gives {self._goals}; try more participants or trials."
        places = dict.fromkeys(("power", "reliability", "difference_reliability"), 2)
        cost = [f"{value:,.2f}".removesuffix(".00") for value in shown.cost]
        grid = frame_grid(
            shown.round(places).assign(cost=cost).drop(columns="power_error"), caption
        )
        remarks = {
            "Cheapest": [verdict, *self._weak(best)],
            "Assumes": [*self._assumptions, *self._advice],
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
            Section("The plan", [*figure, *shown.grids]),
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

    def _design(self, row: Mapping[Any, float]) -> str:
        each = " in each condition" * (self._scenario.compare == "within")
        split = " in two groups" * (self._scenario.compare == "between")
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

    def _error(self, best: Mapping[str, float]) -> str:
        rows = self.table[self.table.trials == best["trials"]]
        if "power" not in self.goals or not best["power_error"] >= 0:
            return ""
        text = f" The Monte Carlo error of that power is {best['power_error']:.4f}"
        if len(rows) > 1 and best["power"] < 0.999:
            slope = np.gradient(rows.power, rows.participants)[
                rows.participants == best["participants"]
            ]
            text += f", or {best['power_error'] / slope[0]:.1f} participants"
        return text + "."

    @property
    def _frontier(self) -> pd.DataFrame:
        return self.table[self.table.enough].groupby("trials").head(1).drop(columns="enough")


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
    scenario: Scenario, level: float, costs: tuple[float, float], pilot: bool
) -> list[str]:
    name, scales = scenario.parameter, scenario.scales
    people = ", ".join(
        f"{scales[own].label(own)} {scales[own].link(mean) + 0.0:.3g} ({scenario.sd[own]:.3g})"
        for own, mean in scenario.mean.items()
    )
    related = (
        "correlated as in the pilot" if np.tril(scenario.correlation, -1).any() else "independent"
    )
    second = "condition" if scenario.compare == "within" else "group"
    analysis = (
        f"a joint population's {scenario.analysed[name].label(name)}"
        if scenario.joint
        else "a mixed model of each person's bias-corrected estimates"
    )
    lines = [
        f"Parameters are normal and {related} across people, with means (SDs) {people}.",
        f"The mean of {name} is tested against {scenario.null + 0.0:.3g}."
        if scenario.compare == "mean"
        else f"In the second {second}, {scales[name].label(name)} differs by {scenario.effect:.3g} "
        f"(SD across people {scenario.effect_sd:.3g}), and nothing else does.",
        f"The analysis is a two-sided test at {level:g} and a {100 * (1 - level):g}% interval, "
        f"from {analysis}. The model is true, no person is lost, and no trial is lost except to a "
        "deadline.",
        "Reliability is the test-retest correlation if people do not change between sessions.",
        f"A person costs {costs[0]:g} and a trial {costs[1]:g}.",
    ]
    if held := scenario.people(FITTED, None).held:
        lines.append(f"{held:.0%} of people would pass a parameter's bound, and are held at it.")
    if pilot:
        lines.append(
            "Values that were not stated are a pilot's estimates, taken as true. Items count as "
            "fixed."
        )
    return lines


def advice(scenario: Scenario, pilot: bool) -> list[str]:
    """For the user, and so no part of the methods paragraph."""
    if pilot:
        return [
            "A small pilot's effect is uncertain: also plan for the smallest effect of interest."
        ]
    text = (
        "For skewed people, state a parameter on its natural scale, as in parameter='log(k)' or "
        "sd={'log(k)': 1.2}."
    )
    rescaled = any(scale is not scenario.analysed[name] for name, scale in scenario.scales.items())
    return [text] * (scenario.joint and rescaled)
