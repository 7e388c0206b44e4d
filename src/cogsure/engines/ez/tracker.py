"""The tracker for EZ models: the screen, summaries and bootstrap of `fit`, trial by trial."""

from array import array
from collections.abc import Mapping
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from cogsure.core.trials import Trials
from cogsure.distribution import Distribution, Flag
from cogsure.engines.ez.bootstrap import bootstrap
from cogsure.engines.ez.tally import Tally
from cogsure.engines.ez.timeouts import allowed_for, conclude, late_trials, observe, own_deadline
from cogsure.engines.ez.unseen import UNSEEN
from cogsure.engines.screening import MISSING, Screening
from cogsure.models.base.ez import EZModel
from cogsure.models.base.frequencies import FrequencyModel
from cogsure.models.custom import ez as custom_ez
from cogsure.models.custom.summaries import Statistic
from cogsure.models.diffusion.cdm import CDM
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.ez_diffusion import Diffusion

# Up to here, going through every trial costs no more than going through the tally.
EXACT_TRIALS = 2500

_ABRUPT = Flag(
    "RTs end abruptly",
    "They are fitted as cut off at a deadline. Add each time-out as rt=None, or give deadline=.",
)


class EZTracker:
    """One condition of an EZ model."""

    def __init__(self, model: EZModel, screening: Screening, seed: int = 0) -> None:
        self._model, self._screening, self._seed = model, screening, seed
        self._layout = model.layouts[0]
        self._values = array("d")
        self._tally = Tally(self._layout.columns, screening) if _made_of_sums(model) else None
        self._missing = self.trials = 0
        #: What the screen left out of the latest distribution.
        self.screened: dict[str, int] = {}
        #: How many of the trials left out the estimate allows for, as too slow.
        self.allowed_for = 0.0

    def add(self, trial: Mapping[str, Any]) -> None:
        self.trials += 1
        values = [trial[column.name] for column in self._layout.columns]
        self._missing += any(map(isnan, values))
        if self._tally:
            self._tally.add(values)
        if not self._tallied:
            self._values.extend(values)

    def distribution(self) -> Distribution:
        observed = observe(self._model, self._trials(), self._screening)[1]
        found = conclude(self._model, observed, self._screening)
        self.screened = {why: int(count[0]) for why, count in observed.excluded.items()}
        # The condition counts those for itself.
        self.screened[MISSING] -= self._missing
        summaries = {name: value[0] for name, value in found.summaries.items()}
        result: Distribution = bootstrap(self._model, summaries, rng=self._seed)
        missed = float(np.nansum(found.window.get("n_missed", 0)))
        if isinstance(self._model, Diffusion):
            late = late_trials(self._model, found.summaries)[0] if missed else 0
            self.allowed_for = float(allowed_for(missed, late))
            own = {_ABRUPT: bool(found.noticed[0]) and not missed}
        elif own_deadline(self._model):
            self.allowed_for, own = missed, {}
        else:
            own = {UNSEEN: missed > 1 or bool(found.noticed[0])}
        return replace(result, check=lambda: {**result.check(), **own})

    def fresh(self) -> "EZTracker":
        return EZTracker(self._model, self._screening, self._seed)

    @property
    def _tallied(self) -> bool:
        return self._tally is not None and self.trials > EXACT_TRIALS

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
