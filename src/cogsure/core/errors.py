"""What cogsure raises and warns."""

from collections.abc import Collection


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
