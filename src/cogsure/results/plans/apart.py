"""The result of `tell_apart`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.analysis.planning.discrimination import Judge, Needs, Wanted, size_error
from cogsure.core.arrays import Seed
from cogsure.core.model import Model
from cogsure.core.works import Citation
from cogsure.results.plans import apart_words
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Grid, Printout, counted
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class TellingApart(Reportable):
    """How well a design tells models apart, and how large a study must be."""

    #: A row a true model: its people's commonest nearest `rival` and median `divergence`; the
    #: `chance` of a right pick for one person, with its Monte Carlo error `se`; and the `trials` a
    #: person, or the `people` in a group, that reach the wanted chance. Those are NaN if none do,
    #: and have Monte Carlo errors of their own.
    table: pd.DataFrame
    #: A row a person: their model and true values, their nearest `rival`, the `divergence` from it
    #: and any `divergence_se`, and their own `chance` of a right pick in so many `runs`.
    people: pd.DataFrame
    #: A row for each size that was tried: model, what was `varied` (trials or people), size,
    #: chance and se.
    curves: pd.DataFrame
    #: The `chance`, the `share` of people who follow the true model, and the design's `trials`.
    wanted: Mapping[str, float]
    _title: str
    _methods: Citation
    _remarks: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls,
        models: Mapping[str, Model],
        found: Mapping[str, Needs],
        judge: Judge,
        wanted: Wanted,
        trials: int,
        deadline: float | None,
        done: Sequence[str],
        rng: Seed,
    ) -> Self:
        each = {name: _people(name, list(models), own, judge) for name, own in found.items()}
        table = pd.DataFrame(
            {
                "model": name,
                "rival": each[name].rival.mode()[0],
                "divergence": each[name].divergence.median(),
                **dict(zip(("chance", "se"), own.picks.chance, strict=True)),
                "trials": own.trials or np.nan,
                "trials_se": size_error(own.by_trials, own.trials),
                "people": own.people or np.nan,
                "people_se": size_error(own.by_people, own.people),
            }
            for name, own in found.items()
        )
        curves = pd.DataFrame(
            [
                (name, varied, size, *chance)
                for name, own in found.items()
                for varied, curve in (("trials", own.by_trials), ("people", own.by_people))
                for size, chance in curve.items()
            ],
            columns=["model", "varied", "size", "chance", "se"],
        )
        people = pd.concat(each.values(), ignore_index=True)
        task = f"{counted(trials, 'trial')} a person{deadline_words(deadline)}"
        last = list(people.loc[:, "rival":"runs"])
        return cls(
            table,
            people[[*people.columns.difference(last, sort=False), *last]],
            curves,
            {"chance": wanted.chance, "share": wanted.share, "trials": trials},
            f"Telling {len(models)} models apart by {judge.criterion.upper()}, with {task}",
            apart_words.methods(models, found, judge, wanted, trials, task, done, rng),
            apart_words.remarks(found, each, judge, wanted, trials, done),
        )

    def plot(self) -> "Figure":
        """Each person's divergence, and the chance of a right pick by trials and by people."""
        from cogsure.results.figures.apart import apart_plot

        return apart_plot(self.people, self.curves, self.wanted, self._title)

    def printout(self) -> Printout:
        return Printout(self._title, [self._grid()], self._remarks)

    def _grid(self) -> Grid:
        sizes = {
            name: self.table[name].map(lambda size: f"{size:,.0f}".replace("nan", "-"))
            for name in self.table.loc[:, "trials":]
        }
        shown = self.table.assign(divergence=self.table.divergence.map("{:.3g}".format), **sizes)
        grid = frame_grid(shown, errors={"chance": "se", "se": "se"})
        return replace(grid, numeric=range(2, shown.shape[1]))

    def _page(self) -> "Page":
        from cogsure.results.text.page import Page, Picture, Section, methods_section

        remarks, errors = self._remarks, {"chance": "se", "se": "se"}
        figure = Picture.of(self.plot(), "The chance of picking the true model")
        lines = (Section(key, [list(remarks[key])]) for key in ("Trials", "People", "Meaning"))
        sections = [
            Section("The plan", [figure, self._grid(), *lines]),
            Section("Each size tried", [frame_grid(self.curves, errors=errors)]),
            methods_section(self._methods),
        ]
        scope = (
            "This holds if people follow one of these models, with true values like those given."
        )
        unmet = [
            line
            for key in ("Trials", "People")
            for line, size in zip(remarks[key], self.table[key.lower()], strict=True)
            if np.isnan(size)
        ]
        concerns = [*unmet, *remarks["Trust"]]
        return Page(self._title, " ".join(remarks["Verdict"]), concerns, scope, sections)


def _people(name: str, models: Sequence[str], found: Needs, judge: Judge) -> pd.DataFrame:
    rivals = [index for index, other in enumerate(models) if other != name]
    nearest = np.array(rivals)[np.nan_to_num(found.divergence[:, rivals], nan=np.inf).argmin(1)]
    place, right = (np.arange(len(nearest)), nearest), found.picks.right
    own = {
        "rival": np.where(np.isnan(found.divergence[place]), None, np.array(models)[nearest]),
        "divergence": found.divergence[place],
        **({"divergence_se": found.error[place]} if found.error.any() else {}),
        "chance": pd.DataFrame(right).mean(axis=1),
        "runs": np.isfinite(right).sum(1),
    }
    # A user's parameter may have the name of one of this table's own columns.
    taken = {"model", *own}
    values = {f"true_{k}" if k in taken else k: v for k, v in judge.people[name].items()}
    return pd.DataFrame({"model": name, **values, **own})
