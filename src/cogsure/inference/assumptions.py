"""Which of an EZ diffusion's assumptions a study breaks, and how far that bends its estimates.

The study's `signs` are set beside those of each of the `departures`. The few that best explain them
are kept, and each is put through the model's own estimator to see what it does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import chdtrc

from cogsure.arrays import Array, Values
from cogsure.distribution import Distribution
from cogsure.engines.bootstrap import bootstrap
from cogsure.inference import signs
from cogsure.inference.signs import EARLY, ERRORS, EXCESS, SHAPE
from cogsure.models.departures import BANDS, EDGES, Cause, Departure, departures, profiles
from cogsure.models.diffusion import Diffusion
from cogsure.models.ez import Named
from cogsure.models.time_tables import row_of
from cogsure.models.trials import Trials

#: Causes that leave the same mark, of which a study is given at most one.
MARKS = {
    "slow errors": (Cause.DRIFT_SD, Cause.START_TOWARD, Cause.SLOW_GUESSES),
    "fast errors": (Cause.START_RANGE, Cause.START_AWAY),
    "fast guesses": (Cause.FAST_GUESSES,),
    "guessed angles": (Cause.GUESSES,),
    "RT shape": (Cause.NDT_RANGE, Cause.CUT),
    "slow outliers": (Cause.SLOW_LAPSES,),
}
BIAS = "response bias"

# A bias matters from half of a cell's standard error, which takes its coverage to 92%. As a share
# of the parameter it never matters under 3%, or 5% beside a clearer cause, and always does
# over 10%.
_HARMFUL, _NEGLIGIBLE, _MINOR, _GROSS = 0.5, 0.03, 0.05, 0.1
_BENT, _USUAL_NDT = ("drift", "boundary", "ndt"), 0.3
# The χ² that a cause must explain. Drift variability does harm while still hard to see, so it gets
# most of the 5% of false alarms. In few cells any chance departure looks harmful, so the bar
# is higher.
_BAR, _DRIFT_BAR, _HIGH_BAR, _FEW_CELLS = 8.0, 3.4, 12.0, 10
# The departures are idealised, so no study is taken to tell them apart better than so many trials.
_MOST_TRIALS = 20_000
# Nor is a departure's mark taken to be right to better than this share of its size.
_ROUGHNESS = 0.1
_THIRDS = np.array([1, 3, 5]) / 6
_SAMPLE, _REFERENCE_TRIALS = 2000, 200
_MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2
_WEIGHTS = np.array(signs.weightings(_MIDDLES))
_WEIGHTS -= _WEIGHTS.mean(1, keepdims=True)


@dataclass(frozen=True)
class Finding:
    name: str
    #: The departure that explains the trials best, then other causes that do so nearly as well.
    departure: Departure
    others: tuple[Cause, ...]
    #: The cells that show it, and the conditions that they make up; none for the whole study.
    cells: Array
    conditions: tuple[str, ...]
    #: For each parameter that it bends enough to matter, a typical cell's estimate less the truth.
    bends: Mapping[str, float]
    #: That cell's r², and the SD of its decision times: the units of the departure's size.
    area: float
    sd: float


#: A departure's place among all, and the other causes that would do nearly as well.
_Choice: TypeAlias = tuple[int, tuple[Cause, ...]]


class _Evidence(NamedTuple):
    """Of some cells: their pooled signs, whitened; and those of each departure."""

    observed: Array
    expected: Array
    #: The model's nodes that stand for them, and the share of their trials past the deadline.
    nodes: list[int]
    late: float


@dataclass(frozen=True)
class Study:
    """A fit's cells, each with its signs."""

    model: Diffusion
    signs: Named
    strength: Array
    late: Array
    #: (3, cells): how far the model's `SHAPE` may be out in all cells alike.
    doubt: Array
    #: Whether the share past the deadline came from the RTs, and not from a count.
    removed: bool

    @classmethod
    def of(
        cls,
        model: Diffusion,
        found: Named,
        estimate: Named,
        late: Array,
        limited: Array,
        removed: bool,
    ) -> "Study":
        strength = model.scaled(estimate)[0]
        known = np.isfinite(strength)
        family, row = model.timing.measure.family, row_of(strength)
        shape = signs.model_shape(family, row, late)
        # Where few trials are late, one more changes the shape a lot, and their number is not sure.
        doubt = shape - signs.model_shape(family, row, late + limited / np.maximum(found["n"], 2))
        own = {**found, **{name: found[name] - at for name, at in zip(SHAPE, shape, strict=True)}}
        return cls(model, own | {"n": found["n"] * known}, abs(strength), late, doubt, removed)

    def findings(self, columns: Sequence[Mapping[str, Array]]) -> list[Finding]:
        """`columns` has, for each way to split the study, a mask of each condition's cells."""
        examined = self.signs["n"] > 0
        if not examined.any():
            return []
        found: dict[str, list[Finding]] = {}
        # Fast errors in one condition and slow ones in another would cancel in the whole.
        for label, cells in self._split(columns, examined).items():
            for one in self._explain(cells & examined, strict=True):
                found.setdefault(one.name, []).append(
                    replace(one, cells=cells, conditions=(label,))
                )
        if not found:
            whole = self._explain(examined, strict=examined.sum() < _FEW_CELLS)
            return [replace(one, cells=np.ones(len(examined), bool)) for one in whole]
        return [_merged(same) for same in found.values()]

    def _split(
        self, columns: Sequence[Mapping[str, Array]], examined: Array
    ) -> Mapping[str, Array]:
        """The conditions whose signs differ most, if any clearly do."""
        best: Mapping[str, Array] = {}
        least = 1e-3 / max(len(columns), 1)
        for column in columns:
            levels = {name: cells for name, cells in column.items() if (cells & examined).any()}
            if len(levels) < 2:
                continue
            pooled = [self._pooled(cells & examined)[:2] for cells in levels.values()]
            means = np.array([mean for mean, _ in pooled])
            precisions = np.linalg.inv([covariance for _, covariance in pooled])
            centre = np.linalg.solve(precisions.sum(0), np.matvec(precisions, means).sum(0))
            distance = np.vecdot(means - centre, np.matvec(precisions, means - centre)).sum()
            if (chance := chdtrc(means.size - len(centre), distance)) < least:
                best, least = levels, chance
        return best

    def _pooled(self, cells: Array) -> tuple[Array, Array, list[int], float]:
        """The mean signs of these cells, their covariance in the model, `nodes` and `late`."""
        n, nodes = self.signs["n"][cells], self.model.outcomes.nodes
        share, place = n / n.sum(), np.interp(self.strength[cells], nodes, range(len(nodes)))
        # Each third of the trials is taken at the node nearest its middle.
        order = place.argsort()
        thirds = np.rint(place[order][share[order].cumsum().searchsorted(_THIRDS)]).astype(int)
        # On a coarse grid, so that the tables for a deadline are made once.
        late = (round(20 * float(share @ self.late[cells]) ** 0.5) / 20) ** 2
        _, scatter, bias = _signatures(self.model, int(thirds[1]), late)
        mean = np.array([self.signs[name][cells] for name in (*ERRORS, *SHAPE, EXCESS)]) @ share
        each = n.mean()
        mean[len(ERRORS) : -1] -= bias / each
        variance = max(float(share @ self.signs["variance"][cells]), 1e-12)
        errors = variance * (_WEIGHTS @ _WEIGHTS.T) / BANDS
        # One stray error among the first few trials is not as rare as a normal law has it.
        errors += np.diag(errors.diagonal() * np.array([0, 2, 8, 32, 2])) / (
            variance * n.sum() / 4 + 1
        )
        covariance = np.eye(len(mean))
        covariance[: len(ERRORS), : len(ERRORS)] = errors
        covariance[len(ERRORS) : -1, len(ERRORS) : -1] = scatter * (1 + 8 / each)
        covariance /= min(n.sum(), _MOST_TRIALS)
        doubt = self.doubt[:, cells] @ share
        covariance[len(ERRORS) : -1, len(ERRORS) : -1] += np.outer(doubt, doubt)
        return mean, covariance, thirds.tolist(), late

    def _explain(self, cells: Array, strict: bool) -> list[Finding]:
        mean, covariance, nodes, late = self._pooled(cells)
        signatures = np.mean([_signatures(self.model, node, late)[0] for node in nodes], 0)
        whiten, listed = (
            np.linalg.inv(np.linalg.cholesky(covariance)),
            departures(self.model.outcomes),
        )
        for part in np.split(whiten, [len(ERRORS), -1]):
            part /= np.sqrt(
                1 + _ROUGHNESS**2 * max(np.square(part @ mean).sum() - 3 * len(part), 0)
            )
        evidence = _Evidence(whiten @ mean, signatures[:, :-1] @ whiten.T, nodes, late)
        causes = np.array([departure.cause for departure in listed])
        found = []
        if (bias := self._bias(cells, signatures[:, -1], causes)) is not None:
            found.append(self._finding(BIAS, (bias, ()), True, cells, evidence))
            # A bias gives fast errors too, which then need no cause of their own.
            evidence = evidence._replace(observed=evidence.observed - evidence.expected[bias])
        for order, (name, choice) in enumerate(_select(evidence, causes, strict).items()):
            found.append(self._finding(name, choice, order == 0, cells, evidence))
        return [one for one in found if one.bends]

    def _bias(self, cells: Array, expected: Array, causes: Array) -> int | None:
        """The bias whose size best fits how much sooner one response comes, if one clearly does.
        People may favour different responses, so only the size of each cell's lead counts."""
        if (
            "side" not in self.signs
            or not (cells := cells & (self.signs["side variance"] > 0)).any()
        ):
            return None
        n, lead = self.signs["n"][cells], self.signs["side"][cells]
        noise = self.signs["side variance"][cells] * _WEIGHTS[EARLY].var() / n
        together = lead.sum() ** 2 / noise.sum()
        if min(chdtrc(len(n), (lead**2 / noise).sum()), chdtrc(1, together)) > 1e-3:
            return None
        size = max(np.average(lead**2 - noise, weights=n), np.average(lead, weights=n) ** 2) ** 0.5
        return int(np.where(causes == Cause.BIAS, abs(expected - size), np.inf).argmin())

    def _finding(
        self, name: str, choice: _Choice, first: bool, cells: Array, evidence: _Evidence
    ) -> Finding:
        at, others = choice
        harms = [
            _harm(self.model, at, node, evidence.late, self.removed) for node in evidence.nodes
        ]
        scale = float(np.median(self.signs["scale"][cells]))
        true, bias, se = np.median(harms, 0) * scale ** np.array([-0.5, 0.5, 1])
        se *= (_REFERENCE_TRIALS / np.median(self.signs["n"][cells])) ** 0.5
        area = self.model.scaled({"drift": true[0], "boundary": true[1]})[1]
        # What a bias is a share of. A drift near zero has no size of its own, and nor has ndt.
        slight = self.model.unscaled(0.5, area, 0)[0]
        size = np.array([max(abs(true[0]), slight), true[1], min(_USUAL_NDT, 3 * true[2])])
        least = _NEGLIGIBLE if first else _MINOR
        matters = abs(bias) >= np.clip(_HARMFUL * se, least * size, _GROSS * size)
        bends = {_BENT[which]: float(bias[which]) for which in np.flatnonzero(matters)}
        departure = departures(self.model.outcomes)[at]
        return Finding(name, departure, others, cells, (), bends, area, true[2])


