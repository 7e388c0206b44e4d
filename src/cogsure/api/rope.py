"""`rope`: the values that a design cannot tell from the null."""

from collections.abc import Mapping, Sequence
from typing import Any

from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_names, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import enough_memory
from cogsure.core.model import Model
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.plans.bayes import Rope
from cogsure.results.text.progress import progress


@enough_memory
@assuming
def rope(
    model: Model,
    design: Any,
    null: Mapping[str, float],
    *,
    parameters: str | Sequence[str] | None = None,
    confidence_level: float = 0.95,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Rope:
    """A region of practical equivalence: where estimates fall when `null` is true.

    `null` gives every free parameter, and the region is of `parameters`, or of them all. Other
    arguments are those of `sampling_distribution`.

    The result's `share(draws)` is the part of a posterior that lies inside the region.
    """
    experiment, point = read_experiment(model, design, columns), read_point(model, null)
    with progress("Refits"):
        found = experiment.sampling(point, method, n_resamples, rng, workers, tails=True)
    found = found.marginal(*read_names(parameters, model.free))
    return Rope(found.region(confidence_level), DisplayedDistribution.of(found))
