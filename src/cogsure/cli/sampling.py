"""`cogsure plan`, `diagnose` and `sweep`: how estimates will behave."""

from functools import partial

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    PLAIN_JOB,
    UNRECORDED,
    ConfidenceLevel,
    Deadline,
    DesignName,
    Draws,
    Job,
    ModelName,
    NullOptions,
    RecordedJob,
    SignificanceLevel,
    TrueParameters,
    keywords,
)
from cogsure.cli.values import design_names, design_of, grid, numbers, series


def plan(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    deadline: Deadline = None,
    compare: bool = False,
    draws: Draws | None = None,
    job: RecordedJob = UNRECORDED,
) -> None:
    """Show how a model's estimates will behave in an experiment.

    Parameters
    ----------
    compare
        Compare --method, or every method, with refitting instead.
    """
    if compare and job.report:
        raise cs.InputError("--compare has no report; use --plot.")
    if compare and deadline:
        raise cs.InputError("--compare takes no --deadline; plan with --method refit instead.")
    given = {"at": numbers("--at", at), **keywords(draws)}
    if compare:
        method = given.pop("method", "auto")
        methods = None if method == "auto" else [method]
        job.run(cs.compare_methods, model, design, methods=methods, **given)
    else:
        job.run(cs.sampling_distribution, model, design, deadline=deadline, **given)


def diagnose(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    draws: Draws | None = None,
    job: Job = PLAIN_JOB,
) -> None:
    """Name the ridges, modes and biases that would trouble an experiment's estimates."""
    job.run(cs.diagnose, model, design, at=numbers("--at", at), **keywords(draws))


def sweep(
    model: ModelName,
    /,
    *designs: str,
    at: list[str] | None = None,
    over: list[str] | None = None,
    trials: list[str] | None = None,
    compare: bool = False,
    measure: str | None = None,
    dependence: str = "spearman",
    confidence_level: ConfidenceLevel = 0.95,
    hypothesis: NullOptions = NO_NULL,
    significance_level: SignificanceLevel = 0.05,
    draws: Draws | None = None,
    job: Job = PLAIN_JOB,
) -> None:
    """Show bias, spread, dependence and power over true values, designs and trial counts.

    Parameters
    ----------
    designs
        One or more: each a file with a row a stimulus, or a number of trials.
    at
        The true parameters that stay put, such as ndt=0.3.
    over
        Those that vary: values, as c=0.5,1,2, or first:last:count, as w=0.2:0.8:20.
    trials
        Sizes to scale each design to, such as 64,128.
    compare
        Report whether estimates carry over between two designs.
    measure
        What --plot shows, such as bias, sd, rmse, width, on_bounds, spearman or power.
    dependence
        spearman, kendall or schweizer_wolff.
    """
    if compare and (trials or hypothesis.null):
        raise cs.InputError("--compare takes neither --trials nor --null.")
    if not hypothesis.null and hypothesis != NO_NULL:
        raise cs.InputError("--parameters and --alternative describe a test; give --null too.")
    if measure and not job.plot:
        raise cs.InputError("--measure is for --plot; give that too.")
    given = {"dependence": dependence, "confidence_level": confidence_level, **keywords(draws)}
    if not compare:
        sizes = series("--trials", ",".join(trials)) if trials else None
        given |= {"trials": sizes, "significance_level": significance_level, **hypothesis.read()}
    named = {name: design_of(name) for name in design_names(designs)}
    verb = cs.compare_designs if compare else cs.sweep
    result = job.call(verb, model, named, numbers("--at", at), grid(over), **given)
    job.deliver(result, figure=partial(result.plot, measure) if measure else None)
