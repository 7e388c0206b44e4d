"""What the operators mean inside a function, and the only functions that a formula may call."""

import difflib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import Scaling
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.columns.formulas import factors, transforms
from cogsure.io.columns.formulas.syntax import Call, Chain, Constant, Name, Node, Prefix
from cogsure.io.columns.formulas.values import (
    Factor,
    Scaled,
    by_name,
    column,
    constants,
    number,
    numbers,
    whole,
)

_MAX_RANGE = 1_000
_ARITHMETIC = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide},
    **{"^": np.power, "**": np.power, "%%": np.mod, "%/%": np.floor_divide},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal},
}


def _of_one(function: Callable[[Array], Any]) -> Callable[[Any], Any]:
    return lambda x: function(numbers(x))


def _of_two(function: Callable[[Array, Array], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: function(numbers(x), numbers(y))


def _log(x: Any, base: Any = None) -> Array:
    return np.log(numbers(x)) / (1 if base is None else np.log(number(base)))


def _round(x: Any, digits: Any = 0) -> Array:
    return np.round(numbers(x), whole(digits, "digits", -15, 15))


def _ifelse(test: Any, yes: Any, no: Any) -> Array:
    return np.where(_truth(test), numbers(yes), numbers(no))


def _truth(value: Any) -> Array:
    if np.isnan(found := numbers(value)).any():
        raise InputError("what is tested is not a number in every row")
    return found != 0


_ELEMENTWISE = (
    *("log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "abs", "sign", "floor"),
    *("sin", "cos", "tan", "tanh"),
)
_OF_ROWS = by_name(
    {
        **{f"{name} np.{name}": _of_one(getattr(np, name)) for name in _ELEMENTWISE},
        "I": lambda x: x,
        "c": lambda *values: tuple(one for value in values for one in constants(value)),
        "log np.log": _log,
        "round np.round": _round,
        "ceiling np.ceil": _of_one(np.ceil),
        "np.square": _of_one(np.square),
        "np.power": _of_two(np.power),
        "pmin np.minimum": _of_two(np.minimum),
        "pmax np.maximum": _of_two(np.maximum),
        "min np.min": lambda x: column(x).min(),
        "max np.max": lambda x: column(x).max(),
        "ifelse np.where": _ifelse,
        "C": factors.coded,
        "factor as.factor": factors.factor,
        "ordered as.ordered": factors.ordered,
        "relevel": factors.relevel,
        "as.numeric": factors.as_numeric,
        "as.character": factors.as_character,
    }
)
#: These take the rows' numbers of trials first.
_OF_TRIALS = by_name(
    {
        "mean np.mean": transforms.mean,
        "median np.median": transforms.median,
        "sd": transforms.sd,
        "center": transforms.center,
        "scale": transforms.scale,
        "poly": transforms.poly,
        "bs": transforms.bs,
        "ns": transforms.ns,
    }
)


def columns_of(node: Node) -> Iterator[str]:
    """The columns that an expression reads, in order. Raises for a function that is not listed."""
    match node:
        case Name():
            yield node.name
        case Prefix():
            yield from columns_of(node.operand)
        case Chain():
            for operand in (node.first, *(operand for _, operand in node.rest)):
                yield from columns_of(operand)
        case Call():
            if node.function not in _OF_ROWS and node.function not in _OF_TRIALS:
                raise _unknown(node.function)
            for key, argument in _arguments(node):
                contrast = _contrast(node, key, argument)
                for _, inner in _arguments(contrast) if contrast else [(key, argument)]:
                    yield from columns_of(inner)


class Evaluator:
    """Expressions on one table, whose rows stand for these numbers of trials."""

    def __init__(self, frame: pd.DataFrame, trials: Array) -> None:
        self._frame, self._trials = frame, trials
        self._columns: dict[str, Array | Factor] = {}
        #: What each `scale` and `center` so far has done.
        self.scalings: list[Scaling] = []

    def value(self, node: Node) -> Any:
        match node:
            case Name():
                if node.name not in self._columns:
                    self._columns[node.name] = self._column(node.name)
                return self._columns[node.name]
            case Constant():
                return node.value
            case Prefix():
                return _in(node, _prefixed, node.operator, self.value(node.operand))
            case Chain():
                found = self.value(node.first)
                for operator, operand in node.rest:
                    found = _in(node, _joined, found, operator, self.value(operand))
                return found
        assert isinstance(node, Call)
        function = _OF_ROWS.get(node.function) or partial(_OF_TRIALS[node.function], self._trials)
        found = _in(node, _apply, function, self._given(node))
        if isinstance(found, Scaled):
            self.scalings.append(Scaling(node.text, found.centre, found.unit))
            return found.values
        return found

    def _given(self, call: Call) -> list[tuple[int | str, Any]]:
        return [
            (key, partial(_chosen, contrast.function, self._given(contrast)))
            if (contrast := _contrast(call, key, node))
            else (key, self.value(node))
            for key, node in _arguments(call)
        ]

    def _column(self, name: str) -> Array | Factor:
        if name not in self._frame:
            raise InputError(f"there is no column {name!r}")
        if (series := self._frame[name]).hasnans:
            raise InputError(f"{name!r} is missing in some rows")
        if series.dtype.kind in "biuf":
            return series.to_numpy(getattr(series.dtype, "numpy_dtype", None))
        return Factor.of(series)


def _arguments(call: Call) -> list[tuple[int | str, Node]]:
    return [*enumerate(call.arguments), *call.options]


def _contrast(call: Call, key: int | str, node: Node) -> Call | None:
    """Only as the contrast of `C` is a name such as `Treatment` anything but a column."""
    if call.function != "C" or key not in (1, "contr", "contrasts"):
        return None
    contrast = node if isinstance(node, Call) else Call(node.text, node.text)
    if contrast.function not in factors.CONTRASTS:
        known = ", ".join(name for name in factors.CONTRASTS if name.startswith("contr."))
        raise InputError(
            f"{node.text} is not a contrast. Choose from {known}, or give your own with design="
        )
    return contrast


def _chosen(contrast: str, given: list[tuple[int | str, Any]], factor: Factor) -> Any:
    return _apply(partial(factors.CONTRASTS[contrast], factor), given)


def _apply(function: Callable[..., Any], given: list[tuple[int | str, Any]]) -> Any:
    unnamed = [value for key, value in given if isinstance(key, int)]
    named = {key.replace(".", "_"): value for key, value in given if isinstance(key, str)}
    signature = inspect.signature(function)
    # Before `bind`, which lets through a name that `partial` has already filled.
    if len(unnamed) + len(named) == len(given) and named.keys() <= signature.parameters.keys():
        try:
            bound = signature.bind(*unnamed, **named)
        except TypeError:
            pass
        else:
            return function(*bound.args, **bound.kwargs)
    takes = (
        name.replace("_", ".") + "=" * (parameter.kind is parameter.KEYWORD_ONLY)
        for name, parameter in signature.parameters.items()
    )
    raise InputError(f"the arguments do not fit; they are {', '.join(takes)}")


def _in(node: Node, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call, and say in which part of the formula any objection arose."""
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"in {node.text}, {error}") from None


def _prefixed(operator: str, value: Any) -> Any:
    if operator == "(":
        return value
    if operator == "!":
        return ~_truth(value)
    return -numbers(value) if operator == "-" else numbers(value)


def _joined(left: Any, operator: str, right: Any) -> Any:
    if operator == ":":
        first = whole(left, "the start", -(10**9), 10**9)
        last = whole(right, "the end", first - _MAX_RANGE + 1, first + _MAX_RANGE - 1)
        return tuple(np.linspace(first, last, abs(last - first) + 1).round().tolist())
    if operator == "&":
        return _truth(left) & _truth(right)
    if operator in ("|", "||"):
        return _truth(left) | _truth(right)
    if operator == "%in%":
        return _among(left, list(dict.fromkeys(constants(right))))
    if operator in ("==", "!=") and any(isinstance(side, Factor | str) for side in (left, right)):
        left, right = (left, right) if isinstance(left, Factor | np.ndarray) else (right, left)
        return _equal(Factor.of(left), right) == (operator == "==")
    left, right = numbers(left), numbers(right)
    found = _ARITHMETIC[operator](left, right)
    if found.dtype == bool and (np.isnan(left) | np.isnan(right)).any():
        raise InputError("what is compared is not a number in every row")
    return found


def _among(value: Any, levels: list[Any]) -> Array:
    """A word that is not there is more likely misspelt than meant."""
    if not any(isinstance(one, Factor | str) for one in (value, *levels)):
        return np.isin(column(value), levels)
    factor = Factor.of(value)
    for level, at in zip(levels, found := factor.find(levels), strict=True):
        if at is None and isinstance(level, str):
            factor.position(level)
    return np.isin(factor.codes, [at for at in found if at is not None])


def _equal(factor: Factor, other: Any) -> Array:
    if not isinstance(other, Factor):
        return factor.codes == factor.position(other)
    same = factor.find([str(level) for level in other.levels])
    return factor.codes == np.array([-1 if at is None else at for at in same])[other.codes]


def _unknown(function: str) -> InputError:
    near = difflib.get_close_matches(function, [*_OF_ROWS, *_OF_TRIALS], 1, 0.75)
    guess = f" Did you mean {near[0]}()?" if near else ""
    return InputError(
        f"a formula cannot call {function}().{guess} It has I, C, factor, ordered, relevel, log, "
        "exp, sqrt, abs, scale, center, poly and a few more. Compute anything else as a column of "
        "your table"
    )
