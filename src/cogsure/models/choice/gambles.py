"""Choices between two gambles, A and B: their columns, and the power function of outcomes."""

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Stimuli, StimulusError
from cogsure.distribution import Quantity
from cogsure.models.base.stimuli import numbers, refuse
from cogsure.models.base.table import TableModel

ALPHA = Quantity("alpha", "exponent of the value function", lower=0.05, upper=2, null=1)
SENSITIVITY = Quantity("sensitivity", "log odds for a unit of value", lower=1e-5, upper=100)

# A probability written to two decimals is off by at most this.
_ROUNDING = 0.005 + 1e-9
#: Sums of probabilities are rounded to this many decimals, since weighting magnifies the last bit.
DECIMALS = 14


class GambleModel(TableModel):
    """A model of the columns a_x1, a_p1, ..., b_x1, b_p1, ..., where response 1 is choosing A."""

    response = Column("response", "binary", aliases=("chose_a", "gamble"), words=(("a",), ("b",)))

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """Every outcome with its probability; both are 0 for one that is unused."""
        if "a_x1" not in table and {"gain", "loss", "cert"} <= set(table):
            table = _coin_toss(table)
        return _read(table, "a") | _read(table, "b")


def _coin_toss(table: Stimuli) -> Stimuli:
    """hBayesDM's columns: A is a `gain` or a `loss`, of either sign, and B is `cert` for sure. The
    gain's chance is a half, unless it is given."""
    gain = numbers(table, "gain")
    chance = numbers(table, "prob") if "prob" in table else np.full(len(gain), 0.5)
    loss = -abs(numbers(table, "loss"))
    return {"a_x1": gain, "a_p1": chance, "a_x2": loss, "b_x1": numbers(table, "cert")}


def gamble(stimuli: Stimuli, option: str) -> tuple[Array, Array]:
    """An option's outcomes, and their probabilities scaled to sum to 1: (outcomes, stimuli)."""
    slots = range(1, _count(stimuli, option) + 1)
    outcomes, chances = (np.array([stimuli[f"{option}_{c}{i}"] for i in slots]) for c in "xp")
    return np.where(chances > 0, outcomes, 0.0), chances / chances.sum(0)


def log_size(outcomes: Array) -> Array:
    """log |x|, and 0 for an outcome of zero, whose sign then makes its value zero."""
    return np.log(np.where(outcomes == 0, 1, abs(outcomes)))


def _count(table: Stimuli, option: str) -> int:
    count = 1
    while any(f"{option}_{kind}{count + 1}" in table for kind in "xp"):
        count += 1
    return count


def _read(table: Stimuli, option: str) -> dict[str, Array]:
    count = _count(table, option)
    columns: dict[str, Array] = {}
    chances: list[Array] = []
    for slot in range(1, count + 1):
        x, p = f"{option}_x{slot}", f"{option}_p{slot}"
        outcome = numbers(table, x, may_be_empty=True)
        if slot == count and p not in table:
            rest = np.round(np.maximum(1 - sum(chances), 0), DECIMALS)
            chance = np.where(np.isnan(outcome), 0.0, rest)
        else:
            chance = numbers(table, p, may_be_empty=True)
        refuse(chance < 0, p, chance, "a probability is from 0 to 1")
        refuse(chance > 1 + _ROUNDING, p, chance, "if these are percentages, divide them by 100")
        refuse(np.isnan(outcome) & (chance > 0), x, outcome, f"give the outcome, or empty {p} too")
        refuse(np.isnan(chance) & (abs(outcome) > 0), p, chance, f"give it, or empty {x} too")
        columns[x], columns[p] = np.nan_to_num(outcome), np.nan_to_num(chance)
        chances.append(columns[p])
    total, used = np.sum(chances, 0), np.count_nonzero(chances, 0)
    if (wrong := abs(total - 1) > _ROUNDING * used).any():
        raise StimulusError(
            f"The probabilities of gamble {option.upper()} sum to {total[wrong.argmax()]:g}",
            int(wrong.argmax()),
            ", not to 1. List every outcome, those of 0 too, "
            f"in columns numbered without a gap: {option}_x1, {option}_p1, {option}_x2, ...",
        )
    return columns
