"""How a prior moves the posterior means that an experiment is expected to give."""

from collections.abc import Mapping

import numpy as np

from cogsure.analysis.planning.prior import Box, LogPrior, posterior_means
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag
from cogsure.engines.experiment import Experiment

_FEW_NODES = 20
_ROUGH = Flag(
    "rough posterior means",
    f"Some rest on under {_FEW_NODES} effective nodes. Narrow the bounds or fix a parameter.",
)


def expected_means(
    experiment: Experiment,
    truth: dict[str, float],
    densities: LogPrior,
    supports: Mapping[str, tuple[float, float]],
    runs: int,
    rng: np.random.Generator,
) -> dict[str, Distribution]:
    """The distribution of the posterior mean over runs, with a "flat" prior and the "prior"."""
    start = experiment.sampling(truth, "auto", 1000, rng, 1).marginal(*truth)
    bounds = {
        q.name: (truth[q.name] - q.period / 2, truth[q.name] + q.period / 2)
        if q.period
        else (q.lower, q.upper)
        for q in start.parameters
    }
    within = bounds | {name: tuple(np.clip(ends, *bounds[name])) for name, ends in supports.items()}
    for name in supports:
        if not within[name][0] < within[name][1]:
            raise InputError(f"The prior for {name} has no mass in its bounds, {bounds[name]}.")
    loglik = experiment.likelihoods(truth, runs, rng)
    flat, flat_nodes = posterior_means(loglik, start, Box.of(list(bounds.values())), {})
    shrunk, nodes = posterior_means(loglik, start, Box.of(list(within.values())), densities)
    flags = {**start.flags, _ROUGH: min(flat_nodes, nodes) < _FEW_NODES}
    return {
        label: Distribution.from_draws(
            dict(zip(truth, means, strict=True)),
            parameters=start.parameters,
            truth=truth,
            method="posterior means",
            check=lambda: flags,
        )
        for label, means in {"flat": flat, "prior": shrunk}.items()
    }
