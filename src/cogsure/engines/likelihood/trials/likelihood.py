"""The likelihood of a model that gives each trial's density.

y is (N, runs, outcomes, T), and its log-likelihood the mean over its runs: real data have one.
n is (N, 1): a row of the likelihood's own `designs`, which a search then never has to copy.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Values, generator
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes, defined, each
from cogsure.engines.likelihood.trials.simplex import along_crease
from cogsure.engines.solver import Optima
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.trials import ByTrial, TrialModel

#: Among the designs: 1 for a trial that counts, and 0 for padding; and the (sets, coefficients, T)
#: weights of any `ParameterMap`.
COUNTED, MAPPED = "trial weight", "coefficient weights"
#: The log-likelihood of a node that could not have given the data.
IMPOSSIBLE = -1e100

ByName = dict[str, Array]


class TrialLikelihood(Likelihood):
    """The curvature is the outer product of the trials' slopes.

    `designs` has (sets, T) arrays: `COUNTED`, the model's inputs, and for real data its outcomes.
    """

    # A table's node is one row of a matrix product; here it is a pass through the model.
    node_cost = 32
    #: The trials in one call of the model.
    _block = 30_000
    #: The simulated trials behind an expectation. A variance from so many is good to 2 or 3%.
    _expected = 4000

    def __init__(
        self, model: TrialModel, designs: ByTrial | None = None, mapped: ParameterMap | None = None
    ) -> None:
        self.own, self.map = model, mapped or ParameterMap(model, {}, {})
        super().__init__(mapped or model)
        self.designs, self._mapped = designs or {}, mapped
        self.outcomes = [column.name for column in model.outcomes]
        self._observed_information = self.outcomes[0] in self.designs

    def on(self, designs: ByTrial) -> "TrialLikelihood":
        """The same model on other designs."""
        return TrialLikelihood(self.own, designs, self._mapped)

    def planned(self) -> "TrialLikelihood":
        """With the expected information, even for real data."""
        planned = self.on(self.designs)
        planned._observed_information = False
        return planned

    @property
    def n(self) -> Array:
        """Of every design."""
        return np.arange(len(self.designs[COUNTED]))[:, None]

    def recorded(self, n: Array) -> Array:
        """The y of real data."""
        return self.pack({name: self.designs[name][n[:, 0]] for name in self.outcomes})

    def pack(self, columns: ByTrial) -> Array:
        """y, from (N, T) columns."""
        return np.stack([columns[name] for name in self.outcomes], 1, dtype=float)[:, None]

    def unpack(self, y: Array) -> ByName:
        """(N × runs, T) columns."""
        return {name: y[:, :, at].reshape(-1, y.shape[3]) for at, name in enumerate(self.outcomes)}

    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        runs, count = y.shape[1], points.shape[1]
        points, y, n = _by_run(points, y, n)
        totals = [np.zeros((len(y), *[count] * axes)) for axes in range(3)]
        with np.errstate(all="ignore"):
            for rows in self._blocks(len(y), y.shape[3]):
                for terms, slopes in self.pieces(points[rows], y[rows], n[rows], True):
                    totals[0][rows] += terms.sum(1)
                    totals[1][rows] += slopes.sum(2)
                    totals[2][rows] += np.einsum("npt,nqt->npq", slopes, slopes)
            if runs > 1:
                totals = [own.reshape(-1, runs, *own.shape[1:]).mean(1) for own in totals]
            return defined(*totals)

    def climb(
        self,
        y: Array,
        n: Array,
        start: Array,
        tolerance: Values,
        held: Array | None = None,
        team: Array | None = None,
    ) -> Optima:
        found, names = super().climb(y, n, start, tolerance, held, team), self.space.names
        if len(pair := [names.index(name) for name in self.own.exclusive if name in names]) == 2:
            held = np.zeros(start.shape, bool) if held is None else held
            tolerance = float(np.min(tolerance))
            if len(rows := along_crease(self, pair, (y, n), found, tolerance, held)):
                # From the top of the crease, the way up may lead back inside.
                again = super().climb(y[rows], n[rows], found.points[rows], tolerance, held[rows])
                found.points[rows], found.loglik[rows] = again[:2]
        return found

    def abrupt(self, points: Array, n: Array) -> Array:
        """Where every trial is a guess, nothing else has an effect. So a profile that ends there
        has lost a degree of freedom, as one that leaves a sharp edge has."""
        for name in set(self.own.exclusive[:1]) & set(self.space.names):
            return self.space.named(points)[name] < 1
        return super().abrupt(points, n)

    def by_trial(self, points: Array, y: Array, n: Array) -> tuple[Array, Array]:
        """For a y of one run, the (N, T) log densities and their (N, P, T) slopes."""
        terms, slopes = zip(*self.pieces(points, y, n, True), strict=True)
        return np.concatenate(terms, 1), np.concatenate(slopes, 2)

    def pieces(
        self, points: Array, y: Array, n: Array, sloped: bool
    ) -> Iterator[tuple[Array, Array]]:
        """`by_trial`, in successive spans of trials. Unless `sloped`, there are no slopes."""
        at, chain = self.values(points, n)
        trials = {**self.inputs(n), **self.unpack(y)}
        wanted = self.own.free if sloped else ()
        terms, found = self.own.log_density(trials, at, wanted)
        counted = self.designs[COUNTED][n[:, 0]] > 0
        slopes = np.empty((len(y), points.shape[1] * sloped, y.shape[3]))
        if sloped:
            found = self._differences(terms, trials, at) if found is None else found
            for index, slope in self.chained(found, chain, self.space.slope(points)):
                slopes[:, index] = np.where(counted, slope, 0)
        yield np.where(counted, terms, 0), slopes

    def follow(self, points: Array, trials: ByTrial, state: Any) -> tuple[Array, Any]:
        """For a live run, the log-likelihood of its next (1, T) trials at each point. `state` is
        what the last call gave for these points, or None at the first trial."""
        return self.own.log_density(trials, self.parameters(points[:, None]), ())[0].sum(1), None

    def values(self, points: Array, n: Array) -> tuple[ByName, ByName]:
        """Every parameter as (N, 1) or (N, T), and the mapped ones' slopes in coefficients."""
        if not self.map.widths:
            return self.parameters(points[:, None]), {}
        at, chain = self.map.values(self.space.natural(points), self.designs[MAPPED][n[:, 0]])
        return at | {name: np.full((len(n), 1), v) for name, v in self.own.fixed.items()}, chain

    def parameters(self, points: Array) -> ByName:
        """Free and fixed, where no formula maps them."""
        natural = np.moveaxis(self.space.natural(points), -1, 0)
        fixed = {name: np.full(points.shape[:-1], v) for name, v in self.own.fixed.items()}
        return dict(zip(self.own.free, natural, strict=True)) | fixed

    def inputs(self, n: Array) -> ByName:
        return {column.name: self.designs[column.name][n[:, 0]] for column in self.own.inputs}

    def chained(
        self, slopes: ByTrial, chain: Mapping[str, Array], scale: Array
    ) -> Iterator[tuple[int, Array]]:
        """From slopes in parameters, each of their coefficients' index and slope."""
        for name, slope in slopes.items():
            first = self.map.places[name].start
            links = chain[name].swapaxes(0, 1) if name in chain else [1]
            for index, own in enumerate(links, first):
                yield index, slope * (own * scale[:, index, None])

    def floored(self, points: Array, y: Array, n: Array, floor: Array) -> Array:
        terms = np.concatenate([own for own, _ in self.pieces(points, y, n, False)], 1)
        return np.vecdot(np.fmax(terms, floor), self.designs[COUNTED][n[:, 0]])

    def scores(self, points: Array, y: Array, n: Array) -> Array:
        blocks = self._blocks(len(y), y.shape[3])
        return np.concatenate([self.by_trial(points[b], y[b], n[b])[1] for b in blocks])

    def nodes(self, points: Array) -> Nodes:
        def loglik(y: Array, n: Array) -> Array:
            sets, runs = y.shape[:2]
            _, y, n = _by_run(y[:, 0, 0, :1], y, each(n, sets))
            out = np.zeros(len(y) * len(points))
            with np.errstate(all="ignore"):
                for span in self._blocks(len(out), y.shape[3]):
                    row, node = np.divmod(np.arange(span.start, span.stop), len(points))
                    for terms, _ in self.pieces(points[node], y[row], n[row], False):
                        out[span] += terms.sum(1)
            mean = out.reshape(sets, runs, -1).mean(1)
            return np.nan_to_num(mean, nan=IMPOSSIBLE, neginf=IMPOSSIBLE)

        return Nodes(points, loglik)

    def predict(self, points: Array) -> Array:
        return points

    def simulate(self, rng: np.random.Generator, at: ByTrial, n: Array) -> ByName:
        """(N, T) outcomes, from every parameter."""
        size = len(n), self.designs[COUNTED].shape[1]
        return self.own.simulate(rng, size, self.inputs(n), at)

    def sample(self, rng: np.random.Generator, predicted: Array, n: Array) -> Array:
        return self.pack(self.simulate(rng, self.values(each(predicted, len(n)), n)[0], n))

    def expect(self, points: Array, n: Array) -> Array:
        runs, n = -(-self._expected // self.designs[COUNTED].shape[1]), each(n, len(points))
        # Many points' errors average out, so they share the runs of twenty.
        runs = min(runs, max(20 * runs // len(points), 4))
        y = self.sample(generator(0), points.repeat(runs, 0), n.repeat(runs, 0))
        return y.reshape(len(points), runs, *y.shape[2:])

    def information(self, points: Array, n: Array) -> Array:
        """Of real data, as their own trials give it. That needs no simulation, and for a learner it
        is the information in the history that this person had."""
        if not self._observed_information:
            return super().information(points, n)
        return self.evaluate(points, self.recorded(n := each(n, len(points))), n)[2]

    def width(self, n: Array) -> int:
        return len(self.outcomes) * self.designs[COUNTED].shape[1]

    def _differences(self, terms: Array, trials: ByTrial, at: ByName) -> ByName:
        found = {}
        for q in self.own.parameters:
            step = 1e-7 * np.maximum(abs(at[q.name]), min(q.upper - q.lower, 1) / 100)
            step = np.where(at[q.name] + step > q.upper, -step, step)
            moved = self.own.log_density(trials, at | {q.name: at[q.name] + step}, ())[0]
            found[q.name] = (moved - terms) / step
        return found

    def _blocks(self, rows: int, trials: int) -> list[slice]:
        return parallel.spans(rows, max(1, self._block // trials))


def _by_run(points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
    """With each run as a data set."""
    if (runs := y.shape[1]) == 1:
        return points, y, n
    return points.repeat(runs, 0), y.reshape(-1, 1, *y.shape[2:]), n.repeat(runs, 0)
