"""The two regression models of Broomell, Sloman & He (2026, Eqs. 1 and 2)."""

from collections.abc import Mapping
from math import inf

from cogsure.core.arrays import Array
from cogsure.core.columns import Stimuli
from cogsure.core.errors import require_choice
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import numbers
from cogsure.models.custom.likelihood import GaussianModel


class Linear(GaussianModel):
    """response = b1·x1 + b2·x2 + normal noise, whose SD is estimated unless `noise` gives it.

    A plan has no data to estimate it from. If its true values leave out `noise`, it takes the SD as
    known to be 1, as the paper does, and says so.

    Notes
    -----
    If the true values include `noise`, a plan allows for its being estimated. The estimate is the
    maximum-likelihood one, which divides by the number of trials, and so runs low when they are
    few. Its interval and its mean over participants allow for that.

    If you give `noise`, here or in a `GaussianModel`, it is checked against the residuals. The
    verdict speaks when their SD differs from it by a factor of over 1.1 at p < .001, in one cell or
    in all together.
    """

    name = "Linear"
    _equation = "b1·x1 + b2·x2"

    def __init__(
        self,
        *,
        noise: float | None = None,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        ends = dict.fromkeys(("b1", "b2"), (-inf, inf))
        known = [*ends, "noise"]
        for option, given in (("bounds", bounds), ("fixed", fixed)):
            for key in given or ():
                require_choice(f"A name in {option}", key, known)
        super().__init__(
            self._mean, {**ends, **(bounds or {})}, noise=noise, fixed=fixed, name=self.name
        )
        self.conventions = f"response = {self._equation} + normal noise, with no intercept"
        # Bounds on the noise ask for it to be estimated.
        self.assumed = {} if "noise" in (bounds or ()) else {"noise": 1.0}

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        return {name: numbers(table, name) for name in ("x1", "x2")}

    @staticmethod
    def _mean(design: Stimuli, b1: Array, b2: Array) -> Array:
        return b1 * design["x1"] + b2 * design["x2"]


class LinearProduct(Linear):
    """response = b1·x1 + b1·b2·x2 + normal noise: `Linear`, with dependent parameters."""

    name = "Linear product"
    _equation = "b1·x1 + b1·b2·x2"

    @staticmethod
    def _mean(design: Stimuli, b1: Array, b2: Array) -> Array:
        return b1 * (design["x1"] + b2 * design["x2"])
