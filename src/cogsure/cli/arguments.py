"""Arguments that several commands share."""

import os
import runpy
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from inspect import signature
from math import isfinite, pi
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import cogsure as cs

READING, SCREENING, MODEL, TEST, INTERVALS, OUTPUT = map(
    Group.create_ordered, ("Reading", "Screening", "Model", "Test", "Intervals", "Output")
)

MAX_STEPS = 100_000

_MODELS = {
    "ddm": "DDM",
    "cdm": "CDM",
    "sdt": "SDT",
    "source": "SourceMonitoring",
    "source4": "SourceMonitoring4",
    "cpt": "CPT",
    "power-utility": "PowerUtility",
    "gcm": "GCM",
    "discounting": "Discounting",
    "linear": "Linear",
    "linear-product": "LinearProduct",
}

ModelName = Annotated[
    str, Parameter(help=f"{', '.join(_MODELS)}, a .eqn or learned .cogsure file, or file.py:name.")
]
DesignName = Annotated[str, Parameter(help="A file with a row a stimulus, or a number of trials.")]
Columns = Annotated[
    list[str] | None, Parameter(group=READING, help="Your header for an input, such as rt=latency.")
]
TrueParameters = Annotated[
    list[str], Parameter(help="The true parameters, such as drift=1,boundary=1.2,ndt=0.3.")
]
Deadline = Annotated[float | None, Parameter(help="The time allowed for a response, in seconds.")]
Rng = Annotated[int | None, Parameter(alias="--seed", help="A seed that varies the draws.")]
ConfidenceLevel = Annotated[float, Parameter(group=INTERVALS, help="The level of the intervals.")]
SignificanceLevel = Annotated[float, Parameter(group=TEST, help="The level of the test.")]
RtUnit = Annotated[
    Literal["s", "ms"] | None,
    Parameter(group=READING, help="The unit of the times, where their size does not tell."),
]


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    noise: float | None = None
    """ddm, linear: the noise SD, 1 unless given."""
    rt_moments: Literal["all", "correct"] | None = None
    """ddm: whose RTs to summarise."""
    robust: bool | None = None
    """ddm, cdm: summarise RTs by quantiles, which resist outliers."""
    period: str | None = None
    """cdm: a full turn in the data's unit, such as 360, 180 or pi."""
    correction: str | None = None
    """sdt: the correction for rates of 0 and 1."""
    features: list[str] | None = None
    """gcm: the columns that hold the features."""
    restrictions: list[str] | None = None
    """.eqn: constraints, such as D1=D2,g=0.5, or a file of them."""
    bounds: list[str] | None = None
    """Ranges for a likelihood model's parameters, such as alpha=0.05:2."""
    fixed: list[str] | None = None
    """Parameters to hold, such as gamma=1."""


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Run:
    rng: Rng = None
    workers: int = -1
    """Threads; -1 is one a core."""


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Intervals(Run):
    method: str = "calibrated"
    """calibrated; or a source paper's: published (EZ models) or resampling (others)."""
    confidence_level: ConfidenceLevel = 0.95
    n_resamples: int = 1000
    """The number of draws."""


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: Path | None = None
    """Write the table here: .csv, .tsv, .xlsx, .json, .parquet, .md or .tex."""
    plot: Path | None = None
    """Write the figure here: .png, .svg or .pdf."""

    def __post_init__(self) -> None:
        # A mistyped name should not cost the user a long run.
        if self.out or self.plot:
            from cogsure.cli.output import check_names

            check_names([self.out], [self.plot])


@Parameter(name="*", group=TEST)
@dataclass(frozen=True, kw_only=True)
class NullOptions:
    null: list[str] | None = None
    """The null's values, such as gamma=1,loss_aversion=1."""
    parameters: list[str] | None = None
    """The parameters that matter, tested jointly; the null's unless given."""
    alternative: list[str] | None = None
    """less, greater or two-sided; or by parameter, such as gamma=less."""

    def read(self) -> dict[str, Any]:
        sides = ",".join(self.alternative or ["two-sided"])
        return {
            "null": numbers("--null", self.null) or None,
            "parameters": items(self.parameters) or None,
            "alternative": pairs("--alternative", [sides]) if "=" in sides else sides,
        }


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Draws(Run):
    method: str = "auto"
    """auto, kl, kl-plain, fisher or refit; for an EZ model auto, bootstrap or refit."""
    n_resamples: int | None = None
    """The number of draws."""


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Records(Outputs):
    report: Path | None = None
    """Write a report here, as one HTML page."""
    save: Path | None = None
    """Save the whole result here, for cogsure.load."""

    def others(self, result: Any) -> list[tuple[Path | None, Callable[[Path], None]]]:
        return [
            (self.report, lambda path: result.report(path)),
            (self.save, lambda path: cs.save(result, path)),
        ]


NO_RECORDS = Records()
NO_OUTPUTS, NO_NULL = Outputs(), NullOptions()


def keywords(group: Any) -> dict[str, Any]:
    """The options of a group that have a value."""
    return {
        key: value for key, value in (asdict(group) if group else {}).items() if value is not None
    }


