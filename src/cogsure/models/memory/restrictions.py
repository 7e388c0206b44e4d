"""Restrictions that set a tree model's parameters equal or constant."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

from cogsure.core.errors import InputError
from cogsure.models.memory.polynomials import Parser
from cogsure.models.memory.text import content_lines, read_text

Restrictions: TypeAlias = str | os.PathLike[str] | Sequence[str] | Mapping[str, str | float]


def parse_restrictions(
    restrictions: Restrictions | None, names: Sequence[str]
) -> tuple[dict[str, str], dict[str, float]]:
    """The name that each parameter goes by, and the values of those names that are constant.

    Parameters that are set equal go by the first of them that the restrictions name.
    """
    groups: list[list[str | float]] = []
    for where, text in _statements(restrictions):
        sides = text.split("=")
        if "<" in text or ">" in text:
            raise InputError(
                f"{where} is an order restriction, which is not supported. For a < b, write "
                "s*b in place of a in the equations."
            )
        if len(sides) < 2:
            raise InputError(f"{where} has no '='. Write one such as 'D1 = D2' or 'g = 0.5'.")
        members = [_side(side.strip(), names, where) for side in sides]
        if not (named := {member for member in members if isinstance(member, str)}):
            raise InputError(f"{where} names no parameter.")
        joined = [member for group in groups if named.intersection(group) for member in group]
        merged = list(dict.fromkeys(joined + members))
        if len(values := [member for member in merged if isinstance(member, float)]) > 1:
            raise InputError(
                f"{where} makes {min(named)} both {values[0]:g} and {values[1]:g}. Keep one."
            )
        groups = [*(group for group in groups if named.isdisjoint(group)), merged]
    kept, constants = {name: name for name in names}, {}
    for group in groups:
        equal = [member for member in group if isinstance(member, str)]
        kept |= dict.fromkeys(equal, equal[0])
        for value in (member for member in group if isinstance(member, float)):
            constants[equal[0]] = value
    return kept, constants


def _statements(restrictions: Restrictions | None) -> Iterator[tuple[str, str]]:
    """Each restriction, after a phrase that says where it stands."""
    path = None
    if isinstance(restrictions, Mapping):
        texts = [
            f"{name} = {float(value)!r}" if isinstance(value, Real) else f"{value} = {name}"
            for name, value in restrictions.items()
        ]
    elif isinstance(restrictions, str) and re.search("[=<>]|^$", restrictions):
        texts = [restrictions]
    elif isinstance(restrictions, str | os.PathLike):
        path, texts = restrictions, [read_text(restrictions)]
        if not any(content_lines(texts[0])):
            raise InputError(f"{path} holds no restrictions. Write one a line, such as 'D1 = D2'.")
    elif restrictions is None or isinstance(restrictions, Sequence):
        texts = list(map(str, restrictions or ()))
    else:
        raise InputError(
            f"restrictions must be a list, a dict or a file, not {restrictions!r:.60}."
        )
    for number, line in content_lines("\n".join(texts)):
        for text in filter(None, map(str.strip, re.split(r";|,(?!\d)", line))):
            place = f" ({path}, line {number})" if path else ""
            yield f"The restriction {text[:60]!r}{place}", text


def _side(text: str, names: Sequence[str], where: str) -> str | float:
    if text in names:
        return text
    try:
        polynomial = Parser().parse(text)
    except InputError:
        polynomial = {}
    if set(polynomial) == {()} and 0 <= polynomial[()] <= 1:
        return polynomial[()]
    raise InputError(
        f"{where} has {text[:30]!r}, which is neither a number from 0 to 1 nor one of the "
        f"parameters: {', '.join(names)}."
    )