def _select(evidence: _Evidence, causes: Array, strict: bool) -> dict[str, _Choice]:
    """For each mark that the signs need: the best departure, and the other causes that would do.

    Departures are taken to add. One mark enters at a time, and the earlier ones are then refitted.
    """
    members = {name: np.isin(causes, own) for name, own in MARKS.items()}
    usual = np.where(causes == Cause.DRIFT_SD, _DRIFT_BAR, _BAR)
    of_responses = ~np.isin(causes, (Cause.NONE, Cause.NDT_RANGE, Cause.CUT, Cause.SLOW_LAPSES))
    chosen: dict[str, int] = {}

    def misfits(without: str = "") -> Array:
        """The χ² with each departure beside those chosen. The first is with none."""
        others = [at for name, at in chosen.items() if name != without]
        squares = np.square(
            evidence.observed - evidence.expected[others].sum(0) - evidence.expected
        )
        # The shape of RTs has many causes, so it alone must not make a case about the responses.
        responses = squares[:, : len(ERRORS)].sum(1) + squares[:, -1]
        against = responses > responses[0] + (-_BAR / 2 if others else _BAR / 2)
        return np.where(against & of_responses, np.inf, squares.sum(1))

    def best(name: str, misfit: Array) -> int:
        own = np.flatnonzero(members[name])
        return int(own[(misfit + usual)[own].argmin()])

    for _ in members:
        misfit = misfits()
        gain = misfit[0] - misfit - (_HIGH_BAR if strict or chosen else usual)
        entries = {
            n: best(n, misfit) for n, own in members.items() if own.any() and n not in chosen
        }
        name = max(entries, key=lambda n: gain[entries[n]], default="")
        if not name or gain[entries[name]] <= 0:
            break
        chosen[name] = entries[name]
        for name in 3 * list(chosen) if len(chosen) > 1 else ():
            chosen[name] = best(name, misfits(name))
    found = {}
    for name, at in chosen.items():
        misfit = misfits(name)
        # Later marks may have left an earlier one with nothing to explain.
        if misfit[0] - misfit[at] > usual[at]:
            near = causes[np.argsort(misfit)][np.sort(misfit) < misfit[at] + 4]
            skipped = causes[at], Cause.NONE, Cause.BIAS
            found[name] = at, tuple(dict.fromkeys(Cause(c) for c in near if c not in skipped))
    return found


