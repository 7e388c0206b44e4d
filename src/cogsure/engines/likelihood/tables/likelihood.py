"""A table model on fixed stimuli: log-likelihood, score and information for many at once."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np
from scipy.special import chdtrc

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Stimuli
from cogsure.core.errors import InputError
from cogsure.distribution import Flag, Flags
from cogsure.engines.likelihood.likelihood import Guide, Likelihood, Nodes, defined, gram
from cogsure.engines.likelihood.root_law import gaussian_roots
from cogsure.engines.likelihood.tables.noise import NO_NOISE, Residuals
from cogsure.engines.likelihood.tables.sketch import Sketch
from cogsure.engines.solver import Optima
from cogsure.models.base.prediction_checks import explain_nan
from cogsure.models.base.table import TableModel

# Rows × units in one call of the model, so that its temporaries stay in cache.
_BLOCK = 30_000
# The predictions that one point's slopes take, from which they outweigh the solver's own work.
_COSTLY = 200
# A climb ends about this share of a standard error from the top, if slopes are off by it.
_GUIDE_ERROR = 0.02
#: A cumulant that stands for an undefined prediction.
UNDEFINED = 1e100
# A probability so small that it is far out in a tail.
_REMOTE = 1e-4
# G² follows χ² only where each stimulus has about this many trials.
_ENOUGH_FOR_G2 = 5

_SEPARATION = Flag(
    "separation",
    "The model can predict every response, so the data set no limit to how consistent this person "
    "is. The estimate is one of many that fit; report the interval.",
)
_POOR_FIT = Flag("poor fit", "G² rejects the model at p < .001, so its parameters may mislead.")


class TableLikelihood(Likelihood):
    """Its predictions η, and y and n, are (N, U), as `models.base.families` defines them."""

    model: TableModel

    def __init__(self, model: TableModel, stimuli: Stimuli) -> None:
        super().__init__(model)
        self.stimuli, self.family = stimuli, model.family(stimuli)
        self._predict, self.discrete = model.bind(stimuli), not self.family.continuous

    @cached_property
    def units(self) -> int:
        return self._call(self.space.fill(np.full((1, len(self.space.names)), 0.5)), False)[
            0
        ].shape[1]

    def residuals(self, points: Array, y: Array, n: Array) -> Residuals:
        """Of continuous responses, at their estimates."""
        means = len(self.space.names) - self.model.estimates_noise
        return Residuals.of(self.predict(points), y, n, means)

    def pruned(self, trials: Array) -> tuple["TableLikelihood", Array]:
        """Without the stimuli that have no trials, unless the others' predictions need them."""
        used = trials > 0
        if used.all() or self.units != len(used):
            return self, trials
        try:
            smaller = TableLikelihood(
                self.model, {name: values[used] for name, values in self.stimuli.items()}
            )
        except InputError:
            return self, trials
        probes = self.space.fill(np.array([[0.3], [0.6]]).repeat(len(self.space.names), 1))
        same = np.allclose(
            smaller.predict(probes), self.predict(probes)[:, used], rtol=1e-9, atol=0
        )
        return (smaller, trials[used]) if same else (self, trials)

    def blocks(self, rows: int) -> list[slice]:
        return parallel.spans(rows, max(1, _BLOCK // self.units))

    def predict(self, points: Array) -> Array:
        """η of (..., P) points."""
        flat = points.reshape(-1, points.shape[-1])
        parts = [
            self.family.link(self._call(flat[rows], False)[0])[0] for rows in self.blocks(len(flat))
        ]
        return np.concatenate(parts).reshape(*points.shape[:-1], -1)

    def require_defined(self, points: Array) -> Array:
        """η at points that a user gave as true, where NaN is an error and not a poor fit."""
        eta = self.predict(points)
        for point in points[np.isnan(eta).any(-1)][:1]:
            at = {name: float(value) for name, value in self.space.named(point).items()}
            raise InputError(explain_nan(self.model, self.stimuli, at))
        return eta

    def jacobian(self, points: Array) -> tuple[Array, Array]:
        """η and its (N, P, U) slopes, for one block of points."""
        eta, jacobian, scale = self._unscaled(points)
        jacobian *= scale[..., None]
        return eta, jacobian

    def _unscaled(self, points: Array) -> tuple[Array, Array, Array]:
        """As `jacobian`, with an (N, P) factor left out. It costs less once units are summed."""
        predicted, slopes = self._call(points, True)
        jacobian = np.empty((len(points), points.shape[1], predicted.shape[1]))
        if slopes is None:
            # Differences of the predictions, not of η, which has no slope at a probability of 0.
            steps = self._steps(points)
            for index, direction in enumerate(np.eye(points.shape[1])):
                moved = self._call(points + steps * direction, False)[0]
                np.subtract(moved, predicted, out=jacobian[:, index])
        else:
            for index, name in enumerate(self.space.names):
                jacobian[:, index] = slopes[name]
        eta, slope = self.family.link(predicted)
        if slope is not None:
            jacobian *= slope[:, None]
        return eta, jacobian, 1 / steps if slopes is None else self.space.slope(points)

    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood (−∞ where undefined), its (N, P) gradient and (N, P, P) curvature."""
        return self._evaluate(self._unscaled, points, y, n)

    @cached_property
    def costly(self) -> bool:
        """Whether its slopes come from differences, and take longer than the solver does."""
        middle = self.space.fill(np.full((1, size := len(self.space.names)), 0.5))
        return self.units * (1 + size) >= _COSTLY and self._call(middle, True)[1] is None

    def sketch(
        self, points: Array, eta: Array, jacobian: Array, n: Array, error: float
    ) -> Sketch | None:
        """Of η and its slopes at these points, if one is right to that share of them."""
        with np.errstate(all="ignore"):
            cumulant = self.family.terms(eta)[1]
            weight = self.family.slopes(eta, cumulant, self.family.expect(eta, cumulant, n), n)[1]
            return Sketch.of(points, eta, jacobian, weight, error)

    def guide(self, points: Array, n: Array) -> Guide | None:
        if not self.costly:
            return None
        with np.errstate(all="ignore"):
            sketch = self.sketch(points, *self.jacobian(points), n, _GUIDE_ERROR)
        return partial(self._evaluate, sketch) if sketch else None

    def _evaluate(
        self, unscaled: Callable[[Array], tuple[Array, ...]], points: Array, y: Array, n: Array
    ) -> tuple[Array, Array, Array]:
        parts = []
        with np.errstate(all="ignore"):
            for rows in self.blocks(len(points)):
                eta, jacobian, scale = unscaled(points[rows])
                natural, cumulant = self.family.terms(eta)
                score, weight = self.family.slopes(eta, cumulant, y[rows], n[rows])
                loglik = np.vecdot(y[rows], natural) - np.vecdot(n[rows], cumulant)
                curvature = gram(jacobian, weight) * scale[:, None] * scale[..., None]
                parts.append((loglik, np.matvec(jacobian, score) * scale, curvature))
            return defined(*map(np.concatenate, zip(*parts, strict=True)))

    def loglik(self, points: Array, y: Array, n: Array) -> Array:
        parts = []
        for rows in self.blocks(len(points)):
            natural, cumulant = self.terms(points[rows])
            parts.append(np.vecdot(y[rows], natural) - np.vecdot(n[rows], cumulant))
        return np.concatenate(parts)

    def floored(self, points: Array, y: Array, n: Array, floor: Array) -> Array:
        return self.family.floored(self.predict(points), y, n, floor)

    def scores(self, points: Array, y: Array, n: Array) -> Array:
        parts = []
        for rows in self.blocks(len(points)):
            eta, jacobian = self.jacobian(points[rows])
            kinds = self.family.scores(eta, y[rows], n[rows])
            own = jacobian[:, :, None] * np.stack(kinds, 1)[:, None]
            parts.append(own.reshape(*jacobian.shape[:2], -1))
        return np.concatenate(parts)

    def starts(self, y: Array, n: Array) -> Array | None:
        values = self.model.starts(self.stimuli, y, {})
        return None if values is None else self.space.points(values)

    def stranded(self, points: Array, n: Array) -> Array:
        if not self.model.tails:
            return super().stranded(points, n)
        ends = self.family.categories(0)[:, [0, -1]].ravel()
        return np.asarray((self.predict(points)[:, ends] < np.log(_REMOTE)).any(1))

    def restarts(self, y: Array, held: Array) -> Array:
        # With some of every response, nothing runs off down a tail.
        given = dict(zip(self.space.names, held.T[..., None], strict=True))
        return self.space.points(self.model.starts(self.stimuli, y + 0.25, given) or {})[:, 0]

    def sensitivity(self, points: Array, n: Array) -> Array:
        # Every stimulus that was shown counts alike, however certain its response is.
        with np.errstate(all="ignore"):
            blocks = self.blocks(len(points))
            found = np.concatenate([gram(self.jacobian(points[b])[1], n[b] > 0) for b in blocks])
        return np.where(np.isfinite(found).all((1, 2), keepdims=True), found, 0)

    def climb(
        self,
        y: Array,
        n: Array,
        start: Array,
        tolerance: Values,
        held: Array | None = None,
        team: Array | None = None,
    ) -> Optima:
        if self.model.estimates_noise:
            # From a noise that is far too small or large for its means, a climb takes hundreds of
            # steps. The best noise for any means is known.
            with np.errstate(all="ignore"):
                best = np.sqrt(self.residuals(start, y, n).squares / n[:, -1])
            moved = self.space.points(self.space.named(start) | {"noise": best})
            free = np.equal(self.space.names, "noise") & (best > 0)[:, None]
            start = np.where(free if held is None else free & ~held, moved, start)
        return super().climb(y, n, start, tolerance, held, team)

    def expect(self, points: Array, n: Array) -> Array:
        """The mean of y."""
        eta = self.predict(points)
        return self.family.expect(eta, self.family.terms(eta)[1], n)

    def sample(self, rng: np.random.Generator, predicted: Array, n: Array) -> Array:
        return self.family.sample(rng, predicted, n)

    def terms(self, points: Array) -> tuple[Array, Array]:
        """natural(η) and cumulant(η), with which any data's fit to all points is one product."""
        with np.errstate(all="ignore"):
            natural, cumulant = self.family.terms(self.predict(points))
            undefined = ~np.isfinite((natural + cumulant).sum(1, keepdims=True))
        return np.where(undefined, 0, natural), np.where(undefined, UNDEFINED, cumulant)

    def nodes(self, points: Array) -> Nodes:
        natural, cumulant = self.terms(points)

        def loglik(y: Array, n: Array) -> Array:
            table = y @ natural.T
            table -= (n[:1] if not n.strides[0] or (n == n[0]).all() else n) @ cumulant.T
            return table

        return Nodes(points, loglik)

    def goodness(
        self, points: Array, y: Array, n: Array, loglik: Array, rank: Array
    ) -> tuple[dict[str, Array], Flags]:
        if self.model.estimates_noise:
            # With no residuals the likelihood has no maximum.
            exact = self.residuals(points, y, n).squares == 0
            return {"loglik": np.where(exact, np.nan, loglik)}, {NO_NOISE: exact}
        perfect, cells = self.family.saturated(y, n)
        return deviance(perfect, loglik, cells - rank, y - self.expect(points, n), n)

    def exact_roots(self, n: Array) -> Array | None:
        names = self.space.names
        if not self.model.estimates_noise:
            return None
        laws = np.array([gaussian_roots(trials, len(names) - 1) for trials in n[:, -1].tolist()])
        return laws[:, [int(name == "noise") for name in names]]

    def _call(self, points: Array, slopes: bool) -> tuple[Array, Mapping[str, Array] | None]:
        named = self.space.named(points[:, None])
        named |= {
            name: np.full((len(points), 1), value) for name, value in self.model.fixed.items()
        }
        return self._predict(named, slopes)


def deviance(
    perfect: Array, loglik: Array, df: Array, residual: Array, n: Array
) -> tuple[dict[str, Array], Flags]:
    """G² and its test, from the log-likelihoods of a perfect fit and of the model's."""
    g2, df = np.maximum(2 * (perfect - loglik), 0), np.maximum(df, 0)
    testable = (df > 0) & (n.sum(1) >= _ENOUGH_FOR_G2 * (n > 0).sum(1))
    p = np.where(testable, chdtrc(np.maximum(df, 1), g2), np.nan)
    separated = (abs(g2 + 2 * loglik) < 1e-9) & (abs(residual) <= n / 2).all(1)
    return {"g2": g2, "df": df, "p": p}, {_SEPARATION: separated, _POOR_FIT: p < 0.001}
