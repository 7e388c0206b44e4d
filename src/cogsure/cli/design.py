"""`cogsure design`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    NO_OUTPUTS,
    Columns,
    DesignName,
    ModelName,
    ModelOptions,
    NullOptions,
    Outputs,
    Run,
    SignificanceLevel,
    build_model,
    design_of,
    keywords,
    pairs,
    ranges,
)


def design(
    model: ModelName,
    pool: DesignName,
    /,
    *,
    trials: int,
    at: list[str],
    goal: str | None = None,
    hypothesis: NullOptions = NO_NULL,
    significance_level: SignificanceLevel = 0.05,
    repeats: bool = False,
    worst_case: bool = False,
    column: Columns = None,
    n_resamples: int = 4000,
    options: ModelOptions | None = None,
    run: Run | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Choose the best trials from a pool of stimuli; --out writes them.

    Parameters
    ----------
    trials
        How many trials to choose.
    at
        The true parameters or their ranges, such as w=0.3:0.7,c=1.
    goal
        precision, independence or power, which is the default with --null.
    repeats
        Let a stimulus be shown more than once.
    worst_case
        Serve the person who is worst off, rather than the average.
    n_resamples
        The number of simulated data sets that judge a design.
    """
    from cogsure.cli.output import deliver

    result = cs.choose_stimuli(
        build_model(model, options),
        design_of(pool),
        trials,
        ranges("--at", at),
        goal=goal,
        significance_level=significance_level,
        repeats=repeats,
        worst_case=worst_case,
        columns=pairs("--column", column),
        n_resamples=n_resamples,
        **hypothesis.read(),
        **keywords(run),
    )
    deliver(result, [(outputs.out, result.design)], [(outputs.plot, result.plot)], [model, pool])
