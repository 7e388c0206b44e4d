"""`cogsure meta`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cogsure as cs
from cogsure.cli.arguments import (
    OUTPUT,
    PLAIN_JOB,
    READING,
    ConfidenceLevel,
    Job,
    ModelName,
    RtUnit,
    Run,
    expect,
    keywords,
)
from cogsure.cli.values import column_or_none, formulas, items


def meta(
    model: ModelName,
    summaries: list[str],
    /,
    *,
    by: Annotated[list[str] | None, Parameter(group=READING)] = None,
    formula: Annotated[list[str] | None, Parameter(group=READING)] = None,
    participants: Annotated[str | None, Parameter(group=READING)] = None,
    no_participants: Annotated[bool, Parameter(group=READING, negative="")] = False,
    percent: Annotated[bool, Parameter(group=READING, negative="")] = False,
    job: Job = PLAIN_JOB,
    rt_unit: RtUnit = None,
    confidence_level: ConfidenceLevel = 0.95,
    run: Run | None = None,
    heterogeneity: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
) -> None:
    """Pool a model's parameters over published studies.

    Parameters
    ----------
    summaries
        A row a study and condition. An SD of RT must be over one person's trials.
    by
        The column of studies (study unless given), then others that tell a study's rows apart.
    formula
        Moderators and conditions: '~ age'. --out then writes the effects, not the pooled values.
    participants
        The column with the number of people a row averages; n is then the trials of each.
    no_participants
        n counts all of a row's trials, whatever other columns there are.
    percent
        Accuracy is in percent.
    heterogeneity
        Write tau, I2 and Q here.
    """
    expect([heterogeneity])
    result = job.call(
        cs.meta_analysis,
        model,
        summaries,
        by=items(by) or "study",
        formula=formulas(formula),
        participants=column_or_none("participants", participants, no_participants),
        percent=percent,
        rt_unit=rt_unit,
        confidence_level=confidence_level,
        **keywords(run),
    )
    main = result.effects if formula else result.pooled
    tables = [(job.out, main), (heterogeneity, result.heterogeneity)]
    job.deliver(result, tables)
