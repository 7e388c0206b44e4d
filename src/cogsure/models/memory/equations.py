"""A tree model's branches, from the .eqn format of multiTree or the .model format of MPTinR."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.models.memory.polynomials import MAX_TERMS, NAME, Batch, Parser, Polynomial, add
from cogsure.models.memory.text import MAX_BYTES, content_lines, split_lines

#: How far a tree's sum may be from 1. Lets 0.333333 pass for a third.
TOLERANCE = 2e-6
# No probability needs a larger coefficient, and sums of these cannot overflow.
_MOST_WEIGHT = 1e12
# The lines that decide the format: enough to outvote a title and a mistake.
_VOTES = 6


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
    branches: Sequence[Branch]
    #: The first line, if it was not read as a branch.
    title: str = ""
    #: Whether trees and categories have no names, and go by their places.
    numbered: bool = False


def parse_equations(text: str, source: str) -> Equations:
    if len(text) > MAX_BYTES:
        raise InputError(f"{source} is past the limit of {MAX_BYTES:,} characters.")
    lines = list(content_lines(text))
    if len(lines) < 2:
        raise InputError(
            f"There are no trees in {source}. Give a line for each branch: its tree, its category "
            "and its formula, such as 'old hit (1-d)*g'. To read a file, use MPT.from_eqn."
        )
    # What a file holds says more than its name, as MPTinR takes any extension.
    votes = sum(_vote(line) for _, line in islice(lines, _VOTES))
    if votes > 0 or (votes == 0 and source.lower().endswith(".model")):
        return Equations(_limited(_numbered(lines, split_lines(text), source), source), "", True)
    return _named(lines, source)


def probes(parameters: int) -> Array:
    """(parameters, N): the centre, then points that favour the edges, where long branches show."""
    points = np.random.default_rng(0).beta(0.3, 0.3, (parameters, 256))
    points[:, 0] = 0.5
    return points


def _vote(line: str) -> int:
    """1 for a formula alone, -1 for one after a tree and a category, and otherwise 0."""
    for vote, parts in ((1, [line]), (-1, line.split(maxsplit=2)[2:])):
        try:
            Parser().parse("".join(parts))
        except InputError:
            continue
        return vote
    return 0


def _named(lines: Sequence[tuple[int, str]], source: str) -> Equations:
    """A line a branch. The first is a title, unless its tree has other lines and needs it."""
    parser = Parser()

    def branch(number: int, line: str) -> Branch:
        if len(fields := line.split(maxsplit=2)) < 3:
            _require_text(line, number, source)
            raise InputError(
                f"{source}, line {number} is {line[:60]!r}, but a branch is a tree, a category and "
                "a formula, with spaces between them, such as 'old hit (1-d)*g'. Start a comment "
                "with #."
            )
        return _branch(parser, number, fields, source)

    rest, first = _limited((branch(*line) for line in lines[1:]), source), lines[0][1]
    own = [each for each in rest if each.tree == first.split()[0]]
    if own and not _whole(own):
        return Equations([branch(*lines[0]), *rest])
    return Equations(rest, first)


def _numbered(
    lines: Sequence[tuple[int, str]], raw: Sequence[str], source: str
) -> Iterator[Branch]:
    """A line a category, and a gap between trees."""
    parser, trees = Parser(), 1
    tree: list[Branch] = []
    for category, (number, formula) in enumerate(lines, 1):
        # To MPTinR a line of comment is a gap too. Within an unfinished tree it cannot be one.
        gap = raw[tree[-1].line : number - 1] if tree else []
        if gap and (any("#" not in line for line in gap) or _whole(tree)):
            trees, tree = trees + 1, []
        tree.append(_branch(parser, number, (str(trees), str(category), formula), source))
        yield tree[-1]


def _branch(parser: Parser, number: int, fields: Sequence[str], source: str) -> Branch:
    _require_text("".join(fields), number, source)
    tree, category, formula = fields
    try:
        probability = parser.parse(formula)
        if not sum(map(abs, probability.values())) < _MOST_WEIGHT:
            raise InputError("its numbers are too large for a probability")
    except InputError as error:
        raise InputError(
            f"{source}, line {number}: the formula {formula[:60]!r} cannot be read: {error}."
        ) from None
    used = {name for product in probability for name, _ in product}
    names = tuple(name for name in NAME.findall(formula) if name in used)
    return Branch(number, tree, category, probability, names)


def _require_text(line: str, number: int, source: str) -> None:
    if "\N{REPLACEMENT CHARACTER}" in line or "\0" in line:
        raise InputError(
            f"{source}, line {number} is not UTF-8 text. Save the file again as UTF-8."
        )


def _limited(branches: Iterable[Branch], source: str) -> list[Branch]:
    kept, terms = [], 0
    for branch in branches:
        if (terms := terms + len(branch.probability)) >= MAX_TERMS:
            raise InputError(
                f"{source}, line {branch.line}: the model reaches the limit of {MAX_TERMS:,} terms."
            )
        kept.append(branch)
    return kept


def _whole(tree: Sequence[Branch]) -> bool:
    """Whether these branches always sum to 1."""
    total = add([branch.probability for branch in tree], {})
    names = sorted({name for product in total for name, _ in product})
    return bool(abs(Batch([[total]], names)(probes(len(names))) - 1).max() <= TOLERANCE)
