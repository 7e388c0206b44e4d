"""`cogsure sweep`."""

from typing import Any

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    NO_OUTPUTS,
    Columns,
    Draws,
    ModelName,
    ModelOptions,
    NullOptions,
    Outputs,
    build_model,
    design_of,
    grid,
    keywords,
    numbers,
    pairs,
    series,
)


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
    hypothesis: NullOptions = NO_NULL,
    column: Columns = None,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Outputs = NO_OUTPUTS,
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
    from cogsure.cli.output import deliver

    given = (
        build_model(model, options),
        {name: design_of(name) for name in designs},
        numbers("--at", at),
        grid(over),
    )
    common: dict[str, Any] = {
        "dependence": dependence,
        "columns": pairs("--column", column),
        **keywords(draws),
    }
    if compare and (trials or hypothesis.null):
        raise cs.InputError("--compare takes neither --trials nor --null.")
    if not hypothesis.null and hypothesis != NO_NULL:
        raise cs.InputError("--parameters and --alternative describe a test; give --null too.")
    sizes = series("--trials", ",".join(trials)) if trials else None
    result = (
        cs.compare_designs(*given, **common)
        if compare
        else cs.sweep(*given, trials=sizes, **hypothesis.read() | common)
    )
    figure = (outputs.plot, lambda: result.plot(measure) if measure else result.plot())
    deliver(result, [(outputs.out, result.table)], [figure], [model, *designs])
