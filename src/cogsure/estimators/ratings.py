"""The estimator of `RatingSDT`, whose data or plan say how many ratings there are."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.dataset import Dataset, Design
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.distribution import Flag, Flags
from cogsure.engines.likelihood.tables.experiment import TableExperiment
from cogsure.engines.likelihood.tables.likelihood import TableLikelihood
from cogsure.engines.screening import Screening
from cogsure.engines.tracker import Tracker
from cogsure.estimators.tables import TableCells, TableEstimator
from cogsure.models.base.ez import Named
from cogsure.models.perception.rating_sdt import RatingSDT, ratings_named, separation

_BELOW_CHANCE = Flag(
    "below chance",
    "Noise clearly gets higher ratings than signal. If 1 means sure yes in these data, turn the "
    'scale round with coding={"response": "reversed"} (--coding response=reversed). Check the '
    "coding of signal too.",
)
_UNUSED = Flag(
    "unused rating",
    "The criteria on its two sides are then equal, or the last one lies at the end of its range. "
    "The other parameters are as for a scale without it.",
    harmless=True,
    usual=True,
)
_NO_OVERLAP = Flag(
    "no overlap",
    "Signal and noise share one rating at most, so the data set no upper limit to sensitivity. The "
    "estimate is one of many that fit; report the interval.",
)
_ALL_RECOLLECTED = Flag(
    "no sure false alarms",
    "Recollection alone can then explain the top rating, so the last criterion has no upper limit. "
    "The intervals allow for that.",
    harmless=True,
    usual=True,
)
_YES_OR_NO = Flag(
    "only two ratings",
    "One point of an ROC cannot show its shape, and so cannot fix d_prime either. Fit the "
    "equal-variance model (--variant equal-variance).",
    parameters=("d_prime",),
    unidentified=True,
)


class RatingCells(TableCells):
    model: RatingSDT

    @cached_property
    def counts(self) -> Array:
        """(cells, 2, ratings), noise first."""
        counts = np.zeros((len(self.n), 2, len(self.model.criteria) + 1))
        for group in self.grouped.groups:
            counts[group.cells[:, None], group.seen] = group.y.reshape(
                len(group.y), -1, counts.shape[2]
            )
        return counts

    def cautions(self) -> Flags:
        noise, signal = self.counts.swapaxes(0, 1)
        total, pairs = noise + signal, noise.sum(1) * signal.sum(1)
        # The rank-sum test, whose statistic gives the area under the observed ROC.
        area = np.vecdot(signal, noise.cumsum(1) - noise / 2) / pairs.clip(1)
        spread = 1 - ((total / total.sum(1, keepdims=True).clip(1)) ** 3).sum(1)
        variance = total.sum(1) * spread / 12 / pairs.clip(1)
        gap = np.where(pairs > 0, area - 0.5, 0)
        below = gap < -3 * np.sqrt(variance)
        # Weak cells can show a reversed scale only together.
        if gap.sum() < -3 * np.sqrt(variance[pairs > 0].sum()):
            below = gap < 0
        shaped = not {"sd_ratio", "recollection"}.isdisjoint(self.model.free)
        alone = self.joint is None
        return {
            _BELOW_CHANCE: below,
            _UNUSED: (total == 0).any(1) & (self.n > 0),
            _ALL_RECOLLECTED: ("recollection" in self.model.free)
            & (noise[:, -1] == 0)
            & (pairs > 0),
            _NO_OVERLAP: alone & (separation(self.counts) != 0),
            _YES_OR_NO: (alone and shaped) & ((total > 0).sum(1) == 2),
        }

    def curves(self, values: Named) -> dict[str, Any]:
        every = self._with_fixed(values)
        criteria = np.sort([every.pop(name) for name in self.model.criteria], axis=0).T
        return {"kinds": ["roc", "zroc"], "counts": self.counts, "criteria": criteria, "at": every}


class _Experiment(TableExperiment):
    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        signal = super().tabulate(columns)["signal"]
        return {"signal": signal.astype(int), "response": columns["response"] + 1}


@dataclass(frozen=True)
class RatingEstimator(TableEstimator):
    model: RatingSDT
    cells = RatingCells

    def adapted(self, data: Dataset) -> Self:
        # The reader gives every cell an entry for the top rating, used or not.
        top = np.nanmax(data.rows["response"], initial=1)
        return replace(self, model=self.model.with_ratings(self.model.ratings or int(top) + 1))

    def assuming(self, named: Collection[str] = ()) -> tuple[Model, Mapping[str, float]]:
        count = self.model.ratings or ratings_named([*named, *self.model.fixed])
        return self.model.with_ratings(count) if count else self.model, {}

    def pool(self, design: Callable[[], Design]) -> TableExperiment:
        read = design()
        return _Experiment(TableLikelihood(self.model, read.stimuli), read)

    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        if not self.model.ratings:
            raise InputError("A live run must know the scale: give RatingSDT(ratings=6), say.")
        # A trial's `stimulus` is then its signal.
        shown = {"signal": [0, 1]} if candidates is None else candidates
        return super().tracker(shown, parameters, screening, seed)
