"""`fit`: a study's data in, a table of estimates and intervals out."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cogsure.analysis.effects.matrices import Design
from cogsure.analysis.population.measurements import Measurements
from cogsure.api.inputs import Model, require_deadline
from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.distribution.core import tails
from cogsure.engines.experiment import Fitted, Settings
from cogsure.engines.ez.bootstrap import N_RESAMPLES
from cogsure.engines.ez.experiment import fit_summaries
from cogsure.engines.likelihood.fit import fit_observations
from cogsure.engines.screening import Screening
from cogsure.io.columns.extract import Request, extract
from cogsure.io.columns.formulas import Formulas, build_designs, variables
from cogsure.io.columns.responded import read_responses
from cogsure.io.columns.stream import stream
from cogsure.io.sources.selection import Selection
from cogsure.io.sources.table import LackingError, Table, read_table
from cogsure.io.sources.where import Where
from cogsure.models.base.likelihood import LikelihoodModel
from cogsure.models.diffusion.ddm import DDM
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.fit.cells import Cells, observe_cells, summarize_cells, summarize_stream
from cogsure.results.fit.effects import Constraints
from cogsure.results.fit.pooled import Pooled
from cogsure.results.fit.population import Population, find_participant, guessing
from cogsure.results.fit.result import Fit
from cogsure.results.text.progress import progress

_RESULT_COLUMNS = {"parameter", "estimate", "se", "lower", "upper", "n", "notes", "reason"}


def fit(
    model: Model,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    formula: Formulas = None,
    design: Any = None,
    participant: str | Literal[False] | None = None,
    where: Where = None,
    join: Any = None,
    columns: Mapping[str, str] | None = None,
    coding: Mapping[str, object] | None = None,
    rt_unit: Literal["s", "ms"] | None = None,
    signed_rt: bool | None = None,
    deadline: float | str | Literal[False] | None = None,
    screen: bool = True,
    min_rt: float | None = None,
    max_rt: float | None = None,
    method: str = "calibrated",
    confidence_level: float = 0.95,
    n_resamples: int = N_RESAMPLES,
    rng: Seed = None,
    workers: int = -1,
) -> Fit:
    """Estimate the model's parameters, with intervals, in each cell of a study.

    Parameters
    ----------
    data
        Trials or ready summaries: a path, glob or folder, any data frame, or a dict of arrays.
    by
        The columns that define a cell, such as `["subject", "condition"]`.
    formula
        Constrains the parameters across cells and gives `effects`: "~ condition" for all of them,
        or a dict with an entry a parameter. Its columns are added to `by`.
    design
        The same with explicit matrices, a row a cell in the sorted order of `by`.
    participant
        The column of people, who are then a random sample: `effects` are those of the population.
        With a formula, a column with a usual name such as "subject" is found unaided, and else
        several files count as several people. False gives the effects in these data alone.
    where
        The rows to use, such as "trial_type == 'test' and block > 1" or `{"block": [2, 3]}`.
    join
        A table, or a list of them, with a row a participant or stimulus. It is joined on the
        columns that it shares with `data`, or on the file's name, and adds its other columns.
    columns
        Your header for each input that has another name, such as `{"rt": "latency"}`.
    coding
        The value that means "yes" in a two-valued column, such as `{"correct": 2}`.
    rt_unit
        The unit of the times, where it cannot be told from their size.
    signed_rt
        Whether negative RTs are errors (True) or missing (False).
    deadline
        The time allowed for a response: seconds, or the name of a column. Needed only if the
        time-outs' rows were removed. False says that there was none, so that no missing response
        is taken for a slow one.
    screen
        Whether to leave out anticipations and gross lapses. Missing responses always are.
    min_rt, max_rt
        Your own cut-offs in seconds, in place of the automatic ones. The fit allows for the part
        of the model's RTs that they cut off.
    confidence_level
        The level of the intervals.
    method
        "calibrated" intervals are meant to cover the truth. The source papers' are "published",
        for an EZ model, and "resampling", for a likelihood model.
    n_resamples, rng, workers
        As for `bootstrap`.

    Warns
    -----
    CogsureWarning
        Once, unless the result's `verdict` is that all checks passed. A cell that cannot be
        estimated has NaN and a note.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"subject": ["a", "b"], "drift": [1, 2], "boundary": 1.2, "ndt": 0.3}
    >>> fit = cs.fit(cs.DDM(), cs.simulate(cs.DDM(), 200, at=at, rng=0), by="subject")
    >>> list(fit.table)
    ['subject', 'parameter', 'estimate', 'se', 'lower', 'upper', 'n', 'notes']
    """
    by = [by] if isinstance(by, str) else list(() if by is None else by)
    tails(confidence_level)
    parallel.check_workers(workers)
    column, seconds = (deadline, None) if isinstance(deadline, str) else (None, deadline)
    screening = Screening(screen, min_rt, max_rt, seconds)
    settings = Settings(method, n_resamples, rng, workers, screening, confidence_level)
    if deadline:
        require_deadline(model)
    terms, table, selection = variables(formula), read_table(data), Selection.of(where, join)
    timing = {"rt_unit": rt_unit, "signed_rt": signed_rt, "deadline": column}
    stated = formula is not None or design is not None
    found: tuple[str, ...] = ()
    if participant is None and formula and (participant := find_participant(table, terms)):
        found = (f"participant: {participant!r}, so effects are those of the population",)
    if participant:
        if participant in terms:
            raise InputError(f"{participant!r} is the participant; leave it out of the formula.")
        named = (
            name
            for name in by
            if name == participant or table.find(name) == (table.find(participant) or "")
        )
        participant = next(named, participant)
        by = by if participant in by else [participant, *by]
        formula = "~ 1" if formula is None and design is None else formula
    by += [name for name in terms if name not in by]
    if clash := _RESULT_COLUMNS.intersection(by):
        raise InputError(
            f"The result has its own column {min(clash)!r}; rename yours to group by it."
        )
    reading = {"by": by, "columns": columns or {}, "coding": coding or {}}
    with progress("Cells"):
        while True:  # Which columns are needed is known only once the model has looked for them.
            try:
                cells, fitted = _fit_cells(model, table, selection, settings, timing, **reading)
                break
            except LackingError as lacking:
                table = table.without(lacking)
    cells = replace(cells, reading=(*cells.reading, *found), settings=settings)
    if participant and isinstance(model, DDM):
        accuracy = np.asarray(model.complete(cells.summaries)["accuracy"])
        flags = {**cells.flags, **guessing(cells.keys, participant, accuracy, cells.n)}
        cells = replace(cells, flags=flags)
    designs = build_designs([q.name for q in model.parameters], cells.keys, formula, design)
    constraints = _constrain(fitted, designs, cells.keys, participant, confidence_level)
    result = Fit(
        model,
        DisplayedDistribution.of(fitted.distribution),
        confidence_level,
        cells,
        constraints,
        fitted,
        stated,
    )
    if not result.verdict.passed:
        warnings.warn(result.verdict.warning(), CogsureWarning, stacklevel=2)
    return result


def _fit_cells(
    model: Model,
    table: Table,
    selection: Selection,
    settings: Settings,
    timing: Mapping[str, Any],
    **reading: Any,
) -> tuple[Cells, Fitted]:
    if not isinstance(model, LikelihoodModel):
        request = Request(**reading, **timing)
        with stream(table, selection, model.layouts, request) as large:
            if large:
                cells = summarize_stream(model, large, settings.screening)
            else:
                table = selection.select(table)
                rows = extract(table, model.layouts, **reading, **timing)
                cells = summarize_cells(model, rows, settings.screening)
        cells = replace(cells, concerns=(large or table).concerns)
        return cells, fit_summaries(model, cells.summaries, settings)
    cut_offs = {"min_rt": settings.screening.min_rt, "max_rt": settings.screening.max_rt}
    for name in (name for name, value in {**timing, **cut_offs}.items() if value is not None):
        raise InputError(f"{name} does not apply to {model.name}, which reads no response times.")
    table = selection.select(table)
    cells, observations = observe_cells(read_responses(model, table, **reading))
    cells = replace(cells, concerns=table.concerns)
    return cells, fit_observations(model, observations, (len(cells.keys),), settings)


def _constrain(
    fitted: Fitted,
    designs: Mapping[str, Design],
    keys: pd.DataFrame,
    participant: str | Literal[False] | None,
    confidence_level: float,
) -> Constraints | None:
    if not designs:
        return None
    cells = fitted.distribution
    if np.isnan(list(cells.estimate.values())).all():
        reasons = ", ".join(flag.name for flag in cells.flags if flag.fatal)
        raise InputError(
            f"None of the {len(keys):,} cells has an estimate ({reasons}). Each column in the "
            "formula splits the cells; bin one that varies from trial to trial."
        )
    if participant:
        return Population.of(Measurements.of(fitted), designs, keys, participant, confidence_level)
    return Pooled.of(fitted, designs, keys, confidence_level)
