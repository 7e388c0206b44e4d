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
