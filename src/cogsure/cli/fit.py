"""`cogsure fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import cogsure as cs
from cogsure.cli.arguments import (
    OUTPUT,
    READING,
    UNRECORDED,
    Intervals,
    ModelName,
    RecordedJob,
    expect,
    keywords,
)
from cogsure.cli.reading import AS_FOUND, Reading
from cogsure.cli.values import design_of, formulas
from cogsure.core.files import note_read

PlotKind = Literal[
    "cells", "people", "effects", "shrinkage", "fit", "distributions", "quantiles", "accuracy",
    "delta", "roc", "zroc", "curve",
]  # fmt: skip


def fit(
    model: ModelName,
    data: list[str],
    /,
    *,
    reading: Reading = AS_FOUND,
    formula: Annotated[list[str] | None, Parameter(group=READING)] = None,
    job: RecordedJob = UNRECORDED,
    intervals: Intervals | None = None,
    cells: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    statistics: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    plot_kind: Annotated[PlotKind | None, Parameter(group=OUTPUT)] = None,
    convention: Annotated[
        Literal["hddm", "hssm", "noise-0.1"] | None, Parameter(group=OUTPUT)
    ] = None,
    reliability: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    correlations: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    outside: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    exclusions: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    trial_values: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    predictions: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    new_design: Annotated[str | None, Parameter(group=OUTPUT)] = None,
) -> None:
    """Estimate a model's parameters, with intervals, for each person and condition.

    Parameters
    ----------
    data
        Files, globs or a folder, holding trials or summaries.
    formula
        Effects to estimate: '~ condition', or 'drift ~ condition' for each parameter.
        --out then writes the effects.
    cells
        Write each cell's own estimates here, as --out does when there are no effects.
    statistics
        Write a likelihood model's log-likelihood, AIC, BIC and G2 here.
    plot_kind
        What --plot shows. From fit on, they set the data against the model.
    convention
        ddm: the names and scale of the tables that --out and --cells write.
    reliability
        Write each parameter's reliability across people here.
    correlations
        Write the corrected correlations across people here.
    outside
        A file of other measures of each person, for --correlations.
    exclusions
        Write the table of trials left out here.
    trial_values
        Write a learner's values and prediction errors here, a row a trial. With --participant,
        they are at the shrunken estimates.
    predictions
        Write what the fit predicts here, beside the data and with intervals.
    new_design
        For --predictions: a file of other stimuli, or a number of trials, to predict instead.
    """
    for flag, given, needed, path in (
        ("--outside", outside, "--correlations", correlations),
        ("--new-design", new_design, "--predictions", predictions),
        ("--plot-kind", plot_kind, "--plot", job.plot),
        ("--convention", convention, "--out", job.out or cells),
    ):
        if given and not path:
            raise cs.InputError(f"{flag} is for {needed}; give that too.")
    expect([cells, statistics, reliability, correlations, exclusions, trial_values, predictions])
    design = design_of(new_design) if new_design else None
    # These are not opened until the fit is done.
    note_read([Path(path) for path in (outside, design) if isinstance(path, str | Path)])
    result = job.call(
        cs.fit,
        model,
        data,
        **reading.read(),
        formula=formulas(formula),
        **keywords(intervals),
    )
    if statistics and not hasattr(result, "statistics"):
        raise cs.InputError(f"--statistics needs a likelihood, which {model} is fitted without.")
    extras: list[tuple[Path, Any]] = [(reliability, result.reliability())] if reliability else []
    extras += [(correlations, result.correlations(outside))] if correlations else []

    def converted(table: Any) -> Any:
        return result.convert(convention, table) if convention else table

    table = result.effects if formula or reading.participant or reading.item else result.table
    tables = [
        (job.out, converted(table)),
        (cells, cells and converted(result.table)),
        (statistics, statistics and result.statistics),
        *((path, extra.table) for path, extra in extras),
        (exclusions, result.exclusions),
        (trial_values, trial_values and result.trial_values(shrunken=bool(reading.participant))),
        (predictions, predictions and result.predict(design)),
    ]
    text = "\n\n".join(map(str, [result, *(extra for _, extra in extras)]))
    job.deliver(result, tables, lambda: result.plot(plot_kind), text)
