"""Hyperbolic delay discounting (Mazur, 1987) with a logistic choice rule."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Stimuli
from cogsure.distribution import Quantity
from cogsure.models.base.blocks import in_blocks
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import numbers, refuse
from cogsure.models.base.table import Predictor, TableModel
from cogsure.models.choice.gambles import SENSITIVITY

_K = Quantity("k", "discount rate for a unit of delay", lower=1e-5, upper=100)
_HBAYESDM = {
    "small": "amount_sooner",
    "large": "amount_later",
    "delay": "delay_later",
    "small_delay": "delay_sooner",
}


class Discounting(TableModel):
    """An amount is worth amount / (1 + k·delay). The log odds of choosing `large` after `delay`
    over `small` now, or after `small_delay`, are sensitivity·(the difference in value)."""

    name = "Hyperbolic discounting"
    conventions = (
        "value = amount / (1 + k·delay), with k in the delays' own unit; logistic choice on the "
        "difference in value; response 1 is the later option"
    )
    response = Column(
        "response",
        "binary",
        aliases=("chose_later", "choice"),
        words=(("later", "large", "ll", "delayed"), ("sooner", "small", "ss", "immediate", "now")),
    )

    def __init__(
        self, *, bounds: Bounds | None = None, fixed: Mapping[str, float] | None = None
    ) -> None:
        super().__init__((_K, SENSITIVITY), bounds, fixed)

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
        small, large, delay = (stimuli[name][:, None] for name in ("small", "large", "delay"))
        small_delay = stimuli["small_delay"][:, None] if "small_delay" in stimuli else 0.0

        def log_odds(slopes: bool, k: Array, sensitivity: Array) -> list[Array]:
            late, soon = 1 / (1 + k * delay), 1 / (1 + k * small_delay)
            difference = large * late - small * soon
            if not slopes:
                return [sensitivity * difference]
            by_k = small * small_delay * np.square(soon) - large * delay * np.square(late)
            return [sensitivity * difference, sensitivity * by_k, difference]

        return in_blocks(log_odds, ("k", "sensitivity"), len(delay), len(delay))
