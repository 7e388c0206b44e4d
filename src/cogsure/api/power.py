"""`power`: the chance of showing an effect."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cogsure.analysis.planning.power import PowerStudy, Sampler
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_grid, read_hypothesis, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.results.plans.power import Power
from cogsure.results.text.progress import progress

MAX_SETTINGS = 100_000


@enough_memory
@assuming
def power(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    null: Mapping[str, float],
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    resample: int | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Power:
    """The chance that `test` rejects the null when `at` is true.

    This is the power of one person's experiment. For a study of many people, use `sample_size`. The
    result has `power`, its Monte Carlo error `se`, and a `table` and `plot()` for `resample` or
    `over`.

    Parameters
    ----------
    null, parameters, alternative
        As for `test`.
    resample
        Also give the power of so many designs, their trials drawn from this one's with replacement.
    over
        Also give the power over a grid of true values. A parameter that is not tested changes in
        the null too.
    design, at, deadline, method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"drift": 0.5, "boundary": 1.2, "ndt": 0.3}
    >>> round(cs.power(cs.DDM(), 150, null={"drift": 0}, at=at).power, 1) >= 0.9
    True
    """
    experiment, truth = read_experiment(model, design, columns, deadline), read_point(model, at)
    hypothesis = read_hypothesis(model, null, parameters, alternative)
    sampler = Sampler(method, n_resamples, rng, workers)
    if resample is not None and over is not None:
        raise InputError("Give resample or over, not both.")
    if resample is not None and not (isinstance(resample, int) and 0 < resample <= MAX_SETTINGS):
        raise InputError(
            f"resample is {resample!r}; give a number of designs up to {MAX_SETTINGS:,}."
        )
    settings = pd.DataFrame(read_grid(model, over, MAX_SETTINGS) if over is not None else {})
    study = PowerStudy(experiment, hypothesis, truth, significance_level)
    found = [whole := study.at({}, sampler)]
    with progress("Designs" if resample else "Points"):
        if resample:
            found = study.resampled(resample, sampler)
            settings = pd.DataFrame({"design": range(1, resample + 1)})
        elif over:
            found = study.over(settings.to_dict("records"), sampler)
    return Power.of(study, deadline, whole, settings, found)
