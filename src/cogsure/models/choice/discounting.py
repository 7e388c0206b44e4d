"""Delay discounting with a logistic choice rule."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.ez import Named
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import numbers, refuse
from cogsure.models.base.table import Predictor, TableModel
from cogsure.models.choice.gambles import SENSITIVITY

_K = Quantity("k", "discount rate for a unit of delay", lower=1e-5, upper=100)
_BETA = Quantity("beta", "weight of any delayed amount", lower=0.05, upper=2, null=1)
_CURVES = {
    "hyperbolic": "amount / (1 + k·delay)",
    "exponential": "amount·exp(−k·delay)",
    "quasi-hyperbolic": "amount·beta·exp(−k·delay), or the amount itself with no delay",
}
_HBAYESDM = {
    "small": "amount_sooner",
    "large": "amount_later",
    "delay": "delay_later",
    "small_delay": "delay_sooner",
}


class Discounting(TableModel):
    """The log odds of choosing `large` after `delay` over `small` now, or after `small_delay`, are
    sensitivity·(the difference in value).

    Parameters
    ----------
    curve
        An amount is worth amount / (1 + k·delay) if "hyperbolic", and amount·exp(−k·delay) if
        "exponential". "quasi-hyperbolic" is the beta-delta model, with delta = exp(−k): it
        multiplies the exponential value by `beta` unless the delay is 0.

    Notes
    -----
    `k` is per unit of delay. By default it and `sensitivity` are from 0.00001 to 100, and `beta` is
    from 0.05 to 2. To estimate `beta`, some amounts must come with no delay.

    Examples
    --------
    >>> Discounting(curve="quasi-hyperbolic")
    <Quasi-hyperbolic discounting: k, beta, sensitivity>
    """

    response = Column(
        "response",
        "binary",
        aliases=("chose_later", "choice"),
        words=(("later", "large", "ll", "delayed"), ("sooner", "small", "ss", "immediate", "now")),
    )

    def __init__(
        self,
        *,
        curve: str = "hyperbolic",
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("curve", curve, _CURVES)
        self.curve, self.name = curve, f"{curve.capitalize()} discounting"
        self.conventions = (
            f"value = {_CURVES[curve]}, with k in the delays' own unit; logistic choice on the "
            "difference in value; response 1 is the later option"
        )
        if present := curve == "quasi-hyperbolic":
            self.citation = Citation("quasi-hyperbolic discounting (Laibson, 1997)")
        super().__init__((_K, *[_BETA] * present, SENSITIVITY), bounds, fixed)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        known = set(table)
        source = {
            name: other if other in known and name not in known else name
            for name, other in _HBAYESDM.items()
        }
        delays = ["delay", "small_delay"] if source["small_delay"] in table else ["delay"]
        columns = {name: numbers(table, source[name]) for name in ("small", "large", *delays)}
        for name in delays:
            refuse(columns[name] < 0, name, columns[name], "a delay is 0 or more")
        return columns

    def bind(self, stimuli: Stimuli) -> Predictor:
        small, large, delay = (stimuli[name] for name in ("small", "large", "delay"))
        small_delay = stimuli.get("small_delay")

        def worth(amount: Array, wait: Array, at: Named, slopes: bool) -> dict[str, Array]:
            """An option's `value`, and its slopes in k and any beta."""
            hyperbolic = self.curve == "hyperbolic"
            share = 1 / (1 + at["k"] * wait) if hyperbolic else np.exp(-at["k"] * wait)
            found = {"value": amount * share}
            if "beta" in at:
                found["beta"] = found["value"] * (wait > 0)
                found["value"] = amount * (wait == 0) + at["beta"] * found["beta"]
            if slopes:
                found["k"] = found["value"] * (share * -wait if hyperbolic else -wait)
            return found

        # Bounds wider than the defaults may overflow, which marks those values as impossible.
        @np.errstate(all="ignore")
        def predict(at: Named, slopes: bool, /) -> tuple[Array, Named | None]:
            late = worth(large, delay, at, slopes)
            soon = (
                {"value": small} if small_delay is None else worth(small, small_delay, at, slopes)
            )
            for name, own in soon.items():
                late[name] -= own
            difference, sensitivity = late.pop("value"), at["sensitivity"]
            if not slopes:
                return sensitivity * difference, None
            found = {name: sensitivity * late[name] for name in self._all if name in late}
            return sensitivity * difference, found | {"sensitivity": difference}

        return predict
