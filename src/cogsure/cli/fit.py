"""`cogsure fit`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import cogsure as cs
from cogsure.cli.arguments import (
    INTERVALS,
    OUTPUT,
    READING,
    SCREENING,
    ModelOptions,
    build_model,
    items,
    pairs,
)


def fit(
    model: str,
    data: list[str],
    /,
    *,
    by: Annotated[list[str] | None, Parameter(group=READING)] = None,
    column: Annotated[list[str] | None, Parameter(group=READING)] = None,
    coding: Annotated[list[str] | None, Parameter(group=READING)] = None,
    rt_unit: Annotated[Literal["s", "ms"] | None, Parameter(group=READING)] = None,
    signed_rt: Annotated[bool | None, Parameter(group=READING)] = None,
    screen: Annotated[bool, Parameter(group=SCREENING)] = True,
    min_rt: Annotated[float | None, Parameter(group=SCREENING)] = None,
    max_rt: Annotated[float | None, Parameter(group=SCREENING)] = None,
    options: ModelOptions | None = None,
    method: Annotated[str, Parameter(group=INTERVALS)] = "calibrated",
    confidence_level: Annotated[float, Parameter(group=INTERVALS)] = 0.95,
    n_resamples: Annotated[int, Parameter(group=INTERVALS)] = 1000,
    rng: Annotated[int | None, Parameter(group=INTERVALS, alias="--seed")] = None,
    workers: Annotated[int, Parameter(group=INTERVALS)] = -1,
    out: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    exclusions: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    plot: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
) -> None:
    """Estimate a model's parameters, with intervals, for each person and condition.

    Parameters
    ----------
    model
        ddm
    data
        Files, globs or a folder, holding trials or summaries.
    by
        The columns that define a cell, such as subject,condition.
    column
        Your header for an input, such as rt=latency.
    coding
        The value that means yes in a two-valued column, such as correct=2.
    rt_unit
        The unit of the times, where their size does not tell.
    signed_rt
        Whether negative RTs are errors, or missing.
    screen
        Whether to leave out anticipations and gross lapses.
    min_rt
        Your own lower cut-off, in seconds.
    max_rt
        Your own upper cut-off, in seconds.
    method
        calibrated, or published to reproduce the paper.
    confidence_level
        The level of the intervals.
    n_resamples
        The number of draws.
    rng
        A seed that varies the draws.
    workers
        Threads; -1 is one a core.
    out
        Write the table here: .csv, .tsv, .json or .parquet.
    exclusions
        Write the table of trials left out here.
    plot
        Write the interval plot here: .png, .svg or .pdf.
    """
    from cogsure.cli.output import deliver

    result = cs.fit(
        build_model(model, options),
        data,
        by=items(by),
        columns=pairs("--column", column),
        coding=pairs("--coding", coding),
        rt_unit=rt_unit,
        signed_rt=signed_rt,
        screen=screen,
        min_rt=min_rt,
        max_rt=max_rt,
        method=method,
        confidence_level=confidence_level,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
    )
    deliver(
        result,
        tables=[(out, result.table), (exclusions, result.exclusions)],
        figures=[(plot, result.plot)],
        inputs=result.paths,
    )
