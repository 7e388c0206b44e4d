"""Signal detection with confidence ratings.

Evidence is N(0, 1) on noise trials and N(d′, sd_ratio²) on signal trials, and the rating is one
more than the number of criteria that it exceeds. In the dual-process model a share of the signal
trials is recollected instead, and gets the top rating.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr, ndtri
from typing_extensions import Self

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Stimuli, StimulusError
from cogsure.core.errors import InputError, require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.ratings import MAX_RATINGS, SIGNAL, WORDS, Ordinal, Rating
from cogsure.models.base.stimuli import column
from cogsure.models.base.table import Predictor, TableModel

Variant = Literal["unequal-variance", "equal-variance", "dual-process"]

_YONELINAS = (
    "Yonelinas, A. P. (1994). Receiver-operating characteristics in recognition memory: Evidence "
    "for a dual-process model. Journal of Experimental Psychology: Learning, Memory, and "
    "Cognition, 20(6), 1341–1354."
)
_D_PRIME = Quantity("d_prime", "the signal's mean", "noise SD", -20, 20)
_EXTRA = {
    "unequal-variance": [Quantity("sd_ratio", "signal SD over noise SD", "", 0.001, 20, null=1)],
    "equal-variance": [],
    "dual-process": [
        Quantity("recollection", "share of signals recollected", "", 0, 0.999, null=None)
    ],
}
_SIGNAL = {
    "unequal-variance": "signal has mean d_prime and SD sd_ratio (1 over the z-ROC's slope)",
    "equal-variance": "signal has mean d_prime and SD 1",
    "dual-process": "signal is recollected and gets the top rating, or else has a familiarity with "
    "mean d_prime and SD 1",
}
# The criteria's range, in noise SDs.
_REACH = 20.0
# A d′ at which the overlap of signal and noise is lost in rounding.
_APART = 14.0
# Until the data or a plan say how many ratings there are.
_USUAL = 6


class RatingSDT(TableModel):
    """Signal detection from confidence ratings, where 1 is "sure no" and the highest "sure yes".

    Noise has mean 0 and SD 1, so `d_prime` and the criteria are in noise SDs from the noise mean.
    `criterion_1` lies between ratings 1 and 2, and so on upward.

    Parameters
    ----------
    variant
        "unequal-variance" estimates `sd_ratio`, the signal's SD over the noise's.
        "equal-variance" holds it at 1. "dual-process" does too, and estimates `recollection`.
    ratings
        How many the scale has. By default a fit takes that from the data, and a plan from the
        criteria that it names.

    Notes
    -----
    **The data** may take any of these forms. The printout's `Read` lines say how each column was
    taken.

    - Trials, with `signal` (1 and 0, or words such as old and new) and `response` or `rating`.
    - Trials, with `signal`, a yes or no in `response`, and `confidence` from unsure upward. Three
      levels of confidence make a scale of six.
    - A row for each count, with `signal`, `response`, and `count`, `n` or `trials`.
    - A row for signal and one for noise, with `signal` and the counts in `r1`, `r2` and so on.
    - One row, with `old_1`, `old_2`, ... and `new_1`, `new_2`, ..., or with MPTinR's `OLD_3new` to
      `NEW_3old`. Headers such as `old_sure_no` and `new_sure_no` are taken in the file's order.
      Name any others as `signal_1`, `noise_1` and so on, with `columns`.

    **The scale** may start at 0 or 1, or have two sides, as −3 to 3 does. It may have up to 21
    ratings. Empty values, −1 and 99 mean no response. If the ratings are labels, list them from
    "sure no" upward in `coding={"response": [...]}`. If 1 means "sure yes", give
    `coding={"response": "reversed"}`.

    **Notes on a cell.** Nothing is added to empty counts, and no ratings are merged.

    - `below chance`: noise clearly gets the higher ratings. Check the direction of the scale and
      the coding of `signal`.
    - `unused rating`: the criteria on its two sides are equal, or at an end of the scale the
      criterion lies on its bound of ±20. This does no harm, but take a mean over people from
      `effects` and not from `table`.
    - `no overlap`: signal and noise share at most one rating, so `d_prime` has no upper limit.
      Report its interval.
    - `only two ratings`: one point cannot show an ROC's shape. Fit "equal-variance".
    - `no sure false alarms`: in the dual-process model, the last criterion then has no upper limit.
      This does no harm.

    **Results.** The intervals in `fit.areas` come from the parameters' joint draws, and so are less
    exact near a bound. The "roc" and "zroc" figures give each of up to six cells a panel. A larger
    fit, or one with a participant, shows each condition's mean over faint lines for the cells. A
    mean of straight z-ROCs need not be straight.

    **A design** is a number of trials, half of them signals, or a table such as
    `{"signal": [0, 1], "trials": [90, 30]}`. For a live run, give `ratings`. A trial's `stimulus`
    is then 1 for a signal and 0 for noise.

    Examples
    --------
    >>> RatingSDT("dual-process", ratings=4).free
    ('d_prime', 'recollection', 'criterion_1', 'criterion_2', 'criterion_3')
    """

    response: Rating
    linear = ("sd_ratio",)
    tails = True

    def __init__(
        self,
        variant: Variant = "unequal-variance",
        ratings: int | None = None,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("variant", variant, tuple(_EXTRA))
        if ratings is not None and not (
            isinstance(ratings, int | np.integer) and 2 <= ratings <= MAX_RATINGS
        ):
            raise InputError(
                f"ratings is {ratings!r:.60}; give a whole number from 2 to {MAX_RATINGS}."
            )
        given = [name for own in (bounds, fixed) if isinstance(own, Mapping) for name in own]
        count = ratings or max(ratings_named(given) or 0, _USUAL)
        self.variant, self.ratings, self._bounds = variant, ratings, bounds
        self.criteria = tuple(f"criterion_{k}" for k in range(1, count))
        self.rising = tuple(pairwise(self.criteria))
        self.response = Rating.of(count, stated=ratings is not None)
        self.name = f"Rating SDT ({variant.replace('-', ' ')})"
        self.conventions = (
            f"Noise has mean 0 and SD 1; {_SIGNAL[variant]}. Criteria are in noise SDs from the "
            f"noise mean, and in order; rating 1 is sure no and {count} sure yes"
        )
        references = (_YONELINAS,) if variant == "dual-process" else ()
        cited = " (Yonelinas, 1994)" * bool(references)
        self.citation = Citation(f"the {variant} signal detection model{cited}", references)
        criteria = [
            Quantity(
                name, f"between ratings {k} and {k + 1}", "noise SD", -_REACH, _REACH, null=None
            )
            for k, name in enumerate(self.criteria, 1)
        ]
        super().__init__([_D_PRIME, *_EXTRA[variant], *criteria], bounds, fixed)
        for q in _EXTRA[variant]:
            own, share = self._all[q.name], q.name == "recollection"
            if not (own.lower >= 0 and own.upper <= 1 if share else own.lower > 0):
                limits = "within 0 and 1" if share else "above 0"
                raise InputError(f"The bounds of {q.name} must lie {limits}.")

    def with_ratings(self, count: int) -> Self:
        return type(self)(self.variant, count, self._bounds, self.fixed)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        values = column(table, SIGNAL.name)
        if values.dtype.kind == "U":
            signal, noise = (np.isin(np.char.lower(values), words) for words in WORDS)
        else:
            signal, noise = values == 1, values == 0
        for row in np.flatnonzero(~(signal | noise))[:1].tolist():
            held = values[row].item()
            raise StimulusError(f"signal is {held!r:.60}", row, "; give 1, or 0 for noise.")
        return {SIGNAL.name: 1.0 * signal}

    def bind(self, stimuli: Stimuli) -> Predictor:
        return _Predictor(self.criteria, stimuli[SIGNAL.name][:, None])

    def family(self, stimuli: Stimuli) -> Ordinal:
        shape = len(stimuli[SIGNAL.name]), len(self.criteria) + 1
        return Ordinal(np.arange(np.prod(shape)).reshape(shape))

    def starts(self, stimuli: Stimuli, y: Array, held: Mapping[str, Array]) -> dict[str, Array]:
        """A line through the z-ROC. Most of the range is too far from any data to search."""
        counts = np.zeros((len(y), 2, size := len(self.criteria) + 1))
        counts[:, stimuli[SIGNAL.name].astype(int)] = y.reshape(len(y), -1, size)
        used, found = counts.sum(1) > 0, dict[str, Array]()
        ranges = self.ranges

        def take(name: str, values: Array, neutral: float) -> Array:
            own, values = held.get(name, np.nan), values.clip(*ranges.get(name, (neutral, neutral)))
            found[name] = np.where(np.isnan(own), values, own)
            return found[name]

        middle = (used.cumsum(1) > 1) & (used[:, ::-1].cumsum(1)[:, ::-1] > 1)
        padded = np.maximum(counts, (used & ~middle)[:, None] / 4 + 1e-9)
        top = padded[..., -1:] / (total := padded.sum(2, keepdims=True))
        recollected = take("recollection", (top[:, 1] - top[:, 0]).clip(0.02) / 2, 0)
        padded[:, 1, -1:] = (padded[:, 1, -1:] - recollected * total[:, 1]).clip(0.1)
        below = padded.cumsum(2)[..., :-1] / (total := padded.sum(2, keepdims=True))
        z = ndtri(below := below.clip(1e-12, 1 - 1e-12))
        precision = total * np.exp(-z * z) / (below * (1 - below))
        weight = 1 / (1 / precision).sum(1, keepdims=True)
        weight /= weight.sum(2, keepdims=True)
        mean = (z * weight).sum(2, keepdims=True)
        # Points that hardly spread leave the slope near 1.
        spread = ((z - mean) ** 2 * weight).sum(2) + 0.01
        # If only one stimulus gets middle ratings, the fit improves as the other one widens.
        noise, signal = (counts * middle[:, None]).any(2).T
        split = (counts.max(2) < counts.sum(2)).all(1) & (noise != signal)
        ratio = np.where(split, np.where(noise, np.inf, 0), np.sqrt(spread[:, 0] / spread[:, 1]))
        side = separation(counts)[:, None]
        ratio = take("sd_ratio", np.where(side, 1, ratio[:, None]), 1)
        d_prime = take("d_prime", np.where(side, side * _APART, mean[:, 0] - ratio * mean[:, 1]), 0)
        share = precision[:, 0] / (precision[:, 0] + precision[:, 1] / ratio**2)
        criteria = share * z[:, 0] + (1 - share) * (d_prime + ratio * z[:, 1])
        # Bounds must not press two together. One with no rating beyond it belongs on its bound.
        lower, upper = np.transpose([ranges[name] for name in self.criteria])
        step = (upper - lower).clip(max=1) / size
        criteria = criteria.clip(
            lower + step * range(1, size), upper - step * range(size - 1, 0, -1)
        )
        criteria[used.cumsum(1)[:, :-1] == 0] = -np.inf
        criteria[used[:, ::-1].cumsum(1)[:, -2::-1] == 0] = np.inf
        return found | dict(zip(self.criteria, criteria.T[..., None], strict=True))


def separation(counts: Array) -> Array:
    """From (N, 2, ratings) counts: 1 where no noise is rated above a signal, and −1 for the
    reverse. It is 0 if both or neither happen."""
    noise, signal = counts.swapaxes(0, 1)
    right, wrong = (np.vecdot(a, b.cumsum(1) - b) for a, b in ((signal, noise), (noise, signal)))
    return np.sign(right) - np.sign(wrong)


def ratings_named(names: Iterable[Any]) -> int | None:
    """How many ratings a scale with these criteria has, if any of the names is one."""
    found = (re.fullmatch(r"criterion_(\d{1,2})", str(name)) for name in names)
    return max((int(one[1]) + 1 for one in found if one), default=None)


def rates(values: Mapping[str, Values], criteria: Array) -> tuple[Array, Array]:
    """The false-alarm and hit rates at these criteria."""
    familiar = ndtr((values["d_prime"] - criteria) / values.get("sd_ratio", 1))
    return ndtr(-criteria), familiar + values.get("recollection", 0) * (1 - familiar)


def d_a(values: Mapping[str, Values]) -> Values:
    """The d′ of the equal-variance ROC that has the same area, which is Φ(d_a / √2)."""
    z = values["d_prime"] / np.hypot(1, values.get("sd_ratio", 1))
    if "recollection" in values:
        z = -ndtri(np.maximum((1 - values["recollection"]) * ndtr(-z), 1e-15).clip(max=1 - 1e-15))
    return np.sqrt(2) * z


@dataclass(frozen=True)
class _Predictor:
    criteria: tuple[str, ...]
    #: (stimuli, 1): 1 for signal, 0 for noise.
    signal: Array

    def __call__(
        self, parameters: Mapping[str, Array], slopes: bool, /
    ) -> tuple[Array, Mapping[str, Array] | None]:
        # Arrays are (criteria or ratings, stimuli, N), so that NumPy's loops are long.
        values = {name: own[:, 0] for name, own in parameters.items()}
        criteria, signal = np.array([values[name] for name in self.criteria]), self.signal
        # A population's draws may cross, and then act as if sorted.
        crossed = np.flatnonzero((criteria[1:] < criteria[:-1]).any(0))
        order = criteria[:, crossed].argsort(0)
        criteria[:, crossed] = criteria[order, crossed]
        sd = 1 + signal * (values.get("sd_ratio", 1) - 1)
        z = (criteria[:, None] - signal * values["d_prime"]) / sd
        # From the nearer tail, so that a rare rating keeps its digits at either end.
        above = ~np.signbit(z)
        familiar = _steps(np.copysign(ndtr(-abs(z)), -z), 0) + _steps(above, 1)
        recollected = signal * values.get("recollection", 0)
        predicted = familiar * (1 - recollected)
        predicted[-1] += recollected
        if not slopes:
            return _units(predicted), None

        density = np.exp(-np.minimum(z * z, 400) / 2) * (
            (1 - recollected) / sd / np.sqrt(2 * np.pi)
        )
        found = {"d_prime": _steps(density * -signal, 0)}
        if "sd_ratio" in values:
            found["sd_ratio"] = _steps(density * z * -signal, 0)
        if "recollection" in values:
            found["recollection"] = -signal * familiar
            found["recollection"][-1] += signal
        own, each = np.zeros((len(z), *predicted.shape)), np.arange(len(z))
        own[each, each], own[each, each + 1] = density, -density
        own[order, :, :, crossed] = own[each[:, None], :, :, crossed]
        found |= dict(zip(self.criteria, own, strict=True))
        return _units(predicted), {name: _units(slope) for name, slope in found.items()}


def _steps(cumulative: Array, last: float) -> Array:
    """Each rating's part, from the sums up to each criterion and over all."""
    parts = np.empty((len(cumulative) + 1, *cumulative.shape[1:]))
    parts[:-1], parts[-1] = cumulative, last
    parts[1:] -= cumulative
    return parts


def _units(values: Array) -> Array:
    return values.T.reshape(values.shape[-1], -1)
