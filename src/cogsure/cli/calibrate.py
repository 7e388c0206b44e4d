"""`cogsure calibrate`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    Deadline,
    Intervals,
    ModelName,
    ModelOptions,
    Outputs,
    TrueParameters,
    build_model,
    design_names,
    design_of,
    ends,
    keywords,
    numbers,
    pairs,
)


def calibrate(
    model: ModelName,
    /,
    *design: str,
    at: TrueParameters,
    deadline: Deadline = None,
    column: Columns = None,
    contaminants: float = 0.0,
    contaminant_rt: str = "0.1:3",
    variability: list[str] | None = None,
    screen: bool = True,
    n_replicates: int = 2000,
    options: ModelOptions | None = None,
    intervals: Intervals | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Check a model's intervals on simulated trials: coverage, bias, RMSE and width.

    Parameters
    ----------
    design
        Numbers of trials, such as 40,100,400, or files with a row a stimulus.
    contaminants
        The share of trials to replace by blind guesses.
    contaminant_rt
        The range of their RTs, in seconds, as low:high.
    variability
        SDs from trial to trial, such as drift=1.
    screen
        Whether to leave out anticipations and gross lapses.
    n_replicates
        The number of simulated studies.
    """
    from cogsure.cli.output import deliver

    names = [name for text in design for name in design_names(text)]
    result = cs.calibrate(
        build_model(model, options),
        [design_of(name) for name in names],
        numbers("--at", at),
        deadline=deadline,
        columns=pairs("--column", column),
        contaminants=contaminants,
        contaminant_rt=ends("--contaminant-rt", contaminant_rt),
        variability=numbers("--variability", variability),
        screen=screen,
        n_replicates=n_replicates,
        **keywords(intervals),
    )
    inputs = [model, *names]
    deliver(result, [(outputs.out, result.table)], [(outputs.plot, result.plot)], inputs)
