"""A short `repr` for records that hold arrays or functions."""

from dataclasses import fields
from typing import Any

import numpy as np

_LONGEST = 60


def brief(record: Any) -> str:
    """For a dataclass or named tuple. An array shows as its shape, and a function as its name.

    >>> from cogsure.core.scales import LOG
    >>> LOG
    Scale(name='log', link=<log>, back=<_exp>, slope=<asarray>, lower=0, upper=inf)
    """
    names = getattr(record, "_fields", None) or [own.name for own in fields(record)]
    parts = (f"{name}={_short(getattr(record, name))}" for name in names)
    return f"{type(record).__name__}({', '.join(parts)})"


def _short(value: object) -> str:
    if isinstance(value, np.ndarray) and value.size > 4:
        return f"<{' × '.join(map(str, value.shape))} array>"
    if callable(value):
        return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"
    text = repr(value.tolist() if isinstance(value, np.ndarray) else value)
    return text if len(text) <= _LONGEST and " at 0x" not in text else f"<{type(value).__name__}>"
