"""`meta_analysis`: the summaries of many studies in, pooled parameters out."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from cogsure.analysis.population.measurements import Measurements
from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import CogsureWarning, InputError, enough_memory
from cogsure.core.model import Model
from cogsure.distribution.core import tails
from cogsure.engines.estimates import N_RESAMPLES, Settings
from cogsure.engines.screening import Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.formulas import Formulas, build_designs, check_designs, variables
from cogsure.io.columns.request import Request
from cogsure.io.dataset import plan_reading, read_dataset
from cogsure.io.people import of_studies
from cogsure.io.sources.rows.selection import select
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.result import Fit
from cogsure.results.meta_analysis import POOLED, MetaAnalysis
from cogsure.results.text.progress import progress


@enough_memory
def meta_analysis(
    model: Model,
    summaries: Any,
    *,
    by: str | Sequence[str] = "study",
    formula: Formulas = None,
    participants: str | Literal[False] | None = None,
    percent: bool = False,
    columns: Mapping[str, str] | None = None,
    rt_unit: Literal["s", "ms"] | None = None,
    confidence_level: float = 0.95,
    rng: Seed = None,
    workers: int = -1,
) -> MetaAnalysis:
    """Pool a model's parameters over studies, whose true values may differ.

    Parameters
    ----------
    summaries
        A row a study and condition, in any form that `fit` reads. An SD or variance of RT must be
        over one person's trials, not over people's means.
    by
        The column of studies, then any others that tell one study's rows apart. For example,
        `["study", "experiment"]`.
    formula
        Moderators and conditions, such as "~ age + instruction", or a dict by parameter.
    participants
        The column with the number of people whose summaries a row averages; `n` is then the
        trials of each. A usual name, such as "participants", is found unaided. With False, `n`
        counts all of a row's trials.
    percent
        Whether accuracy is in percent, which its size cannot tell from a count.
    columns, rt_unit, confidence_level, rng, workers
        As for `fit`.

    Notes
    -----
    The result has `plot()`, and these parts:

    - `pooled`: for each combination of moderators, the estimate, its interval, `tau`, and where a
      new study's true value should fall (`new_lower` to `new_upper`).
    - `effects`: each term of the formula, with its interval and p.
    - `heterogeneity`: what the formula leaves unexplained, as `tau` (the SD of true values), `i2`,
      and Cochran's `q`, `df` and `p`. With few studies, `i2` can be large where `tau` is small.
    - `studies`: each row's own estimates and flags, as a `Fit`.

    Each parameter is pooled apart and on its own scale, so leaving a moderator out for one does not
    change the others.

    Examples
    --------
    >>> import cogsure as cs
    >>> studies = {"study": list("abc"), "n": [400, 900, 2000], "accuracy": [0.84, 0.9, 0.87]}
    >>> studies |= {"mean_rt": [0.61, 0.66, 0.58], "sd_rt": [0.22, 0.25, 0.2]}
    >>> list(cs.meta_analysis(cs.DDM(), studies).heterogeneity)
    ['parameter', 'tau', 'i2', 'q', 'df', 'p']
    """
    by, terms = [by] if isinstance(by, str) else list(by), variables(formula)
    if not by or by[0] in terms:
        raise InputError("by (--by) must name the column of studies, which the formula leaves out.")
    by = list(dict.fromkeys([*by, *terms]))
    if clash := {"parameter", "n", "notes", "reason", *POOLED}.intersection(by):
        raise InputError(f"The result has its own column {min(clash)!r}; rename yours.")
    tails(confidence_level)
    parallel.check_workers(workers)
    settings = Settings("calibrated", N_RESAMPLES, rng, workers, Screening(), confidence_level)
    estimator, request = (
        estimator_of(model),
        Request(by, columns or {}, rt_unit=rt_unit, terms=terms),
    )
    estimator.check(settings.screening, {"rt_unit": rt_unit})
    plan = plan_reading(select(summaries), model.layouts, request)
    plan = of_studies(plan, participants, percent)
    names = [quantity.name for quantity in model.parameters]
    if isinstance(formula, Mapping):
        formula = dict.fromkeys(names, "~ 1") | dict(formula)
    with progress("Cells"), read_dataset(plan) as read:
        # A moderator describes a row, whatever its size, so `scale` counts each row once.
        designs = build_designs(names, read.keys, "~ 1" if formula is None else formula, None)
        check_designs(designs, read.keys, by[0], N_RESAMPLES)
        studies = Fit.of(estimator.fit(read, settings))
    keys, measured = studies.summaries[by], Measurements.of(studies._cells.estimates)
    if (count := keys[by[0]][np.isfinite(measured.values).all(1)].nunique()) < 2:
        raise InputError(f"Pooling needs two studies with estimates, and {by[0]!r} has {count}.")
    # A parameter with no moderators is only pooled: nobody claimed that they leave it alone.
    population = MixedPopulation.of(measured, designs, keys, by[0], confidence_level, apart=True)
    result = MetaAnalysis.of(studies, population, terms, averaged=bool(plan.request.headcount))
    if message := result._warning():
        warnings.warn(message, CogsureWarning, stacklevel=3)
    return result
