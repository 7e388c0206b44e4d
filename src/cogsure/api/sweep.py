"""`sweep`: how estimates behave over a grid of true parameters, designs and trial counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsure.analysis.planning import sweep as analysis
from cogsure.analysis.planning.power import MAX_TRIALS, Sampler
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_designs, read_hypothesis, read_points
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.engines.experiment import Experiment
from cogsure.results.plans.sweep import Sweep, sweep_result, warn_of_failures
from cogsure.results.text.progress import progress


@enough_memory
@assuming
def sweep(
    model: Model,
    design: Any,
    at: Mapping[str, float] | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    *,
    trials: Sequence[float] | None = None,
    dependence: str = "spearman",
    confidence_level: float = 0.95,
    null: Mapping[str, float] | None = None,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Sweep:
    """Bias, spread, dependence and power at every combination of true values, designs and sizes.

    The measures are bias, sd, rmse, width (of the central `confidence_level` of the estimates),
    on_bounds (the share of estimates on a bound), the `dependence` of each pair and, with a `null`,
    power and power_se. A point that fails has NaN and a note.

    Parameters
    ----------
    design
        One design, a list of them, or a dict of them by name.
    at, over
        The true parameters that stay put, and the values of those that vary.
    trials
        Sizes to scale each design to, as trials in all.
    dependence
        "spearman", "kendall" or "schweizer_wolff".
    null, parameters, alternative, significance_level
        As for `power`. A null that leaves parameters out is slow, since they are searched for at
        each point.
    method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Notes
    -----
    `table` has a row for each number. The printout shows each of up to five points, and otherwise
    their range. `plot(measure)` draws lines over one parameter, or heat maps over two. Neighbouring
    points can share their simulations, so their Monte Carlo errors are correlated.

    Near guessing, many values can fit equally well: the GCM predicts chance whenever c is 0,
    whatever w is. A parameter with no effect is put in the middle of its range, but which of the
    tied fits a search reaches is arbitrary. If this happens in over 2% of experiments, the point
    has the note "tied fits". Its bias and dependence then depend on the search, and may differ from
    those of `sampling_distribution` or of another program.

    Examples
    --------
    >>> import cogsure as cs
    >>> s = cs.sweep(cs.SDT(), [100, 400], at={"criterion": 0}, over={"d_prime": [0.5, 1]})
    >>> s.table.query("measure == 'sd' and parameter == 'd_prime'").value.round(1).tolist()
    [0.3, 0.3, 0.1, 0.1]
    """
    designs = [
        (name, sized)
        for name, experiment in read_designs(model, design, columns).items()
        for sized in ([experiment] if trials is None else _resized(experiment, trials))
    ]
    points, swept = read_points(model, at, over, len(designs))
    hypothesis = None if null is None else read_hypothesis(model, null, parameters, alternative)
    if hypothesis is None and parameters is not None:
        raise InputError("parameters names what to test; give a null too.")
    measures = analysis.Measures(
        confidence_level, dependence, hypothesis, significance_level, swept
    )
    sampler = Sampler(method, n_resamples, rng, workers)
    with progress("Points"):
        found = analysis.sweep([each for _, each in designs], points, measures, sampler)
    result = sweep_result(designs, points, measures, found)
    warn_of_failures(found)
    return result


def _resized(experiment: Experiment, trials: Sequence[float]) -> list[Experiment]:
    run, sizes = experiment.repeated(1).trials, np.unique(trials)
    least = run * experiment.fewest_repetitions
    if (
        sizes.dtype.kind not in "iuf"
        or not sizes.size
        or not ((least <= sizes) & (sizes <= MAX_TRIALS)).all()
        or (sizes % run).any()
    ):
        kind = f"multiples of {run:,} (one run of the design)" if run > 1 else "whole numbers"
        raise InputError(
            f"trials is {trials!r:.60}; give trials in all, as {kind} from {least:,} to "
            f"{MAX_TRIALS:,}."
        )
    return [experiment.repeated(int(size) // run) for size in sizes]
