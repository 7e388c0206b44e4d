"""Arguments that several commands share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from inspect import signature
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import cogsure as cs

READING, SCREENING, MODEL, INTERVALS, OUTPUT = map(
    Group.create_ordered, ("Reading", "Screening", "Model", "Intervals", "Output")
)

_MODELS = {"ddm": "DDM"}


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    noise: Annotated[float | None, Parameter(help="ddm: the noise SD, 1 unless given.")] = None
    rt_moments: Annotated[
        Literal["all", "correct"] | None, Parameter(help="ddm: whose RTs to summarise.")
    ] = None


def build_model(name: str, options: ModelOptions | None) -> Any:
    if name.lower() not in _MODELS:
        raise cs.InputError(f"There is no model {name!r}; choose one of {', '.join(_MODELS)}.")
    make = getattr(cs, _MODELS[name.lower()])
    given = {
        key: value for key, value in asdict(options or ModelOptions()).items() if value is not None
    }
    for key in sorted(given.keys() - signature(make).parameters.keys()):
        raise cs.InputError(f"--{key.replace('_', '-')} does not apply to {name}.")
    return make(**given)


def items(tokens: Sequence[str] | None) -> list[str]:
    """A repeatable, comma-separated flag as one list."""
    return [item.strip() for token in tokens or () for item in token.split(",") if item.strip()]


def pairs(flag: str, tokens: Sequence[str] | None) -> dict[str, str]:
    """A repeatable flag of comma-separated NAME=VALUE pairs. A value may itself hold commas."""
    found: dict[str, str] = {}
    for token in tokens or ():
        last = None
        for part in token.split(","):
            name, equals, value = part.partition("=")
            if equals and name.strip():
                last = name.strip()
                if last in found:
                    raise cs.InputError(f"{flag} gives {last} twice.")
                found[last] = value
            elif last is None:
                raise cs.InputError(f"{flag} takes NAME=VALUE, not {token!r}.")
            else:
                found[last] += f",{part}"
    return found


def numbers(flag: str, tokens: Sequence[str] | None) -> dict[str, float]:
    """`pairs` whose values are numbers."""
    found = {}
    for name, value in pairs(flag, tokens).items():
        try:
            found[name] = float(value)
        except ValueError:
            raise cs.InputError(f"{flag} needs a number for {name}, not {value!r}.") from None
    return found