def build_model(name: str, options: ModelOptions | None) -> Any:
    given = {
        key: _OPTION_READERS.get(key, lambda same: same)(value)
        for key, value in keywords(options).items()
    }
    make = _maker(name)
    takes = signature(make).parameters
    for key in sorted(given.keys() - takes.keys()):
        raise cs.InputError(f"--{key.replace('_', '-')} does not apply to {name}.")
    for key in (
        key for key in takes if takes[key].default is takes[key].empty and key not in given
    ):
        raise cs.InputError(f"{name} needs --{key}.")
    return make(**given)


def _maker(name: str) -> Callable[..., Any]:
    if name.lower() in _MODELS:
        return getattr(cs, _MODELS[name.lower()])
    if name.lower().endswith(".eqn"):
        return partial(cs.MPT.from_eqn, name)
    if name.endswith(".cogsure"):
        if not isinstance(learned := cs.load(name), cs.LearnedModel):
            raise cs.InputError(f"{name} is a saved result, not a learned model.")
        return lambda: learned
    if name.endswith(".py"):
        raise cs.InputError(f"Name the model's variable after the file, as {name}:model.")
    path, _, variable = name.rpartition(":")
    if not path.endswith(".py"):
        raise cs.InputError(
            f"There is no model {name!r}; choose one of {', '.join(_MODELS)}, a .eqn file, or "
            "file.py:name."
        )
    try:
        # The user's own program, which they name so that it is run.
        model: Any = runpy.run_path(path, run_name="cogsure_model").get(variable)
    except Exception as error:
        raise cs.InputError(f"Running {path} failed: {type(error).__name__}: {error}") from None
    if isinstance(model, type) or not hasattr(model, "free"):
        raise cs.InputError(
            f"{path} must define {variable} as a model, such as cs.BinomialModel(...)."
        )
    if hasattr(model, "fix"):
        return lambda fixed=None: model.fix(**fixed or {})
    return lambda: model


def _restrictions(tokens: Sequence[str]) -> list[str] | Path:
    return Path(tokens[0]) if len(tokens) == 1 and "=" not in tokens[0] else items(tokens)


_OPTION_READERS: dict[str, Callable[[Any], Any]] = {
    "period": lambda text: {"pi": pi, "2pi": 2 * pi}.get(text.lower()) or _number("--period", text),
    "features": lambda tokens: items(tokens),
    "fixed": lambda tokens: numbers("--fixed", tokens),
    "bounds": lambda tokens: ranges("--bounds", tokens),
    "restrictions": _restrictions,
}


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


def ends(flag: str, text: str) -> Any:
    """A number, or a range low:high as a tuple."""
    values = tuple(_number(flag, end) for end in text.split(":"))
    if len(values) > 2 or (values[1:] and not values[0] <= values[1]):
        raise cs.InputError(f"{flag} is {text!r}; give a range as low:high, such as 0.1:2.")
    return values if values[1:] else values[0]


def ranges(flag: str, tokens: Sequence[str] | None) -> dict[str, Any]:
    """`pairs` whose values are `ends`."""
    return {name: ends(f"{flag} {name}", text) for name, text in pairs(flag, tokens).items()}


def design_of(text: str) -> Any:
    """A number of trials, trials by tree such as old=40,new=20, or else a file."""
    if os.path.isfile(text) and not text.isdecimal():
        return text
    if "=" in text:
        return numbers("DESIGN", [text])
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def design_names(text: str) -> list[str]:
    """Several designs, separated by commas."""
    return [text] if "=" in text or os.path.exists(text) else items([text])


def grid(tokens: Sequence[str] | None) -> dict[str, list[float]]:
    return {name: series(f"--over {name}", text) for name, text in pairs("--over", tokens).items()}


def series(flag: str, text: str) -> list[float]:
    try:
        if ":" not in text:
            values = [float(value) for value in text.split(",")]
            if all(map(isfinite, values)):
                return values
        first, last, count = map(float, text.split(":"))
        if isfinite(last - first) and count.is_integer() and 2 <= count <= MAX_STEPS:
            steps = (at / (count - 1) for at in range(int(count)))
            return [float(f"{first * (1 - step) + last * step:.15g}") for step in steps]
    except ValueError:
        pass
    raise cs.InputError(
        f"{flag} is {text!r}; give numbers, as 0.5,1,2, or first:last:count, as 0.2:0.8:20."
    )


def formulas(tokens: Sequence[str] | None) -> str | dict[str, str] | None:
    """One "~ terms" for every parameter, or "parameter ~ terms" for each."""
    sides = [token.rpartition("~") for token in tokens or ()]
    if len(sides) > 1 and not all(items([left]) for left, *_ in sides):
        raise cs.InputError(
            "With several --formula, name each one's parameter: 'drift ~ condition'."
        )
    named: dict[str, str] = {}
    for left, _, terms in sides:
        for name in items([left]):
            if name in named:
                raise cs.InputError(f"--formula gives {name} twice; join its terms with +.")
            named[name] = terms
    return named or (sides[0][2] if sides else None)


def seconds_or_column(text: str | Literal[False] | None) -> float | str | Literal[False] | None:
    try:
        return float(text) if text else text
    except ValueError:
        return text


def column_or_none(flag: str, column: str | None, none: bool) -> str | Literal[False] | None:
    """--flag COLUMN, or False for --no-flag."""
    if none and column is not None:
        raise cs.InputError(f"Give --{flag} or --no-{flag}, not both.")
    return False if none else column


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise cs.InputError(f"{option} needs a number, not {text!r}.") from None
