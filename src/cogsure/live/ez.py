"""The tracker for EZ models: the screen, summaries and bootstrap of `fit`, trial by trial."""

from array import array
from collections.abc import Mapping
from math import isnan
from typing import Any

import numpy as np

from cogsure.distribution import Distribution
from cogsure.engines.bootstrap import bootstrap
from cogsure.inference.screening import MISSING, Screening
from cogsure.live.tally import Tally
from cogsure.models import custom_ez
from cogsure.models.cdm import CDM
from cogsure.models.custom_summaries import Statistic
from cogsure.models.ddm import DDM
from cogsure.models.ez import EZModel
from cogsure.models.frequencies import FrequencyModel
from cogsure.models.trials import Trials

# Up to here, going through every trial costs no more than going through the tally.
EXACT_TRIALS = 2500


class EZTracker:
    """One condition of an EZ model."""

    def __init__(self, model: EZModel, screening: Screening, seed: int = 0) -> None:
        self._model, self._screening, self._seed = model, screening, seed
        self._layout = model.layouts[0]
        self._values = array("d")
        self._tally = Tally(self._layout.columns, screening) if _made_of_sums(model) else None
        self._answered = self.trials = 0
        #: What the screen left out of the latest distribution.
        self.screened: dict[str, int] = {}

    def add(self, trial: Mapping[str, Any]) -> None:
        self.trials += 1
        values = [trial[column.name] for column in self._layout.columns]
        if any(map(isnan, values)):
            return
        self._answered += 1
        if self._tally:
            self._tally.add(values)
        if not self._tallied:
            self._values.extend(values)

    def distribution(self) -> Distribution:
        kept, lost = self._screening.apply(self._trials(), self._layout)
        self.screened = {why: int(count[0]) for why, count in lost.items() if why != MISSING}
        summaries = {name: value[0] for name, value in self._model.summarize(kept).items()}
        return bootstrap(self._model, summaries, rng=self._seed)

    def fresh(self) -> "EZTracker":
        return EZTracker(self._model, self._screening, self._seed)

    @property
    def _tallied(self) -> bool:
        return self._tally is not None and self._answered > EXACT_TRIALS

    def _trials(self) -> Trials:
        if self._tally and self._tallied:
            return self._tally.trials()
        names = [column.name for column in self._layout.columns]
        table = np.array(self._values).reshape(-1, len(names))
        return Trials.grouped(dict(zip(names, table.T, strict=True)), np.zeros(len(table)), 1)


def _made_of_sums(model: EZModel) -> bool:
    """Quantiles, a user's own statistics and unknown models need the trials themselves."""
    if isinstance(model, DDM | CDM):
        return not model.robust
    if isinstance(model, custom_ez.EZModel):
        return not any(isinstance(part, Statistic) for part in model._parts)
    return isinstance(model, FrequencyModel)
