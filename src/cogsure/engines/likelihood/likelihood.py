"""`Likelihood`: all that the search, the profiles and the refits know of a model.

Points are (N, P) in `space`. A data set is a pair of arrays: `n` says what was shown, and `y` what
was answered. Only the likelihood looks past their first axis, which has a row a data set.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.errors import InputError
from cogsure.distribution import Flags
from cogsure.engines.solver import Optima, climb
from cogsure.engines.space import Space
from cogsure.models.base.likelihood import LikelihoodModel

_STEP = 1e-7

#: Stands in for `Likelihood.evaluate`.
Guide: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class Nodes:
    """Points that many data sets are compared with."""

    points: Array
    #: From y and n to a table of log-likelihoods, (data sets, nodes).
    loglik: Callable[[Array, Array], Array]

    def best(self, y: Array, n: Array, regions: int = 1) -> tuple[Array, Array]:
        """Each data set's best node in each of so many equal runs, and its log-likelihood."""
        table = self.loglik(y, n).reshape(len(y), regions, -1)
        index = table.argmax(2)
        loglik = np.take_along_axis(table, index[..., None], 2)[..., 0]
        return self.points[index + table.shape[2] * np.arange(regions)], loglik


class Likelihood(ABC):
    #: How many times as much a node costs as it does in a table. A search takes that many fewer.
    node_cost = 1
    #: The gain in log-likelihood at which a fit to data stops.
    tolerance = 1e-9
    #: Whether a climb from the true values is enough to fit data that were simulated from them.
    one_peak = False
    #: Whether its curvature is only a rough one, which a search should go on correcting.
    rough = False
    #: Whether it is a probability that can reach 1, and not a density.
    discrete = False

    def __init__(self, model: LikelihoodModel) -> None:
        if not model.free:
            raise InputError(f"Every parameter of {model.name} is fixed; leave one to estimate.")
        self.model = model
        self.space = Space(model.parameters, model.squared, model.order, model.linear, model.rates)

    @abstractmethod
    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood (−∞ where undefined), its (N, P) score and (N, P, P) curvature."""

    @abstractmethod
    def floored(self, points: Array, y: Array, n: Array, floor: Array) -> Array:
        """The log-likelihood of real data, with no trial's under its data set's (N, 1) `floor`."""

    @abstractmethod
    def nodes(self, points: Array) -> Nodes: ...

    @abstractmethod
    def predict(self, points: Array) -> Array:
        """What `sample` needs of each point, a row each."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, predicted: Array, n: Array) -> Array:
        """A y for each row of n. `predicted` has as many rows, or one."""

    @abstractmethod
    def expect(self, points: Array, n: Array) -> Array:
        """A y whose log-likelihood is, at any point, the mean of those that `sample` would give."""

    def gradient(self, points: Array, y: Array, n: Array) -> tuple[Array, Array]:
        """The first two of `evaluate`."""
        return self.evaluate(points, y, n)[:2]

    def loglik(self, points: Array, y: Array, n: Array) -> Array:
        """That of `evaluate`, where nothing else is wanted."""
        return self.evaluate(points, y, n)[0]

    def as_read(self, y: Array, n: Array) -> Array:
        """The n that a sampled y would have been given, had it been real data."""
        return n

    def starts(self, y: Array, n: Array) -> Array | None:
        """(N, K, P) points to search from, if the data suggest better ones than nodes do."""
        return None

    def guide(self, points: Array, n: Array) -> Guide | None:
        """If `evaluate` is costly, a cheap likeness of it among these points, by which to improve
        a start. n has one row."""
        return None

    def far_end(self, points: Array) -> tuple[Array, Array] | None:
        """If a ridge runs from such points to some bounds: where, and which (P,) are on those."""
        return None

    def width(self, n: Array) -> int:
        """How many numbers the y of an n of one row has, roughly."""
        return n.size

    def information(self, points: Array, n: Array) -> Array:
        """The (N, P, P) Fisher information. `n` has a row a point, or one."""
        n, points = each(n, len(points)), self.space.apart(points, ties=True)
        return self.evaluate(points, self.expect(points, n), n)[2]

    def sensitivity(self, points: Array, n: Array) -> Array:
        """(N, P, P) matrices with the information's flat directions; zero where undefined."""
        return self.information(points, n)

    def climb(
        self,
        y: Array,
        n: Array,
        start: Array,
        tolerance: Values,
        held: Array | None = None,
        team: Array | None = None,
    ) -> Optima:
        def search(
            y: Array,
            n: Array,
            start: Array,
            tolerance: Values,
            held: Array | None,
            team: Array | None,
        ) -> Optima:
            start = self.feasible(self.space.apart(start, held), y, n, held)
            return climb(
                self.evaluate,
                self.space,
                (y, n),
                start,
                tolerance,
                held,
                rough=self.rough,
                team=team,
            )

        found = search(y, n, start, tolerance, held, team)
        # A profile that stalls on a plateau would end its interval too soon.
        if held is not None and len(rows := np.flatnonzero(self.stranded(found.points, n))):
            y, n, held, at = y[rows], n[rows], held[rows], found.points[rows]
            start = self.restarts(y, np.where(held, self.space.natural(at), np.nan))
            other = search(y, n, np.where(held, at, start), np.min(tolerance), held, None)
            better = other.loglik > found.loglik[rows]
            found.put(rows[better], other.take(better))
        return found

    def stranded(self, points: Array, n: Array) -> Array:
        """Which points may be on a plateau, from which no slope leads to a better fit."""
        return np.zeros(len(points), bool)

    def restarts(self, y: Array, held: Array) -> Array:
        """If any can be: points clear of plateaus, which suit (N, P) values that are not NaN."""
        raise NotImplementedError

    def feasible(self, points: Array, y: Array, n: Array, held: Array | None = None) -> Array:
        """The points, moved in all but the `held` values to where the data could have arisen."""
        return points

    def binding(self, points: Array) -> Array:
        """How many order restrictions hold each of (N, P) estimates back. Given that number, G²
        has as many more degrees of freedom."""
        if self.space.order and self.model.restricted:
            return self.space.order.ties(points)
        return np.zeros(len(points), int)

    def abrupt(self, points: Array, n: Array) -> Array:
        """At which points the data's density starts at a sharp edge, which moves with the point."""
        return np.zeros(len(points), bool)

    def blunted(self, points: Array, n: Array) -> Array:
        """Points like these, but with no such edge."""
        return points

    def require_defined(self, points: Array) -> Array:
        """`predict`, at points that a user gave as true, where NaN is an error."""
        return self.predict(points)

    def goodness(
        self, points: Array, y: Array, n: Array, loglik: Array, rank: Array
    ) -> tuple[dict[str, Array], Flags]:
        """Any test of each fit against a perfect one: its statistics, and what it flags.

        `rank` is the number of parameters that each design determines.
        """
        return {}, {}

    def scores(self, points: Array, y: Array, n: Array) -> Array:
        """(N, P, T): the slopes of each trial's log density, from which `root_law` finds a law
        that is not exact. Trials that are alike may be one, times the root of their number."""
        raise NotImplementedError

    def exact_roots(self, n: Array) -> Array | None:
        """The small-sample law that `root_law` gives, where it is known."""
        return None

    def _steps(self, points: Array) -> Array:
        """For differences that stand in for slopes. They stay within the bounds."""
        space = self.space
        steps = _STEP * np.maximum(np.where(space.bounded, space.width.clip(max=1), 1), abs(points))
        steps[points + steps > space.upper] *= -1
        return steps


def each(n: Array, count: int) -> Array:
    """Data with one row, or with `count`, as `count` rows."""
    return np.broadcast_to(n, (count, *n.shape[1:]))


def defined(loglik: Array, score: Array, curvature: Array) -> tuple[Array, Array, Array]:
    """With −∞ and zeros in the rows where any of them is not finite."""
    undefined = ~np.isfinite(loglik + score.sum(1) + curvature.sum((1, 2)))
    loglik[undefined], score[undefined], curvature[undefined] = -np.inf, 0, 0
    return loglik, score, curvature


def gram(jacobian: Array, weight: Array) -> Array:
    return (jacobian * weight[:, None]) @ jacobian.swapaxes(1, 2)
