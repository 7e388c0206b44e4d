"""A formula and any table, to the model matrix."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import Coding, ModelMatrix, Scaling, check_size
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.columns.formulas.expressions import Evaluator, columns_of
from cogsure.io.columns.formulas.factors import contrast_matrix
from cogsure.io.columns.formulas.syntax import Name, Node, parse
from cogsure.io.columns.formulas.terms import Term, expand
from cogsure.io.columns.formulas.values import Basis, Contrast, Factor
from cogsure.io.columns.formulas.wording import Part, Variable, meanings, plain_name
from cogsure.io.sources.fields import listing

_LOGICAL = Contrast("logical")


def columns(formula: str) -> list[str]:
    """The columns that a formula reads, in order of appearance."""
    return list(_read(_text(formula))[1])


def model_matrix(formula: str, frame: pd.DataFrame, trials: Array | None = None) -> ModelMatrix:
    """A row for each of `frame`'s. Its rank is for `ModelMatrix.checked` to judge.

    `trials` is how many trials each row stands for in `scale`, `poly` and the like, if not one.

    >>> found = model_matrix("~ cue + I(x^2)", pd.DataFrame({"cue": ["a", "b"], "x": [2, 3]}))
    >>> found.terms, found.matrix.tolist()
    (('Intercept', 'cue[T.b]', 'I(x^2)'), [[1.0, 0.0, 4.0], [1.0, 1.0, 9.0]])
    """
    terms, _ = _read(_text(formula))
    evaluator = Evaluator(frame, np.ones(len(frame)) if trials is None else trials * 1.0)
    with _explained(formula), np.errstate(all="ignore"):
        variables = _variables(terms, evaluator, frame)
        blocks = _blocks(terms, variables, frame)
        names, sources, filled = list[str](), list[str](), []
        for term, part in blocks:
            block, labels = _block(term, part, variables, len(frame))
            filled.append(block)
            names += labels
            sources += [":".join(map(_label, term))] * len(labels)
    reduced = {
        node.text: node for term, part in blocks for node in term if part.get(node.text) is False
    }
    codings = [_coding(node, variables[text]) for text, node in reduced.items()]
    matrix = np.concatenate([np.empty((0, len(frame))), *filled]).T
    legend: list[Coding | Scaling] = [*codings, *dict.fromkeys(evaluator.scalings)]
    return ModelMatrix(
        matrix, tuple(names), tuple(sources), tuple(legend), tuple(meanings(blocks, variables))
    )


def _text(formula: Any) -> str:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text such as '~ condition', not {type(formula).__name__}.")
    return formula


@lru_cache(maxsize=64)
def _read(formula: str) -> tuple[tuple[Term, ...], tuple[str, ...]]:
    with _explained(formula):
        tree = parse(formula)
        terms = expand(tree)
        variables = {node.text: node for term in terms for node in term}
        used = {name for node in variables.values() for name in columns_of(node)}
        return terms, tuple(name for name in dict.fromkeys(columns_of(tree)) if name in used)


def _variables(
    terms: Sequence[Term], evaluator: Evaluator, frame: pd.DataFrame
) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    width = 0
    for node in {node.text: node for term in terms for node in term}.values():
        value = evaluator.value(node)
        if not (isinstance(value, Factor | Basis) or np.shape(value) == (len(frame),)) or (
            isinstance(value, tuple)
        ):
            raise InputError(f"{node.text} does not give a value for each row")
        if isinstance(value, np.ndarray) and value.dtype == bool:
            levels = Factor.of(value)
            value = Factor(levels.codes, levels.levels, contrast=_LOGICAL)
        if isinstance(value, Factor) and len(value.levels) < 2:
            raise InputError(
                f"{_label(node)} is {listing(value.levels)} in every row, so it can have no "
                "effect. Leave it out"
            )
        found[node.text] = value
        # Many wide variables must not fill the memory before the terms are counted.
        width += 0 if isinstance(value, Factor) else _width(value)
        _check_size(width, (node,), frame)
    return found


def _blocks(
    terms: Sequence[Term], variables: Mapping[str, Variable], frame: pd.DataFrame
) -> list[tuple[Term, Part]]:
    """How to code each term's factors, so that it adds just what the terms before it lack.

    A term spans the contrasts of every subset of its factors. Where R's own rule gives a matrix of
    full rank with that span, this gives the same; for `~ a:b`, R's has a column too many.
    """
    spanned: set[frozenset[str]] = set()
    blocks, widths = [], dict[Term, int]()
    for term in terms:
        factors = [node.text for node in term if isinstance(variables[node.text], Factor)]
        others = [node.text for node in term if node.text not in factors]
        parts: list[Part] = []
        for size in range(len(factors) + 1):
            for subset in combinations(factors, size):
                if (key := frozenset((*subset, *others))) not in spanned:
                    spanned.add(key)
                    parts.append(dict.fromkeys(subset, False))
        widths[term] = sum(prod(_width(variables[v]) for v in (*p, *others)) for p in parts)
        _check_size(sum(widths.values()), max(widths, key=widths.__getitem__), frame)
        blocks += [(term, part) for part in _merged(parts)]
    return blocks


def _merged(parts: Sequence[Part]) -> list[Part]:
    """A part, with the same times one more factor's contrasts, is that times all its levels."""
    kept: list[Part] = []
    for part in sorted(parts, key=len):
        for other in kept:
            if len(part) == len(other) + 1 and other.items() <= part.items():
                (extra,) = part.keys() - other.keys()
                if not part[extra]:
                    kept = _merged([*(p for p in kept if p is not other), part | {extra: True}])
                    break
        else:
            kept.append(part)
    return kept


