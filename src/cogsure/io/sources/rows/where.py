"""A condition on rows. Its text is parsed into comparisons, and never run as code or SQL."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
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
    """One look at a column: at its numbers if `ordered`, or else its labels, for any `values`."""

    name: str
    ordered: bool = False
    values: frozenset[Value] = frozenset()

    def header(self, table: Table) -> str:
        if table.means_file(self.name):
            return self.name
        return table.header(self.name, "In where (--where), text to compare goes in quotes.")

    def labels(self, table: Table) -> Labels:
        return table.labels(self.header(table))


@dataclass(frozen=True)
class Condition:
    #: Which rows of a table meet it.
    test: Callable[[Table], Array]
    columns: tuple[Column, ...]


def readings(value: object) -> tuple[Value, ...]:
    """What a value in the data is equal to: its text and any number, or None if it is empty."""
    text = as_typed(value)
    if text in NO_LABEL:
        return text, None
    key = canonical(text)
    number = _TRUTH.get(key, key)
    return (text, number) if isinstance(number, float) else (text,)


def parse(where: str | Mapping[str, Any]) -> Condition:
    """Read a condition, or a dict from each column to the value or values that it may have."""
    if isinstance(where, Mapping):
        return _all([_among(str(name), values) for name, values in where.items()])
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
            terms = [_condition(value, headers, depth + 1) for value in values]
            return _all(terms) if isinstance(op, ast.And) else _not(_all(list(map(_not, terms))))
        case ast.UnaryOp(ast.Not(), operand):
            return _not(_condition(operand, headers, depth + 1))
        case ast.Compare(left, ops, others):
            sides = [_operand(side, headers) for side in (left, *others)]
            return _all(list(map(_comparison, sides, ops, sides[1:])))
    if isinstance(column := _operand(node, headers), Column):
        return Condition(partial(_truth, column), (column,))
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
        sides = [Column(s.name, True) if isinstance(s, Column) else float(s) for s in (left, right)]
        columns = tuple(side for side in sides if isinstance(side, Column))
        return Condition(partial(_ordered, relation, sides), columns)
    # 'a' in column would suggest a search within the text.
    if isinstance(op, ast.In | ast.NotIn) and isinstance(right, Column):
        raise SyntaxError
    column, other = (left, right) if isinstance(left, Column) else (right, left)
    equal = _same(column, other) if isinstance(other, Column) else _among(column.name, other)
    return _not(equal) if isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot) else equal


def _all(terms: Sequence[Condition]) -> Condition:
    columns = tuple(column for term in terms for column in term.columns)
    return Condition(lambda table: np.all([term.test(table) for term in terms], axis=0), columns)


def _not(term: Condition) -> Condition:
    return Condition(lambda table: ~term.test(table), term.columns)


def _among(name: str, given: Any) -> Condition:
    """Text is compared as typed, and numbers by size."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    column = Column(name, values=frozenset(map(_value, given if several else [given])))

    def test(table: Table) -> Array:
        labels = column.labels(table)
        found = (not column.values.isdisjoint(readings(value)) for value in labels.values)
        return labels.spread(found, None in column.values)

    return Condition(test, (column,))


def _same(*columns: Column) -> Condition:
    def test(table: Table) -> Array:
        index: dict[Value, int] = {None: -1}
        left, right = (
            side.spread([index.setdefault(readings(v)[-1], len(index)) for v in side.values], -1)
            for side in (column.labels(table) for column in columns)
        )
        return (left == right) & (left >= 0)

    return Condition(test, columns)


def _ordered(relation: Any, sides: Sequence[Column | float], table: Table) -> Array:
    """No empty or text value satisfies an inequality."""
    numbers = (table.parsed(s.header(table)).values if isinstance(s, Column) else s for s in sides)
    return relation(*numbers)


def _truth(column: Column, table: Table) -> Array:
    labels = column.labels(table)
    keys = [readings(str(value).lower())[-1] for value in labels.values]
    if not _YES_NO.keys() >= set(keys):
        raise InputError(
            f"where (--where) takes {column.name!r} as true or false, but it holds "
            f"{listing(labels.values)}. Compare it with a value, or write 'is not None'."
        )
    return labels.spread((_YES_NO[key] for key in keys), False)


def _value(value: Any) -> Value:
    if isinstance(value, str):
        return as_typed(value) or None
    if isinstance(value, Real | np.bool_):
        return None if np.isnan(float(value)) else float(value)
    if value is None:
        return None
    shown = value.name if isinstance(value, Column) else value
    raise InputError(f"where (--where) has {shown!r} where a number or text in quotes is due.")
