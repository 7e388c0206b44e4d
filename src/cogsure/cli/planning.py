"""`cogsure design` and `sample-size`: which trials to run, and on how many people."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import Parameter

import cogsure as cs
from cogsure.cli.arguments import (
    NO_NULL,
    PLAIN_JOB,
    UNRECORDED,
    Deadline,
    DesignName,
    Job,
    ModelName,
    NullOptions,
    RecordedJob,
    Run,
    SignificanceLevel,
    keywords,
)
from cogsure.cli.values import design_of, names_file, numbers, ranges, series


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
    n_resamples: int = 4000,
    run: Run | None = None,
    job: Job = PLAIN_JOB,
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
    given = hypothesis.read() | keywords(run) | {"significance_level": significance_level}
    given |= {
        "goal": goal,
        "repeats": repeats,
        "worst_case": worst_case,
        "n_resamples": n_resamples,
    }
    result = job.call(
        cs.choose_stimuli, model, design_of(pool), trials, ranges("--at", at), **given
    )
    job.deliver(result, [(job.out, result.design)])


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    compare: Literal["within", "between", "mean"] | None = None
    """Within people (the default), between two groups, or the mean against --null."""
    effect: float | None = None
    """The mean change in the second condition or group, in the parameter's units."""
    effect_sd: float | None = None
    """The true SD of that change between people."""
    term: str | None = None
    """The pilot's effect to plan for, if it has several."""
    null: float | None = None
    """The value to test the mean against."""
    participants: str | None = None
    """Numbers of people in all, such as 20,40,80 or 10:100:10 (first:last:count)."""
    trials: str | None = None
    """Numbers of trials in each condition, likewise."""
    power: float | None = None
    """The power to reach; 0.8 if there is no other goal."""
    width: float | None = None
    """The widest acceptable interval of the effect."""
    reliability: float | None = None
    """The test-retest reliability to reach."""
    person_cost: float = 100
    """The cost of a person."""
    trial_cost: float = 1
    """The cost of a trial, in the same unit."""


def sample_size(
    model: ModelName,
    design: DesignName,
    /,
    *,
    at: list[str],
    parameter: str,
    sd: list[str] | None = None,
    study: StudyOptions | None = None,
    significance_level: SignificanceLevel = 0.05,
    deadline: Deadline = None,
    run: Run | None = None,
    job: RecordedJob = UNRECORDED,
) -> None:
    """How many participants, and how many trials from each.

    Parameters
    ----------
    at
        The population's means, such as drift=1,boundary=1.2,ndt=0.3; or a pilot's saved fit, which
        also gives any SDs, effect and deadline that you leave out.
    sd
        True SDs between people, such as drift=0.45,boundary=0.2.
    parameter
        The parameter of interest.
    significance_level
        The level of the two-sided test.
    """
    given = keywords(study) | keywords(run)
    given |= {k: series(f"--{k}", given[k]) for k in ("participants", "trials") if k in given}
    if names_file(at) and not at[0].endswith(".cogsure"):
        raise cs.InputError(
            f"--at takes NAME=VALUE or a .cogsure file, not {at[0]!r}. For a pilot's trials, first "
            "run fit with --participant and --save pilot.cogsure."
        )
    people = cs.load(at[0]) if names_file(at) else numbers("--at", at)
    given |= {"at": people, "sd": numbers("--sd", sd or []), "parameter": parameter}
    given |= {"significance_level": significance_level, "deadline": deadline}
    job.run(cs.sample_size, model, design, **given)
