"""`diagnose`: can this design, or these draws, tell the parameters apart?"""

from collections.abc import Mapping
from typing import Any

from cogsure.analysis.checks.diagnosis import examine_design, examine_draws
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.distribution import Distribution
from cogsure.results.plans.diagnosis import Diagnosis
from cogsure.results.text.progress import progress


@enough_memory
@assuming
def diagnose(
    model: Model | Distribution,
    design: Any = None,
    at: Mapping[str, float] | None = None,
    *,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Diagnosis:
    """Name the ridges, modes, piles on bounds and biases of a design, or of one `Distribution`.

    With a model, the whole range is also searched for other values that fit the expected data,
    which draws alone may never show. The arguments are those of `sampling_distribution`.

    Notes
    -----
    `table` has a row a finding, with its `kind` and `size`. The thresholds are conventions.

    - not identified: parameters can move with no change in the predictions. The size is 1.
    - rival: a separate optimum fits the expected data within 5 in log-likelihood. The size is that
      loss.
    - modes: a valley under 35% of the lesser peak sets 5% of the mass apart. The size is the mass
      outside the main mode.
    - ridge: a smooth sum of 2, 3 or 4 parameters has a strength over .9, .96 or .98. For a pair,
      .75 is enough if the central 90% of a positive one spans a factor of 5. The size is the
      strength, which for a normal pair is the size of their correlation.
    - fills range: the central 90% covers over 70% of the range. The size is that share.
    - on bound: 10% or more of the mass is on a bound. The size is that mass.
    - bias: the mean is over 0.4 SD from the truth. The size is the bias in SDs.
    - check: the distribution failed one of its own health checks.

    Rivals are found by 128 climbs from all over the range, within ±10 for an unbounded parameter.
    Ridges are sought in the main mode, off the bounds. The result also has `dependence` and
    `plot()`.

    Examples
    --------
    >>> import cogsure as cs
    >>> design = {"x1": [1, 2], "x2": [1, 2], "trials": [50, 50]}
    >>> diagnose(cs.Linear(), design, {"b1": 1, "b2": 3}).findings[0].description
    'Flat ridge: the predictions stay exactly the same when b1 rises and b2 falls.'
    """
    if isinstance(model, Distribution):
        if design is not None or at is not None:
            raise InputError("A distribution is diagnosed as it is; leave out design and at.")
        return Diagnosis.of(examine_draws(model))
    if design is None or at is None:
        raise InputError("Give a model with a design and `at`, or a Distribution alone.")
    experiment, truth = read_experiment(model, design, columns), read_point(model, at)
    with progress("Refits"):
        found = experiment.sampling(truth, method, n_resamples, rng, workers)
    return Diagnosis.of(examine_design(found, model.free, experiment.rivals(truth)))
