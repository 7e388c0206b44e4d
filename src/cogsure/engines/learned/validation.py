"""What held-out simulations say of a learned model: recovery, and coverage region by region."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.distribution import Flag, Flags
from cogsure.engines.learned.learn import HeldOut
from cogsure.engines.learned.model import Learned
from cogsure.models.base.ez import Named

#: The coordinates that split each parameter's range, and that of the trials, into thirds.
EDGES = np.linspace(-1, 1, 4)
# A parameter is not identified if its typical interval spans this share of its range.
_SPAN = 0.7
# A region fails if its coverage is under this beyond doubt.
_FLOOR, _DOUBT = 0.92, 0.01
_MANY_FAILURES = 0.02

_MISSED = Flag(
    "intervals missed in validation",
    "On simulations near this estimate, 95% intervals covered under 92%; print the model.",
)


@dataclass(frozen=True)
class Reliance:
    model: Learned
    #: For each parameter: the correlation of truth and estimate, the root mean squared error,
    #: the coverage, and the median width of an interval as a share of the range.
    recovery: Array
    rmse: Array
    coverage: Array
    span: Array
    #: For each third of each coordinate, (D, 3): its runs, those with an estimate, and of those
    #: how many intervals of each parameter cover, (D, 3, P).
    runs: Array
    fitted: Array
    covered: Array
    failed: float

    @classmethod
    def of(cls, model: Learned, held: HeldOut) -> Self:
        known = np.isfinite(held.estimate).all(1)
        inside = _thirds(model.box.points(held.truth, held.n))[..., None] == np.arange(3)
        hits = (held.lower <= held.truth) & (held.truth <= held.upper)
        truth, estimate, n = held.truth[known], held.estimate[known], held.n[known]
        true, found, low, high = (
            model.box.points(values, n)[:, : truth.shape[1]]
            for values in (truth, estimate, held.lower[known], held.upper[known])
        )
        product = ((true - true.mean(0)) * (found - found.mean(0))).mean(0)
        return cls(
            model,
            product / np.maximum(true.std(0) * found.std(0), 1e-12),
            np.sqrt(np.mean((estimate - truth) ** 2, 0)),
            hits[known].mean(0),
            np.median(high - low, 0) / 2,
            inside.sum(0),
            inside[known].sum(0),
            np.einsum("rdt,rp->dtp", inside, hits.astype(int)),
            sum(held.failures.values()) / held.simulations,
        )

    @property
    def unidentified(self) -> list[str]:
        return [name for name, span in zip(self.model.free, self.span, strict=True) if span > _SPAN]

    @property
    def missed(self) -> Array:
        """(D, 3, P): where intervals cover too seldom."""
        return bdtr(self.covered, self.fitted[..., None], _FLOOR) < _DOUBT

    @property
    def concerns(self) -> list[str]:
        names, found = np.array(self.model.free), []
        if self.unidentified:
            found.append(
                f"The summaries do not identify {', '.join(self.unidentified)}: add summaries "
                "that depend on it, add trials, or fix it."
            )
        if self.missed.any():
            found.append(
                f"Intervals of {', '.join(names[self.missed.any((0, 1))])} cover under "
                f"{_FLOOR:.0%} in some regions: narrow the bounds, raise n_simulations, or use "
                "summaries with less skew."
            )
        if self.failed > _MANY_FAILURES:
            found.append(
                f"{self.failed:.1%} of the simulations failed, and data like them get no "
                "estimate: use summaries that always exist, or narrow the bounds."
            )
        return found

    def flags(self, observed: Named, estimate: Named) -> Flags:
        *columns, n = np.broadcast_arrays(*estimate.values(), observed["n"])
        known = np.isfinite(columns[0])
        flags = {
            Flag(
                f"{name} not identified",
                "Its intervals span most of its bounds, so its estimate says little.",
                parameters=(name,),
                unidentified=True,
            ): known
            for name in self.unidentified
        }
        if (missed := self.missed.max(2)).any():
            points = self.model.box.points(np.reshape(columns, (len(columns), -1)).T, n.ravel())
            near = missed[np.arange(len(missed)), _thirds(points)].any(1)
            flags[_MISSED] = known & near.reshape(known.shape)
        return flags


def _thirds(points: Array) -> Array:
    return np.digitize(points, EDGES[1:-1])
