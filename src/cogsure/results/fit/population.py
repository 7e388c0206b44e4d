"""Effects in the population that a study's participants were drawn from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogsure.analysis.checks.conditions import misses, own_mean
from cogsure.analysis.effects.matrices import ModelMatrix, unwrap
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.mixed import Mixed, Panel, fit_mixed
from cogsure.core.arrays import Array
from cogsure.core.dataset import Conditions
from cogsure.core.errors import InputError
from cogsure.core.notes import Fault, Note
from cogsure.distribution.core import tails
from cogsure.results.fit.effects import Constraints
from cogsure.results.text.frames import estimate_grid, frame_grid
from cogsure.results.text.printout import Grid, counted


@dataclass(frozen=True)
class Population(Constraints):
    participant: str
    panels: Mapping[str, Panel]
    models: Mapping[str, Mixed]

    @classmethod
    def of(
        cls,
        measured: Measurements,
        designs: Mapping[str, ModelMatrix],
        keys: pd.DataFrame,
        participant: str,
        confidence_level: float,
    ) -> "Population":
        person = pd.factorize(keys[participant])[0]
        require_people(len(np.unique(person[np.isfinite(measured.values).all(1)])), participant)
        parameters = {quantity.name: quantity for quantity in measured.parameters}
        panels: dict[str, Panel] = {}
        models = {}
        for name, design in designs.items():
            at = measured.names.index(name)
            same = (panels[other] for other in panels if designs[other].matrix is design.matrix)
            panels[name] = next(same, None) or Panel.of(design.matrix, person, design.sources)
            values = unwrap(design, measured.values[None, :, at], parameters[name])[0]
            models[name] = fit_mixed(
                panels[name], values, measured.covariance[:, at, at], measured.n
            )
        return cls(designs, parameters, keys, confidence_level, participant, panels, models)

    @property
    def legend(self) -> list[str]:
        wide = dict.fromkeys(name for panel in self.panels.values() for name in panel.unsloped)
        return super().legend + [
            f"{name} has too many coefficients for an SD between people of each. They share the "
            "one of 'each cell'."
            for name in wide
        ]

    def describe(self, name: str, matrix: Array) -> dict[str, Array]:
        return self.models[name].linear(matrix, self.confidence_level)

    @cached_property
    def between(self) -> pd.DataFrame:
        rows = []
        for name, model in self.models.items():
            terms = [
                "Intercept",
                *(self.designs[name].terms[at] for at in self.panels[name].varying),
            ]
            rows += [
                (name, *pair) for pair in zip(terms, np.sqrt(np.diag(model.between)), strict=True)
            ]
            rows += [(name, "each cell", model.residual**0.5)] * (model.residual > 0)
        return pd.DataFrame(rows, columns=["parameter", "term", "sd"])

    @cached_property
    def shrunken(self) -> pd.DataFrame:
        score, found = ndtri(tails(self.confidence_level)[1]), {}
        for name in self.models:
            value, se = self._shrunken(name)
            found[name] = {
                "estimate": value,
                "se": se,
                "lower": value - score * se,
                "upper": value + score * se,
            }
        return self.by_cell(found)

    def _shrunken(self, name: str) -> tuple[Array, Array]:
        model = self.models[name]
        return self.parameters[name].wrap(model.shrunken), model.shrunken_se

    def reported(self, estimate: Mapping[str, Array]) -> dict[str, Array]:
        """The formula gives the pattern over conditions, and each person keeps their own level."""
        held = super().reported(estimate)
        for name in self.designs:
            quantity = self.parameters[name]
            gap = quantity.wrap(estimate[name] - held[name])
            held[name] = (held[name] + own_mean(gap, self._person)).clip(
                quantity.lower, quantity.upper
            )
        return held

    def misfit(self, measured: Callable[[], Measurements], conditions: Conditions) -> list[Note]:
        """Differences between conditions that the formula leaves out, by t tests over people."""
        columns = [own for name, own in conditions.items() if name != self.participant]
        masks = [mask for column in columns for mask in column.values()]
        masks += [
            a & b
            for i, one in enumerate(columns)
            for other in columns[:i]
            for a in one.values()
            for b in other.values()
        ]
        gaps = self._gaps(measured) if masks else ()
        poor = tuple(name for name, own in gaps if misses(*own, self._person, masks))
        return [Note(Fault.CONDITIONS_MISFIT, parameters=poor)] * bool(poor)

    def _gaps(
        self, measured: Callable[[], Measurements]
    ) -> Iterable[tuple[str, tuple[Array, Array]]]:
        """By parameter, how far each cell is from the formula's value, and its error variance."""
        for name, design in self.designs.items():
            at, fitted = (
                (cells := measured()).names.index(name),
                design.matrix @ self.models[name].weights,
            )
            yield (
                name,
                (
                    self.parameters[name].wrap(cells.values[:, at] - fitted),
                    cells.covariance[:, at, at],
                ),
            )

    @cached_property
    def _person(self) -> Array:
        return pd.factorize(self.keys[self.participant])[0]

    def grids(self, effects: pd.DataFrame) -> list[Grid]:
        people = counted(max(model.people for model in self.models.values()), "participant")
        return [
            estimate_grid(effects, f"Effects in the population ({people} in {self.participant!r})"),
            frame_grid(self.between, "SDs between people, net of measurement error"),
        ]


def require_people(usable: int, participant: str) -> None:
    if usable < 2:
        raise InputError(
            f"A population needs at least two people with estimates, and {participant!r} has "
            f"{usable}. For the effects in these data alone, give participant=False "
            "(--no-participant)."
        )
