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
        What the parameters depend on, which gives `effects`: "~ condition" for all of them, or a
        dict with an entry a parameter. A parameter with no entry is free in each cell. The notes
        below say how each kind of model takes it.
    design
        The same with explicit matrices or data frames, or a dict of them. They have a row a cell in
        the sorted order of `by`, as `summaries` has; a categorical column sorts by its own levels.
        A design whose terms cannot be told apart is refused, and the message names them.
    participant
        The column of people, who are then a random sample: `effects` are those of the population.
        With a formula, a column with a usual name such as "subject" is found unaided, and else
        several files count as several people. False gives the effects in these data alone.
    item
        The column of words, pictures or gambles, which are then a random sample too: `effects` hold
        for other items as well as other people. It needs a participant. Rows with no label are
        kept, and the verdict counts them.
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
        "calibrated" intervals are meant to cover the truth. The source papers' are "published", for
        an EZ model, and "resampling", for a likelihood model. "resampling" gives the central part
        of the sampling distribution at the estimate, which describes a replication and need not
        cover the truth.
    n_resamples, rng, workers
        As for `bootstrap`.

    Warns
    -----
    CogsureWarning
        Once, unless the result's `verdict` is that all checks passed. A cell that cannot be
        estimated has NaN and a note.

    Notes
    -----
    **An EZ model's formula** acts on the cells' estimates. Its columns are added to `by`, so each
    must take few values, and it is refused if most trials would be in cells of one or two. `table`
    keeps the cells' own estimates. Angles are regressed round the circle, so 179° and −179° differ
    by 2°.

    **A likelihood model's formula** acts on each trial, and all of a person's trials are fitted
    together.

    - `table` has each cell's values under the formula.
    - One formula for all parameters leaves out the variabilities and rates of guessing. Those stay
      common to a person's conditions unless a dict gives them an entry.
    - A numeric column with more than 12 values in a person is a covariate. It makes no cells, and
      the tables give the values at its mean in each cell.
    - With a participant, effects are on each parameter's natural scale. Without one, that is so
      only for a parameter that has a covariate, or whose entry names a scale, as "log(k)" does.
    - Your own model's scales follow from its bounds. A lower bound under 0 gives identity, bounds
      within 0 and 1 give logit, and others give log. So do positive bounds that span a factor of
      100, such as 0.001 to 1, unless they lie evenly about ½.
    - A parameter with no formula may differ by every term that differs between people in another
      formula, or a group difference in it would show up in the other parameters. These terms are
      not listed in `effects`. To say that groups do not differ in it, give it "~ 1".
    - If a person has too many coefficients, each cell is fitted apart and treated as for an EZ
      model, and the result says so. With a covariate, such a design is refused.
    - With method="resampling", the cells are fitted apart and effects are on the parameters' own
      scales.

    **`item` is refused** in these cases:

    - Ready summaries, which do not keep the items apart. Give trials, or counts with a row a person
      and item.
    - No participant, since an item's effect shows in what different people's responses to it have
      in common.
    - No item that two people saw. The variation between people then already includes the items'.
    - Fewer than three items, or a condition with one, whose effect cannot be told from that item's.
    - The item in the formula. It is a random sample, like the participant.
    - A likelihood model with too many coefficients a person, or a `method` other than "calibrated".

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
