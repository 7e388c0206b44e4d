"""The EZ diffusion model (Wagenmakers, van der Maas & Grasman, 2007).

The equations use the radius r = boundary/2 and the strength h = r·drift, which is half the log
odds of a correct response. Decision time then has mean r²·tanh(h)/h and variance
r⁴·(tanh h − h·sech² h)/h³.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit, logit

from cogsure.core.arrays import Array, Values, floats
from cogsure.core.columns import Column, Derived, Layout
from cogsure.core.errors import InputError, require_choice
from cogsure.core.trials import Trials
from cogsure.core.works import Citation
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base import counts
from cogsure.models.base.ez import MISSING_SUMMARY, Law, Named, Split, any_missing, require
from cogsure.models.diffusion.outcomes import TwoChoices
from cogsure.models.timing import measure as timing
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.moments import Moments
from cogsure.models.timing.quantiles import choose_timing
from cogsure.models.timing.window import Timing, check_window

_CORRECT = Column(
    "correct",
    "binary",
    ("accuracy", "acc", "corr", "correctness", "is_correct", "was_correct", "accurate"),
    Derived("equal", ("response", "stimulus")),
)

# In the model RT says nothing of the response, so choosing trials by RT leaves accuracy unbiased.
# Guesses are commonest in the tails of RT; robust accuracy is counted between these quantiles.
_CORE = (0.05, 0.75)
_N_ACCURACY = Quantity("n_accuracy", "the trials behind accuracy, if not n", lower=0, whole=True)

_PERFECT = Flag(
    "perfect accuracy",
    "With no errors the data bound drift and boundary from one side only. The estimate assumes "
    "half an error; report the interval with it.",
    parameters=("drift", "boundary"),
    harmless=True,
)
_NONE_CORRECT = Flag(
    "no correct responses",
    "Check the coding of accuracy. The estimate assumes half a correct response.",
)
_CHANCE = Flag(
    "accuracy at or below chance",
    "Drift is zero or negative. The intervals hold, but check that the task was understood.",
    parameters=("drift",),
)

# For each precision: the h² under which the series is the more accurate (about ε^⅓), the slopes
# of the mean and variance in h², and 1. As arrays, which NumPy need not convert at every call.
_CONSTANTS = {
    np.dtype(precision): [np.array(value, precision) for value in (near_zero, 1 / 3, 8 / 15, 1)]
    for precision, near_zero in ((np.float32, 5e-3), (np.float64, 6e-6))
}


def _unit_moments(strength: Values) -> tuple[Values, Values]:
    """The mean and variance of decision time at radius 1, smooth through zero drift."""
    # The closed forms are 0/0 at h = 0. Evaluate them no nearer to it than is accurate, and go
    # the rest of the way along their slopes in h².
    gap = strength * strength
    near_zero, mean_slope, variance_slope, one = _CONSTANTS[gap.dtype]
    square = np.maximum(gap, near_zero)
    gap -= square
    root = np.sqrt(square)
    variance = np.tanh(root)
    mean = variance / root
    variance *= variance
    variance -= one
    variance += mean
    variance /= square
    mean -= mean_slope * gap
    variance -= variance_slope * gap
    return mean, variance


def _zeros(count: int) -> Array:
    return (np.arange(count) + 0.5) * np.pi


_TIME = DecisionTime(_zeros, _unit_moments)


@dataclass(frozen=True)
class DDM:
    """The drift diffusion model for two choices, with an unbiased start.

    Parameters
    ----------
    noise
        The within-trial SD that scales drift and boundary. Older papers use 0.1.
    rt_moments
        Whose RTs give the mean and variance: "all" trials', or only the "correct" ones', as in the
        original EZ paper.
    robust
        Resist contaminated trials, at the price of wider intervals. The RT summaries become
        `q10_rt` and `median_rt`, and accuracy is counted without the fastest and slowest trials.
        A pair of probabilities names other quantiles: (0.25, 0.75) takes `q25_rt` and `q75_rt`.

    Notes
    -----
    **The numbers of the original EZ paper** and its calculators come from
    `cs.fit(cs.DDM(noise=0.1, rt_moments="correct"), data, screen=False, deadline=False)`. On the
    command line, add `--noise 0.1 --rt-moments correct --no-screen --no-deadline`.

    **Robust summaries.**

    - Accuracy is counted without the fastest 5% and the slowest 25% of trials, where guesses are
      commonest. `n_accuracy` in `fit.summaries` is the number that were counted. Where errors are
      slower than correct responses, this accuracy is higher than the overall one.
    - Prefer the default pair of quantiles. Slow contaminants move those above the median further
      than the intervals allow for.
    - A guess with an ordinary RT cannot be told from an error. Every contaminant leaves some bias,
      which matters more as the trials grow in number and the intervals narrow.
    - `bootstrap` takes `accuracy`, `q10_rt` and `median_rt`, and uses that accuracy as it is. Such
      summaries do not show how steeply the RTs rise, so the model's rise is assumed. On real data
      that makes the interval of `ndt` too narrow, so give trials if you have them.
    - There is no `method="published"` for these summaries.

    Examples
    --------
    >>> classic = DDM(noise=0.1).inverse(accuracy=0.802, mean_rt=0.723, var_rt=0.112)
    >>> [round(float(value), 5) for value in classic.values()]
    [0.09994, 0.13997, 0.30003]
    """

    noise: float = 1.0
    rt_moments: Literal["all", "correct"] = "all"
    robust: bool | tuple[float, float] = False

    name: ClassVar[str] = "DDM"
    citation: ClassVar = Citation(
        "the EZ diffusion model (Wagenmakers, van der Maas, & Grasman, 2007)",
        (
            "Wagenmakers, E.-J., van der Maas, H. L. J., & Grasman, R. P. P. P. (2007). An "
            "EZ-diffusion model for response time and accuracy. Psychonomic Bulletin & Review, 14, "
            "3–22.",
        ),
    )
    outcomes: ClassVar[TwoChoices] = TwoChoices()
    free: ClassVar[tuple[str, ...]] = ("drift", "boundary", "ndt")
    parameters: ClassVar[tuple[Quantity, ...]] = (
        Quantity("drift", "rate of evidence toward the correct response", "evidence/s"),
        Quantity("boundary", "full separation of the two bounds", "evidence", lower=0),
        Quantity("ndt", "non-decision time", "s", null=None),
    )

    def __post_init__(self) -> None:
        if not (isinstance(self.noise, int | float) and 1e-3 <= self.noise <= 1e3):
            raise InputError(f"noise is {self.noise!r}; give 0.001 to 1,000: usually 1 or 0.1.")
        # A NumPy float would promote every draw to double precision.
        object.__setattr__(self, "noise", float(self.noise))
        require_choice("rt_moments", self.rt_moments, ("all", "correct"))
        self.timing  # noqa: B018  Checks `robust` now, not at first use.

    @cached_property
    def conventions(self) -> str:
        text = f"DDM with noise {self.noise:g}, unbiased start, RTs of {self.rt_moments} trials"
        if self.robust:
            names = " and ".join(column.name for column in self.timing.measure.columns)
            text += (
                f"; robust: fitted to {names}, and from trials accuracy leaves out the fastest "
                f"{_CORE[0]:.0%} and slowest {1 - _CORE[1]:.0%}"
            )
        return text

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        return (
            Quantity("n", "the number of trials", lower=0, whole=True),
            Quantity("accuracy", "a proportion", lower=0, upper=1),
            *self.timing.summaries,
            *([_N_ACCURACY] if self.robust else []),
        )

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        counted = Derived("ratio", ("n_upper", "n_trials"))  # As bmm gives it.
        summaries = (timing.N, Column("accuracy", "proportion", ("acc", "pc"), counted))
        return (
            Layout("trials", (timing.RT, _CORRECT)),
            Layout("summaries", (*summaries, *self.timing.measure.columns)),
        )

    def forward(self, drift: Values, boundary: Values, ndt: Values) -> dict[str, Values]:
        """The accuracy and RT summaries that these parameters imply."""
        strength, area = self.scaled({"drift": drift, "boundary": boundary})
        return {"accuracy": expit(2 * strength), **self.timing.forward(strength, area, ndt)}

    def inverse(
        self, accuracy: Values, mean_rt: Values = None, var_rt: Values = None, **rt: Values
    ) -> dict[str, Values]:
        """The parameters that imply these summaries.

        An accuracy of exactly 0 or 1 counts as the nearest that a float can tell from it. For
        observed data use `bootstrap`, which knows the number of trials.
        """
        odds = logit(np.clip(np.asarray(accuracy, float), 2.0**-53, 1 - 2.0**-53))
        rt |= {"mean_rt": mean_rt, "var_rt": var_rt}
        given = {name: floats(value) for name, value in rt.items() if value is not None}
        require(self, given, Layout("summaries", self.timing.measure.columns))
        check_window(given)
        return self._invert(np.nan, given, odds / 2)

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        radius, drift = parameters["boundary"] / (2 * self.noise), parameters["drift"] / self.noise
        size = (*radius.shape[:-1], n)
        return {
            "rt": parameters["ndt"] + _TIME.sample(rng, radius, drift, size),
            "correct": (rng.random(size) < expit(2 * radius * drift)).astype(np.int8),
        }

    @property
    def additive(self) -> bool:
        return not self.robust

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return {"correct": rng.integers(2, size=size)}

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        strength, area = self.scaled(parameters)
        rt = self.timing.expect(like, strength, area, parameters["ndt"])
        expected = {"n": rt["n"], "accuracy": expit(2 * strength), **rt}
        if self.robust:
            first, last = _core_ranks(rt["n"])
            expected["n_accuracy"] = like.get("n_accuracy", last - first + 1)
        return expected

    def summarize(self, trials: Trials) -> dict[str, Array]:
        timed, sizes = self.timed(trials), {"n": trials.counts}
        if self.robust:
            low, high = (trials.spread(trials.ranked_rt(at)) for at in _core_ranks(trials.counts))
            trials = trials.where((low <= trials["rt"]) & (trials["rt"] <= high))
            sizes["n_accuracy"] = trials.counts
        accuracy = trials.mean(trials["correct"])
        return {**sizes, "accuracy": accuracy, **self.timing.measure.summarize(timed)}

    def complete(self, given: Named) -> Named:
        require(self, given, self.layouts[1])
        check_window(given)
        n = given["n"]
        counted, accuracy = given.get("n_accuracy", n), given["accuracy"]
        correct = counted * accuracy
        timed = n if self.rt_moments == "all" else np.rint(np.where(n == 0, 0, n * accuracy))
        return {**given, "n_correct": correct, "n_errors": counted - correct, "n_rt": timed}

    def obstacles(self, observed: Named) -> Flags:
        n, (location, spread) = observed["n_rt"], self.timing.measure.extent(observed)
        missing = any_missing(observed["n_correct"], location, spread)
        return {
            MISSING_SUMMARY: missing & (n != 0),
            **timing.obstacles(n, spread),
            **self.timing.obstacles(observed),
        }

    def estimate(self, observed: Named) -> dict[str, Values]:
        return self._invert(observed["n_rt"], observed, self.strength(observed))

    def splits(self, observed: Named) -> list[Split]:
        def put(correct: Values, errors: Values) -> Named:
            return {"n_correct": correct, "n_errors": errors}

        return [Split(observed["n_correct"], observed["n_errors"], put)]

    def law(self, observed: Named, method: str) -> Law:
        shift, scale, bend = counts.log_odds_law(observed["n_correct"], observed["n_errors"])
        rt = self.timing.law(observed["n_rt"], observed, (shift + scale) / 2, method)
        if method == "calibrated":
            choice = Law(1, counts.draw_log_odds, (shift / 2, scale / 2, bend))
        else:
            counted = observed.get("n_accuracy", observed["n"])
            choice = Law(1, _draw_observed_strength, (counted, observed["accuracy"]))
        split = len(choice.constants)

        def draw(normal: Array, *constants: Values) -> tuple[Array, ...]:
            strength = choice.draw(normal[0], *constants[:split])
            return self.unscaled(strength, *rt.draw(normal[1:], strength, *constants[split:]))

        return Law(1 + rt.dimensions, draw, (*choice.constants, *rt.constants))

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        none_correct = observed["n_correct"] < counts.EMPTY
        return {
            _PERFECT: observed["n_errors"] < counts.EMPTY,
            _NONE_CORRECT: none_correct,
            _CHANCE: (observed["accuracy"] <= 0.5) & ~none_correct,
            **timing.cautions(
                observed["n_rt"], self.timing.measure.extent(observed)[0], estimate["ndt"]
            ),
            **self.timing.cautions(observed["n_rt"], observed, self.strength(observed)),
        }

    def strength(self, observed: Named) -> Values:
        return counts.log_odds(observed["n_correct"], observed["n_errors"]) / 2

    def scaled(self, parameters: Named) -> tuple[Values, Values]:
        radius = np.divide(parameters["boundary"], 2 * self.noise)
        return radius * parameters["drift"] / self.noise, radius**2

    def unscaled(self, strength: Values, area: Values, ndt: Values) -> tuple[Values, ...]:
        radius = np.sqrt(area)
        drift, boundary = strength / radius, radius + radius
        if self.noise != 1:
            drift, boundary = drift * self.noise, boundary * self.noise
        return drift, boundary, ndt

    def timed(self, trials: Trials) -> Trials:
        return trials if self.rt_moments == "all" else trials.where(trials["correct"] == 1)

    @cached_property
    def timing(self) -> Timing:
        return choose_timing(Moments(_TIME), self.robust)

    def _invert(self, n: Values, rt: Named, strength: Values) -> dict[str, Values]:
        drift, boundary, ndt = self.unscaled(strength, *self.timing.solve(n, rt, strength))
        return {"drift": drift, "boundary": boundary, "ndt": ndt}


def _core_ranks(n: Values) -> tuple[Values, Values]:
    return np.floor(_CORE[0] * n), np.ceil(_CORE[1] * n) - 1


def _draw_observed_strength(normal: Array, n: Values, accuracy: Values) -> Array:
    correct = counts.draw_binomial(normal, n, accuracy)
    return counts.log_odds(correct, n - correct) / 2
