"""`cogsure test`, `cogsure power` and `cogsure trials-needed`."""

from typing import Any

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    NO_OUTPUTS,
    Columns,
    ConfidenceLevel,
    Deadline,
    DesignName,
    Draws,
    ModelName,
    ModelOptions,
    NullOptions,
    Outputs,
    SignificanceLevel,
    TrueParameters,
    build_model,
    design_of,
    grid,
    keywords,
    numbers,
    pairs,
)


def run_test(
    model: ModelName,
    design: DesignName,
    /,
    *,
    estimate: list[str],
    hypothesis: NullOptions = NO_NULL,
    deadline: Deadline = None,
    column: Columns = None,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """Test an estimate against a null, allowing for how its parameters depend.

    Parameters
    ----------
    estimate
        The estimate of every parameter, such as w=0.8,c=1.2.
    """
    given = {"estimate": numbers("--estimate", estimate), **hypothesis.read(), **keywords(draws)}
    _run(cs.test, model, design, column, options, outputs, given | {"deadline": deadline})


def power(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    hypothesis: NullOptions = NO_NULL,
    significance_level: SignificanceLevel = 0.05,
    resample: int | None = None,
    over: list[str] | None = None,
    deadline: Deadline = None,
    column: Columns = None,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """The chance that an experiment rejects a null.

    Parameters
    ----------
    resample
        Also give the power of so many designs, drawn from this one with replacement.
    over
        Also give the power over true values, such as c=1,2 or c=0.5:2:4 (first:last:count).
    """
    given = {
        "at": numbers("--at", at),
        "significance_level": significance_level,
        "resample": resample,
    }
    given |= {"over": grid(over) or None, **hypothesis.read(), **keywords(draws)}
    _run(cs.power, model, design, column, options, outputs, given | {"deadline": deadline})


def trials_needed(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: TrueParameters,
    hypothesis: NullOptions = NO_NULL,
    power: float = 0.8,
    significance_level: SignificanceLevel = 0.05,
    width: list[str] | None = None,
    confidence_level: ConfidenceLevel = 0.95,
    deadline: Deadline = None,
    column: Columns = None,
    options: ModelOptions | None = None,
    draws: Draws | None = None,
    outputs: Outputs = NO_OUTPUTS,
) -> None:
    """The fewest trials that reach a power or an interval width.

    Parameters
    ----------
    power
        The power to reach against --null.
    width
        The widest acceptable intervals, such as drift=0.5.
    """
    given = {"at": numbers("--at", at), "power": power, "width": numbers("--width", width)}
    given |= {"significance_level": significance_level, "confidence_level": confidence_level}
    _run(
        cs.trials_needed,
        model,
        design,
        column,
        options,
        outputs,
        given | hypothesis.read() | keywords(draws) | {"deadline": deadline},
    )


def _run(
    verb: Any,
    model: str,
    design: str,
    column: Columns,
    options: ModelOptions | None,
    outputs: Outputs,
    given: dict[str, Any],
) -> None:
    from cogsure.cli.output import deliver

    result = verb(
        build_model(model, options), design_of(design), columns=pairs("--column", column), **given
    )
    deliver(result, [(outputs.out, result.table)], [(outputs.plot, result.plot)], [model, design])
