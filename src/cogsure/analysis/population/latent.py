"""What a likelihood model's formulas leave free in each person, and in the population.

On its scale, a parameter's value at a row of the design is X·β + Z·u. Z has the intercept and the
terms that vary within people. Those span a person's X, so the value is Z·(B·β + u): Z times the
person's own coefficients.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.population.panel import Panel
from cogsure.core.arrays import Array, independent
from cogsure.core.errors import InputError
from cogsure.core.scales import Scale
from cogsure.distribution import Quantity
from cogsure.engines.likelihood.groups import Placed
from cogsure.engines.likelihood.population.fit import Marginal, Prior, fit_marginal
from cogsure.engines.likelihood.population.people import People, Sets

#: Of a person's coefficients, if their cells share nothing. Past it, a mixed model of the cells is
#: as sound, and much faster.
MOST_APART = 24


class Layer(NamedTuple):
    """One parameter's part."""

    quantity: Quantity
    scale: Scale
    #: X and Z, each with a row for each of the design's; and B, (people, random terms, terms).
    fixed: ModelMatrix
    random: ModelMatrix
    means: Array
    #: Where its weights are in β, and its coefficients among a person's.
    weights: slice
    coefficients: slice


@dataclass(frozen=True)
class Latent:
    layers: Mapping[str, Layer]
    #: (rows,).
    person: Array
    #: Whether some term varies within people in too many ways to have its random effects.
    unsloped: bool

    @classmethod
    def of(
        cls,
        parameters: Sequence[Quantity],
        scales: Mapping[str, Scale],
        designs: Mapping[str, ModelMatrix],
        person: Array,
    ) -> "Latent":
        layers, weights, coefficients, unsloped = {}, slice(0, 0), slice(0, 0), False
        for quantity in parameters:
            design = designs[quantity.name]
            # Products of the columns have half their digits.
            kept = independent(design.matrix, tolerance=1e-7)
            for at in sorted(set(range(len(design.terms))) - set(kept)):
                raise InputError(
                    f"Term {design.terms[at]!r} of {quantity.name} varies too little for its size. "
                    "Put its column in center()."
                )
            panel = Panel.of(design.matrix, person, design.sources)
            random, z = design, panel.x
            # Without an intercept, a parameter is 0 at 0 for everyone.
            if design.constant is not None:
                random, z = design.random(panel.varying), panel.z
            size = np.linalg.norm(random.matrix, axis=0)
            means = np.linalg.pinv(z / size, 1e-9) @ panel.x / size[:, None]
            weights = slice(weights.stop, weights.stop + len(design.terms))
            coefficients = slice(coefficients.stop, coefficients.stop + len(random.terms))
            layers[quantity.name] = Layer(
                quantity, scales[quantity.name], design, random, means, weights, coefficients
            )
            unsloped |= bool(panel.unsloped)
        return cls(layers, person, unsloped)

    @property
    def size(self) -> int:
        """Q, the number of a person's coefficients."""
        return max(layer.coefficients.stop for layer in self.layers.values())

    @cached_property
    def design(self) -> Array:
        """B, (people, Q, terms)."""
        terms = max(layer.weights.stop for layer in self.layers.values())
        design = np.zeros((self.person.max() + 1, self.size, terms))
        for layer in self.layers.values():
            design[:, layer.coefficients, layer.weights] = layer.means
        return design

    def loading(self, name: str, random: Array) -> Array:
        """(..., Q), from (..., random terms) rows of this parameter's Z."""
        loading = np.zeros((*random.shape[:-1], self.size))
        loading[..., self.layers[name].coefficients] = random
        return loading

    def loadings(self, random: Mapping[str, ModelMatrix] | None = None) -> Array:
        """(rows, P, Q), for every parameter at each row of its Z, or of one of these."""
        random = random or {name: layer.random for name, layer in self.layers.items()}
        return np.stack([self.loading(name, z.matrix) for name, z in random.items()], 1)

    def fit(self, placed: Sequence[Placed], workers: int) -> Marginal:
        sets = []
        for group, optima, names, rows in placed:
            layers = [self.layers[name] for name in names]
            loading = [
                self.loading(layer.quantity.name, layer.random.matrix[own])
                for layer, own in zip(layers, rows.T, strict=True)
            ]
            scales = [layer.scale for layer in layers]
            sets.append(Sets(group, optima, scales, self.person[rows[:, 0]], np.stack(loading, 1)))
        people = People(sets, len(self.design), workers)
        return fit_marginal(people, self.design, *self._prior(placed, sets))

    def _prior(self, placed: Sequence[Placed], sets: Sequence[Sets]) -> tuple[Prior, Array]:
        """Centred on the people's own estimates; and the root of a Σ that is as wide as they."""
        _, size, terms = self.design.shape
        prior = Prior(np.zeros(terms), np.zeros((terms, terms)), np.zeros((size, size)), [])
        root, blocks = np.zeros((size, size)), dict[str, list[Array]]()
        for name, layer in self.layers.items():
            values = gather(name, placed, [own.linked for own in sets])
            x, z = layer.fixed.matrix, layer.random.matrix
            low, high = np.quantile(values, [0.1, 0.9])
            lower, upper = layer.scale.link(np.array(layer.scale.limits(layer.quantity)))
            width = upper - lower if upper - lower < np.inf else 10 * (np.ptp(values) or 1)
            rows, values = (
                gather(name, placed, [own.rows for own in placed]),
                values.clip(low, high),
            )
            scaled = x[rows] / (unit := np.linalg.norm(x, axis=0))
            prior.weights[layer.weights] = weights = np.linalg.lstsq(scaled, values)[0] / unit
            prior.precision[layer.weights, layer.weights] = x.T @ x / len(x) / width**2
            # People who fill the range lie within two SDs of its middle.
            own, metric = (layer.coefficients,) * 2, z.T @ z / len(z)
            prior.tightness[own] = metric / (width / 4) ** 2
            # Estimates that pile up on a limit hide how far past it people spread.
            piled = np.mean(np.isclose(values, lower) | np.isclose(values, upper))
            spread = np.clip(np.std(values - x[rows] @ weights) / width + piled / 12, 1e-3, 1 / 12)
            root[own] = spread * width * np.linalg.inv(parts := np.linalg.cholesky(metric)).T
            for at, term in enumerate(layer.random.terms):
                blocks.setdefault(term if at else "", []).append(self.loading(name, parts[:, at]))
        return prior._replace(blocks=[np.transpose(own) for own in blocks.values()]), root


def gather(name: str, placed: Sequence[Placed], parts: Sequence[Array]) -> Array:
    """From an (N, P) array a group, the entries of this parameter, end to end."""
    pairs = zip(placed, parts, strict=True)
    return np.concatenate([part[:, np.equal(own.names, name)].ravel() for own, part in pairs])
