"""Cumulative prospect theory (Tversky & Kahneman, 1992) with a logistic choice rule."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Stimuli
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.blocks import in_blocks
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.table import Predictor
from cogsure.models.choice.gambles import (
    ALPHA,
    DECIMALS,
    SENSITIVITY,
    GambleModel,
    gamble,
    log_size,
)

_PARAMETERS = (
    ALPHA,
    # The weighting function is not monotone below 0.28.
    Quantity("gamma", "curvature of probability weighting", lower=0.28, upper=2, null=1),
    Quantity("loss_aversion", "weight of a loss against a gain", lower=0.1, upper=10, null=1),
    SENSITIVITY,
)


class CPT(GambleModel):
    """Cumulative prospect theory, for choices between gambles with any number of outcomes.

    A gain is worth x^alpha and a loss −loss_aversion·|x|^alpha. Gains and losses are ranked
    apart and weighted by w(p) = p^gamma / (p^gamma + (1 − p)^gamma)^(1/gamma). The log odds of
    choosing A are sensitivity·(V(A) − V(B)).

    Examples
    --------
    >>> CPT(bounds={"alpha": (0.2, 1)}, fixed={"loss_aversion": 1})
    <CPT: alpha, gamma, sensitivity, loss_aversion = 1>
    """

    name = "CPT"
    citation = Citation("cumulative prospect theory (Tversky & Kahneman, 1992)")
    conventions = (
        "one alpha and one gamma (Tversky–Kahneman weighting) for gains and losses; logistic "
        "choice on the difference in value; rounded probabilities are scaled to sum to 1"
    )

    def __init__(
        self, *, bounds: Bounds | None = None, fixed: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(_PARAMETERS, bounds, fixed)

    def bind(self, stimuli: Stimuli) -> Predictor:
        a, upper_a, lower_a = _ranked(*gamble(stimuli, "a"))
        b, upper_b, lower_b = _ranked(*gamble(stimuli, "b"))
        # V(A) − V(B) sums v(x)·(w(upper) − w(lower)) over outcomes, with B's ends swapped. Designs
        # repeat their numbers, so each function is taken of the distinct ones and looked up.
        outcomes, outcome = _distinct(np.vstack([a, b]))
        ends = np.array([np.vstack([upper_a, lower_b]), np.vstack([lower_a, upper_b])])
        chances = np.union1d(ends, [0.0, 1.0])
        spans, span = _distinct(
            chances.searchsorted(ends[0]) * len(chances) + chances.searchsorted(ends[1])
        )
        upper, lower = np.divmod(spans, len(chances))
        log_x, sign = log_size(outcomes)[:, None], np.sign(outcomes)[:, None]
        losses = np.count_nonzero(outcomes < 0)
        is_loss = (outcomes < 0)[outcome].astype(float)
        # Sums over a stimulus's terms: all of them, each times log |x|, and the losses alone.
        sums = np.stack([np.ones_like(is_loss), log_x[outcome, 0], is_loss])
        sums = sums.transpose(2, 0, 1).copy()
        outcome, span = outcome.T.copy(), span.T.copy()
        weighting = _Weighting(chances)

        def log_odds(
            slopes: bool, alpha: Array, gamma: Array, loss_aversion: Array, sensitivity: Array
        ) -> list[Array]:
            value = sign * np.exp(log_x * alpha)
            value[:losses] *= loss_aversion
            value = value.take(outcome, 0)
            weight, weight_slope = weighting(gamma, slopes)
            terms = (weight.take(upper, 0) - weight.take(lower, 0)).take(span, 0)
            terms *= value
            difference, by_alpha, of_losses = (sums @ terms).transpose(1, 0, 2)
            if weight_slope is None:
                return [sensitivity * difference]
            terms = (weight_slope.take(upper, 0) - weight_slope.take(lower, 0)).take(span, 0)
            return [
                sensitivity * difference,
                sensitivity * by_alpha,
                sensitivity * np.einsum("stn,stn->sn", terms, value),
                sensitivity / loss_aversion * of_losses,
                difference,
            ]

        return in_blocks(log_odds, [q.name for q in _PARAMETERS], len(outcome), outcome.size)


class _Weighting:
    """w(p) and its slope in gamma, (chances, n), for sorted chances that run from 0 to 1."""

    def __init__(self, chances: Array) -> None:
        inner = chances[1:-1, None]
        self._log_p, self._log_odds = np.log(inner), np.log1p(-inner) - np.log(inner)

    def __call__(self, gamma: Array, slopes: bool) -> tuple[Array, Array | None]:
        # With odds = ((1 − p)/p)^γ, log w = (γ − 1) log p − log(1 + odds)/γ.
        odds = np.exp(self._log_odds * gamma)
        total = 1 + odds
        shrink = np.log(total) / gamma
        weight = np.zeros((len(odds) + 2, len(gamma)))
        weight[-1] = 1
        np.exp(self._log_p * (gamma - 1) - shrink, out=weight[1:-1])
        if not slopes:
            return weight, None
        slope = np.zeros(weight.shape)
        slope[1:-1] = weight[1:-1] * (
            self._log_p + (shrink - self._log_odds * odds / total) / gamma
        )
        return weight, slope


def _ranked(outcomes: Array, chances: Array) -> tuple[Array, Array, Array]:
    """The outcomes in order, each with the chance of one at least as extreme and of one ranked
    beyond it. Tied outcomes need no merging, as their weights add up to that of the whole."""
    order = outcomes.argsort(0)
    outcomes, chances = (np.take_along_axis(part, order, 0) for part in (outcomes, chances))
    upper = np.where(outcomes < 0, chances.cumsum(0), chances[::-1].cumsum(0)[::-1])
    return outcomes, upper.round(DECIMALS), abs(upper - chances).round(DECIMALS)


def _distinct(values: Array) -> tuple[Array, Array]:
    distinct, index = np.unique(values, return_inverse=True)
    return distinct, index.reshape(values.shape)