def _merged(same: Sequence[Finding]) -> Finding:
    """One finding for several conditions, with the figures of the one that it bends most."""
    worst = max(
        same, key=lambda one: [abs(one.bends.get(p, 0)) for p in ("boundary", "drift", "ndt")]
    )
    bends = {name: value for one in (*same, worst) for name, value in one.bends.items()}
    cells, conditions = np.any([one.cells for one in same], 0), [one.conditions[0] for one in same]
    return replace(worst, cells=cells, conditions=tuple(conditions), bends=bends)


@lru_cache(maxsize=512)
def _signatures(model: Diffusion, node: int, late: float) -> tuple[Array, Array, Array]:
    """(departures, signs + 1): how each moves the signs, and the lead of the favoured response.
    Then, for one trial of the plain model, the covariance and the bias of `SHAPE`."""
    outcomes = model.outcomes
    found = profiles(model.timing.measure.family, outcomes, outcomes.nodes[node])
    times, first, second = found.bands(late).swapaxes(0, 1)
    moments = times @ signs.l_weights(_MIDDLES).T / BANDS
    ratios = moments[:, 1:] / moments[:, :1]
    excess = outcomes.excess(first.mean(1), second.mean(1))
    table = np.column_stack(
        [first @ _WEIGHTS.T / BANDS, ratios, excess, second @ _WEIGHTS[EARLY] / BANDS]
    )
    # The influence of a trial in each band, on each L-moment and so on their ratios.
    influence = np.cumsum(signs.l_weights(EDGES[:-1]) * np.diff(times[0], prepend=times[0, 0]), 1)
    influence = (influence - influence.mean(1, keepdims=True)) / moments[0, 0]
    own = influence[1:] - ratios[0, :, None] * influence[0]
    return table - table[0], own @ own.T / BANDS, -own @ influence[0] / BANDS


