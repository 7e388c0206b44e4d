"""`cogsure design`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    DesignName,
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


def design(
    model: ModelName,
    pool: DesignName,
    /,
    *,
    trials: int,
    at: list[str],
    goal: str | None = None,
    parameters: list[str] | None = None,
    null: list[str] | None = None,
    alternative: str = "two-sided",
    significance_level: float = 0.05,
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
    parameters
        The parameters that matter.
    null
        The values to test against, such as gamma=1.
    alternative
        two-sided, less or greater; or by parameter, such as gamma=less.
    significance_level
        The level of the test.
    repeats
        Let a stimulus be shown more than once.
    worst_case
        Serve the person who is worst off, rather than the average.
    n_resamples
        The number of simulated data sets that judge a design.
    """
    from cogsure.cli.output import deliver

    ends = {
        name: tuple(numbers("--at", [f"{name}={end}"])[name] for end in text.split(":"))
        for name, text in pairs("--at", at).items()
    }
    result = cs.choose_stimuli(
        build_model(model, options),
        design_of(pool),
        trials,
        {name: values if values[1:] else values[0] for name, values in ends.items()},
        goal=goal,
        parameters=items(parameters) or None,
        null=numbers("--null", null) or None,
        alternative=pairs("--alternative", [alternative]) if "=" in alternative else alternative,
        significance_level=significance_level,
        repeats=repeats,
        worst_case=worst_case,
        columns=pairs("--column", column),
        n_resamples=n_resamples,
        **keywords(run),
    )
    deliver(result, [(outputs.out, result.design)], [(outputs.plot, result.plot)], [model, pool])
