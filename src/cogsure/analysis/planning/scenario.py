"""The population that a study of many people is planned for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.scales import Scale
from cogsure.distribution import Quantity
from cogsure.engines import lattice

COMPARISONS = ("within", "between", "mean")
#: People come in this many independent runs, whose scatter shows the Monte Carlo error.
FOLDS = 8


class Drawn(NamedTuple):
    #: By parameter, (conditions, people).
    values: dict[str, Array]
    #: The share of them that a bound holds back.
    held: float


@dataclass(frozen=True)
class Scenario:
    """Parameters are normal on their `scales`. In a second condition or group, one is moved."""

    free: tuple[Quantity, ...]
    #: Those of `sd`, `effect` and `effect_sd`; and those on which the study will be analysed.
    scales: Mapping[str, Scale]
    analysed: Mapping[str, Scale]
    #: On each parameter's own scale.
    mean: Mapping[str, float]
    sd: Mapping[str, float]
    #: Of the parameters and then the effect.
    correlation: Array
    parameter: str
    compare: str
    effect: float
    effect_sd: float
    #: For a mean, the value that it is tested against.
    null: float
    #: Whether the analysis is of a joint population, and not a mixed model.
    joint: bool

    @cached_property
    def unit(self) -> float:
        """The size on the stated scale of 1 on the analysed one, in the tested quantity."""
        name, mean = self.parameter, self.mean[self.parameter]
        stated, analysed = self.scales[name], self.analysed[name]
        tangent = float(analysed.slope(mean) / stated.slope(mean))
        if stated is analysed or self.compare == "mean":
            return tangent
        # People near a bound move far more on a log or logit scale than the mean person does.
        moved = replace(self, effect=self.effect or 1e-3 * tangent, effect_sd=0)
        quantity = next(q for q in self.free if q.name == name)
        first, second = analysed.within(quantity, moved.people(64, None).values[name]).mean(1)
        return moved.effect / float(second - first) if second != first else tangent

    def people(self, run: int, rng: Seed) -> Drawn:
        """`FOLDS` runs of at least `run` people."""
        size = len(self.free) + 1
        runs = [_normal(size, max(run, 2 * size), own) for own in generator(rng, 0).spawn(FOLDS)]
        normal = np.linalg.cholesky(self.correlation) @ np.hstack(runs)
        second = np.arange(1 if self.compare == "mean" else 2)[:, None]
        shift = second * (self.effect + self.effect_sd * normal[-1])
        people, held = {}, np.zeros(shift.shape, bool)
        for quantity, own in zip(self.free, normal, strict=False):
            name, scale = quantity.name, self.scales[quantity.name]
            mean = scale.link(self.mean[name])
            values = mean + self.sd[name] * own + shift * (name == self.parameter)
            # Short of the bound itself, where a model may not exist.
            inside = values.clip(*(mean + 0.98 * (scale.bounds(quantity) - mean)))
            people[name], held = scale.back(inside), held | (inside != values)
        return Drawn(people, float(held.mean()))


def _normal(size: int, people: int, rng: np.random.Generator) -> Array:
    """Whitened, so that these few people have exactly the stated moments."""
    normal = lattice.normal(size, people, rng).astype(float)
    normal -= normal.mean(1, keepdims=True)
    return np.linalg.solve(np.linalg.cholesky(normal @ normal.T / people), normal)
