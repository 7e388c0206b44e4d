"""The estimator of `Psychometric`, whose bounds come from the intensities that are shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.special import bdtr
from typing_extensions import Self

from cogsure.analysis.checks.predictions import CLEAR
from cogsure.core.arrays import Array
from cogsure.core.dataset import Dataset, Design
from cogsure.core.errors import InputError
from cogsure.core.works import Citation
from cogsure.distribution import Flag, Flags
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.fit import fit_groups
from cogsure.engines.likelihood.groups import Placed
from cogsure.engines.likelihood.joint.sharing import Sharing
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.scatter import POOL, discounted
from cogsure.engines.likelihood.tables.candidates import Candidates
from cogsure.engines.likelihood.tables.experiment import TableExperiment
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.likelihood.tables.sampling import TableCase
from cogsure.engines.screening import Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.estimator import Cells
from cogsure.estimators.tables import TableCells, TableEstimator
from cogsure.models.base.ez import Named
from cogsure.models.perception.psychometric import Psychometric

_WRONG_WAY = Flag(
    "runs the wrong way",
    "These responses change with intensity in the other direction than the curve does, so the "
    "estimates mean nothing. Check whether this person had the keys swapped.",
)
_BELOW_GUESSING = Flag(
    "below the guessing rate",
    "On the hardest trials, far fewer responses are 1 than guessing would give. If this is a "
    'yes/no task, give guess="free" or guess="lapse" (--guess); with m alternatives, give 1/m.',
)
_EXTRAPOLATED = Flag(
    "threshold outside the intensities",
    "No trial was on its far side, so it rests on the sigmoid's shape. Test a wider range.",
    parameters=("threshold",),
)
_TOO_STEEP = Flag(
    "too steep for these intensities",
    "The fitted curve rises with at most one intensity on the way, so narrower widths fit about as "
    "well. Report the intervals, and test more intensities near the threshold.",
    parameters=("width",),
    harmless=True,
)


class PsychometricCells(TableCells):
    model: Psychometric

    @cached_property
    def counts(self) -> Array:
        """(4, entries): the cell, intensity, responses of 1 and trials, by rising intensity."""
        parts = [np.empty((4, 0))]
        for group in self.grouped.groups:
            intensity = self.data.stimuli["intensity"][group.seen]
            own = np.array(np.broadcast_arrays(group.cells[:, None], intensity, group.y, group.n))
            parts.append(own[:, group.n > 0])
        found = np.hstack(parts)
        return found[:, np.lexsort(found[1::-1])]

    @cached_property
    def trends(self) -> tuple[Array, Array]:
        """Each cell's rank test of a change in the curve's direction: its sum and its variance."""
        _, _, y, n = self.counts
        trials, cell = self._total(n).clip(1), self.counts[0].astype(int)
        rank = n.cumsum() - n / 2
        rank -= (self._total(n * rank) / trials)[cell]
        rank /= trials[cell] * (-1 if self.model.falling else 1)
        rate = self._total(y) / trials
        excess = y - n * rate[cell]
        return self._total(excess * rank), self._total(n * rank**2) * rate * (1 - rate)

    @cached_property
    def placed(self) -> list[Placed]:
        return self._discounted(super().placed) if self.joint else self.placed_apart

    @cached_property
    def placed_apart(self) -> list[Placed]:
        return self._discounted(super().placed_apart)

    def cautions(self) -> Flags:
        (cell, intensity), model = self.counts[:2], self.model
        at = self._with_fixed(self.estimates.distribution.estimate)
        own = {name: values[cell.astype(int)] for name, values in at.items()}
        trend, variance = self.trends
        fitted = np.isfinite(at["threshold"]) & ~(backward := trend < -CLEAR * np.sqrt(variance))
        guess = model.guessing(own)
        sides = (
            self._total(side)
            for side in (intensity < own["threshold"], intensity > own["threshold"])
        )
        risen = (model.chance(intensity, own) - guess) / (1 - guess - own["lapse"]).clip(1e-9)
        rising = (risen > 0.05) & (risen < 0.95)
        alone = self.joint is None and "width" in model.free
        within = np.minimum(*sides) > 0
        return {
            _WRONG_WAY: backward,
            _BELOW_GUESSING: self._below_guessing & ~backward,
            _EXTRAPOLATED: fitted & ~within & ("threshold" in model.free),
            _TOO_STEEP: fitted & within & (self._total(rising) < 2) & alone,
        }

    def explained(self) -> Self:
        """Without the general notes on a width that a steep curve's own note accounts for."""
        steep, found = self.cautions()[_TOO_STEEP], self.estimates.distribution
        flags = {
            flag: mask & ~steep if flag.parameters == ("width",) else mask
            for flag, mask in found.flags.items()
        }
        distribution = replace(found, check=lambda: flags)
        return replace(self, estimates=replace(self.estimates, distribution=distribution))

    def at_performance(self, performance: float) -> Self:
        """The cells fitted again, so that the interval at this level is a profile's too."""
        if self.joint or "threshold" in self.model.fixed:
            raise InputError(
                "Under a formula or with a fixed threshold, the level is part of the model. Fit "
                f"again with Psychometric(performance={performance!r:.20})."
            )
        model = self.model.at_performance(performance).for_intensities(
            self.data.stimuli["intensity"]
        )
        groups = []
        for group in self.grouped.groups:
            table = TableLikelihood(model, cast(TableLikelihood, group.likelihood).stimuli)
            groups.append(replace(group, likelihood=table, nodes=search_nodes(table, table.units)))
        grouped = replace(self.grouped, model=model, groups=groups)
        estimates = fit_groups(grouped, self.settings)
        return replace(self, model=model, grouped=grouped, estimates=estimates).explained()

    def curves(self, values: Named) -> dict[str, Any]:
        level, at = self.settings.confidence_level, self._with_fixed(values)
        ends = self.estimates.distribution.interval(level).get("threshold", [at["threshold"]] * 2)
        return {
            "interval": np.transpose(ends),
            "level": level,
            "kinds": ["curve"],
            "counts": self.counts,
            "at": at,
            "model": self.model.options,
        }

    @property
    def _below_guessing(self) -> Array:
        """On each cell's hardest fifth of trials. It must be well below, since an unsteady
        observer's counts stray further than binomial ones."""
        cell, _, y, n = self.counts
        trials, own = self._total(n), cell.astype(int)
        harder = trials.cumsum()[own] - n.cumsum()
        harder = harder if self.model.falling else trials[own] - harder - n
        ones, shown = (self._total(part * (harder < trials[own] / 5)) for part in (y, n))
        guess = 0 if isinstance(self.model.guess, str) else self.model.guess
        return (bdtr(ones, shown.astype(int), guess) < 1e-4) & (ones < shown * guess / 2)

    def _discounted(self, placed: Sequence[Placed]) -> list[Placed]:
        """For a population, which would take overdispersion for differences between people. The
        study's median is steadier than each cell's own, and is 1 for binomial counts."""
        found = self.estimates.statistics.get("dispersion", np.ones(1))
        ratio = float(np.median(found[np.isfinite(found)])) if placed else 1
        return [one._replace(group=discounted(one.group, ratio)) for one in placed]

    def _total(self, values: Array) -> Array:
        return np.bincount(self.counts[0].astype(int), values, len(self.n))