@lru_cache(maxsize=4096)
def _harm(model: Diffusion, at: int, node: int, late: float, removed: bool) -> Array:
    """(3, 3): the true values, biases and standard errors of drift, boundary and ndt, where RTs
    have an L-scale of 1 s. In place of the true ndt is the SD of decision time."""
    outcomes, family = model.outcomes, model.timing.measure.family
    found = profiles(family, outcomes, outcomes.nodes[node])
    strength = found.strengths[[at, 0]]
    times, agreement, _ = found.bands(late, _SAMPLE)[[at, 0]].swapaxes(0, 1)
    area = 1 / (times * np.linspace(-1, 1, _SAMPLE)).mean(1)
    # Later by a constant, since the summaries take no time under zero.
    rt = 100 + area[:, None] * times
    trials = Trials({"rt": rt.ravel(), **outcomes.columns(agreement.ravel())}, np.full(2, _SAMPLE))
    summaries: dict[str, Values] = model.summarize(trials) | {"n": np.full(2, _REFERENCE_TRIALS)}
    if "n_accuracy" in summaries:
        summaries["n_accuracy"] = np.rint(summaries["n_accuracy"] * _REFERENCE_TRIALS / _SAMPLE)
    if late:
        missed = np.nan if removed else _REFERENCE_TRIALS * late / (1 - late)
        summaries |= {
            "deadline": rt[:, -1] + (rt[:, -1] - rt[:, -BANDS // 10]) / 2,
            "n_missed": missed,
            "lapses": 0,
        }
    plain = {
        name: value
        for name, value in summaries.items()
        if not name.endswith(("skew_rt", "kurtosis_rt", "slope_rt"))
    }
    fitted: Distribution = bootstrap(model, plain, n_resamples=100, workers=1)
    true = np.array(model.unscaled(strength, area, np.full(2, 100.0)))
    error = np.array([fitted.estimate[name] for name in _BENT]) - true
    low, high = np.array([fitted.interval(0.68)[name] for name in _BENT]).swapaxes(0, 1)
    true[2] = area * family.moments(strength)[1] ** 0.5
    # The plain model's error is that of the bands, and so is taken off.
    return np.array([true[:, 0], error[:, 0] - error[:, 1], (high - low)[:, 0] / 2])
