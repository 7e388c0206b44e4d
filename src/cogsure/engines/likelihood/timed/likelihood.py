"""The likelihood of a `TimedModel`: its decisions, mixed with guesses and seen through a window."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, generator
from cogsure.engines.likelihood.likelihood import Likelihood, Nodes, defined, each, gram
from cogsure.engines.likelihood.root_law import gaussian_roots
from cogsure.engines.likelihood.timed.packing import (
    GUESSING,
    HASTY,
    KIND,
    RESPONSE,
    RT,
    TIMED_OUT,
    WEIGHT,
    Kind,
    Late,
)
from cogsure.engines.space import LEAST
from cogsure.models.base.parameters import ParameterMap
from cogsure.models.base.timed import SIGN, Responses, TimedModel, by_trial
from cogsure.models.diffusion.ddm import DDM

# The trials in one call of the model.
_BLOCK = 24_000
# With no contaminants at all, a trial that no decision explains would have an infinite slope.
_RAREST = 1e-7
_GUESSES = ("contaminants", "fast_guesses")
# An expectation is a sum over these decision times, unless the kinds are so many that it is
# cheaper to simulate about this many trials.
_TIMES, _SHORTEST, _LONGEST, _EXPECTED = 44, 2e-3, 30.0, 1500
# In seconds, how far below 0 a non-decision time may reach at the cost of a standard error.
_SLACK = 0.003

ByName = dict[str, Array]


class TimedLikelihood(Likelihood):
    """The curvature is the outer product of the trials' slopes."""

    node_cost = 256
    # Quadrature leaves the log-likelihood rough on a finer scale.
    tolerance = 1e-6
    one_peak = True
    rough = True

    def __init__(self, model: TimedModel, mapped: ParameterMap | None = None) -> None:
        self.timed, self.map = model, mapped or ParameterMap(model, {}, {})
        super().__init__(mapped or model)
        self._guesses = [name for name in _GUESSES if name in model.free or model.fixed.get(name)]
        self._free, self._mixed = model.free, "contaminants" in self._guesses
        rare = [self.map.owner(name) in _GUESSES for name in self.space.names]
        self._least = np.select([self.space.squared, rare], [LEAST, _RAREST], -np.inf)

    def evaluate(self, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        return self._up_to(2, points, y, n)

    def gradient(self, points: Array, y: Array, n: Array) -> tuple[Array, Array]:
        return self._up_to(1, points, y, n)[:2]

    def loglik(self, points: Array, y: Array, n: Array) -> Array:
        return self._up_to(0, points, y, n)[0]

    def _up_to(self, order: int, points: Array, y: Array, n: Array) -> tuple[Array, Array, Array]:
        """As `evaluate`, but the trials add nothing to the derivatives past this `order`."""
        loglik, score = np.empty(len(points)), np.zeros(points.shape)
        curvature, wanted = np.zeros((*points.shape, points.shape[1])), self._free if order else ()
        with np.errstate(all="ignore"):
            at, chain = self.values(points, n)
            for rows in self._blocks(y):
                own, weight = {name: values[rows] for name, values in at.items()}, y[rows, WEIGHT]
                terms, slopes = self.terms(own, y[rows], n[rows], wanted)
                loglik[rows] = _total(terms, weight)
                if order:
                    jacobian = self._chained(slopes, chain, y[rows], rows)
                    score[rows] = np.matvec(jacobian, weight)
                if order > 1:
                    curvature[rows] = gram(jacobian, weight)
            loglik, score, curvature = self.held_positive(at, chain, loglik, score, curvature)
            scale = self.space.slope(points)
            return defined(loglik, score * scale, curvature * scale[:, None] * scale[..., None])

    def _chained(self, slopes: ByName, chain: ByName, y: Array, rows: slice) -> Array:
        """(N, P, T): each trial's slopes in the coefficients, for these rows of the `chain`."""
        jacobian = np.empty((len(y), len(self.space.names), y.shape[2]))
        kind = y[:, KIND].astype(np.intp)
        for name, place in self.map.places.items():
            if name not in chain:
                jacobian[:, place.start] = slopes[name]
                continue
            for row, own in enumerate(chain[name][rows].swapaxes(0, 1), place.start):
                np.multiply(slopes[name], by_trial(own, kind), out=jacobian[:, row])
        return jacobian

    def floored(self, points: Array, y: Array, n: Array, floor: Array) -> Array:
        terms, _ = self.terms(self.values(points, n)[0], y, n, ())
        # A time-out has a chance, and not a density, but one that is seldom so small.
        return _total(np.fmax(terms, floor), y[:, WEIGHT])

    def nodes(self, points: Array) -> Nodes:
        def loglik(y: Array, n: Array) -> Array:
            out, n = np.empty((len(y), len(points))), each(n, len(y))
            with np.errstate(all="ignore"):
                for rows in self._blocks(y):
                    for index, point in enumerate(points):
                        at, _ = self.values(each(point[None], len(y[rows])), n[rows])
                        terms, _ = self.terms(at, y[rows], n[rows], ())
                        out[rows, index] = _total(terms, y[rows, WEIGHT])
            return np.nan_to_num(out, nan=-1e100, neginf=-1e100)

        return Nodes(points, loglik)

    def natural(self, points: Array) -> Array:
        """The coefficients, kept just off any 0 at which they would have no slope."""
        return np.maximum(self.space.natural(points), self._least)

    def values(self, points: Array, n: Array) -> tuple[ByName, ByName]:
        """Every parameter and input by kind, and the mapped ones' slopes in their coefficients."""
        first = len(Kind) + len(self.timed.inputs)
        at, chain = self.map.values(self.natural(points), n[:, first:])
        fixed = np.array(list(self.timed.fixed.values()))[:, None, None].repeat(len(n), 1)
        at |= dict(zip(self.timed.fixed, fixed, strict=True))
        at |= {column.name: n[:, row] for row, column in enumerate(self.timed.inputs, len(Kind))}
        return at | {SIGN: n[:, Kind.SIGN]}, chain

    def abrupt(self, points: Array, n: Array) -> Array:
        if self.timed.fixed.get("start_range") == 0:
            return super().abrupt(points, n)
        sharp = self.timed.abrupt(self.values(points, n)[0]) & (n[:, Kind.COUNT] > 0)
        return np.asarray(sharp.any(1))

    def blunted(self, points: Array, n: Array) -> Array:
        floor = self.space.lower
        ranges = np.array([self.map.owner(name) == "start_range" for name in self.space.names])
        ranges &= np.isfinite(floor)
        points = points.copy()
        for _ in range(8):
            sharp = np.ix_(self.abrupt(points, n), ranges)
            points[sharp] = (points[sharp] + floor[ranges]) / 2
        return points

    def outlasting(
        self, time: Array, at: ByName, n: Array, wanted: Sequence[str] = ()
    ) -> tuple[Array, ByName]:
        """The (N, K) chance of an RT over `time`, contaminants included, and its slopes."""
        inside = (time > 0) & (time < np.inf)
        if not inside.any():
            return 1.0 * (time <= 0), {name: np.zeros((1, 1)) for name in wanted}
        moment, own = np.where(inside, time, 1), [name for name in wanted if name not in _GUESSES]
        chance, found = self.timed.survival_slopes(moment, at, own)
        if found is None:
            found = self._differences(
                chance, at, own, lambda at, copies: self.timed.survival(copies(moment), at)
            )
        guesses = {
            name: (1 - moment / _reach(name, n[:, Kind.REACH])).clip(0) for name in self._guesses
        }
        chance, slopes = _mixture(chance, found, guesses, at)
        chance = np.where(inside, chance, time <= 0)
        return chance, {name: slopes[name] * inside for name in wanted}

    def predict(self, points: Array) -> Array:
        return points

    def sample(self, rng: np.random.Generator, predicted: Array, n: Array) -> Array:
        at, _ = self.values(each(predicted, len(n)), n)
        counts, length = n[:, Kind.COUNT].astype(np.intp), int(n[:, Kind.LENGTH].max())
        y = np.empty((len(n), 4, length))
        real = np.arange(length) < counts.sum(1, keepdims=True)
        kind = np.zeros(real.shape, np.intp)
        kind[real] = np.tile(np.arange(counts.shape[1]), len(n)).repeat(counts.ravel())
        low, high, late, reach = (
            by_trial(n[:, row], kind) for row in (Kind.LOW, Kind.HIGH, Kind.LATE, Kind.REACH)
        )
        rt, response = respond(self.timed, rng, kind, at, reach)
        # A trial that could not have been seen is run again. At odd values that may never end.
        for _ in range(30):
            unseen = real & ((rt <= low) | ((rt > high) & (late == Late.TRUNCATED)))
            if not (most := int(unseen.sum(1).max())):
                break
            again = np.argsort(~unseen, 1, kind="stable")[:, :most]
            anew = respond(self.timed, rng, by_trial(kind, again), at, by_trial(reach, again))
            for old, new in zip((rt, response), anew, strict=True):
                kept = np.where(by_trial(unseen, again), new, by_trial(old, again))
                np.put_along_axis(old, again, kept, 1)
        slow = rt > high
        y[:, RT], y[:, KIND] = np.minimum(rt, high), kind
        y[:, RESPONSE] = np.where(slow & (late == Late.CENSORED), TIMED_OUT, response)
        y[:, WEIGHT] = real & (rt > low) & ~(slow & (late != Late.CENSORED))
        return y

    def expect(self, points: Array, n: Array) -> Array:
        n, responses = each(n, len(points)), len(self.timed.chances)
        if not self.summable(n):
            runs, more = -(-_EXPECTED // int(n[:, Kind.LENGTH].max())), n.copy()
            more[:, [Kind.COUNT, Kind.LENGTH]] *= runs
            y = self.sample(generator(0), points, more)
            y[:, WEIGHT] /= runs
            return y
        with np.errstate(all="ignore"):
            at, _ = self.values(points, n)
            y = _grid(np.maximum(at["ndt"] - at.get("ndt_range", 0) / 2, 0), n, responses)
            mass = np.exp(self.terms(at, y, n, ())[0]).reshape(len(n), n.shape[2], -1)
            mass = np.nan_to_num(mass * y[:, WEIGHT].reshape(mass.shape))
            # What is next to impossible here would rule out values that are close by.
            mass *= mass > 1e-7
            seen, dropped = n[:, Kind.COUNT], n[:, Kind.LATE] == Late.DROPPED
            seen = seen * (
                1 - self.outlasting(np.where(dropped, n[:, Kind.HIGH], np.inf), at, n)[0]
            )
            y[:, WEIGHT] = (mass * (seen / mass.sum(2).clip(1e-300))[..., None]).reshape(len(n), -1)
        return y

    def as_read(self, y: Array, n: Array) -> Array:
        """Guesses reach to the slowest RT, which is often the best evidence for them."""
        slowest, n = (y[:, RT] * (y[:, WEIGHT] > 0) * (y[:, RESPONSE] >= 0)).max(1), n.copy()
        n[:, Kind.REACH] = np.maximum(slowest, GUESSING)[:, None]
        return n

    def summable(self, n: Array) -> bool:
        """Whether `expect` is a sum over RTs, and not a simulation."""
        return n.shape[2] * len(self.timed.chances) * _TIMES <= 2 * _EXPECTED

    def starts(self, y: Array, n: Array) -> Array:
        weight = y[:, WEIGHT] * (y[:, RESPONSE] >= 0)
        total = weight.sum(1).clip(1)
        sign = by_trial(n[:, Kind.SIGN], y[:, KIND].astype(np.intp))
        right = np.vecdot(weight, (y[:, RESPONSE] == 1) == (sign > 0))
        mean = np.vecdot(weight, y[:, RT]) / total
        variance = np.vecdot(weight, np.square(y[:, RT] - mean[:, None])) / total
        plain = DDM().inverse((right + 0.6) / (total + 1), mean, variance.clip(1e-4))
        ordered = np.sort(np.where(weight > 0, y[:, RT], np.inf))
        fastest = by_trial(ordered, (0.04 * self._mixed * total).astype(np.intp)[:, None])[:, 0]
        found = self.timed.starts({**plain, "fastest": np.minimum(fastest, mean)})
        points = [
            self.space.points(
                {name: one[self.map.owner(name)] + 0 * mean for name in self.space.names}
            )
            for one in found
        ]
        return np.stack(points, 1)

    def feasible(self, points: Array, y: Array, n: Array, held: Array | None = None) -> Array:
        """Without contaminants, no RT can be shorter than the shortest non-decision time."""
        if self._mixed:
            return points
        points = points.clip(self.space.lower, self.space.upper)
        at, _ = self.values(points, n)
        lead = by_trial(at["ndt"] - at.get("ndt_range", 0) / 2, y[:, KIND].astype(np.intp))
        rt = np.where((y[:, WEIGHT] > 0) & (y[:, RESPONSE] >= 0), y[:, RT], np.inf)
        # Just under that limit the likelihood is too steep to start from.
        over = ((lead > 0.99 * rt).any(1) * (lead - 0.95 * rt).max(1))[:, None]
        if not (over > 0).any():
            return points
        free = np.ones(points.shape, bool) if held is None else ~held
        owners = np.array([self.map.owner(name) for name in self.space.names])
        earlier = free & (owners == "ndt")
        wider = (
            free
            & (owners == "ndt_range")
            & (earlier.sum(1, keepdims=True) < max((owners == "ndt").sum(), 1))
        )
        moved = self.space.natural(points) + over * (2.0 * wider - earlier)
        moved = self.space.points(dict(zip(self.space.names, moved.T, strict=True)))
        return np.where((over > 0) & (earlier | wider), moved, points)

    def width(self, n: Array) -> int:
        return 4 * int(n[:, Kind.LENGTH].max())

    def exact_roots(self, n: Array) -> Array:
        return regression_roots(n[:, Kind.COUNT].sum(1), len(self.space.names))

    def held_positive(
        self, at: ByName, chain: ByName, loglik: Array, score: Array, curvature: Array
    ) -> tuple[Array, Array, Array]:
        """With a steep penalty where a range of ndt would reach below 0. A wall there would stop
        the search, which can only slide along the limits of single parameters."""
        below = at.get("ndt_range", 0) / 2 - at["ndt"]
        if not (below > 0).any():
            return loglik, score, curvature
        excess, worst, slope = below.max(1).clip(0) / _SLACK, below.argmax(1), 0 * score
        for name in self.map.places.keys() & {"ndt", "ndt_range"}:
            own = chain[name][np.arange(len(worst)), :, worst] if name in chain else 1
            slope[:, self.map.places[name]] = own * (-1 if name == "ndt" else 0.5) / _SLACK
        slope *= (excess > 0)[:, None]
        bend = slope[:, None] * slope[..., None]
        return loglik - excess**2 / 2, score - excess[:, None] * slope, curvature + bend

    def terms(self, at: ByName, y: Array, n: Array, wanted: Sequence[str]) -> tuple[Array, ByName]:
        """Each trial's log-likelihood, and its slopes in the `wanted` parameters."""
        rt, (response, kind) = y[:, RT], y[:, RESPONSE:WEIGHT].astype(np.intp).swapaxes(0, 1)
        trials = Responses(rt, response.clip(0), kind)
        own = [name for name in wanted if name not in _GUESSES]
        terms, found = self.timed.log_density(trials, at, own)
        if found is None:
            found = self._differences(
                terms,
                at,
                own,
                lambda at, copies: self.timed.log_density(
                    Responses(*map(copies, vars(trials).values())), at, ()
                )[0],
            )
        slopes = dict(found)
        if self._guesses:
            chance, longest = (
                np.take(self.timed.chances, trials.response),
                by_trial(n[:, Kind.REACH], kind),
            )
            reaches = {name: _reach(name, longest) for name in self._guesses}
            guesses = {name: chance * (rt <= reach) / reach for name, reach in reaches.items()}
            decided, rates = (
                np.exp(np.maximum(terms, -600)),
                {name: by_trial(at[name], kind) for name in guesses},
            )
            density, slopes = _mixture(
                decided, {name: decided * slope for name, slope in slopes.items()}, guesses, rates
            )
            terms, slopes = (
                np.log(density),
                {name: slope / density for name, slope in slopes.items()},
            )
        low, high = n[:, Kind.LOW], n[:, Kind.HIGH]
        if not low.any() and (high == np.inf).all():
            return terms, slopes
        (begun, rising), (slow, falling) = (self.outlasting(t, at, n, wanted) for t in (low, high))
        cut = n[:, Kind.LATE] != Late.CENSORED
        # A window that holds next to nothing has lost its digits, and is no place to search.
        seen = np.where(begun - cut * slow > 1e-4, begun - cut * slow, np.nan)
        if (missed := response == TIMED_OUT).any():
            slow = slow.clip(1e-300)
            terms = np.where(missed, by_trial(np.log(slow), kind), terms)
            for name in wanted:
                slopes[name] = np.where(missed, by_trial(falling[name] / slow, kind), slopes[name])
        for name in wanted:
            slopes[name] = slopes[name] - by_trial(
                (rising[name] - cut * falling[name]) / seen, kind
            )
        return terms - by_trial(np.log(seen), kind), slopes

    def _differences(
        self, value: Array, at: ByName, wanted: Sequence[str], function: Callable[..., Array]
    ) -> ByName:
        """The slopes of a model that gives none, from one call on a copy for each parameter."""
        if not wanted:
            return {}

        def copies(values: Array) -> Array:
            return np.tile(values, (len(wanted), 1))

        moved, uppers = (
            {name: copies(values) for name, values in at.items()},
            {q.name: q.upper for q in self.timed.parameters},
        )
        steps = [
            np.where(at[name].max(1, keepdims=True) + 1e-6 > uppers.get(name, np.inf), -1e-6, 1e-6)
            for name in wanted
        ]
        for rows, name, step in zip(
            parallel.spans(len(wanted) * len(value), len(value)), wanted, steps, strict=True
        ):
            moved[name][rows] += step
        changes = function(moved, copies).reshape(len(wanted), *value.shape) - value
        return dict(zip(wanted, np.nan_to_num(changes / steps, posinf=0, neginf=0), strict=True))

    @staticmethod
    def _blocks(y: Array) -> list[slice]:
        return parallel.spans(len(y), max(1, _BLOCK // y.shape[2]))


def regression_roots(trials: Array, size: int) -> Array:
    """As in a regression with as many weights. A simulated correction does no better for RTs, since
    parameters on their bounds hide the deviance's excess."""
    return np.array([[gaussian_roots(own, size)[0]] * size for own in trials.tolist()])


def respond(
    model: TimedModel, rng: np.random.Generator, kind: Array, at: ByName, reach: Array | float
) -> tuple[Array, Array]:
    """(N, T) RTs and responses: decisions, and guesses at times up to `reach`."""
    rt, response = model.decide(rng, kind, at)
    kinds = [name for name in _GUESSES if name in at and at[name].any()]
    luck = rng.random(kind.shape) if kinds else rt
    for name in kinds:
        rate = by_trial(at[name], kind)
        guessed, luck = (luck >= 0) & (luck < rate), luck - rate
        rt[guessed] = np.broadcast_to(_reach(name, reach), kind.shape)[guessed] * rng.random(
            guessed.sum()
        )
        response[guessed] = rng.choice(len(model.chances), guessed.sum(), p=model.chances)
    return rt, response


def _reach(name: str, longest: Array | float) -> Array | float:
    return longest if name == "contaminants" else HASTY


def _mixture(
    decisions: Array, slopes: Mapping[str, Array], guesses: ByName, rates: ByName
) -> tuple[Array, ByName]:
    """A density or a chance among all trials, and its slopes, from those among each sort."""
    share = 1 - sum(rates[name] for name in guesses)
    mixed = share * decisions + sum(rates[name] * own for name, own in guesses.items())
    found = {name: share * slope for name, slope in slopes.items()}
    return mixed, found | {name: own - decisions for name, own in guesses.items()}


def _total(terms: Array, weight: Array) -> Array:
    return np.vecdot(terms if weight.min() > 0 else np.where(weight > 0, terms, 0), weight)


def _grid(lead: Array, n: Array, responses: int) -> Array:
    """A y with every response at times that span each kind's window, weighted by their spacing.
    They are even in the log of the time since `lead`, the first at which a decision can end."""
    low, high = n[:, Kind.LOW, :, None], n[:, Kind.HIGH, :, None]
    lead = np.minimum(lead[..., None], high - 2 * _SHORTEST) + 0 * low
    first, last = np.maximum(low - lead, _SHORTEST), np.minimum(high - lead, _LONGEST)
    span = np.log(np.maximum(last / first, 1))
    time = first * np.exp(span * (np.arange(_TIMES) + 0.5) / _TIMES)
    # Two more stand for the guesses before any decision, and one for the time-outs.
    edges = np.concatenate([low, np.minimum(lead, HASTY), lead], 2).clip(low)
    rt = np.concatenate([(edges[..., 1:] + edges[..., :-1]) / 2, lead + time], 2)
    width = np.concatenate([np.diff(edges), time * span / _TIMES], 2)
    censored = n[:, Kind.LATE, :, None] == Late.CENSORED
    y = np.empty((len(n), 4, n.shape[2], responses * rt.shape[2] + 1))
    y[:, RT] = np.concatenate([*[rt] * responses, rt[..., -1:]], 2)
    y[:, RESPONSE] = np.append(np.arange(responses).repeat(rt.shape[2]), 0)
    y[:, RESPONSE, :, -1:] = np.where(censored, TIMED_OUT, 0)
    y[:, KIND] = np.arange(n.shape[2])[:, None]
    y[:, WEIGHT] = np.concatenate([*[width] * responses, censored], 2)
    return y.reshape(len(n), 4, -1)
