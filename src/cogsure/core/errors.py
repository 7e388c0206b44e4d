"""What cogsure raises and warns."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import ParamSpec, TypeVar

Given = ParamSpec("Given")
Made = TypeVar("Made")


class InputError(ValueError):
    """Bad input. The message names the file, column or value, and the fix."""


class NoRowsError(InputError):
    """A file holds no rows. Among other files it is left out, and the result says so."""


class CogsureWarning(UserWarning):
    """A result holds cells that need a look. A call warns once at most."""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Raise unless `value` is one of the `choices` that `option` allows."""
    if not any(value == choice for choice in choices):
        allowed = ", ".join(map(repr, choices))
        raise InputError(f"{option} is {value!r}; choose one of {allowed}.")


def enough_memory(work: Callable[Given, Made]) -> Callable[Given, Made]:
    """Makes running out of memory an `InputError`. It adds one to a warning's `stacklevel`."""

    @wraps(work)
    def guarded(*arguments: Given.args, **options: Given.kwargs) -> Made:
        try:
            return work(*arguments, **options)
        except MemoryError as error:
            detail = f" ({error})" if str(error) else ""
        # Out here, the new error does not keep the failed work's arrays alive.
        raise InputError(
            f"There is not enough memory for this{detail}. Ask for fewer trials, cells, draws "
            "(n_resamples) or workers at a time."
        )

    return guarded
