"""Users' functions of the parameters, called with the ones that they name."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature

from cogsure.core.arrays import Values
from cogsure.core.errors import InputError


def bind(
    functions: Mapping[str, Callable[..., Values]], names: Sequence[str]
) -> Callable[[Sequence[Values]], list[Values]]:
    """From the parameters' values, in the order of `names`, to each function's."""
    if not functions:
        raise InputError("derive needs a function, such as half=lambda boundary: boundary / 2.")
    needs = {name: _arguments(name, function, names) for name, function in functions.items()}

    def apply(values: Sequence[Values]) -> list[Values]:
        named = dict(zip(names, values, strict=True))
        return [functions[name](**{key: named[key] for key in needs[name]}) for name in needs]

    return apply


def _arguments(name: str, function: Callable[..., Values], names: Sequence[str]) -> Sequence[str]:
    wanted = signature(function).parameters.values()
    if any(argument.kind is argument.VAR_KEYWORD for argument in wanted):
        return names
    for argument in wanted:
        if argument.name not in names and argument.default is argument.empty:
            raise InputError(
                f"The function for {name!r} takes {argument.name!r}, but the parameters are "
                f"{', '.join(names)}."
            )
    return [argument.name for argument in wanted if argument.name in names]
