"""Cross-validation: how well each data set's fit to some of its trials predicts the rest."""

from collections.abc import Sequence
from math import prod

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.engines.likelihood.groups import Group, Placed
from cogsure.engines.likelihood.observed import Observed
from cogsure.engines.likelihood.refit import fit_near


def floors(observed: Observed, trials: Array) -> Array:
    """For people with so many trials, the least log density that a held-out trial is given.

    A fit to a few trials can be certain of a wrong answer, and that one trial would outweigh all
    the rest. But n trials cannot show that a chance is under about 1 in 2n. A measured outcome has
    that chance spread over its range.
    """
    spans = (np.ptp(own[observed.count > 0]) or 1 for own in observed.measures)
    return -np.log(2 * trials.clip(1) * prod(spans))


@parallel.one_blas_thread()
def held_out_loglik(
    whole: Sequence[Placed], rests: Sequence[Sequence[Group]], floor: Sequence[Array], workers: int
) -> list[Array]:
    """For each of the `whole`, summed over folds. `rests` has the groups without each fold.

    What a fit to the rest gives all the trials, less what it gives the rest, is what it gives the
    fold. So a learner still learns from the trials that are held out.
    """
    sets = np.concatenate([one.group.cells for one in whole])
    start, least = (
        np.zeros((sets.max() + 1, whole[0].optima.shape[1])),
        np.zeros((sets.max() + 1, 1)),
    )
    start[sets], least[sets, 0] = (
        np.concatenate([one.optima for one in whole]),
        np.concatenate(floor),
    )

    @np.errstate(all="ignore")
    def work(rest: Sequence[Group]) -> Array:
        points, loglik = start.copy(), np.full(len(start), np.nan)
        for group in rest:
            cells, y, n = (
                own[np.isin(group.cells, sets)] for own in (group.cells, group.y, group.n)
            )
            if len(cells):
                points[cells] = fit_near(group.likelihood, y, n, start[cells], group.nodes).points
                loglik[cells] = -group.likelihood.floored(points[cells], y, n, least[cells])
        for group, *_ in whole:
            cells = group.cells
            loglik[cells] += group.likelihood.floored(points[cells], group.y, group.n, least[cells])
        return loglik

    total = np.sum(parallel.distribute(work, rests, workers), 0)
    return [total[one.group.cells] for one in whole]
