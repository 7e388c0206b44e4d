"""From a model's drift and bounds to what the engine asks of it: density, survival and draws."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import TypeAlias

import numpy as np
from numpy.polynomial.legendre import leggauss

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.reprs import brief
from cogsure.models.base.timed import SIGN, ByKind, Responses, by_trial
from cogsure.models.diffusion.passage import widest
from cogsure.models.diffusion.varying import clock, solver
from cogsure.models.diffusion.varying.curves import balanced
from cogsure.models.diffusion.varying.grid import grid
from cogsure.models.diffusion.varying.law import Law

#: Of (M, J) decision times, which rise from 0, and of (M, 1) values by name.
Course: TypeAlias = Callable[[Array, ByKind], Array]

_STARTS, _NDTS = leggauss(5), leggauss(24)
_NEUTRAL = {"start": 0.5, "start_range": 0.0, "drift_sd": 0.0, SIGN: 1.0}
# The density is a mean over at least this many seconds, far too few to change it.
_NARROWEST = 1e-4
# Parameter sets solved together, few enough to stay in the cache.
_CHUNK = 64
# Parameter sets held at once, at 5 kB each.
_BLOCK = 2048
_STEP = 1e-6
# Under a deadline, survival is asked for just after the density, at the same values.
_latest = threading.local()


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
    #: For a parameter, the value past which the functions may fail.
    uppers: Mapping[str, float] = field(default_factory=dict)

    __repr__ = brief

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str] = ()
    ) -> tuple[Array, dict[str, Array]]:
        copies, steps = self._copies(at, wanted)
        density = np.empty((1 + len(wanted), *trials.rt.shape))
        for rows, own, (law, sets, sound) in self._blocks(copies):
            sets, sound, ndt, width = (
                by_trial(values, trials.kind[None, rows])
                for values in (sets, sound, own["ndt"], np.maximum(own["ndt_range"], _NARROWEST))
            )
            late = trials.rt[rows] - ndt + width / 2
            chance = law.log_between(2 * sets + (trials.response[rows] > 0), late - width, late)
            density[:, rows] = np.where(late > 0, chance - np.log(width), -np.inf) + _nan(sound)
        return _differences(density, steps)

    def survival(
        self, time: Array, at: ByKind, wanted: Collection[str] = ()
    ) -> tuple[Array, dict[str, Array]]:
        copies, steps = self._copies(at, wanted)
        chance = np.empty((1 + len(wanted), *time.shape))
        for rows, own, (law, sets, sound) in self._blocks(copies, reuse=True):
            width = np.maximum(own["ndt_range"], _NARROWEST)
            late = np.maximum(time[rows] - own["ndt"] + width / 2, 0)
            begun = np.minimum(late, width)
            points = late[..., None] - begun[..., None] * (1 + _NDTS[0]) / 2
            mean = law.survival(sets[..., None], points) @ _NDTS[1] / 2
            chance[:, rows] = 1 - begun / width + begun / width * mean + _nan(sound)
        return _differences(chance, steps)

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        rt, upper = np.empty((2, *kind.shape))
        for rows, own, (law, sets, sound) in self._blocks(self._copies(at, ())[0]):
            sets, sound, ndt, width = (
                by_trial(values[0], kind[rows])
                for values in (sets, sound, own["ndt"], own["ndt_range"])
            )
            time, upper[rows] = law.draw(rng, np.broadcast_to(sets, kind[rows].shape))
            rt[rows] = time + ndt + width * (rng.random(time.shape) - 0.5) + _nan(sound)
        return rt, upper

    def solve(self, at: ByKind) -> tuple[Law, Array, Array]:
        """The distinct parameter sets solved; each kind's among them, and whether it has a law."""
        names = list(dict.fromkeys([*self.names, *_NEUTRAL]))
        given = np.broadcast_arrays(*(at[name] if name in at else _NEUTRAL[name] for name in names))
        values = np.array(given, float).reshape(len(names), -1)
        # Copies that differ only in non-decision time are solved once.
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

    def _copies(self, at: ByKind, wanted: Collection[str]) -> tuple[ByKind, dict[str, Array]]:
        """Along a new first axis, the values and then a copy with a step in each wanted one."""
        copies, steps = {name: values[None] for name, values in at.items()}, {}
        for place, name in enumerate(wanted, 1):
            room = self.uppers.get(name, np.inf) - at[name].max(1, keepdims=True)
            steps[name] = np.where(room < _STEP, -_STEP, _STEP)
            copies[name] = copies[name].repeat(1 + len(wanted), 0)
            copies[name][place] += steps[name]
        return copies, steps

    def _blocks(
        self, copies: ByKind, *, reuse: bool = False
    ) -> Iterator[tuple[slice, ByKind, tuple[Law, Array, Array]]]:
        count, size, kinds = np.max([values.shape for values in copies.values()], 0).tolist()
        for rows in parallel.spans(size, max(1, _BLOCK // (count * kinds))):
            own = {name: values[:, rows] for name, values in copies.items()}
            known = reuse and getattr(_latest, "process", None) is self and _same(own, _latest.at)
            if not known:
                _latest.solved = self.solve(own)
                _latest.process, _latest.at = self, {k: v.copy() for k, v in own.items()}
            yield rows, own, _latest.solved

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


def _same(one: ByKind, other: ByKind) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def _nan(sound: Array) -> Array:
    return np.where(sound, 0, np.nan)


def _differences(values: Array, steps: Mapping[str, Array]) -> tuple[Array, dict[str, Array]]:
    with np.errstate(invalid="ignore"):
        changes = values[1:] - values[0]
    changes[~np.isfinite(changes)] = 0
    return values[0], {name: changes[place] / steps[name] for place, name in enumerate(steps)}
