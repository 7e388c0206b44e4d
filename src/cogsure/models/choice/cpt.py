"""Cumulative prospect theory (Tversky & Kahneman, 1992) with a logistic choice rule."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Stimuli
from cogsure.core.errors import InputError, require_choice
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
from cogsure.models.choice.weighting import WEIGHTINGS

_LOSS_AVERSION = Quantity(
    "loss_aversion", "weight of a loss against a gain", lower=0.1, upper=10, null=1
)


class CPT(GambleModel):
    """Cumulative prospect theory, for choices between gambles with any number of outcomes.

    A gain is worth x^alpha and a loss −loss_aversion·|x|^alpha. Gains and losses are ranked
    apart and weighted by w(p). The log odds of choosing A are sensitivity·(V(A) − V(B)).

    Parameters
    ----------
    weighting
        "tversky-kahneman" is w(p) = p^gamma / (p^gamma + (1 − p)^gamma)^(1/gamma), "prelec" is
        exp(−(−ln p)^gamma), "prelec2" is exp(−delta·(−ln p)^gamma), and "log-odds" is
        delta·p^gamma / (delta·p^gamma + (1 − p)^gamma). "none" is expected utility.
    separate
        Which of alpha, gamma and delta differ for gains and losses. alpha then becomes
        `alpha_gain` and `alpha_loss`, and so on.

    Notes
    -----
    **Gambles.** The columns are `a_x1`, `a_p1`, `a_x2`, `a_p2` and so on for A's outcomes and their
    probabilities, and the same with `b_` for B.

    - A and B may have any numbers of outcomes, in any order, with ties and with probabilities of 0.
    - Leave both cells empty for an outcome that a row does not use.
    - You may leave out a gamble's last column of probabilities, since it is what remains.
    - Probabilities must sum to 1, give or take 0.005 for each outcome. They are then scaled to sum
      to exactly 1, so 0.33 three times means thirds.

    **Bounds.** The default weighting stops at a gamma of 0.28, because below that w(p) no longer
    rises all the way. In the other forms, gamma is from 0.1 to 2 and delta from 0.1 to 5, and with
    both at 1, w(p) = p. A larger delta lowers the weights under "prelec2" and raises them under
    "log-odds".

    If alpha is separate, `loss_aversion` compares a loss and a gain of exactly 1. So it changes
    with the unit of the outcomes.

    Examples
    --------
    >>> CPT(bounds={"alpha": (0.2, 1)}, fixed={"loss_aversion": 1})
    <CPT: alpha, gamma, sensitivity, loss_aversion = 1>
    >>> CPT(weighting="prelec", separate=["gamma"])
    <CPT: alpha, gamma_gain, gamma_loss, loss_aversion, sensitivity>
    """

    name = "CPT"
    citation = Citation("cumulative prospect theory (Tversky & Kahneman, 1992)")

    def __init__(
        self,
        *,
        weighting: str = "tversky-kahneman",
        separate: Sequence[str] = (),
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("weighting", weighting, WEIGHTINGS)
        self.weighting, form = weighting, WEIGHTINGS[weighting]
        shapes = {q.name: q for q in (ALPHA, *form.parameters)}
        listed = np.atleast_1d(np.array(separate, object)).tolist()
        if not all(name in list(shapes) for name in listed):
            raise InputError(
                f"separate is {separate!r:.60}; with {form.words}, list any of {', '.join(shapes)}."
            )
        self.separate = tuple(name for name in shapes if name in listed)
        counts = [f"{'separate' if name in listed else 'one'} {name}" for name in shapes]
        self.conventions = (
            f"{' and '.join(counts)} ({form.words}) for gains and losses; logistic "
            "choice on the difference in value; rounded probabilities are scaled to sum to 1"
        )
        if form.source:
            self.citation = Citation(f"{self.citation.words} with {form.words} ({form.source})")
        elif not form.parameters:
            self.name = "Expected utility"
            self.citation = Citation(f"{self.citation.words} with {form.words}")
        sided = [part for q in shapes.values() for part in _sides(q, q.name in listed)]
        super().__init__([*sided, _LOSS_AVERSION, SENSITIVITY], bounds, fixed)

    def bind(self, stimuli: Stimuli) -> Predictor:
        a, upper_a, lower_a = _ranked(*gamble(stimuli, "a"))
        b, upper_b, lower_b = _ranked(*gamble(stimuli, "b"))
        # V(A) − V(B) sums v(x)·(w(upper) − w(lower)) over outcomes, with B's ends swapped. Designs
        # repeat their numbers, so each function is taken of the distinct ones and looked up.
        outcomes, outcome = _distinct(np.vstack([a, b]))
        losses, is_loss = np.count_nonzero(outcomes < 0), (outcomes < 0)[outcome]
        ends = np.array([np.vstack([upper_a, lower_b]), np.vstack([lower_a, upper_b])])
        chances = np.union1d(ends, [0.0, 1.0])
        form = WEIGHTINGS[self.weighting]
        curve, shapes = form.at(chances[1:-1, None]), [q.name for q in form.parameters]
        # If losses have a weighting of their own, its table follows that of gains.
        sides = ("gain", "loss") if set(shapes) & set(self.separate) else ("gain",)
        size = len(chances) * len(sides)
        places = chances.searchsorted(ends) + is_loss * (size - len(chances))
        spans, span = _distinct(places[0] * size + places[1])
        upper, lower = np.divmod(spans, size)
        log_x, sign = log_size(outcomes)[:, None], np.sign(outcomes)[:, None]
        # Sums over a stimulus's terms: all of them, the losses alone, and each times log |x|.
        by_side = np.stack([~is_loss, is_loss]).astype(float)
        logs = log_x[outcome, 0] * (by_side if "alpha" in self.separate else np.ones((1, 1, 1)))
        sums = np.stack([by_side.sum(0), *logs, by_side[1]]).transpose(2, 0, 1).copy()
        by_side = by_side.transpose(2, 0, 1).copy()
        outcome, span, names = outcome.T.copy(), span.T.copy(), list(self._all)

        def of(name: str, side: str) -> int:
            return names.index(f"{name}_{side}" if name in self.separate else name)

        alphas = of("alpha", "gain"), of("alpha", "loss")
        shaping = [[of(name, side) for name in shapes] for side in sides]

        def log_odds(slopes: bool, *parameters: Array) -> list[Array]:
            *_, loss_aversion, sensitivity = parameters
            value = log_x * parameters[alphas[0]]
            if alphas[0] != alphas[1]:
                value[:losses] = log_x[:losses] * parameters[alphas[1]]
            value = sign * np.exp(value)
            value[:losses] *= loss_aversion
            value = value.take(outcome, 0)
            # w, and then its slopes, at each side's chances from 0 to 1.
            tables = np.zeros(
                (1 + slopes * len(shapes), len(sides), len(chances), len(sensitivity))
            )
            tables[0, :, -1] = 1
            for side, own in enumerate(shaping):
                for table, part in enumerate(curve(slopes, *[parameters[i] for i in own])):
                    tables[table, side, 1:-1] = part
            weights = (
                (table.take(upper, 0) - table.take(lower, 0)).take(span, 0)
                for table in tables.reshape(len(tables), size, -1)
            )
            terms = next(weights)
            terms *= value
            difference, *by_shape, of_losses = (sums @ terms).transpose(1, 0, 2)
            if not slopes:
                return [sensitivity * difference]
            for name, terms in zip(shapes, weights, strict=True):
                if name in self.separate:
                    by_shape += list((by_side @ (terms * value)).transpose(1, 0, 2))
                else:
                    by_shape.append(np.einsum("stn,stn->sn", terms, value))
            scaled = [sensitivity * part for part in (difference, *by_shape)]
            return [*scaled, sensitivity / loss_aversion * of_losses, difference]

        return in_blocks(log_odds, names, outcome.size)


def _sides(quantity: Quantity, separate: bool) -> list[Quantity]:
    if not separate:
        return [quantity]
    return [
        replace(quantity, name=f"{quantity.name}_{side}", meaning=f"{quantity.meaning} for {many}")
        for side, many in (("gain", "gains"), ("loss", "losses"))
    ]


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
