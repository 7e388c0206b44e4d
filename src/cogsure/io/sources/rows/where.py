"""A condition on rows. Its text is parsed into comparisons, and never run as code or SQL."""

import ast
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import NO_LABEL, Labels, as_typed, canonical, listing
from cogsure.io.sources.table import Table

Where: TypeAlias = str | Mapping[str, Any] | None
Value: TypeAlias = str | float | None

MAX_LENGTH, MAX_DEPTH = 10_000, 20
_ORDER = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_TRUTH: dict[float | str, float] = {"true": 1.0, "false": 0.0}
_YES_NO: dict[Value, bool] = {1.0: True, "yes": True, 0.0: False, "no": False, None: False}
# A string is matched too, so that a backtick inside it is left alone.
_BACKTICKS = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`""")
_FORM = (
    "Write comparisons such as \"trial_type == 'test' and block > 1\", with ==, !=, <, <=, >, >=, "
    "in, not in, is None, and, or, not. Put text and IDs such as '007' in quotes, and a header "
    "with dots or spaces in `backticks`."
)


@dataclass(frozen=True)
class Column:
    name: str

    def header(self, table: Table) -> str:
        if table.means_file(self.name):
            return self.name
        return table.header(self.name, "In where (--where), text to compare goes in quotes.")

    def labels(self, table: Table) -> Labels:
        return table.labels(self.header(table))


@dataclass(frozen=True)
class Among:
    """The column has one of these values. Text is compared as typed, and numbers by size."""

    column: Column
    values: frozenset[Value]

    def test(self, table: Table) -> Array:
        labels = self.column.labels(table)
        found = (not self.values.isdisjoint(readings(value)) for value in labels.values)
        return labels.spread(found, None in self.values)


@dataclass(frozen=True)
class Ordered:
    """An inequality, which no empty or text value satisfies."""

    sides: tuple[Column | float, Column | float]
    relation: Any

    def test(self, table: Table) -> Array:
        left, right = (
            table.parsed(side.header(table)).values if isinstance(side, Column) else side
            for side in self.sides
        )
        return np.asarray(self.relation(left, right))


@dataclass(frozen=True)
class Same:
    sides: tuple[Column, Column]

    def test(self, table: Table) -> Array:
        index: dict[Value, int] = {None: -1}
        left, right = (
            labels.spread(
                [index.setdefault(readings(v)[-1], len(index)) for v in labels.values], -1
            )
            for labels in (side.labels(table) for side in self.sides)
        )
        return np.asarray((left == right) & (left >= 0))


@dataclass(frozen=True)
class Truth:
    column: Column

    def test(self, table: Table) -> Array:
        labels = self.column.labels(table)
        keys = [readings(str(value).lower())[-1] for value in labels.values]
        if not _YES_NO.keys() >= set(keys):
            raise InputError(
                f"where (--where) takes {self.column.name!r} as true or false, but it holds "
                f"{listing(labels.values)}. Compare it with a value, or write 'is not None'."
            )
        return labels.spread((_YES_NO[key] for key in keys), False)


@dataclass(frozen=True)
class Logic:
    """All of `terms` hold, or with `every` false any of them; or the opposite, if `negated`."""

    terms: tuple["Condition", ...]
    every: bool = True
    negated: bool = False

    def test(self, table: Table) -> Array:
        combine = np.logical_and if self.every else np.logical_or
        return np.asarray(combine.reduce([term.test(table) for term in self.terms]) ^ self.negated)


Condition: TypeAlias = Among | Ordered | Same | Truth | Logic


def readings(value: object) -> tuple[Value, ...]:
    """What a value in the data is equal to: its text and any number, or None if it is empty."""
    text = as_typed(value)
    if text in NO_LABEL:
        return text, None
    key = canonical(text)
    number = _TRUTH.get(key, key)
    return (text, number) if isinstance(number, float) else (text,)


def comparisons(condition: Condition) -> Iterator[tuple[Column, Condition]]:
    """Each column that is looked at, with the comparison that does so."""
    if isinstance(condition, Logic):
        for term in condition.terms:
            yield from comparisons(term)
    elif isinstance(condition, Among | Truth):
        yield condition.column, condition
    else:
        yield from ((side, condition) for side in condition.sides if isinstance(side, Column))


def parse(where: str | Mapping[str, Any]) -> Condition:
    """Read a condition, or a dict from each column to the value or values that it may have."""
    if isinstance(where, Mapping):
        return Logic(tuple(_among(Column(str(name)), values) for name, values in where.items()))
    if not isinstance(where, str) or len(where) > MAX_LENGTH:
        raise InputError(
            f"where (--where) takes a text of up to {MAX_LENGTH:,} characters, or a dict from "
            "each column to its values."
        )
    headers: dict[str, str] = {}

    def named(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        headers[name := f"_header_{len(headers)}_"] = match[1]
        return f" {name} "

    try:
        tree = ast.parse(f"({_BACKTICKS.sub(named, where)}\n)", mode="eval").body
        return _condition(tree, headers, 0)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        raise InputError(f"where (--where) cannot be read: {where[:200]!r}. {_FORM}") from None


def _condition(node: ast.expr, headers: Mapping[str, str], depth: int) -> Condition:
    if depth > MAX_DEPTH:
        raise InputError(f"where (--where) is nested more than {MAX_DEPTH} deep. Simplify it.")
    match node:
        case ast.BoolOp(op, values):
            terms = tuple(_condition(value, headers, depth + 1) for value in values)
            return Logic(terms, every=isinstance(op, ast.And))
        case ast.UnaryOp(ast.Not(), operand):
            return Logic((_condition(operand, headers, depth + 1),), negated=True)
        case ast.Compare(left, ops, others):
            sides = [_operand(side, headers) for side in (left, *others)]
            return Logic(tuple(map(_comparison, sides, ops, sides[1:])))
    if isinstance(column := _operand(node, headers), Column):
        return Truth(column)
    raise SyntaxError


def _operand(node: ast.expr, headers: Mapping[str, str]) -> Any:
    match node:
        case ast.Name(name):
            return _TRUTH.get(name.lower(), Column(headers.get(name, name)))
        case ast.Attribute(ast.Name() | ast.Attribute() as owner, name):  # PsychoPy's key_resp.rt
            if isinstance(column := _operand(owner, headers), Column):
                return Column(f"{column.name}.{name}")
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_operand(item, headers) for item in items]
    raise SyntaxError


def _comparison(left: Any, op: ast.cmpop, right: Any) -> Condition:
    if not any(isinstance(side, Column) for side in (left, right)):
        raise SyntaxError
    if relation := _ORDER.get(type(op)):
        if not all(isinstance(side, Column | Real) for side in (left, right)):
            raise InputError("In where (--where), <, <=, > and >= compare numbers, without quotes.")
        first, second = (s if isinstance(s, Column) else float(s) for s in (left, right))
        return Ordered((first, second), relation)
    # 'a' in column would suggest a search within the text.
    if isinstance(op, ast.In | ast.NotIn) and isinstance(right, Column):
        raise SyntaxError
    column, other = (left, right) if isinstance(left, Column) else (right, left)
    equal = Same((column, other)) if isinstance(other, Column) else _among(column, other)
    return Logic((equal,), negated=isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot))


def _among(column: Column, values: Any) -> Among:
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return Among(column, frozenset(map(_value, values if several else [values])))


def _value(value: Any) -> Value:
    if isinstance(value, str):
        return as_typed(value) or None
    if isinstance(value, Real | np.bool_):
        return None if np.isnan(float(value)) else float(value)
    if value is None:
        return None
    shown = value.name if isinstance(value, Column) else value
    raise InputError(f"where (--where) has {shown!r} where a number or text in quotes is due.")
