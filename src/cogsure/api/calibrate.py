"""`calibrate`: simulate a study many times, fit it, and see how the intervals did."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning import calibration
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_cells, read_experiment
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.engines.estimates import N_RESAMPLES, Settings
from cogsure.engines.screening import Screening
from cogsure.engines.simulation import check_study_size
from cogsure.io.columns.formulas import Formulas, build_designs
from cogsure.results.plans.calibration import Calibration, performance_tables
from cogsure.results.plans.words import deadline_words
from cogsure.results.text.progress import progress

#: Replications × cells. Each takes about 300 bytes until the end.
MAX_FITTED_CELLS = 10_000_000


@enough_memory
@assuming
def calibrate(
    model: Model,
    design: Any,
    at: Mapping[str, Any],
    *,
    deadline: float | None = None,
    columns: Mapping[str, str] | None = None,
    formula: Formulas = None,
    matrices: Any = None,
    contaminants: float = 0.0,
    contaminant_rt: tuple[float, float] = (0.1, 3.0),
    variability: Mapping[str, float] | None = None,
    screen: bool = True,
    method: str = "calibrated",
    confidence_level: float = 0.95,
    n_replicates: int = 2000,
    n_resamples: int = N_RESAMPLES,
    rng: Seed = None,
    workers: int = -1,
) -> Calibration:
    """Coverage, bias, RMSE and width of `fit`'s results, on simulated trials.

    Parameters
    ----------
    design
        As for `simulate`, or a list of designs to compare.
    at
        The true parameters, as for `simulate`. Several cells are fitted together, as one study.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs.
    formula, matrices
        Judge the effects of these, as `fit`'s `formula` and `design`, in place of the cells. The
        true effects are the least-squares ones of the true parameters. The cells are fitted apart,
        even for a likelihood model.
    contaminants, contaminant_rt
        The share of trials to replace by blind guesses, and the range of their uniform RTs (s).
    variability
        By parameter, the SD of normal variation from trial to trial, cut off at its bounds.
    n_replicates
        The number of simulated studies. 2,000 measure coverage to about half a point.
    screen, method, confidence_level, n_resamples, rng, workers
        As for `fit`.

    Notes
    -----
    `table` has each measure with its Monte Carlo error (`_se`). Coverage is called too low or too
    high if it is over 2 points from its level, beyond twice that error. A study that gives no
    interval counts as a miss, and also in the column `failed`.

    `joint` says how often all the intervals held at once. It is not judged, since three independent
    95% intervals all hold only 86% of the time.

    Examples
    --------
    >>> import cogsure as cs
    >>> result = cs.calibrate(cs.DDM(), 100, at={"drift": 0.5, "boundary": 1, "ndt": 0.2})
    >>> bool(result.table.coverage.between(0.93, 0.97).all())
    True
    """
    parameters, keys = read_cells(model, at)
    names = [quantity.name for quantity in model.parameters]
    departures = calibration.Departures(contaminants, contaminant_rt, variability or {})
    settings = Settings(method, n_resamples, None, 1, Screening(screen), confidence_level)
    options: dict[str, Any] = {"n_replicates": n_replicates, "rng": rng, "workers": workers}
    fitted = int(n_replicates) * len(keys) if isinstance(n_replicates, Integral) else 0
    if fitted > MAX_FITTED_CELLS:
        raise InputError(f"n_replicates × cells is {fitted:,}; the limit is {MAX_FITTED_CELLS:,}.")
    tables = []
    for each in design if isinstance(design, list | tuple | range | np.ndarray) else [design]:
        experiment = read_experiment(model, each, columns, deadline)
        check_study_size(experiment.trials * len(keys))
        trials = np.full(len(keys), experiment.trials)
        designs = build_designs(names, keys, formula, matrices, trials)
        fit = partial(departures.fit, experiment, settings)
        with progress("Replications"):
            found = calibration.calibrate(
                experiment, fit, parameters, designs, confidence_level=confidence_level, **options
            )
        tables.append(performance_tables(found, keys, experiment.trials))
    if not tables:
        raise InputError("design is empty; give a number of trials, or a list of them.")
    title = (
        f"{model.name}: {100 * confidence_level:g}% intervals ({method}) in {n_replicates:,} "
        f"simulated studies{deadline_words(deadline)}"
    )
    table, joint = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    return Calibration(table, joint, confidence_level, title)
