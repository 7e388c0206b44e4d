"""`cogsure sweep`."""

from typing import Any

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    NO_OUTPUTS,
    Columns,
    ConfidenceLevel,
    Draws,
    ModelName,
    ModelOptions,
    NullOptions,
    Outputs,
    SignificanceLevel,
    build_model,
    design_names,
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
    confidence_level: ConfidenceLevel = 0.95,
    hypothesis: NullOptions = NO_NULL,
    significance_level: SignificanceLevel = 0.05,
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

    names = [name for text in designs for name in design_names(text)]
    given = (
        build_model(model, options),
        {name: design_of(name) for name in names},
        numbers("--at", at),
        grid(over),
    )
    common: dict[str, Any] = {
        "dependence": dependence,
        "confidence_level": confidence_level,
        "columns": pairs("--column", column),
        **keywords(draws),
    }
    if compare and (trials or hypothesis.null):
        raise cs.InputError("--compare takes neither --trials nor --null.")
    if not hypothesis.null and hypothesis != NO_NULL:
        raise cs.InputError("--parameters and --alternative describe a test; give --null too.")
    if measure and not outputs.plot:
        raise cs.InputError("--measure is for --plot; give that too.")
    sizes = series("--trials", ",".join(trials)) if trials else None
    result = (
        cs.compare_designs(*given, **common)
        if compare
        else cs.sweep(
            *given,
            trials=sizes,
            significance_level=significance_level,
            **hypothesis.read() | common,
        )
    )
    figure = (outputs.plot, lambda: result.plot(measure) if measure else result.plot())
    deliver(result, [(outputs.out, result.table)], [figure], [model, *names])
