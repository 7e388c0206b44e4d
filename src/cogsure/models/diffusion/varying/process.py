"""From a model's drift and bounds to what the engine asks of it: density, survival and draws."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np
from numpy.polynomial.legendre import leggauss

from cogsure.core.arrays import Array
from cogsure.models.base.timed import SIGN, ByKind, Responses, by_trial
from cogsure.models.diffusion.passage import widest
from cogsure.models.diffusion.varying import clock, solver
from cogsure.models.diffusion.varying.curves import balanced
from cogsure.models.diffusion.varying.grid import grid
from cogsure.models.diffusion.varying.law import Law

#: Of (M, J) decision times, which rise from 0, and of (M, 1) values by name.
Course: TypeAlias = Callable[[Array, ByKind], Array]

_STARTS, _NDTS = leggauss(6), leggauss(24)
_NEUTRAL = {"start": 0.5, "start_range": 0.0, "drift_sd": 0.0, SIGN: 1.0}
# The density is a mean over at least this many seconds, far too few to change it.
_NARROWEST = 1e-4
# Parameter sets solved together, few enough to stay in the cache.
_CHUNK = 64


@dataclass(frozen=True)
class Process:
    """A diffusion with a start, non-decision time, and variability in those and in drift."""

    #: The parameters and inputs that the two functions use.
    names: tuple[str, ...]
    #: The integral of drift, toward the right response.
    evidence: Course
    #: The distance between the bounds. With None, that is the parameter `boundary`.
    separation: Course | None = None
    resolution: int = 1

    def log_density(self, trials: Responses, at: ByKind) -> Array:
        law, sets, sound = self.solve(at)
        rows = 2 * by_trial(sets, trials.kind) + (trials.response > 0)
        time = trials.rt - by_trial(at["ndt"], trials.kind)
        half = by_trial(np.maximum(at["ndt_range"], _NARROWEST) / 2, trials.kind)
        density = law.log_between(rows, time - half, time + half) - np.log(2 * half)
        density = np.where(time + half <= 0, -np.inf, density)
        return np.where(by_trial(sound, trials.kind), density, np.nan)

    def survival(self, time: Array, at: ByKind) -> Array:
        law, sets, sound = self.solve(at)
        width = np.maximum(at["ndt_range"], _NARROWEST)
        late = np.maximum(time - at["ndt"] + width / 2, 0)
        begun = np.minimum(late, width)
        points = late[..., None] - begun[..., None] * (1 + _NDTS[0]) / 2
        mean = law.survival(sets[..., None], points) @ _NDTS[1] / 2
        return np.where(sound, 1 - begun / width + begun / width * mean, np.nan)

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        law, sets, sound = self.solve(at)
        time, upper = law.draw(rng, np.broadcast_to(by_trial(sets, kind), kind.shape))
        time += by_trial(at["ndt_range"], kind) * (rng.random(kind.shape) - 0.5)
        rt = np.where(by_trial(sound, kind), time + by_trial(at["ndt"], kind), np.nan)
        return rt, upper.astype(float)

    def solve(self, at: ByKind) -> tuple[Law, Array, Array]:
        """The distinct parameter sets solved; each kind's among them, and whether it has a law."""
        names = list(dict.fromkeys([*self.names, *_NEUTRAL]))
        given = np.broadcast_arrays(*(at[name] if name in at else _NEUTRAL[name] for name in names))
        values = np.array(given, float).reshape(len(names), -1)
        # Copies that differ only in non-decision time, as the engine's do, are solved once.
        order = np.lexsort(values)
        new = np.append(True, np.diff(values[:, order]).any(0))
        sets = np.empty_like(order)
        sets[order] = new.cumsum() - 1
        values = values[:, order[new], None]
        with np.errstate(all="ignore"):
            parts = [
                self._solve(dict(zip(names, values[:, first : first + _CHUNK], strict=True)))
                for first in range(0, values.shape[1], _CHUNK)
            ]
        arrays = [np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Law)]
        sound = np.isfinite(np.column_stack(arrays)).reshape(values.shape[1], -1).all(1)
        # Their answers are replaced by NaN, and zeros get there without warnings.
        for array in arrays:
            array[~sound.repeat(2)] = 0
        sets = sets.reshape(given[0].shape)
        return Law(*arrays), sets, sound[sets]

    def _solve(self, at: ByKind) -> Law:
        nodes = grid(self.resolution)
        if (separation := self.separation) is None:
            radius = at["boundary"] / 2 * np.ones_like(nodes.clock)
            time = radius**2 * nodes.clock
        else:
            first = separation(np.zeros_like(at["start"]), at) / 2
            time, radius = clock.times(lambda t: separation(t, at) / 2, first, nodes.clock)
        offsets, weights = _STARTS if at["start_range"].any() else (np.zeros(1), np.ones(1))
        spread = widest(at["start"], at["start_range"]) * offsets[:, None, None]
        start = (2 * at["start"] - 1 + spread).clip(-0.998, 0.998)
        evidence = at[SIGN] * balanced(time, self.evidence(time, at))
        flux = solver.log_flux(nodes, time, radius, evidence, start, at["drift_sd"])
        mixed = flux.max(1)
        if len(weights) > 1:
            mixed += np.log(np.einsum("s,bsmg->bmg", weights, np.exp(flux - mixed[:, None])))
        return Law.of(nodes, mixed.swapaxes(0, 1), np.log(radius[:, :-1]) @ nodes.to_table)
