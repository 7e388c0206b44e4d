"""Multinomial processing trees (Riefer & Batchelder, 1988), from their equations."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import InputError
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.families import Multinomial
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.table import Predictor, TableModel
from cogsure.models.memory.equations import TOLERANCE, Equations, parse_equations, probes
from cogsure.models.memory.polynomials import Batch, Polynomial, add, derivative
from cogsure.models.memory.restrictions import Restrictions, parse_restrictions
from cogsure.models.memory.text import read_text


class MPT(TableModel):
    """A multinomial processing tree model, with a line a branch: tree, category, formula.

    MPTinR's format is read too: a formula for each category, with a blank line between trees.
    Its trees and its categories are named "1", "2" and so on, in order.

    `restrictions` set parameters equal or constant: a list such as ["D1 = D2", "g = 0.5"], a
    dict such as {"D2": "D1", "g": 0.5}, or a file with one a line. Both of these leave D1.
    They can also keep parameters in order, as "D1 < D2 < D3" does. Estimates may then be equal.

    Notes
    -----
    **The .eqn format.** The file may be in UTF-8, UTF-16 or UTF-32, with any line ends, and with
    spaces or tabs. A comment runs from `#` to the end of its line.

    - The first line may be a title or a count of lines, which is not checked. It is a branch if
      other lines share its tree, and that tree needs it to sum to 1.
    - A tree or category is any word or number. A category that several trees share becomes
      `tree_category`.
    - A parameter starts with a letter or `_`, and may go on with digits, `.` and `'` too. Case
      matters, so `D` is not `d`.
    - A formula may have `+`, `-`, `*`, brackets, numbers, division by a number, and whole powers
      such as `u^2`. The `*` is never implied. Formulas are parsed and never run as code, so they
      cannot call a function such as `pnorm`. Write that model as a `MultinomialModel`.
    - After restrictions, each tree must sum to 1 within 0.000002, with no negative category. That
      is checked at 256 points within the bounds.
    - The limits are 250,000 bytes, 40 parameters, 40 factors in a term, brackets 20 deep, and 2,000
      terms once brackets other than `(1-x)` are multiplied out.

    **MPTinR's format** has the same formulas and limits. Name your columns of counts "1", "2" and
    so on, as its categories are. A line with only a comment also separates trees, if the tree above
    it already sums to 1. Python tells the two formats apart by their lines. The command needs a
    file name that ends in `.eqn` or `.model`.

    **Restrictions** may also be one string, as in "D1 = D2; g = 0.5". Equal parameters take the
    first name, where MPTinR keeps the last.

    **Order restrictions** may be chains ("a < b < c" or "c > b > a"), may share a parameter, and
    may hold a number or an equality ("g < 0.5", "a = b < c"). `<=` means the same as `<`. On the
    command line, put them in quotes. If the data would break the order, the best fit makes the two
    parameters equal, and a note says so.

    - AIC and BIC count every parameter, as MPTinR's do, since an order removes none.
    - G² gains a degree of freedom for each restriction that holds the estimates back, where
      MPTinR's does not. So its p tests the order too, even in a model with none to spare.
    - With a formula, the order is kept in each condition where both parameters have a value of
      their own, or one that conditions share. If a slope or an additive formula breaks it
      elsewhere, that cell gets a note such as `a > b`.
    - A population is fitted without the order, which would push apart two means that are truly
      equal. So `table` keeps the order, but `effects` and `shrunken` need not.
    - Draws follow each parameter's own interval, so some are out of order. To estimate a
      difference, fit without the order.

    Examples
    --------
    >>> MPT('''
    ...     old hit               d + (1-d)*g
    ...     old miss              (1-d)*(1-g)
    ...     new false_alarm       g
    ...     new correct_rejection 1-g
    ... ''', restrictions=["g = 0.5"])
    <MPT: d, g = 0.5>
    """

    citation = Citation("a multinomial processing tree model")
    restricted = True

    def __init__(
        self,
        equations: str,
        restrictions: Restrictions | None = None,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
        *,
        source: str | None = None,
    ) -> None:
        """`source` is the file that the equations came from, for names and messages."""
        if not isinstance(equations, str):
            raise InputError("MPT takes the equations as text. To read a file, use MPT.from_eqn.")
        self.name = f"MPT {Path(source).stem}" if source else "MPT"
        source = source or "the equations"
        parsed = parse_equations(equations, source)
        branches, title = parsed.branches, parsed.title
        names = list(dict.fromkeys(name for branch in branches for name in branch.names))
        kept, constants, self.rising, ranges = parse_restrictions(restrictions, names)
        equal = {k: [n for n in names if kept[n] == k] for k in dict.fromkeys(kept.values())}
        for name, (low, high) in ranges.items():
            if low >= high:
                raise InputError(f"The restrictions put {name} above {low:g} and below {high:g}.")
        super().__init__(
            [
                Quantity(name, " = ".join(same) if same[1:] else "", "", *ranges.get(name, (0, 1)))
                for name, same in equal.items()
            ],
            _renamed(bounds, kept, {}),
            _renamed(fixed, kept, constants),
        )
        for quantity in self._all.values():
            if quantity.lower < 0 or quantity.upper > 1:
                raise InputError(f"{quantity.name} is a probability: give bounds within 0 and 1.")
            low, high = ranges.get(quantity.name, (0, 1))
            if quantity.lower < low or quantity.upper > high:
                raise InputError(
                    f"The restrictions keep {quantity.name} from {low:g} to {high:g}: give bounds "
                    "within that."
                )
        pooled: dict[tuple[str, str], list[Polynomial]] = {}
        for branch in branches:
            pooled.setdefault((branch.tree, branch.category), []).append(branch.probability)
        self.response = Column(
            "response",
            "category",
            levels=_categories(list(pooled)),
            trees=tuple(t for t, _ in pooled),
        )
        self._probabilities = [add(polynomials, kept) for polynomials in pooled.values()]
        self._check(parsed, source)
        order = ", ".join(map(" ≤ ".join, self.rising))
        self.conventions = " ".join(
            [
                "Parameters are probabilities, named as in the equations.",
                *(f"{k} stands for {' = '.join(same)}." for k, same in equal.items() if same[1:]),
                *[f"Each person's estimates, though not a population's, keep {order}."]
                * bool(order),
                *[f"The first line, {title[:60]!r}, is a title."] * (len(title.split()) > 2),
                *["Categories are numbered in the order of their lines."] * parsed.numbered,
            ]
        )

    @classmethod
    def from_eqn(
        cls,
        path: str | os.PathLike[str],
        restrictions: Restrictions | None = None,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> Self:
        """Read an .eqn file of multiTree or TreeBUGS, or a .model file of MPTinR."""
        return cls(read_text(path), restrictions, bounds, fixed, source=str(path))

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        trees = np.asarray(table["tree"]).astype(str)
        if unknown := set(trees.tolist()) - set(self.response.trees):
            known = ", ".join(dict.fromkeys(self.response.trees))
            raise InputError(f"There is no tree {min(unknown)!r}; the trees are {known}.")
        return {"tree": trees}

    def bind(self, stimuli: Stimuli) -> Predictor:
        """The probability of each category of these trees, in the order of the equations."""
        shown = [self._probabilities[i] for i in np.flatnonzero(self._member(stimuli).any(axis=0))]
        names = tuple(self._all)
        slopes = [[derivative(probability, name) for probability in shown] for name in names]
        return _Predictor(names, Batch([shown], names), Batch([shown, *slopes], names))

    def family(self, stimuli: Stimuli) -> Multinomial:
        member = self._member(stimuli)
        return Multinomial(np.where(member, np.cumsum(member.any(axis=0)) - 1, -1))

    def _member(self, stimuli: Stimuli) -> Array:
        """(trees, categories): whether each tree has each category."""
        return stimuli["tree"][:, None] == np.array(self.response.trees)

    def _check(self, parsed: Equations, source: str) -> None:
        """Refuse trees that do not give probabilities everywhere within the bounds."""
        points = probes(len(self._all))
        for row, (name, quantity) in zip(points, self._all.items(), strict=True):
            row[:] = self.fixed.get(name, quantity.lower + row * (quantity.upper - quantity.lower))
        probabilities = Batch([self._probabilities], tuple(self._all))(points)[0]

        def at(point: int, tree: str) -> str:
            own = zip(self.response.trees, self._probabilities, strict=True)
            used = {n for t, terms in own if t == tree for product in terms for n, _ in product}
            values = zip(self._all, points[:, point], strict=True)
            return " at " * bool(used) + ", ".join(f"{n} = {v:.3g}" for n, v in values if n in used)

        trees = np.array(self.response.trees)
        for tree in dict.fromkeys(self.response.trees):
            sums = probabilities[:, trees == tree].sum(axis=1)
            for point in np.flatnonzero(abs(sums - 1) > TOLERANCE)[:1].tolist():
                lines = [branch.line for branch in parsed.branches if branch.tree == tree]
                span = f"lines {lines[0]} to {lines[-1]}" if lines[1:] else f"line {lines[0]}"
                raise InputError(
                    f"Tree {tree!r} ({source}, {span}) sums to {sums[point]:.6g}{at(point, tree)}, "
                    "but must always sum to 1. Look for a branch that is missing, repeated or "
                    "mistyped, and write a third as 1/3."
                    + f" The first line, {parsed.title[:60]!r}, was read as a title."
                    * (len(parsed.title.split()) > 1)
                    + " Put a blank line between trees, and none within a tree." * parsed.numbered
                )
        for point, category in np.argwhere(probabilities < -TOLERANCE)[:1].tolist():
            raise InputError(
                f"Category {self.response.levels[category]!r} of {source} has probability "
                f"{probabilities[point, category]:.3g}{at(point, trees[category])}. Write each "
                "branch as a product of parameters and (1-parameter)s."
            )


@dataclass(frozen=True)
class _Predictor:
    names: tuple[str, ...]
    plain: Batch
    with_slopes: Batch

    def __call__(
        self, parameters: Mapping[str, Array], slopes: bool, /
    ) -> tuple[Array, Mapping[str, Array] | None]:
        values = np.stack([parameters[name][:, 0] for name in self.names])
        if not slopes:
            return self.plain(values)[0], None
        predicted, *rest = self.with_slopes(values)
        return predicted, dict(zip(self.names, rest, strict=True))


def _categories(pairs: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    """A name for each tree and category. One that several trees share becomes "tree_category"."""
    uses = Counter(category for _, category in pairs)
    names = [f"{tree}_{name}" if uses[name] > 1 else name for tree, name in pairs]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{name!r} would name two categories, since one that is in several trees goes by "
            "tree_category. Give each category a name of its own."
        )
    return tuple(names)


def _renamed(given: Any, kept: Mapping[str, str], settled: Mapping[str, float]) -> Any:
    """`settled` and `given` together, under the names that the restrictions leave."""
    if given is not None and not isinstance(given, Mapping):
        return given  # Refused along with every other model's.
    result = dict(settled)
    for name, value in (given or {}).items():
        if not np.array_equal(earlier := result.setdefault(kept.get(name, name), value), value):
            raise InputError(f"With the restrictions, {name} is given both {earlier} and {value}.")
    return result
