"""Arguments that several commands share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from inspect import signature
from math import pi
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import cogsure as cs

READING, SCREENING, MODEL, INTERVALS, OUTPUT = map(
    Group.create_ordered, ("Reading", "Screening", "Model", "Intervals", "Output")
)

_MODELS = {
    "ddm": "DDM",
    "cdm": "CDM",
    "sdt": "SDT",
    "source": "SourceMonitoring",
    "source4": "SourceMonitoring4",
}

ModelName = Annotated[str, Parameter(help=f"One of {', '.join(_MODELS)}.")]
TrueParameters = Annotated[
    list[str], Parameter(help="The true parameters, such as drift=1,boundary=1.2,ndt=0.3.")
]


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    noise: float | None = None
    """ddm: the noise SD, 1 unless given."""
    rt_moments: Literal["all", "correct"] | None = None
    """ddm: whose RTs to summarise."""
    robust: bool | None = None
    """ddm, cdm: summarise RTs by quantiles, which resist outliers."""
    period: str | None = None
    """cdm: a full turn in the data's unit, such as 360, 180 or pi."""
    correction: str | None = None
    """sdt: the correction for rates of 0 and 1."""


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Run:
    rng: Annotated[int | None, Parameter(alias="--seed")] = None
    """A seed that varies the draws."""
    workers: int = -1
    """Threads; -1 is one a core."""


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Intervals(Run):
    method: str = "calibrated"
    """calibrated, or published to reproduce the paper."""
    confidence_level: float = 0.95
    """The level of the intervals."""
    n_resamples: int = 1000
    """The number of draws."""


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: Path | None = None
    """Write the table here: .csv, .tsv, .json or .parquet."""
    plot: Path | None = None
    """Write the figure here: .png, .svg or .pdf."""


NO_OUTPUTS = Outputs()


def keywords(group: Any) -> dict[str, Any]:
    """The options of a group that have a value."""
    return {
        key: value for key, value in (asdict(group) if group else {}).items() if value is not None
    }


def build_model(name: str, options: ModelOptions | None) -> Any:
    if name.lower() not in _MODELS:
        raise cs.InputError(f"There is no model {name!r}; choose one of {', '.join(_MODELS)}.")
    make = getattr(cs, _MODELS[name.lower()])
    given = keywords(options)
    if "period" in given:
        named = {"pi": pi, "2pi": 2 * pi}.get(given["period"].lower())
        given["period"] = named or _number("--period", given["period"])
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
    return {name: _number(f"{flag} {name}", value) for name, value in pairs(flag, tokens).items()}


def designs(text: str) -> list[Any]:
    """Comma-separated numbers of trials."""
    return [int(item) if item.isdecimal() else item for item in items([text])]


def formulas(tokens: Sequence[str] | None) -> str | dict[str, str] | None:
    """One "~ terms" for every parameter, or "parameter ~ terms" for each."""
    sides = [token.rpartition("~") for token in tokens or ()]
    named = {name: terms for left, _, terms in sides for name in items([left])}
    if len(sides) > 1 and not all(left.strip() for left, *_ in sides):
        raise cs.InputError(
            "With several --formula, name each one's parameter: 'drift ~ condition'."
        )
    return named or (sides[0][2] if sides else None)


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise cs.InputError(f"{option} needs a number, not {text!r}.") from None
