"""An exchange algorithm that shares out trials by the Fisher information of each stimulus."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from cogsure.core.arrays import Array
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.space import Space

# So many of the most promising stimuli to add, and to drop, are tried exactly in each exchange.
_SHORTLIST = 5
_ROUNDS = 25
# How nearly a smooth maximum over people follows the worst of them.
_SHARPNESS = 10.0


def information_table(likelihood: TableLikelihood, stimuli: int, points: Array) -> Array:
    """The (stimuli, *shape, P, P) information of one trial at (*shape, P) points."""
    family, size = likelihood.family, points.shape[-1]
    n = family.exposure(np.ones(stimuli))
    # A unit belongs to one stimulus or, like the noise of a Gaussian model, to all alike.
    shared = n > 1
    owner = family.exposure(np.arange(stimuli))[~shared].astype(int)
    table = np.zeros((points.size // size, stimuli, size, size))
    with np.errstate(all="ignore"):
        for own, point in zip(table, points.reshape(-1, 1, size), strict=True):
            eta, jacobian = likelihood.jacobian(point)
            cumulant = family.terms(eta)[1]
            weight = family.slopes(eta, cumulant, family.expect(eta, cumulant, n), n)[1] / n
            units = np.einsum("iu,ju->uij", jacobian[0] * weight, jacobian[0])
            units[~np.isfinite(units).all((1, 2))] = 0
            np.add.at(own, owner, units[~shared])
            own += units[shared].sum(0)
    return table.swapaxes(0, 1).reshape(stimuli, *points.shape, size).copy()


@dataclass(frozen=True)
class Criterion:
    """A loss on the log scale, from (..., people, neighbours, P, P) information."""

    space: Space
    #: The indices of the parameters of interest.
    focal: Array
    #: (people, P): what each parameter's variance is multiplied by, to be in its own units.
    scale: Array
    worst: bool
    #: The weight of the variance of every parameter, which keeps the others estimable too.
    guard: float
    #: The weight of the focal parameters' correlations.
    independence: float = 0.0
    #: (people, focal): the truth less the null. If given, its size in SDs replaces the variances.
    effect: Array | None = None

    def loss(self, information: Array) -> Array:
        people = logsumexp(self._local(self.space.covariance(information))[0], -1)
        return logsumexp(_SHARPNESS * people, -1) if self.worst else people.mean(-1)

    def gains(self, information: Array) -> Array:
        """How fast the loss falls with each entry of the information, up to a factor."""
        covariance = self.space.covariance(information)
        local, slope = self._local(covariance)
        weight = softmax(local, -1)
        if self.worst:
            weight *= softmax(_SHARPNESS * logsumexp(local, -1))[:, None]
        return weight[..., None, None] * (covariance @ slope @ covariance)

    def _local(self, covariance: Array) -> tuple[Array, Array]:
        """The loss at each point, and its slope in the covariance."""
        size, count = covariance.shape[-1], len(self.focal)
        variance = np.einsum("...ii->...i", covariance).clip(1e-300)
        block = (..., self.focal[:, None], self.focal)
        weight = np.full(size, self.guard / size)
        weight[self.focal] += ((self.effect is None) + self.independence) / count
        loss = np.log(variance * self.scale[:, None]) @ weight
        slope = np.eye(size) * (weight / variance)[..., None]
        if self.independence:
            volume = np.linalg.slogdet(covariance[block])[1]
            volume += np.log(self.scale[:, None, self.focal]).sum(-1)
            loss -= self.independence / count * volume
            slope[block] -= self.independence / count * np.linalg.inv(covariance[block])
        if self.effect is not None:
            pull = np.matvec(np.linalg.inv(covariance[block]), self.effect[:, None])
            # No design helps a person at the null, who must not outweigh the rest.
            distance = 1 + np.vecdot(pull, self.effect[:, None]).clip(0)
            loss -= np.log(distance)
            slope[block] += pull[..., None] * (pull / distance[..., None])[..., None, :]
        return loss, slope


def exchange(table: Array, criterion: Criterion, k: int, most: Array) -> Array:
    """(stimuli,) counts that sum to k, none above `most`, that no shortlisted swap improves."""
    flat, counts = table.reshape(len(table), -1), np.zeros(len(table))

    def ranked(information: Array) -> Array:
        return (flat @ -criterion.gains(information).ravel()).argsort(kind="stable")

    # Trials not yet placed count as spread over the pool, so the information is never singular.
    average = np.tensordot(most / most.sum(), table, 1)
    information, batch = k * average, -(-k // _ROUNDS)
    while left := k - counts.sum():
        order = ranked(information)
        room = (most - counts)[order]
        added = (min(batch, left) - (room.cumsum() - room)).clip(0, room)
        chosen, added = order[added > 0], added[added > 0]
        counts[chosen] += added
        information += np.tensordot(added, table[chosen] - average, 1)

    information = np.tensordot(counts, table, 1)
    loss, step = criterion.loss(information), batch
    while step:
        order = ranked(information)
        add = order[(most - counts)[order] >= step][:_SHORTLIST]
        drop = order[counts[order] >= step][-_SHORTLIST:]
        tried = information + step * (table[add, None] - table[drop])
        losses = criterion.loss(tried) if tried.size else np.array(np.inf)
        if losses.min() < loss - 1e-7:
            best = np.unravel_index(losses.argmin(), losses.shape)
            counts[add[best[0]]] += step
            counts[drop[best[1]]] -= step
            information, loss = tried[best], losses[best]
        else:
            step //= 2
    return counts
