"""What each column of a design estimates, as data that reads as a label."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple


class Held(NamedTuple):
    """Where a variable stands: at the value in `words`, or if there are none, averaged over."""

    variable: str
    words: str = ""


@dataclass(frozen=True)
class Meaning:
    """A mean if it has no `effects`, a difference or slope if one, and else their interaction.

    >>> print(Meaning(("cue: b − a",), (Held("group", "group = old"), Held("block"))))
    cue: b − a, at group = old, averaged over block
    """

    effects: tuple[str, ...] = ()
    where: tuple[Held, ...] = ()
    #: For each of the effects, where its variable stands when its columns are 0.
    zeros: tuple[Held, ...] = ()

    @classmethod
    def of_column(cls, name: str) -> "Meaning":
        """For a column of a user's own matrix, of which only they know the meaning."""
        return cls((name,), zeros=(Held(name, "0 in the design's other columns"),))

    def __str__(self) -> str:
        at = " and ".join(dict.fromkeys(one.words for one in self.where if one.words))
        over = " and ".join(one.variable for one in self.where if not one.words)
        if not self.effects:
            return "mean" + f" at {at}" * bool(at) + f"{',' * bool(at)} over {over}" * bool(over)
        effect = " × ".join(f"({one})" if self.effects[1:] else one for one in self.effects)
        return effect + f", at {at}" * bool(at) + f", averaged over {over}" * bool(over)


def among(meanings: Sequence[Meaning], kept: Collection[int]) -> dict[int, Meaning]:
    """By column, those that mean something within a person who has only the `kept` ones.

    A variable that has no effect among those, such as their group, is at the person's own value.
    """
    inner = {zero.variable for at in kept for zero in meanings[at].zeros}
    outer = {zero.variable for one in meanings for zero in one.zeros} - inner
    return {
        at: replace(one, where=tuple(held for held in one.where if held.variable not in outer))
        for at, one in enumerate(meanings)
        if not any(zero.variable in outer for zero in one.zeros)
    }


def within_people(meanings: Sequence[Meaning], varying: Collection[int]) -> tuple[Meaning, ...]:
    """For a design of ones and these `varying` columns, which every person has for their own.

    It holds in every group, and its ones turn the means of cells into differences between them.
    """
    inner = among(meanings, varying)
    own = [inner[at] for at in varying]
    zeros = tuple(dict.fromkeys(zero for one in own for zero in one.zeros))
    if all(one.effects for one in own):
        return Meaning(where=zeros), *own
    rest = [one for at, one in inner.items() if at not in varying and not one.effects]
    base = rest[0] if len(rest) == 1 else Meaning(where=(Held("", "the remaining level"), *zeros))
    return base, *(one if one.effects else Meaning((f"({one}) − ({base})",)) for one in own)


def weighted_sum(weights: Sequence[float], labels: Sequence[str]) -> str:
    """A contrast in words.

    >>> weighted_sum([-1, 0, 0.5], ["mean at a", "mean at b", "mean at c"])
    '0.5 × (mean at c) − (mean at a)'
    """
    parts = sorted(
        (pair for pair in zip(weights, labels, strict=True) if pair[0]), key=lambda one: one[0] < 0
    )
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1]
    text = " ".join(
        f"{'−' if weight < 0 else '+'} {f'{abs(weight):g} × ' * (abs(weight) != 1)}({label})"
        for weight, label in parts
    )
    return text.removeprefix("+ ")
