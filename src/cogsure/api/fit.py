"""`fit`: a study's data in, a table of estimates and intervals out."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import CogsureWarning, InputError, enough_memory
from cogsure.core.model import Model
from cogsure.distribution.core import tails
from cogsure.engines.estimates import N_RESAMPLES, Settings
from cogsure.engines.screening import Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.formulas import Formulas, variables
from cogsure.io.columns.request import Request
from cogsure.io.dataset import plan_reading, read_dataset
from cogsure.io.people import with_people
from cogsure.io.sources.rows.selection import select
from cogsure.io.sources.rows.where import Where
from cogsure.io.sources.table import read_table
from cogsure.results.fit.result import Fit
from cogsure.results.fit.study import fit_study
from cogsure.results.text.progress import progress

_RESULT_COLUMNS = {"parameter", "estimate", "se", "lower", "upper", "n", "notes", "reason"}


@enough_memory
def fit(
    model: Model,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    formula: Formulas = None,
    design: Any = None,
    participant: str | Literal[False] | None = None,
    item: str | None = None,
    where: Where = None,
    join: Any = None,
    columns: Mapping[str, str] | None = None,
    coding: Mapping[str, object] | None = None,
    header: Sequence[str] | None = None,
    rt_unit: Literal["s", "ms", "0.1ms"] | None = None,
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
    item
        The column of words, pictures or gambles, which are then a random sample too: `effects`
        hold for other items as well as other people. It needs a participant.
    where
        The rows to use, such as "trial_type == 'test' and block > 1" or `{"block": [2, 3]}`.
    join
        A table, or a list of them, with a row a participant or stimulus. It is joined on the
        columns that it shares with `data`, or on the file's name, and adds its other columns.
    columns
        Your header for each input that has another name, such as `{"rt": "latency"}`.
    coding
        The value that means "yes" in a two-valued column, such as `{"correct": 2}`.
    header
        The names of all the columns, in order, for files that have no header.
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
    estimator = estimator_of(model)
    estimator.check(screening, {"rt_unit": rt_unit, "signed_rt": signed_rt, "deadline": column})
    if item is not None and method != "calibrated":
        raise InputError(f"item (--item) needs calibrated intervals; leave out method={method!r}.")
    terms, table = variables(formula), read_table(data, _names(header))
    request = Request(by, columns or {}, coding or {}, rt_unit, signed_rt, column, item=item)
    request = with_people(request, table, participant, terms if formula else None)
    if clash := _RESULT_COLUMNS.intersection(request.by):
        raise InputError(
            f"The result has its own column {min(clash)!r}; rename yours to group by it."
        )
    with progress("Cells"):
        plan = plan_reading(select(table, where, join), model.layouts, request)
        with read_dataset(plan) as read:
            estimator = estimator.adapted(read)
            result = fit_study(estimator, read, formula, design, by, settings)
    if not result.verdict.passed:
        warnings.warn(result.verdict.warning(), CogsureWarning, stacklevel=3)
    return result


def _names(header: Any) -> Sequence[str]:
    names = () if header is None else header
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(
            f'header is {header!r:.60}; give a list of names, such as ["rt", "correct"].'
        )
    return names
