"""The result of `recover` for several models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cogsure.analysis.comparison.recovery import Measured, inverted, share
from cogsure.core.arrays import Array
from cogsure.core.works import Citation
from cogsure.engines.likelihood.contest import CRITERIA, Contest
from cogsure.results.plans.recovery import SCOPE, Recovery, Simulated, Study, labelled, with_error
from cogsure.results.text.methods import model_words
from cogsure.results.text.printout import Grid, Printout
from cogsure.results.text.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cogsure.results.text.page import Page

# The usual goal for power serves for picking a model too.
_ENOUGH = 0.8
_NOTABLE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecovery(Reportable):
    """How often each model is chosen for people who follow each."""

    #: For both criteria, a row for each true and chosen model: the `share` of the true model's
    #: people for whom that one is chosen, and the `inverse` share, each with its Monte Carlo error.
    table: pd.DataFrame
    #: The one that `confusion`, `inverse`, the verdict and the figure use.
    criterion: str
    title: str
    _simulated: Mapping[str, Simulated]
    _contests: Sequence[Contest]
    _study: Study
    _done: Sequence[str]
    _workers: int

    @classmethod
    def of(
        cls,
        simulated: Mapping[str, Simulated],
        contests: Sequence[Contest],
        criterion: str,
        study: Study,
        done: Sequence[str],
        workers: int,
    ) -> "ModelRecovery":
        parts, names = [], list(simulated)
        for own in CRITERIA:
            shares = Measured(*np.stack([share(one.wins(own)) for one in contests], 1))
            keys = {"true": np.repeat(names, len(names)), "chosen": np.tile(names, len(names))}
            values = [*shares, *(part.T for part in inverted(shares))]
            columns = zip(("share", "share_se", "inverse", "inverse_se"), values, strict=True)
            parts.append(
                pd.DataFrame({"criterion": own, **keys} | {k: v.ravel() for k, v in columns})
            )
        size = sum(len(one.trials) for one in contests)
        title = f"Recovery of {len(names)} models from {size:,} simulated people, {study.words}"
        table = pd.concat(parts, ignore_index=True)
        return cls(table, criterion, title, simulated, contests, study, done, workers)

    @property
    def confusion(self) -> pd.DataFrame:
        """Of the people who follow each model (row), the share for whom each is chosen."""
        return self._matrix("share")

    @property
    def confusion_se(self) -> pd.DataFrame:
        return self._matrix("share_se")

    @property
    def inverse(self) -> pd.DataFrame:
        """Of the people for whom each model is chosen (row), the share who follow each, if the
        models are equally common."""
        return self._matrix("inverse").T

    @property
    def inverse_se(self) -> pd.DataFrame:
        return self._matrix("inverse_se").T

    @cached_property
    def people(self) -> pd.DataFrame:
        """A row a simulated person and fitted model: n, parameters, loglik, aic, bic, and its share
        of being `chosen`."""
        parts, names = [], list(self._simulated)
        for (true, simulated), one in zip(self._simulated.items(), self._contests, strict=True):
            values = {"parameters": one.parameters, "loglik": one.loglik}
            values |= {name: one.criterion(name) for name in sorted(CRITERIA)}
            own = {"true": true, "model": np.tile(names, len(one.trials))}
            own["n"] = one.trials.repeat(len(names)).astype(int)
            own |= {
                k: v.ravel() for k, v in (values | {"chosen": one.wins(self.criterion)}).items()
            }
            parts.append(labelled(simulated.labels, len(names), own))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def recoveries(self) -> dict[str, Recovery]:
        """By model, the recovery of its own parameters from the same people. It is worked out when
        first asked for."""
        level = self._study.confidence_level
        return {
            name: Recovery.of(own, one.recovered(own.truth, level, self._workers), self._study)
            for (name, own), one in zip(self._simulated.items(), self._contests, strict=True)
        }

    @property
    def verdict(self) -> str:
        shares, names, name = (
            self.confusion.to_numpy(),
            list(self._simulated),
            self.criterion.upper(),
        )
        if (right := shares.diagonal()).min() >= _ENOUGH:
            return (
                f"This design tells the models apart: {name} picks the true one for at least "
                f"{right.min():.0%} of each model's people."
            )
        rival = (shares - np.eye(len(names))).argmax(1)
        missed = "; ".join(
            f"{right[at]:.1%} of the people who follow {names[at]} ({shares[at, rival[at]]:.0%} "
            f"are taken for {names[rival[at]]})"
            for at in np.flatnonzero(right < _ENOUGH)
        )
        return (
            f"This design does not reliably show which model one person follows. {name} picks the "
            f"true one for only {missed}."
        )

    def plot(self) -> "Figure":
        """The confusion matrix and its inverse."""
        from cogsure.results.figures.recovery import confusion_plot

        matrices = (self.confusion, self.confusion_se), (self.inverse, self.inverse_se)
        return confusion_plot(matrices, self.criterion, self.title)

    def printout(self) -> Printout:
        remarks = {
            "Verdict": [self.verdict],
            "Parameters": [f"{name}: {own.verdict}" for name, own in self.recoveries.items()],
            "People": [f"{name}: {own.source}." for name, own in self._simulated.items()],
            "Assumed": self._done,
            "Meaning": ["± is a Monte Carlo error. Models that tie share a person equally."],
            "Trust": list(self._cautions()),
        }
        return Printout(self.title, self._grids(), {k: v for k, v in remarks.items() if v})

    def _matrix(self, column: str, criterion: str = "") -> pd.DataFrame:
        names, own = list(self._simulated), self.table.criterion == (criterion or self.criterion)
        values = self.table[column][own].to_numpy().reshape(len(names), -1)
        return pd.DataFrame(values, pd.Index(names, name="true"), pd.Index(names, name="chosen"))

    def _grids(self) -> list[Grid]:
        def grid(values: pd.DataFrame, errors: pd.DataFrame, caption: str) -> Grid:
            rows = [[k, *map(with_error, values.loc[k], errors.loc[k])] for k in values.index]
            header = [f"{values.index.name} \\ {values.columns.name}", *values]
            return Grid.of(header, rows, caption, range(1, len(header)))

        chosen = f"Confusion: which model {self.criterion.upper()} chooses for each one's people"
        inverse = "Inverse: which model is true when each is chosen, if all are equally common"
        return [
            grid(self.confusion, self.confusion_se, chosen),
            grid(self.inverse, self.inverse_se, inverse),
        ]

    def _lost(self) -> Array:
        return np.array([np.isnan(one.loglik[:, 0]).sum() for one in self._contests])

    def _cautions(self) -> Iterator[str]:
        lost = self._lost()
        for at, (name, own) in enumerate(self._simulated.items()):
            one = self._contests[at]
            yield from (f"{name}: {line}" for line in own.cautions)
            if lost[at]:
                yield (
                    f"{lost[at]:,} of the {len(one.trials):,} people of {name} are left out: some "
                    "model had no fit for them, or screened out other trials."
                )
            if (tied := np.mean(abs(one.wins(self.criterion)[:, at] - 0.5) < 0.5)) > _NOTABLE:
                yield f"For {tied:.0%} of its people, {name} ties with another model."
        if np.diag(self.confusion).min() < _ENOUGH:
            yield (
                "Some models are often mistaken for others. tell_apart finds how many trials would "
                "mend that, and whether a group could show which model is the commonest."
            )
        if self.confusion_se.max(axis=None) > _NOTABLE:
            yield "With so few people the shares are rough. Simulate more with n_people."
        right = {name: np.diag(self._matrix("share", name)).mean() for name in CRITERIA}
        if right[best := max(right, key=right.__getitem__)] > right[self.criterion] + _NOTABLE:
            yield (
                f"Here {best.upper()} is right more often: for {right[best]:.0%} of people, "
                f"against {right[self.criterion]:.0%}."
            )

    @property
    def _methods(self) -> Citation:
        models = {
            k: model_words(v.model.name, v.model.citation) for k, v in self._simulated.items()
        }
        sentences = [
            f"To assess model recovery we simulated people under {len(models)} models, "
            f"{self._study.words}."
        ]
        sentences += [
            f"For “{name}”, {len(own.labels):,} people were simulated from {models[name].words}; "
            f"they were {own.source}."
            for name, own in self._simulated.items()
        ]
        right = ", ".join(f"{self.confusion.loc[name, name]:.1%} for {name}" for name in models)
        sentences += [
            *self._done,
            "Every model was fitted to every person by maximum likelihood, and the one with the "
            f"lowest {self.criterion.upper()} was chosen; ties were shared equally.",
            f"{self._lost().sum():,} people had no comparable fits and were left out."
            * bool(self._lost().any()),
            f"The share of people for whom the true model was chosen was {right} (Monte Carlo "
            f"errors of up to {100 * np.diag(self.confusion_se).max():.1f} points).",
            self._study.credit,
        ]
        cited = tuple(one for model in models.values() for one in model.references)
        return Citation(" ".join(filter(None, sentences)), cited)

    def _page(self) -> "Page":
        from cogsure.results.text.page import Page, Picture, Section, methods_section

        said, figure = self.printout().remarks, Picture.of(self.plot(), "The confusion matrix")
        sections = [
            Section("Model recovery", [figure, *self._grids(), [*said["Meaning"], *self._done]])
        ]
        for name, own in self.recoveries.items():
            part = own._section(f"Parameter recovery: {name}")
            lines = [own.verdict, *own._remarks["Trust"]]
            sections.append(Section(part.heading, [lines, *part.blocks, own.methods]))
        sections.append(methods_section(self._methods))
        return Page(self.title, self.verdict, said.get("Trust", ()), SCOPE, sections)
