"""The .eqn format of multiTree and TreeBUGS, and restrictions on its parameters."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

from cogsure.core.errors import InputError
from cogsure.core.files import note_read
from cogsure.models.memory.polynomials import MAX_TERMS, NAME, Parser, Polynomial

MAX_BYTES = 250_000
#: No probability needs a larger coefficient, and sums of these cannot overflow.
_MOST_WEIGHT = 1e12

Restrictions: TypeAlias = str | os.PathLike[str] | Sequence[str] | Mapping[str, str | float]


@dataclass(frozen=True)
class Branch:
    """One line: a path through a tree, the category that it ends in, and its probability."""

    line: int
    tree: str
    category: str
    probability: Polynomial
    #: The formula's parameters, in order.
    names: tuple[str, ...]


@dataclass(frozen=True)
class Equations:
    """The first line may be a branch or a title, which only its tree's sum can tell."""

    #: The first line as a branch, or why it is none. None if it starts with no other line's tree.
    first: Branch | InputError | None
    heading: str
    rest: tuple[Branch, ...]


def read_text(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file, not {path!r:.60}.")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path!s:.200} cannot be read: {reason}.") from None
    note_read([path])
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a tree model.")
    # Bad bytes matter only outside titles and comments.
    return data.decode(json.detect_encoding(data), errors="replace")


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that hold more than a comment. R quotes fields, and DOS ends a file with Ctrl-Z."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text.strip("\ufeff\x1a")), 1):
        if content := line.partition("#")[0].replace('"', " ").strip():
            yield number, content


def parse_equations(text: str, source: str) -> Equations:
    if len(text) > MAX_BYTES:
        raise InputError(f"{source} is past the limit of {MAX_BYTES:,} characters.")
    lines = list(_lines(text))
    if len(lines) < 2:
        raise InputError(
            f"There are no trees in {source}. Give a line for each branch: its tree, its category "
            "and its formula, such as 'old hit (1-d)*g'. To read a file, use MPT.from_eqn."
        )
    parser, rest, terms = Parser(), [], 0
    for number, line in lines[1:]:
        rest.append(_branch(parser, number, line, source))
        if (terms := terms + len(rest[-1].probability)) >= MAX_TERMS:
            raise InputError(
                f"{source}, line {number}: the model reaches the limit of {MAX_TERMS:,} terms."
            )
    number, heading = lines[0]
    first: Branch | InputError | None = None
    if heading.split()[0] in {branch.tree for branch in rest}:
        try:
            first = _branch(parser, number, heading, source)
        except InputError as error:
            first = error
    return Equations(first, heading, tuple(rest))


def _branch(parser: Parser, number: int, line: str, source: str) -> Branch:
    where, fields = f"{source}, line {number}", line.split(maxsplit=2)
    if "\N{REPLACEMENT CHARACTER}" in line or "\0" in line:
        raise InputError(f"{where} is not UTF-8 text. Save the file again as UTF-8.")
    if len(fields) < 3:
        raise InputError(
            f"{where} is {line[:60]!r}, but a branch is a tree, a category and a formula, with "
            "spaces between them, such as 'old hit (1-d)*g'. Start a comment with #."
        )
    tree, category, formula = fields
    try:
        probability = parser.parse(formula)
        if not sum(map(abs, probability.values())) < _MOST_WEIGHT:
            raise InputError("its numbers are too large for a probability")
    except InputError as error:
        raise InputError(
            f"{where}: the formula {formula[:60]!r} cannot be read: {error}."
        ) from None
    used = {name for product in probability for name, _ in product}
    names = tuple(name for name in NAME.findall(formula) if name in used)
    return Branch(number, tree, category, probability, names)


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
    elif restrictions is None or isinstance(restrictions, Sequence):
        texts = list(map(str, restrictions or ()))
    else:
        raise InputError(
            f"restrictions must be a list, a dict or a file, not {restrictions!r:.60}."
        )
    for number, line in _lines("\n".join(texts)):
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
