"""Equal-variance signal detection for a yes/no task: H = Φ(d′ − threshold), F = Φ(−threshold)."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

from scipy.special import log_expit, ndtr, ndtri, ndtri_exp

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Layout
from cogsure.core.errors import require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import Law, Named, Split
from cogsure.models.base.frequencies import FrequencyModel
from cogsure.models.base.ratings import SIGNAL, WORDS

_CORRECTIONS = {
    "half": "rates of 0 and 1 moved by 1/2n",
    "loglinear": "log-linear correction (½ added to every count)",
}
_EXTREME = Flag(
    "rate of 0 or 1",
    "The data bound the parameters from one side only, and the estimate rests on the correction. "
    "Report the interval with it.",
)
_BELOW_CHANCE = Flag(
    "below chance",
    "There are clearly more false alarms than hits. Check the coding of signal and response.",
)
# The normal deviate at which the law on the probit scale is pinned to that of the log odds.
_PIN = 1.96


@dataclass(frozen=True)
class SDT(FrequencyModel):
    """Signal detection with equal variances, from yes/no trials or their four counts.

    Parameters
    ----------
    correction
        What keeps the estimate finite at a rate of 0 or 1. "half" moves only such a rate, by half
        a trial (the 1/2n rule). "loglinear" adds ½ to every count. The default intervals need no
        correction, and are the same under both.

    Notes
    -----
    `threshold` is what Vandekerckhove and Fox (2026) call c. A simulation or plan takes `d_prime`
    and `criterion`, and half of its trials are signals.

    Examples
    --------
    >>> counts = {"hits": 40, "misses": 10, "false_alarms": 15, "correct_rejections": 35}
    >>> {name: round(float(value), 3) for name, value in SDT().estimate(counts).items()}
    {'d_prime': 1.366, 'criterion': -0.159, 'threshold': 0.524}
    """

    correction: Literal["half", "loglinear"] = "half"

    name: ClassVar[str] = "SDT"
    citation: ClassVar = Citation("the signal detection model")
    free: ClassVar[tuple[str, ...]] = ("d_prime", "criterion")
    parameters: ClassVar[tuple[Quantity, ...]] = (
        Quantity("d_prime", "sensitivity, z(H) − z(F)", "SD"),
        Quantity("criterion", "bias toward no, −(z(H) + z(F))/2", "SD"),
        Quantity("threshold", "the criterion measured from the noise mean, −z(F)", "SD", null=None),
    )
    table: ClassVar = (("correct_rejections", "false_alarms"), ("misses", "hits"))
    layouts: ClassVar[tuple[Layout, ...]] = (
        Layout(
            "trials",
            (
                SIGNAL,
                Column("response", "binary", ("resp",), words=WORDS),
            ),
        ),
        Layout(
            "counts",
            (
                Column("hits", "count", ("hit", "n_hits"), shown="signal"),
                Column("misses", "count", ("miss", "n_misses"), shown="signal"),
                Column("false_alarms", "count", ("false_alarm", "fa", "fas", "n_fa")),
                Column("correct_rejections", "count", ("correct_rejection", "cr", "crs", "n_cr")),
            ),
        ),
    )

    def __post_init__(self) -> None:
        require_choice("correction", self.correction, tuple(_CORRECTIONS))

    @property
    def conventions(self) -> str:
        return f"SDT with equal variances, centred criterion, {_CORRECTIONS[self.correction]}"

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        noise, signal = (1 / total for total in self._totals(observed))
        empty = [observed[name] < counts.EMPTY for row in self.table for name in row]
        # At chance a probit has variance (π/2)/n or more; a merely negative d′ is ordinary.
        reversed_ = estimate["d_prime"] < -3 * (1.57 * (signal + noise)) ** 0.5
        return {_EXTREME: empty[0] | empty[1] | empty[2] | empty[3], _BELOW_CHANCE: reversed_}

    def splits(self, observed: Named) -> list[Split]:
        def put(row: tuple[str, ...], *pair: Values) -> Named:
            # So many trials that no correction applies.
            return {name: 1e6 * count for name, count in zip(row, pair, strict=True)}

        smoothed = self.correction == "loglinear"
        return [
            Split(observed[row[0]], observed[row[1]], partial(put, row), smoothed)
            for row in self.table
        ]

    def _probabilities(self, parameters: Named) -> dict[str, Values]:
        half, criterion = parameters["d_prime"] / 2, parameters["criterion"]
        return {
            "hits": ndtr(half - criterion),
            "misses": ndtr(criterion - half),
            "false_alarms": ndtr(-half - criterion),
            "correct_rejections": ndtr(half + criterion),
        }

    def _solve(self, observed: Named) -> tuple[Values, ...]:
        return _parameters(
            self._probit(observed["hits"], observed["misses"]),
            self._probit(observed["correct_rejections"], observed["false_alarms"]),
        )

    def _probit(self, successes: Values, failures: Values) -> Values:
        n = successes + failures
        if self.correction == "loglinear":
            return ndtri((successes + 0.5) / (n + 1))
        return ndtri((successes + 0.5 * (successes == 0) - 0.5 * (failures == 0)) / n)

    def _calibrated(self, observed: Named) -> Law:
        signal = _probit_law(observed["hits"], observed["misses"])
        noise = _probit_law(observed["correct_rejections"], observed["false_alarms"])
        return Law(2, _draw, (*signal, *noise))


def _parameters(z_hit: Values, threshold: Values) -> tuple[Values, ...]:
    criterion = threshold - z_hit
    criterion *= 0.5
    return z_hit + threshold, criterion, threshold


def _probit_law(successes: Values, failures: Values) -> tuple[Values, Values, Values]:
    """The law of a rate's probit, as a quadratic in a normal draw.

    It has the median and the 95% limits of `counts.log_odds_law`, and costs no probit a draw.
    """
    law = counts.log_odds_law(successes, failures)
    low, middle, high = (
        ndtri_exp(log_expit(counts.draw_log_odds(z, *law)))  # type: ignore[arg-type]
        for z in (-_PIN, 0.0, _PIN)
    )
    return middle, (high - low) / (2 * _PIN), (high + low - 2 * middle) / (2 * _PIN**2)


def _draw(normal: Array, *constants: Values) -> tuple[Array, ...]:
    return _parameters(_quadratic(normal[0], *constants[:3]), _quadratic(normal[1], *constants[3:]))


def _quadratic(normal: Array, middle: Values, slope: Values, curve: Values) -> Array:
    draws: Array = curve * normal
    draws += slope
    draws *= normal
    draws += middle
    return draws
