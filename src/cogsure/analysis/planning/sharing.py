"""What neighbouring points of a sweep can share. By default nothing; a kind of experiment that can
do better registers here."""

from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch

import numpy as np

from cogsure.analysis.planning.power import Sampler
from cogsure.core.arrays import Array
from cogsure.distribution import Distribution
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood import shared_refits as pool
from cogsure.engines.likelihood.experiment import LikelihoodExperiment

Points = Sequence[Mapping[str, float]]


@singledispatch
def neighbourhoods(experiment: Experiment, points: Points, most: int) -> list[Array]:
    """The indices of the points, in groups of up to `most` that are best worked on together."""
    return np.array_split(np.arange(len(points)), -(-len(points) // min(most, 16)))


@singledispatch
def shared(
    experiment: Experiment, points: Points, sampler: Sampler
) -> Iterator[tuple[int, Distribution]]:
    """The sampling distributions of those points that gain from being made together, by index."""
    return iter(())


@neighbourhoods.register
def _(experiment: LikelihoodExperiment, points: Points, most: int) -> list[Array]:
    columns = {name: [at[name] for at in points] for name in points[0]}
    surface = experiment.surface
    return pool.neighbourhoods(surface, experiment.counts, surface.space.points(columns), most)


@shared.register
def _(
    experiment: LikelihoodExperiment, points: Points, sampler: Sampler
) -> Iterator[tuple[int, Distribution]]:
    if sampler.method in ("auto", "refit"):
        yield from pool.shared_distributions(
            experiment.surface,
            experiment.counts,
            points,
            sampler.method,
            sampler.n_resamples,
            sampler.rng,
        )
