"""A user's function of time, called by the names of its arguments."""

from collections.abc import Callable, Collection
from inspect import Parameter, signature
from traceback import extract_tb

import numpy as np
from numpy.polynomial.legendre import leggauss

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.models.base.timed import ByKind

ARRAYS = (
    "Its arguments arrive as arrays: use np.exp for math.exp, np.where for if and np.maximum for "
    "max, and work on each entry alone."
)
_NODES, _WEIGHTS = leggauss(3)


class Function:
    def __init__(self, role: str, function: Callable[..., Values], named: Collection[str]) -> None:
        """An argument with a default keeps it, unless it is `t` or among the `named` parameters."""
        example = f"such as {role}=lambda t, size, rate: size * np.exp(-rate * t)"
        try:
            arguments = signature(function).parameters.values()
        except (TypeError, ValueError):
            raise InputError(
                f"{role} is {function!r:.60}; give a function, {example}. To hold it at one "
                f'value, use fixed={{"{role}": VALUE}}.'
            ) from None
        if any(a.kind not in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY) for a in arguments):
            raise InputError(f"The {role} function must name each of its arguments, {example}.")
        self.title, self._function = f"The {role} function", function
        self.names = tuple(
            a.name for a in arguments if a.default is Parameter.empty or a.name in {"t", *named}
        )

    def __call__(self, time: Array, at: ByKind) -> Array:
        # Copies, so that `t -= onset` in the function changes nothing outside it.
        arguments = {name: (time if name == "t" else at[name]).copy() for name in self.names}
        try:
            with np.errstate(all="ignore"):
                returned = self._function(**arguments)
        except MemoryError:
            raise
        except Exception as error:
            frame = extract_tb(error.__traceback__)[:2][-1]
            place = f" at `{frame.line}`" if frame.line and frame.filename != __file__ else ""
            fix = ARRAYS * isinstance(error, TypeError | ValueError | IndexError)
            raise InputError(
                f"{self.title} failed{place} with {type(error).__name__}: "
                f"{str(error).rstrip('. ')}. {fix}".strip()
            ) from error
        try:
            values = np.asarray(returned)
            if values.dtype.kind in "biuf" and values.ndim in (0, time.ndim):
                return np.broadcast_to(values, time.shape).astype(float)
        except ValueError:
            pass
        raise InputError(
            f"{self.title} returned {' '.join(repr(returned).split()):.60}, but it must return one "
            f"real number for each t. {ARRAYS}"
        )

    def integral(self, time: Array, at: ByKind) -> Array:
        """From 0 to each time."""
        half = np.diff(time)[..., None] / 2
        inner = time[:, :-1, None] + half * (1 + _NODES)
        areas = (self(inner.reshape(len(time), -1), at).reshape(inner.shape) * half) @ _WEIGHTS
        return np.hstack([np.zeros_like(time[:, :1]), areas.cumsum(1)])