class _Experiment(TableExperiment):
    """True values past the bounds that its intensities set are refused, and not moved to them."""

    def case(self, at: Mapping[str, float]) -> TableCase:
        self._require_reach(at)
        return super().case(at)

    def neighbourhoods(self, points: Sequence[Mapping[str, float]], most: int) -> list[Array]:
        for at in points:
            self._require_reach(at)
        return super().neighbourhoods(points, most)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        model = cast(Psychometric, self.likelihood.model).unbounded()
        table = TableLikelihood(model, self.likelihood.stimuli)
        return TableExperiment(table, self.design).simulate(rng, at)

    def _require_reach(self, at: Mapping[str, float]) -> None:
        for q in (q for q in self.parameters if not q.lower <= at[q.name] <= q.upper):
            raise InputError(
                f"{q.name} is {at[q.name]:g}, but these intensities can show it only from "
                f"{q.lower:g} to {q.upper:g}. Check their unit, or change them."
            )


@dataclass(frozen=True)
class PsychometricEstimator(TableEstimator):
    model: Psychometric
    cells = PsychometricCells

    def adapted(self, data: Dataset) -> Self:
        return replace(self, model=self.model.for_intensities(data.stimuli["intensity"]))

    def fit(self, data: Dataset, settings: Settings, sharing: Sharing | None = None) -> Cells:
        cells = cast(PsychometricCells, super().fit(data, settings, sharing)).explained()
        trend, variance = cells.trends
        if (
            trend.sum() < -CLEAR * np.sqrt(variance.sum())
            and not (trend > CLEAR * np.sqrt(variance)).any()
        ):
            way, fix = ("rise", "leave out") if self.model.falling else ("fall", "give")
            raise InputError(
                f"The responses of 1 {way} with intensity, and the curve cannot. If the task is "
                f"like that, {fix} falling=True (--falling). If 1 marks an error, give "
                'coding={"response": 0} (--coding response=0).'
            )
        if not self.model.overdispersed or settings.method != "calibrated":
            return cells
        words, works = cells.method.intervals
        words += (
            f". Where counts scattered more than binomial ones would (p < {POOL}), the deviance "
            "was divided by their Pearson dispersion and referred to the F distribution"
        )
        return replace(cells, method=cells.method._replace(intervals=Citation(words, works)))

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        if fitted:
            return self.pool(lambda: design)
        return _Experiment(TableLikelihood(self.model, design.stimuli), design)

    def pool(self, design: Callable[[], Design]) -> TableExperiment:
        read = design()
        model = self.model.for_intensities(read.stimuli["intensity"])
        return _Experiment(TableLikelihood(model, read.stimuli), read)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        model = self.model
        if candidates is not None:
            offered = Candidates(model, candidates).table.stimuli["intensity"]
            model = model.for_intensities(offered, prior=True)
        return TableEstimator(model).tracker(candidates, parameters, screening, seed)
