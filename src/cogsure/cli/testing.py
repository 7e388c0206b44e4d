"""`cogsure test`, `cogsure power` and `cogsure trials-needed`."""

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    PLAIN_JOB,
    ConfidenceLevel,
    Deadline,
    DesignName,
    Draws,
    Job,
    ModelName,
    NullOptions,
    SignificanceLevel,
    TrueParameters,
    keywords,
)
from cogsure.cli.values import grid, numbers


def run_test(
    model: ModelName,
    design: DesignName,
    /,
    *,
    estimate: list[str],
    hypothesis: NullOptions = NO_NULL,
    deadline: Deadline = None,
    draws: Draws | None = None,
    job: Job = PLAIN_JOB,
) -> None:
    """Test an estimate against a null, allowing for how its parameters depend.

    Parameters
    ----------
    estimate
        The estimate of every parameter, such as w=0.8,c=1.2.
    """
    given = {"estimate": numbers("--estimate", estimate), **hypothesis.read(), **keywords(draws)}
    job.run(cs.test, model, design, deadline=deadline, **given)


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
    draws: Draws | None = None,
    job: Job = PLAIN_JOB,
) -> None:
    """The chance that an experiment rejects a null.

    Parameters
    ----------
    resample
        Also give the power of so many designs, drawn from this one with replacement.
    over
        Also give the power over true values, such as c=1,2 or c=0.5:2:4 (first:last:count).
    """
    given = hypothesis.read() | keywords(draws)
    given |= {"significance_level": significance_level, "resample": resample, "deadline": deadline}
    job.run(cs.power, model, design, at=numbers("--at", at), over=grid(over) or None, **given)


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
    draws: Draws | None = None,
    job: Job = PLAIN_JOB,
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
    given |= hypothesis.read() | keywords(draws)
    job.run(cs.trials_needed, model, design, deadline=deadline, **given)