def _block(
    term: Term, part: Part, variables: Mapping[str, Variable], rows: int
) -> tuple[Array, list[str]]:
    """(columns, rows): products of the variables' columns, with the first's changing fastest."""
    block, names = np.ones((1, rows)), [""]
    for node in term:
        value = variables[node.text]
        if isinstance(value, Basis):
            own, ends = value.columns.T, [f"[{k + 1}]" for k in range(value.columns.shape[1])]
        elif not isinstance(value, Factor):
            own, ends = value[None], [""]
        elif node.text not in part:
            continue
        elif part[node.text]:
            own = np.arange(len(value.levels))[:, None] == value.codes
            ends = [f"[{level}]" for level in value.levels]
        elif value.contrast == _LOGICAL:
            own, ends = value.codes[None], [""]
        else:
            coding, ends = contrast_matrix(value)
            own = coding.T.take(value.codes, axis=1)
        block = (own[:, None] * block).reshape(len(own) * len(block), rows)
        names = [f"{name}:" * bool(name) + _label(node) + end for end in ends for name in names]
    return block, [name or "Intercept" for name in names]


def _width(value: Variable) -> int:
    if isinstance(value, Factor):
        return len(value.levels) - 1
    return value.columns.shape[1] if isinstance(value, Basis) else 1


def _check_size(width: int, widest: Term, frame: pd.DataFrame) -> None:
    try:
        check_size(len(frame), width)
    except InputError as error:
        names = [name for node in widest for name in columns_of(node)] or list(frame)
        raise InputError(f"{error} {crowding(frame, names)}".rstrip(". ")) from None


def crowding(frame: pd.DataFrame, names: Sequence[str]) -> str:
    """Which of these columns has the most values, and what to do about it."""
    if not (counts := {name: frame[name].nunique() for name in names}):
        return ""
    name = max(counts, key=counts.__getitem__)
    advice = f"{name!r} has {counts[name]:,} different values: bin it into a few, or leave it out."
    if frame[name].dtype.kind == "O":
        labels = pd.Series(frame[name].unique(), dtype=object)
        words = labels[pd.to_numeric(labels, errors="coerce").isna()]
        if 0 < 2 * len(words) < len(labels):
            advice += f" It is a factor, not a number, because it holds {listing(words, 3)}."
    return advice


def _label(node: Node) -> str:
    return node.name if isinstance(node, Name) else node.text


def _coding(node: Node, factor: Variable) -> Coding:
    assert isinstance(factor, Factor)
    levels = tuple(map(str, factor.levels))
    return Coding(plain_name(node), factor.contrast.kind, levels, factor.alphabetical)


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        shown = formula.strip()[:200] + "..." * (len(formula.strip()) > 200)
        raise InputError(f"Cannot use the formula {shown!r}: {error}.") from None
