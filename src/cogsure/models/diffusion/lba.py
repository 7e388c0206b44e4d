"""The linear ballistic accumulator (Brown & Heathcote, 2008)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
from scipy.special import expit, ndtr, ndtri

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.timed import (
    CONTAMINANTS,
    FAST_GUESSES,
    ByKind,
    Responses,
    TimedModel,
    by_trial,
)
from cogsure.models.diffusion.ballistic import race
from cogsure.models.diffusion.ddm import DDM

_RT, _CORRECT = DDM().layouts[0].columns
_SHARED = (
    Quantity("boundary", "distance from the highest start to the threshold", "evidence", 0.01, 15),
    Quantity("start_range", "range of the start from trial to trial", "evidence", 0, 15),
    Quantity("ndt", "non-decision time", "s", 0, 10),
    CONTAMINANTS,
    FAST_GUESSES,
)
_GUESSES = (CONTAMINANTS.name, FAST_GUESSES.name)
_DRIFT_SD = Quantity("drift_sd", "SD of the right response's drift", "evidence/s", 0.2, 5)
_MOST = 30


class LBA(TimedModel):
    """The linear ballistic accumulator: responses race to one threshold, each at a steady rate.

    On each trial an accumulator starts between 0 and `start_range`, and draws its rate from a
    normal law cut off at 0, whose SD of 1 sets the unit of evidence. The threshold is `boundary`
    above the highest start, so in rtdists' terms A is `start_range` and b is their sum.

    Parameters
    ----------
    choices
        How many responses there are, for data that say only whether each was correct. The right
        one has the mean rate `drift`, and all the others have `drift_error`. The right one's SD,
        `drift_sd`, is 1 unless it is named in `free`.
    responses
        In place of `choices`, the labels in the column `response`. Each has its own mean rate, such
        as `drift_left`.
    free, fixed, bounds
        As in `Diffusion`.

    Examples
    --------
    >>> LBA(responses=["left", "up", "right"]).free[:4]
    ('drift_left', 'drift_up', 'drift_right', 'boundary')
    """

    name = "LBA"
    conventions = (
        "rates are normal with SD 1, truncated at 0; starts are uniform from 0 to start_range; the "
        "threshold is start_range + boundary"
    )
    citation = Citation(
        "the linear ballistic accumulator (Brown & Heathcote, 2008)",
        (
            "Brown, S. D., & Heathcote, A. (2008). The simplest complete model of choice response "
            "time: Linear ballistic accumulation. Cognitive Psychology, 57, 153–178.",
        ),
    )
    usual = ("contaminants",)
    squared = ()
    vague: Mapping[str, float] = {name: TimedModel.vague[name] for name in _GUESSES}
    #: For each response: its mean rate, and how many accumulators have it.
    _drifts: tuple[str, ...]
    _counts: Array

    def __init__(
        self,
        choices: int | None = None,
        *,
        responses: Sequence[str | int] | None = None,
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        # A rate near 0 takes very long, so no RT is too slow for the model.
        rt = replace(_RT, tail=np.inf)
        extra = [_DRIFT_SD] if responses is None else []
        if responses is None:
            choices = 2 if choices is None else choices
            if not isinstance(choices, Integral) or not 2 <= choices <= _MOST:
                raise InputError(
                    f"choices is {choices!r:.60}; give the number of responses, from 2 to {_MOST}, "
                    'or their labels as responses=["left", "right"].'
                )
            drifts = {"drift": "the right response", "drift_error": "each wrong response"}
            self._drifts, self._counts = ("drift_error", "drift"), np.array([choices - 1, 1])
            self.outcomes = rt, _CORRECT
        else:
            labels = _labels(responses, choices)
            drifts = {f"drift_{label}": f"response {label}" for label in labels}
            self._drifts, self._counts = tuple(drifts), np.ones(len(labels), int)
            column = Column("response", "category", ("resp", "choice"), levels=labels)
            self.outcomes = rt, column
        self.chances = tuple((self._counts / self._counts.sum()).tolist())
        self.neutral = dict.fromkeys(_GUESSES, 0.0) | {quantity.name: 1.0 for quantity in extra}
        rates = (Quantity(k, f"mean rate for {v}", "evidence/s", -5, 30) for k, v in drifts.items())
        self.quantities = (*rates, *_SHARED, *extra)
        super().__init__(free=free, fixed=fixed, bounds=bounds)

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array]]:
        own = {name: by_trial(values, trials.kind) for name, values in at.items()}
        won = trials.response == np.arange(len(self._drifts))[:, None, None]
        time = trials.rt - own["ndt"]
        density, slopes = self._race(time, won, own, wanted)
        density += np.log(self._counts)[trials.response.astype(int)]
        return np.where(time <= 0, -np.inf, density), slopes

    def survival(self, time: Array, at: ByKind) -> Array:
        return self.survival_slopes(time, at, ())[0]

    def survival_slopes(
        self, time: Array, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array]]:
        log, slopes = self._race(time - at["ndt"], np.zeros((1, 1, 1), bool), at, wanted)
        chance = np.exp(np.minimum(log, 0))
        return chance, {name: chance * slope for name, slope in slopes.items()}

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        own = {name: by_trial(values, kind) for name, values in at.items()}
        response = np.repeat(np.arange(len(self._counts)), self._counts)
        drift, sd = (each[response] for each in self._rates(own))
        place, luck = 1 - rng.random((2, len(response), *kind.shape))
        rate = np.maximum(drift - sd * ndtri(luck * ndtr(drift / sd)), 1e-12)
        time = (own["boundary"] + own["start_range"] * place) / rate
        return own["ndt"] + time.min(0), response[time.argmin(0)]

    def starts(self, plain: Mapping[str, Array]) -> list[dict[str, Array | float]]:
        strength = np.maximum(abs(plain["drift"]) * plain["boundary"] / 2, 0.01)
        mean_rt = plain["ndt"] + plain["boundary"] ** 2 / 4 * np.tanh(strength) / strength
        drifts: dict[str, Array | float] = dict.fromkeys(self._drifts, 1.5)
        if "drift" in drifts:
            # Two rates' difference has an SD of √2, and the faster one mostly wins.
            accuracy = expit(plain["drift"] * plain["boundary"]).clip(0.05, 0.995)
            drifts["drift"] = 1.5 + np.sqrt(2) * (ndtri(accuracy) - ndtri(self.chances[1]))
        starts = []
        for early, varied in ((0.7, 0.4), (0.3, 0.15)):
            ndt = early * plain["fastest"]
            way = np.maximum(mean_rt - ndt, 0.05) * np.maximum(drifts.get("drift", 0), 2)
            rest = {"boundary": (1 - varied) * way, "start_range": 2 * varied * way, "ndt": ndt}
            starts.append({**self.neutral, **drifts, **rest, **dict.fromkeys(_GUESSES, 0.01)})
        return starts

    def _rates(self, at: Mapping[str, Array]) -> tuple[Array, Array]:
        """Each accumulator's mean rate and its SD, along a new first axis."""
        sds = (at["drift_sd"] if name == "drift" else 1.0 for name in self._drifts)
        both = np.array(np.broadcast_arrays(*(at[name] for name in self._drifts), *sds))
        return both[: len(self._drifts)], both[len(self._drifts) :]

    def _race(
        self, time: Array, won: Array, at: Mapping[str, Array], wanted: Collection[str]
    ) -> tuple[Array, dict[str, Array]]:
        running = self._counts[:, None, None] - won
        ways = at["boundary"], at["start_range"]
        log, each = race(
            np.maximum(time, 1e-6), won, running, *ways, *self._rates(at), bool(wanted)
        )
        if each is None:
            return log, {}
        slopes = {
            **dict(zip(self._drifts, each.drift, strict=True)),
            "drift_sd": each.sd[-1],
            "boundary": each.boundary,
            "start_range": each.start_range,
            "ndt": -each.time,
        }
        return log, {name: np.where(time > 0, slopes[name], 0) for name in wanted}


def _labels(responses: Sequence[str | int], choices: int | None) -> tuple[str, ...]:
    listed = np.iterable(responses) and not isinstance(responses, str | set)
    labels = tuple(map(str, responses)) if listed else ()
    if not 2 <= len(labels) == len(set(labels)) <= _MOST:
        raise InputError(
            f"responses is {responses!r:.60}; list 2 to {_MOST} labels, each once, as in "
            '["left", "up", "right"].'
        )
    if choices not in (None, len(labels)):
        raise InputError(f"choices is {choices!r:.60}, but responses lists {len(labels)}.")
    if "sd" in labels:
        raise InputError("A response cannot be called 'sd', since drift_sd means something else.")
    return labels
