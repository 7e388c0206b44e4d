"""What an expression in a formula can stand for, besides numbers, truth values and constants."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import listing
from cogsure.io.sources.rows.where import readings


@dataclass(frozen=True)
class Contrast:
    """How a factor's levels become one column fewer."""

    kind: str = "treatment"
    #: For "treatment", the reference level's position; for "poly", where the levels stand.
    base: int = 0
    scores: tuple[float, ...] = ()


@dataclass(frozen=True)
class Factor:
    """Each row's position among `levels`, all of which occur."""

    codes: Array
    levels: tuple[Any, ...]
    #: The levels are in alphabetical order only because nobody gave them one.
    alphabetical: bool = False
    #: It is what R calls character, not yet made a factor.
    text: bool = False
    contrast: Contrast = Contrast()

    @classmethod
    def of(cls, value: Any) -> "Factor":
        if isinstance(value, Factor):
            return value
        if not (isinstance(value, pd.Series | np.ndarray) and value.ndim == 1):
            raise InputError("a single column is due")
        text = value.dtype != "category" and value.dtype.kind not in "biuf"
        codes, values = pd.factorize(value, sort=not text)
        if (codes < 0).any():
            raise InputError("some rows have no value")
        found = cls(codes, tuple(values.tolist()))
        return found.as_text() if text else found

    def as_text(self) -> "Factor":
        order = sorted(range(len(self.levels)), key=lambda at: str(self.levels[at]))
        return replace(self.reordered(order), alphabetical=True, text=True, contrast=Contrast())

    def reordered(self, order: Sequence[int]) -> "Factor":
        levels = tuple(self.levels[at] for at in order)
        return Factor(np.argsort(order)[self.codes], levels, contrast=self.contrast)

    def find(self, wanted: Sequence[Any]) -> list[int | None]:
        """Each one's position, whether or not a number is written in quotes."""
        exact = {str(level): at for at, level in enumerate(self.levels)}
        loose = {readings(level)[-1]: at for at, level in enumerate(self.levels)}
        return [exact.get(str(one), loose.get(readings(one)[-1])) for one in map(constant, wanted)]

    def position(self, level: Any) -> int:
        if (at := self.find([level])[0]) is None:
            raise InputError(f"there is no level {listing([level])}, only {listing(self.levels)}")
        return at


@dataclass(frozen=True)
class Basis:
    """(rows, columns) numbers that enter a model together."""

    columns: Array
    #: "powers", orthogonal "trends", or "splines".
    kind: str = "splines"


@dataclass(frozen=True)
class Scaled:
    """`values` are (x − centre) / unit."""

    values: Array
    centre: float
    unit: float


def by_name(functions: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    """From keys that list each function's names."""
    return {name: function for names, function in functions.items() for name in names.split()}


def numbers(value: Any) -> Array:
    """A column or a single number, as floats."""
    if isinstance(value, Factor):
        raise InputError(
            f"numbers are due, and this is a factor with the levels {listing(value.levels)}. If "
            "they are all numbers, write as.numeric(as.character(x))"
        )
    if not isinstance(value, np.ndarray | np.generic | float | int):
        raise InputError("a number or a single column of numbers is due")
    return np.asarray(value, float)


def column(value: Any) -> Array:
    if (found := numbers(value)).ndim != 1:
        raise InputError("a column is due, not a single number")
    if not np.isfinite(found).all():
        raise InputError("it is not given a finite number in every row")
    return found


def constant(value: Any) -> bool | float | str:
    if isinstance(value, np.ndarray | np.generic) and not value.ndim:
        return value.item()
    if not isinstance(value, bool | int | float | str):
        raise InputError("a single number, or text in quotes, is due")
    return value


def constants(value: Any) -> list[bool | float | str]:
    """From `c(...)`, or from one alone."""
    return [constant(one) for one in (value if isinstance(value, tuple) else [value])]


def number(value: Any) -> float:
    if isinstance(found := constant(value), str):
        raise InputError(f"a number, TRUE or FALSE is due, not {found!r}")
    return float(found)


def whole(value: Any, what: str, least: int, most: int) -> int:
    if not ((found := number(value)).is_integer() and least <= found <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}, not {found:g}")
    return int(found)
