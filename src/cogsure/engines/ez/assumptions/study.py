"""Which of an EZ diffusion's assumptions a study breaks, and how far that bends its estimates.

The study's `signs` are set beside those of each of the `departures`. The few that best explain them
are kept, and each is put through the model's own estimator to see what it does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from cogsure.core.arrays import Array
from cogsure.engines.ez.assumptions import signs
from cogsure.engines.ez.assumptions.causes import Choice, Evidence
from cogsure.engines.ez.assumptions.harm import Cell, Harm, assess
from cogsure.engines.ez.assumptions.signs import EARLY, ERRORS, EXCESS, SHAPE
from cogsure.models.base.ez import Named
from cogsure.models.diffusion.departures import BANDS, EDGES, Cause, Departure, departures, profiles
from cogsure.models.diffusion.ez_diffusion import EZDiffusion
from cogsure.models.timing.tables import row_of
from cogsure.models.timing.window import limit

BIAS = "response bias"

# In fewer cells than this, any chance departure looks harmful, so the bar for evidence is higher.
_FEW_CELLS = 10
# The departures are idealised, so no study is taken to tell them apart better than so many trials.
_MOST_TRIALS = 20_000
# Nor is a departure's mark taken to be right to better than this share of its size.
_ROUGHNESS = 0.1
_THIRDS = np.array([1, 3, 5]) / 6
# For marks that a second cause may only seem to have: a weighting that must show low agreement.
_SHOWN_BY = {"slow errors": -1, "fast errors": 2}
# The power of each weighting, halved: how many errors it takes for its law to be near normal.
_NARROWNESS = np.array([0, 2, 8, 32, 2])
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
    harm: Harm


@dataclass(frozen=True)
class Study:
    """A fit's cells, each with its signs."""

    model: EZDiffusion
    signs: Named
    strength: Array
    late: Array
    #: (3, cells): how far the model's `SHAPE` may be out in all cells alike.
    doubt: Array
    #: The share of missed trials that the fit was given, NaN for none; and whether it took some
    #: of them for lapses.
    missed: Array
    lapses: Array

    @classmethod
    def of(
        cls, model: EZDiffusion, found: Named, estimate: Named, window: Named, late: Array
    ) -> "Study":
        """From the cells' signs, estimates, windows, and numbers of trials past the deadline."""
        strength, n = model.scaled(estimate)[0], np.maximum(found["n"], 1)
        family, row = model.timing.measure.family, row_of(strength)
        early = np.nan_to_num(window.get("n_early", 0)) * (found["n"] > 0)
        late, early, one = (
            count / (n + late + early) for count in (late, early, limit(window) > 0)
        )
        shape = signs.model_shape(family, row, late, early)
        # Where few trials are late, one more changes the shape a lot, and their number is not sure.
        doubt = shape - signs.model_shape(family, row, late + one, early)
        own = {name: found[name] - at for name, at in zip(SHAPE, shape, strict=True)}
        own["n"] = found["n"] * np.isfinite(strength)
        missed, lapses = window.get("n_missed", np.nan * n), window.get("lapses", 0 * n)
        return cls(
            model, {**found, **own}, abs(strength), late, doubt, missed / (n + missed), lapses
        )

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
        """The mean signs of these cells, their covariance in the model, the model's nodes that
        stand for them, and their share of late trials."""
        n, nodes = self.signs["n"][cells], self.model.outcomes.nodes
        share, place = n / n.sum(), np.interp(self.strength[cells], nodes, range(len(nodes)))
        # Each third of the trials is taken at the node nearest its middle.
        order = place.argsort()
        thirds = np.rint(place[order][share[order].cumsum().searchsorted(_THIRDS)]).astype(int)
        late = _coarse(share @ self.late[cells])
        _, scatter, bias = _signatures(self.model, int(thirds[1]), late)
        mean = np.array([self.signs[name][cells] for name in (*ERRORS, *SHAPE, EXCESS)]) @ share
        each = n.mean()
        mean[len(ERRORS) : -1] -= bias / each
        variance = max(float(share @ self.signs["variance"][cells]), 1e-12)
        errors = variance * (_WEIGHTS @ _WEIGHTS.T) / BANDS
        # One stray error among the first few trials is not as rare as a normal law has it.
        errors += np.diag(errors.diagonal() * _NARROWNESS) / (variance * n.sum() / 4 + 1)
        covariance = np.eye(len(mean))
        covariance[: len(ERRORS), : len(ERRORS)] = errors
        # The higher L-moments of a small cell scatter more than their large-sample law says.
        covariance[len(ERRORS) : -1, len(ERRORS) : -1] = scatter * (1 + 8 / each)
        covariance /= min(n.sum(), _MOST_TRIALS)
        doubt = self.doubt[:, cells] @ share
        covariance[len(ERRORS) : -1, len(ERRORS) : -1] += np.outer(doubt, doubt)
        return mean, covariance, thirds.tolist(), late

    def _explain(self, cells: Array, strict: bool) -> list[Finding]:
        mean, covariance, nodes, late = self._pooled(cells)
        signatures = np.mean([_signatures(self.model, node, late)[0] for node in nodes], 0)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        for part in np.split(whiten, [len(ERRORS), -1]):
            beyond_noise = max(np.square(part @ mean).sum() - 3 * len(part), 0)
            part /= np.sqrt(1 + _ROUGHNESS**2 * beyond_noise)
        causes = np.array([departure.cause for departure in departures(self.model.outcomes)])
        evidence, found = Evidence(whiten @ mean, signatures[:, :-1] @ whiten.T, causes), []
        if (bias := self._bias(cells, signatures[:, -1], evidence)) is not None:
            found.append(self._finding(BIAS, Choice(bias), True, cells, late))
            # A bias gives fast errors too, which then need no cause of their own.
            evidence = replace(evidence, observed=evidence.observed - evidence.expected[bias])
        for order, (name, choice) in enumerate(evidence.explain(strict).items()):
            if not (order and name in _SHOWN_BY and mean[: len(ERRORS)][_SHOWN_BY[name]] > 0):
                found.append(self._finding(name, choice, order == 0, cells, late))
        return [one for one in found if one.harm.bends]

    def _bias(self, cells: Array, expected: Array, evidence: Evidence) -> int | None:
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
        error = np.hypot(_ROUGHNESS * size, noise.sum() ** 0.5 / len(n))
        # The lead hardly grows once a bias is large, and then the other signs tell its size.
        misfit = np.square(evidence.observed - evidence.expected).sum(1)
        misfit += np.square((expected - size) / error)
        return int(np.where(evidence.causes == Cause.BIAS, misfit, np.inf).argmin())

    def _finding(
        self, name: str, choice: Choice, first: bool, cells: Array, late: float
    ) -> Finding:
        missed = self.missed[cells].mean()
        typical = Cell(
            float(np.median(self.strength[cells])),
            float(np.median(self.signs["n"][cells])),
            float(np.median(self.signs["scale"][cells])),
            late if np.isnan(missed) else max(late, _coarse(missed)),
            bool(np.isnan(missed) or self.lapses[cells].mean() > 0.5),
        )
        departure = departures(self.model.outcomes)[choice.at]
        harm = assess(self.model, choice.at, typical, first)
        return Finding(name, departure, choice.others, cells, (), harm)


def _coarse(share: float) -> float:
    """On a grid, so that the tables for a deadline are made once."""
    return (round(20 * float(share) ** 0.5) / 20) ** 2


def _merged(same: Sequence[Finding]) -> Finding:
    """One finding for several conditions. The one whose drift it bends most leads."""
    same = sorted(same, key=lambda one: -abs(one.harm.bends.get("drift", 0)))
    bends = {name: bend for one in same[::-1] for name, bend in one.harm.bends.items()}
    return replace(
        same[0],
        cells=np.any([one.cells for one in same], 0),
        conditions=tuple(one.conditions[0] for one in same),
        harm=same[0].harm._replace(bends=bends),
    )


@lru_cache(maxsize=512)
def _signatures(model: EZDiffusion, node: int, late: float) -> tuple[Array, Array, Array]:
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
