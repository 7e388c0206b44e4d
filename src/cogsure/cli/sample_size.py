"""`cogsure sample-size`."""

from typing import Any, Literal

import cogsure as cs
from cogsure.cli.arguments import (
    NO_OUTPUTS,
    Columns,
    Deadline,
    DesignName,
    ModelName,
    ModelOptions,
    Outputs,
    Run,
    SignificanceLevel,
    TrueParameters,
    build_model,
    design_of,
    keywords,
    numbers,
    pairs,
    series,
)


def sample_size(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    sd: list[str],
    parameter: str,
    compare: Literal["within", "between", "mean"] | None = None,
    effect: float | None = None,
    effect_sd: float | None = None,
    null: float | None = None,
    participants: str | None = None,
    trials: str | None = None,
    power: float | None = None,
    width: float | None = None,
    reliability: float | None = None,
    person_cost: float = 100,
    trial_cost: float = 1,
    significance_level: SignificanceLevel = 0.05,
    deadline: Deadline = None,
    column: Columns = None,
    options: ModelOptions | None = None,
    run: Run | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """How many participants, and how many trials from each.

    Parameters
    ----------
    sd
        True SDs between people, such as drift=0.45,boundary=0.2.
    parameter
        The parameter of interest.
    compare
        Within people (the default), between two groups, or the mean against --null.
    effect
        The mean change in the second condition or group.
    effect_sd
        The true SD of that change between people.
    null
        The value to test the mean against.
    participants
        Numbers of people in all, such as 20,40,80 or 10:100:10 (first:last:count).
    trials
        Numbers of trials a person and condition, likewise.
    power
        The power to reach; 0.8 if there is no other goal.
    width
        The widest acceptable interval of the effect.
    reliability
        The test-retest reliability to reach.
    person_cost
        The cost of a person.
    trial_cost
        The cost of a trial, in the same unit.
    significance_level
        The level of the two-sided test.
    """
    from cogsure.cli.output import deliver

    grid: dict[str, Any] = {
        name: series(f"--{name}", text)
        for name, text in (("participants", participants), ("trials", trials))
        if text is not None
    }
    result = cs.sample_size(
        build_model(model, options),
        design_of(design),
        numbers("--at", at),
        parameter=parameter,
        sd=numbers("--sd", sd),
        compare=compare,
        effect=effect,
        effect_sd=effect_sd,
        null=null,
        power=power,
        width=width,
        reliability=reliability,
        person_cost=person_cost,
        trial_cost=trial_cost,
        significance_level=significance_level,
        deadline=deadline,
        columns=pairs("--column", column),
        **grid,
        **keywords(run),
    )
    deliver(result, [(outputs.out, result.table)], [(outputs.plot, result.plot)], [model, design])
