"""`cogsure diagnose`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    DesignName,
    Draws,
    ModelName,
    ModelOptions,
    Outputs,
    TrueParameters,
    build_model,
    design_of,
    keywords,
    numbers,
    pairs,
)


def diagnose(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    column: Columns = None,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Name the ridges, modes and biases that would trouble an experiment's estimates."""
    from cogsure.cli.output import deliver

    result = cs.diagnose(
        build_model(model, options),
        design_of(design),
        numbers("--at", at),
        columns=pairs("--column", column),
        **keywords(draws),
    )
    deliver(result, [(outputs.out, result.table)], [(outputs.plot, result.plot)], [model, design])
