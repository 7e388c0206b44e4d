"""The EZ circular diffusion model (Qarehdaghi & Rad, 2024).

The response is von Mises with concentration κ = boundary·drift, which is also the strength that
sets the shape of decision time.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import tau
from typing import ClassVar

import numpy as np
from scipy.special import jn_zeros

from cogsure.core.arrays import Array, Values, floats
from cogsure.core.columns import Column, Derived, Layout, read_period
from cogsure.core.trials import Trials
from cogsure.core.works import Citation
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base.ez import MISSING_SUMMARY, Law, Named, any_missing, require
from cogsure.models.diffusion import angle_laws, von_mises
from cogsure.models.diffusion.outcomes import Circle
from cogsure.models.timing import measure as timing
from cogsure.models.timing.decision_time import DecisionTime
from cogsure.models.timing.moments import Moments
from cogsure.models.timing.quantiles import choose_timing
from cogsure.models.timing.window import Timing, check_window

_IDENTICAL = Flag(
    "identical angles",
    "The angles do not vary, so drift and boundary have no finite estimate. Check that the column "
    "holds response errors, and that period is a full turn in their unit.",
    True,
)
_UNIFORM = Flag(
    "near-uniform angles",
    "The errors show no clear direction: drift may be zero, and the angle is hardly known. Check "
    "that the column holds errors, not responses, and that period is a full turn in their unit.",
)


@cache
def _zeros(count: int) -> Array:
    return jn_zeros(0, count)


_TIME = DecisionTime(_zeros, von_mises.unit_moments)


class _NormalMoments(Moments):
    """For this model the paper draws the variance of RT from a Normal, with variance 2V²/n."""

    def law(
        self, n: Values, observed: Named, strength: Values, method: str, late: Values = None
    ) -> Law:
        if method == "published":
            return Law(2, _draw_published, (n, *self.extent(observed)))
        return super().law(n, observed, strength, method, late)


def _draw_published(normal: Array, n: Values, mean: Values, sd: Values) -> tuple[Array, Array]:
    ratio = np.sqrt(np.maximum(1 + np.sqrt(2 / n) * normal[0], 1e-3))
    return mean + sd / np.sqrt(n) * normal[1], sd * ratio


@dataclass(frozen=True)
class CDM:
    """The circular diffusion model, for reports on a continuous circle.

    Parameters
    ----------
    period
        A full turn in the data's unit: 360 for degrees, and 180 or π for orientations. The `angle`
        parameter is in that unit too. None means radians.
    robust
        Summarise RTs by two quantiles, as for the DDM.

    Notes
    -----
    With no `period`, a column that is clearly in degrees is converted, and the result says so. The
    estimate of `angle` lies within half a turn of zero. Its interval surrounds it, and so can run
    past the seam of the circle.

    `bootstrap` takes `mean_angle`, `resultant`, `mean_rt` and `var_rt`. The first is the circular
    mean of the errors. The second is their mean resultant length R, which is 1 less the circular
    variance. For orientations, R is that of the doubled angles.

    A cell can have these notes:

    - `near-uniform angles`: Rayleigh's test cannot reject uniform errors (nR² < 3). The interval of
      `drift` then starts at 0, and that of `angle` covers up to 99% of the circle.
    - `identical angles`: R is over 0.999999, and there is no estimate.

    Examples
    --------
    >>> summaries = CDM(period=360).forward(angle=10, drift=2, boundary=1.5, ndt=0.3)
    >>> [round(float(value), 3) for value in summaries.values()]
    [10.0, 0.81, 0.907, 0.11]
    """

    period: float | None = None
    robust: bool | tuple[float, float] = False

    name: ClassVar[str] = "CDM"
    citation: ClassVar = Citation(
        "the EZ circular diffusion model (Smith, 2016; Qarehdaghi & Rad, 2024)",
        (
            "Qarehdaghi, H., & Rad, J. A. (2024). EZ-CDM: Fast, simple, robust, and accurate "
            "estimation of circular diffusion model parameters. Psychonomic Bulletin & Review, 31, "
            "2058–2091.",
            "Smith, P. L. (2016). Diffusion theory of decision making in continuous report. "
            "Psychological Review, 123(4), 425–451.",
        ),
    )
    free: ClassVar[tuple[str, ...]] = ("angle", "drift", "boundary", "ndt")

    def __post_init__(self) -> None:
        self.timing  # noqa: B018  Checks `robust` now, not at first use.
        object.__setattr__(self, "period", read_period(self.period))

    @cached_property
    def conventions(self) -> str:
        text = f"CDM with noise 1, boundary as the radius, angles with period {self._turn:g}"
        names = " and ".join(column.name for column in self.timing.measure.columns)
        return f"{text}; robust: fitted to {names}" if self.robust else text

    @cached_property
    def parameters(self) -> tuple[Quantity, ...]:
        unit = {360.0: "deg", 180.0: "deg", tau: "rad", tau / 2: "rad"}.get(self._turn, "")
        return (
            Quantity("angle", "direction of drift from the target", unit, period=self._turn),
            Quantity("drift", "length of the drift vector", "evidence/s", lower=0),
            Quantity("boundary", "radius of the circle", "evidence", lower=0),
            Quantity("ndt", "non-decision time", "s", null=None),
        )

    @cached_property
    def summaries(self) -> tuple[Quantity, ...]:
        return (
            Quantity("n", "the number of trials", lower=0, whole=True),
            Quantity("mean_angle", "the circular mean of the errors", period=self._turn),
            Quantity("resultant", "the mean resultant length", lower=0, upper=1),
            *self.timing.summaries,
        )

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        aliases = ("error", "difference", "response_error", "angular_error", "angle_error")
        derived = Derived("difference", ("response", "target"))
        summaries = (
            timing.N,
            Column("mean_angle", "angle", ("mca", "circular_mean"), period=self.period),
            Column("resultant", "proportion", ("resultant_length", "mean_resultant_length")),
        )
        return (
            Layout("trials", (timing.RT, Column("angle", "angle", aliases, derived, self.period))),
            Layout("summaries", (*summaries, *self.timing.measure.columns)),
        )

    def forward(
        self, angle: Values, drift: Values, boundary: Values, ndt: Values
    ) -> dict[str, Values]:
        """The angle and RT summaries that these parameters imply."""
        at = {"angle": angle, "drift": drift, "boundary": boundary, "ndt": ndt}
        return {name: value for name, value in self.expect({"n": 1}, at).items() if name != "n"}

    def inverse(
        self,
        mean_angle: Values,
        resultant: Values,
        mean_rt: Values = None,
        var_rt: Values = None,
        **rt: Values,
    ) -> dict[str, Values]:
        """The parameters that imply these summaries. A resultant of 1 counts as 0.999999."""
        rt |= {"mean_rt": mean_rt, "var_rt": var_rt}
        given = {name: floats(value) for name, value in rt.items() if value is not None}
        require(self, given, Layout("summaries", self.timing.measure.columns))
        check_window(given)
        kappa = von_mises.concentration(floats(resultant))
        return self.estimate({"mean_angle": floats(mean_angle), "kappa": kappa, **given})

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        radius, drift = parameters["boundary"], parameters["drift"]
        size = (*radius.shape[:-1], n)
        error = rng.vonmises(0, radius * drift, size) * (self._turn / tau)
        return {
            "rt": parameters["ndt"] + _TIME.sample(rng, radius, drift, size),
            "angle": self._wrap(parameters["angle"] + error),
        }

    @property
    def additive(self) -> bool:
        return not self.robust

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return {"angle": rng.uniform(-self._turn / 2, self._turn / 2, size)}

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        kappa, area = self.scaled(parameters)
        return {
            "mean_angle": self._wrap(floats(parameters["angle"])),
            "resultant": von_mises.resultant(kappa),
            **self.timing.expect(like, kappa, area, parameters["ndt"]),
        }

    def summarize(self, trials: Trials) -> dict[str, Array]:
        direction = self.outcomes.direction(trials)
        return {
            "n": trials.counts,
            "mean_angle": np.angle(direction) * (self._turn / tau),
            "resultant": np.minimum(abs(direction), 1),
            **self.timing.measure.summarize(trials),
        }

    def complete(self, given: Named) -> Named:
        require(self, given, self.layouts[1])
        check_window(given)
        return {**given, "kappa": von_mises.concentration(given["resultant"]), "n_rt": given["n"]}

    def obstacles(self, observed: Named) -> Flags:
        n, length = observed["n"], observed["resultant"]
        location, spread = self.timing.measure.extent(observed)
        missing = any_missing(n, observed["mean_angle"], length, location, spread)
        return {
            MISSING_SUMMARY: missing & (n != 0),
            **timing.obstacles(n, spread),
            **self.timing.obstacles(observed),
            _IDENTICAL: (length > von_mises.MAX_RESULTANT) & (n >= timing.MIN_TRIALS),
        }

    def estimate(self, observed: Named) -> dict[str, Values]:
        kappa, n = observed["kappa"], observed.get("n")
        drift, boundary, ndt = self.unscaled(kappa, *self.timing.solve(n, observed, kappa))
        angle = self._wrap(observed["mean_angle"])
        return {"angle": angle, "drift": drift, "boundary": boundary, "ndt": ndt}

    def law(self, observed: Named, method: str) -> Law:
        n, kappa = observed["n"], observed["kappa"]
        angles = angle_laws.law(n, observed["resultant"], kappa, method)
        rt = self.timing.law(n, observed, kappa, method)
        split, unit = len(angles.constants), np.array(self._turn / tau, np.float32)

        def draw(normal: Array, direction: Values, *constants: Values) -> tuple[Array, ...]:
            kappa, angle = angles.draw(normal, *constants[:split])
            angle *= unit
            angle += direction
            return angle, *self.unscaled(kappa, *rt.draw(normal[2:], kappa, *constants[split:]))

        direction = self._wrap(observed["mean_angle"])
        return Law(2 + rt.dimensions, draw, (direction, *angles.constants, *rt.constants))

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        return {
            _UNIFORM: angle_laws.near_uniform(observed["n"], observed["resultant"]),
            **timing.cautions(
                observed["n"], self.timing.measure.extent(observed)[0], estimate["ndt"]
            ),
            **self.timing.cautions(observed["n"], observed, observed["kappa"]),
        }

    def strength(self, observed: Named) -> Values:
        return observed["kappa"]

    def scaled(self, parameters: Named) -> tuple[Values, Values]:
        radius = parameters["boundary"]
        return np.multiply(radius, parameters["drift"], dtype=float), np.square(radius)

    def unscaled(self, strength: Values, area: Values, ndt: Values) -> tuple[Values, ...]:
        radius = np.sqrt(area)
        return strength / radius, radius, ndt

    @property
    def outcomes(self) -> Circle:
        return Circle(self._turn)

    def timed(self, trials: Trials) -> Trials:
        return trials

    @cached_property
    def timing(self) -> Timing:
        return choose_timing(_NormalMoments(_TIME), self.robust)

    @cached_property
    def _turn(self) -> float:
        return self.period or tau

    def _wrap(self, angle: Values) -> Values:
        return angle - self._turn * np.rint(angle / self._turn)
