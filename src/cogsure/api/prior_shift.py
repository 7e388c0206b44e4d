"""`prior_shift`: how far a prior would move a design's estimates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogsure.analysis.planning.shift import expected_means
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.results.plans.bayes import PriorShift

MAX_RUNS = 10_000


@enough_memory
@assuming
def prior_shift(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    prior: Mapping[str, Any],
    *,
    columns: Mapping[str, str] | None = None,
    n_resamples: int = 2000,
    rng: Seed = None,
) -> PriorShift:
    """How a prior moves the posterior means that a design is expected to give when `at` is true.

    `prior` has, for some parameters, a frozen `scipy.stats` distribution or a function from an
    array to its log density. It is cut off at the model's bounds. `n_resamples` experiments are
    simulated, and each is analysed with the prior and with a flat one.

    `table` has both averages, the `shift` between them with its Monte Carlo error, and each one's
    root mean squared error. An EZ model's likelihood is here the normal approximation to the
    distribution of its estimates. With weak data, the flat prior's result depends on the bounds,
    and may not exist without them.
    """
    experiment, truth = read_experiment(model, design, columns), read_point(model, at)
    if not isinstance(n_resamples, int | np.integer) or not 100 <= n_resamples <= MAX_RUNS:
        raise InputError(f"n_resamples is {n_resamples!r}; give 100 to {MAX_RUNS:,}.")
    if not isinstance(prior, Mapping) or not prior:
        raise InputError(f"prior must be a dict with an entry for some of {', '.join(truth)}.")
    densities, supports = {}, {}
    for name, given in prior.items():
        require_choice("A parameter in prior", name, truth)
        densities[name] = getattr(given, "logpdf", given)
        if not callable(densities[name]):
            raise InputError(
                f"The prior for {name} is {given!r:.40}; give a distribution such as "
                "scipy.stats.norm(0, 1), or a function that returns the log density."
            )
        if hasattr(given, "support"):
            supports[name] = given.support()
    means = expected_means(experiment, truth, densities, supports, n_resamples, generator(rng, 0))
    return PriorShift.of(means, truth)
