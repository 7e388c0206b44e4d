"""Arguments that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import cogsure as cs
from cogsure.cli.models import MODELS, build_model
from cogsure.cli.values import design_of, items, numbers, pairs

READING, SCREENING, MODEL, TEST, INTERVALS, OUTPUT = map(
    Group.create_ordered, ("Reading", "Screening", "Model", "Test", "Intervals", "Output")
)

ModelName = Annotated[
    str,
    Parameter(
        help=f"{', '.join(MODELS)}, a .eqn, .model or learned .cogsure file, or file.py:name."
    ),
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
    Literal["s", "ms", "0.1ms"] | None,
    Parameter(group=READING, help="The unit of the times, where their size does not tell."),
]
# Fields that are inherited carry their help, since Cyclopts 4.0 would not find their docstrings.
Workers = Annotated[int, Parameter(help="The most cores to use; -1 is all.")]
TablePath = Annotated[
    Path | None,
    Parameter(help="Write the table here: .csv, .tsv, .xlsx, .json, .parquet, .md or .tex."),
]
FigurePath = Annotated[Path | None, Parameter(help="Write the figure here: .png, .svg or .pdf.")]


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    noise: float | None = None
    """The noise SD. Unless given, it is 1 for ddm, and a fit of linear estimates it."""
    rt_moments: Literal["all", "correct"] | None = None
    """ddm: whose RTs to summarise."""
    robust: bool | None = None
    """ddm, cdm: summarise RTs by quantiles, which resist outliers."""
    period: str | None = None
    """cdm, mixture: a full turn in the data's unit, such as 360, 180 or pi."""
    components: int | None = None
    """mixture: 2, or 3 with swaps, which is the default if the data have non-targets."""
    correction: str | None = None
    """sdt: the correction for rates of 0 and 1."""
    variant: str | None = None
    """rating-sdt: unequal-variance, equal-variance or dual-process."""
    ratings: int | None = None
    """rating-sdt: how many the scale has, if the data or --at do not show it."""
    features: list[str] | None = None
    """gcm: the columns that hold the features."""
    distance: str | None = None
    """gcm: city-block or euclidean."""
    similarity: str | None = None
    """gcm: exponential or gaussian."""
    bias: bool | None = None
    """gcm: estimate a response bias."""
    weighting: str | None = None
    """cpt: tversky-kahneman, prelec, prelec2, log-odds, or none for expected utility."""
    separate: list[str] | None = None
    """cpt: the parameters that differ for gains and losses, such as alpha,gamma."""
    curve: str | None = None
    """discounting: hyperbolic, exponential or quasi-hyperbolic."""
    guess: str | None = None
    """psychometric: the guessing rate, such as 0.25; or for a yes/no task, free or lapse."""
    sigmoid: str | None = None
    """psychometric: normal, logistic, gumbel, reversed-gumbel or weibull."""
    performance: float | None = None
    """psychometric: the proportion, such as 0.75, at which to take the threshold."""
    falling: bool | None = None
    """psychometric: responses of 1 grow rarer with intensity."""
    overdispersion: bool | None = None
    """psychometric: whether to widen intervals if counts scatter more than binomial ones."""
    choices: int | None = None
    """lba: how many responses there are, for data that say only which were correct."""
    responses: list[str] | None = None
    """lba: the responses' labels, such as left,up,right, to give each a drift."""
    options: list[str] | None = None
    """delta-rule: the responses on offer, such as 1,2. Any other is a missed trial."""
    choice: Literal["softmax", "diffusion"] | None = None
    """delta-rule: how values become choices. A diffusion explains their RTs too."""
    initial: float | None = None
    """delta-rule: each option's value before any reward; 0 unless given."""
    restrictions: list[str] | None = None
    """.eqn, .model: constraints, such as D1=D2,g=0.5 or 'a<b', or a file of them."""
    bounds: list[str] | None = None
    """Ranges for a likelihood model's parameters, such as alpha=0.05:2."""
    free: list[str] | None = None
    """diffusion, its rivals and delta-rule: exactly the parameters to estimate."""
    fixed: list[str] | None = None
    """Parameters to hold, such as gamma=1."""


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Run:
    rng: Rng = None
    workers: Workers = -1


@Parameter(name="*", group=INTERVALS)
@dataclass(frozen=True, kw_only=True)
class Intervals(Run):
    method: str = "calibrated"
    """calibrated; or a source paper's: published (EZ models) or resampling (others)."""
    confidence_level: ConfidenceLevel = 0.95
    n_resamples: int = 1000
    """The number of draws."""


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


def expect(*kinds: Sequence[Path | None]) -> None:
    """Announce tables, figures and other files. With none, as for --help, nothing heavy loads."""
    if any(map(any, kinds)):
        from cogsure.cli import output

        output.expect(*kinds)


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: TablePath = None
    plot: FigurePath = None

    def __post_init__(self) -> None:
        expect([self.out], [self.plot])


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Job(Outputs):
    """What goes with any command that takes a model and gives a result."""

    column: Columns = None
    options: ModelOptions | None = None

    def call(self, verb: Callable[..., Any], model: str, /, *inputs: Any, **given: Any) -> Any:
        made = build_model(model, keywords(self.options))
        return verb(made, *inputs, columns=pairs("--column", self.column), **given)

    def run(self, verb: Callable[..., Any], model: str, design: str, /, **given: Any) -> None:
        """Call a verb on one design, and deliver its result."""
        self.deliver(self.call(verb, model, design_of(design), **given))

    def deliver(
        self,
        result: Any,
        tables: Sequence[tuple[Path | None, Any]] = (),
        figure: Callable[[], Any] | None = None,
        text: str = "",
    ) -> None:
        """Unless others are given, the result's own table, figure and printout."""
        from cogsure.cli.output import deliver

        figures = [(self.plot, figure or result.plot)]
        tables = tables or [(self.out, result.table)]
        deliver(text or result, tables, figures, self._records(result))

    def _records(self, result: Any) -> list[tuple[Path | None, Callable[[Path], None]]]:
        return []


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class RecordedJob(Job):
    report: Path | None = None
    """Write a report here, as one HTML page."""
    save: Path | None = None
    """Save the whole result here, for cogsure.load."""

    def __post_init__(self) -> None:
        expect([self.out], [self.plot], [self.report, self.save])

    def _records(self, result: Any) -> list[tuple[Path | None, Callable[[Path], None]]]:
        return [
            (self.report, lambda path: result.report(path)),
            (self.save, lambda path: cs.save(result, path)),
        ]


NO_OUTPUTS, NO_NULL, PLAIN_JOB, UNRECORDED = Outputs(), NullOptions(), Job(), RecordedJob()


def keywords(group: Any) -> dict[str, Any]:
    """The options of a group that have a value."""
    return {
        key: value for key, value in (asdict(group) if group else {}).items() if value is not None
    }
