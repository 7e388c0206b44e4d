"""`cogsure sweep`."""

from math import isfinite

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    ModelName,
    ModelOptions,
    Outputs,
    Run,
    build_model,
    design_of,
    items,
    keywords,
    numbers,
    pairs,
)

MAX_STEPS = 100_000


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
    null: list[str] | None = None,
    parameters: list[str] | None = None,
    alternative: list[str] | None = None,
    column: Columns = None,
    method: str = "auto",
    n_resamples: int | None = None,
    options: ModelOptions | None = None,
    run: Run | None = None,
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
    null
        Give the power against these values, such as drift=0.
    parameters
        Those of the null to test.
    alternative
        less or greater, or by parameter, such as gamma=less.
    method
        auto, kl, kl-plain, fisher or refit.
    n_resamples
        The number of draws.
    """
    from cogsure.cli.output import deliver

    given = (
        build_model(model, options),
        {name: design_of(name) for name in designs},
        numbers("--at", at),
        {name: _values(f"--over {name}", text) for name, text in pairs("--over", over).items()},
    )
    common = {
        "dependence": dependence,
        "method": method,
        "columns": pairs("--column", column),
        "n_resamples": n_resamples,
        **keywords(run),
    }
    if compare and (trials or null):
        raise cs.InputError("--compare takes neither --trials nor --null.")
    if not null and (parameters or alternative):
        raise cs.InputError("--parameters and --alternative describe a test; give --null too.")
    sides = ",".join(alternative or ["two-sided"])
    result = (
        cs.compare_designs(*given, **common)
        if compare
        else cs.sweep(
            *given,
            trials=_values("--trials", ",".join(trials)) if trials else None,
            null=numbers("--null", null) or None,
            parameters=items(parameters) or None,
            alternative=pairs("--alternative", [sides]) if "=" in sides else sides,
            **common,
        )
    )
    figure = (outputs.plot, lambda: result.plot(measure) if measure else result.plot())
    deliver(result, [(outputs.out, result.table)], [figure], [model, *designs])


def _values(flag: str, text: str) -> list[float]:
    try:
        if ":" not in text:
            return [float(value) for value in text.split(",")]
        first, last, count = map(float, text.split(":"))
        if isfinite(last - first) and count.is_integer() and 2 <= count <= MAX_STEPS:
            steps = (at / (count - 1) for at in range(int(count)))
            return [float(f"{first * (1 - step) + last * step:.15g}") for step in steps]
    except ValueError:
        pass
    raise cs.InputError(
        f"{flag} is {text!r}; give numbers, as 0.5,1,2, or first:last:count, as 0.2:0.8:20."
    )
