"""The Python half of calls from R. It is loaded only inside R, and r.R is the other half."""

import sys
import warnings
from collections.abc import Callable
from importlib.resources import files
from math import nan
from types import ModuleType
from typing import Any

from cogsure.core.errors import CogsureWarning


class Package(ModuleType):
    """R chooses a method by class, so this lets r.R step in at `cs$fit`."""


def call(target: Callable[..., Any], /, *arguments: Any, **options: Any) -> tuple[Any, ...]:
    """The result, then its warnings. R must raise those once Python has returned, since
    `tryCatch` would otherwise jump out of the interpreter and crash it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CogsureWarning)
        result = target(*arguments, **options)
    return result, *(str(warning.message) for warning in caught)


def plain(frame: Any) -> Any:
    """A data frame from R with the types that pandas gives a file's columns. With PyArrow
    installed, reticulate's own text columns are malformed, and fail in `isin`."""
    frame = frame.copy()
    for name, column in frame.items():
        if column.dtype == "string":
            frame[name] = column.to_numpy(object, na_value=None)
        elif column.dtype == "Float64":
            frame[name] = column.to_numpy(float, na_value=nan)
        elif column.dtype in ("Int32", "boolean") and not column.hasnans:
            frame[name] = column.to_numpy(int if column.dtype == "Int32" else bool)
    return frame


def connect(package: ModuleType) -> None:
    # reticulate's `r` evaluates the R code that it is indexed with.
    session: Any = getattr(sys.modules["__main__"], "r", None)
    if type(session).__name__ != "R":
        warnings.warn(
            "cogsure cannot reach R, because the Python variable `r` has been given another value. "
            "An NA from R may be misread. Restart R, and import cogsure first.",
            CogsureWarning,
            stacklevel=2,
        )
        return
    session[(files(package) / "r.R").read_text(encoding="utf-8")]
    package.__class__ = Package
