"""A likelihood model on fixed stimuli: log-likelihood, score and information for many at once."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.engines.space import Space
from cogsure.models.base.likelihood import LikelihoodModel, Stimuli
from cogsure.models.base.prediction_checks import explain_nan

# Rows × units in one call of the model, so that its temporaries stay in cache.
_BLOCK = 40_000
_STEP = 1e-7


class Surface:
    """Points are (N, P) in `space`; η, y and n are (N, U), as `models.families` defines them."""

    def __init__(self, model: LikelihoodModel, stimuli: Stimuli) -> None:
        if not model.free:
            raise InputError(f"Every parameter of {model.name} is fixed; leave one to estimate.")
        self.model, self.stimuli = model, stimuli
        self.space = Space(model.parameters)
        self.family = model.family(stimuli)
        self._predict = model.bind(stimuli)

    @cached_property
    def units(self) -> int:
        return self._call(self.space.fill(np.full((1, len(self.space.names)), 0.5)), False)[
            0
        ].shape[1]

    def pruned(self, trials: Array) -> tuple["Surface", Array]:
        """Without the stimuli that have no trials, unless the others' predictions need them."""
        used = trials > 0
        if used.all() or self.units != len(used):
            return self, trials
        try:
            smaller = Surface(
                self.model, {name: values[used] for name, values in self.stimuli.items()}
            )
        except InputError:
            return self, trials
        probes = self.space.fill(np.array([[0.3], [0.6]]).repeat(len(self.space.names), 1))
        same = np.allclose(smaller.eta(probes), self.eta(probes)[:, used], rtol=1e-9, atol=0)
        return (smaller, trials[used]) if same else (self, trials)

    def blocks(self, rows: int) -> list[slice]:
        return parallel.spans(rows, max(1, _BLOCK // self.units))

    def eta(self, points: Array) -> Array:
        """Of (..., P) points."""
        flat = points.reshape(-1, points.shape[-1])
        parts = [
            self.family.link(self._call(flat[rows], False)[0])[0] for rows in self.blocks(len(flat))
        ]
        return np.concatenate(parts).reshape(*points.shape[:-1], -1)

    def require_defined(self, points: Array) -> Array:
        """η at points that a user gave as true, where NaN is an error and not a poor fit."""
        eta = self.eta(points)
        for point in points[np.isnan(eta).any(-1)][:1]:
            at = {name: float(value) for name, value in self.space.named(point).items()}
            raise InputError(explain_nan(self.model, self.stimuli, at))
        return eta

    def jacobian(self, points: Array) -> tuple[Array, Array]:
        """η and its (N, P, U) slopes, for one block of points."""
        predicted, slopes = self._call(points, True)
        jacobian = np.empty((len(points), points.shape[1], predicted.shape[1]))
        if slopes is None:
            # Differences of the predictions, not of η, which has no slope at a probability of 0.
            steps = _STEP * np.maximum(
                np.where(self.space.bounded, self.space.width.clip(max=1), 1), abs(points)
            )
            steps[points + steps > self.space.upper] *= -1
            for index, direction in enumerate(np.eye(points.shape[1])):
                moved = self._call(points + steps * direction, False)[0]
                np.subtract(moved, predicted, out=jacobian[:, index])
            jacobian /= steps[..., None]
        else:
            scale = self.space.slope(points)
            for index, name in enumerate(self.space.names):
                np.multiply(slopes[name], scale[:, index, None], out=jacobian[:, index])
        eta, slope = self.family.link(predicted)
        if slope is not None:
            jacobian *= slope[:, None]
        return eta, jacobian

    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood (−∞ where undefined), its (N, P) gradient and (N, P, P) curvature."""
        parts = []
        with np.errstate(all="ignore"):
            for rows in self.blocks(len(points)):
                eta, jacobian = self.jacobian(points[rows])
                natural, cumulant = self.family.terms(eta)
                score, weight = self.family.slopes(eta, cumulant, y[rows], n[rows])
                loglik = np.vecdot(y[rows], natural) - np.vecdot(n[rows], cumulant)
                parts.append((loglik, np.matvec(jacobian, score), gram(jacobian, weight)))
            loglik, gradient, curvature = map(np.concatenate, zip(*parts, strict=True))
            undefined = ~np.isfinite(loglik + gradient.sum(1) + curvature.sum((1, 2)))
        loglik[undefined], gradient[undefined], curvature[undefined] = -np.inf, 0, 0
        return loglik, gradient, curvature

    def expect(self, points: Array, n: Array) -> Array:
        """The mean of y."""
        eta = self.eta(points)
        return self.family.expect(eta, self.family.terms(eta)[1], n)

    def information(self, points: Array, n: Array) -> Array:
        """The (N, P, P) Fisher information."""
        n = np.broadcast_to(n, (len(points), self.units))
        return self.evaluate(points, self.expect(points, n), n)[2]

    def _call(self, points: Array, slopes: bool) -> tuple[Array, Mapping[str, Array] | None]:
        named = self.space.named(points[:, None])
        named |= {
            name: np.full((len(points), 1), value) for name, value in self.model.fixed.items()
        }
        return self._predict(named, slopes)


def gram(jacobian: Array, weight: Array) -> Array:
    return (jacobian * weight[:, None]) @ jacobian.swapaxes(1, 2)


def unidentified(information: Array) -> Array:
    """Which parameters of (..., P, P) information can move, with others, and change nothing."""
    scale = np.sqrt(np.einsum("...ii->...i", information).clip(1e-200))
    values, vectors = np.linalg.eigh(information / scale[..., None] / scale[..., None, :])
    return ((values[..., None, :] < 1e-9) * vectors**2).sum(-1) > 1e-4
