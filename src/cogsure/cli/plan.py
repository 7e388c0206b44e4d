"""`cogsure plan`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    DesignName,
    ModelName,
    ModelOptions,
    Outputs,
    Run,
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
    column: Columns = None,
    method: str = "auto",
    compare: bool = False,
    n_resamples: int | None = None,
    options: ModelOptions | None = None,
    run: Run | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Show how a model's estimates will behave in an experiment.

    Parameters
    ----------
    method
        auto, kl, kl-plain, fisher or refit.
    compare
        Compare every method with refitting instead.
    n_resamples
        The number of draws.
    """
    from cogsure.cli.output import deliver

    given = (build_model(model, options), design_of(design), numbers("--at", at))
    common = {"columns": pairs("--column", column), "n_resamples": n_resamples, **keywords(run)}
    result = (
        cs.compare_methods(*given, **common)
        if compare
        else cs.sampling_distribution(*given, method=method, **common)
    )
    deliver(result, [(outputs.out, result.table)], [(outputs.plot, result.plot)], [model, design])
