"""`cogsure plan`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_RECORDS,
    Columns,
    Deadline,
    DesignName,
    Draws,
    ModelName,
    ModelOptions,
    Records,
    TrueParameters,
    build_model,
    design_of,
    keywords,
    numbers,
    pairs,
)


def plan(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    deadline: Deadline = None,
    column: Columns = None,
    compare: bool = False,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Records = NO_RECORDS,
) -> None:
    """Show how a model's estimates will behave in an experiment.

    Parameters
    ----------
    compare
        Compare --method, or every method, with refitting instead.
    """
    from cogsure.cli.output import deliver

    if compare and outputs.report:
        raise cs.InputError("--compare has no report; use --plot.")
    if compare and deadline:
        raise cs.InputError("--compare takes no --deadline; plan with --method refit instead.")
    given = (build_model(model, options), design_of(design), numbers("--at", at))
    common = {"columns": pairs("--column", column), **keywords(draws)}
    method = common.pop("method", "auto")
    result = (
        cs.compare_methods(*given, methods=None if method == "auto" else [method], **common)
        if compare
        else cs.sampling_distribution(*given, deadline=deadline, method=method, **common)
    )
    deliver(
        result,
        [(outputs.out, result.table)],
        [(outputs.plot, result.plot)],
        [model, design],
        outputs.others(result),
    )
