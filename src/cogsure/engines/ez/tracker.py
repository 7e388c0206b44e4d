"""The tracker for EZ models: the screen, summaries and bootstrap of `fit`, trial by trial."""

from array import array
from collections.abc import Mapping
from dataclasses import replace
from math import isnan

import numpy as np

from cogsure.core.trials import Trials
from cogsure.distribution import Distribution, Flag
from cogsure.engines.ez.bootstrap import bootstrap
from cogsure.engines.ez.summarizer import Summarizer
from cogsure.engines.ez.tally import Tally
from cogsure.engines.ez.unseen import UNSEEN
from cogsure.engines.screening import MISSING, Screening
from cogsure.engines.tracker import Tracker

# Up to here, going through every trial costs no more than going through the tally.
EXACT_TRIALS = 2500

_ABRUPT = Flag(
    "RTs end abruptly",
    "They are fitted as cut off at a deadline. Add each time-out as rt=None, or give deadline=.",
)


class EZTracker(Tracker):
    def __init__(self, summarizer: Summarizer, screening: Screening, seed: int = 0) -> None:
        self._summarizer, self._screening, self._seed = summarizer, screening, seed
        self.columns = summarizer.model.layouts[0].columns
        self._values = array("d")
        self._tally = Tally(self.columns, screening) if summarizer.model.additive else None
        self._missing = self.trials = 0

    def add(self, trial: Mapping[str, float]) -> None:
        self.trials += 1
        values = [trial[column.name] for column in self.columns]
        self._missing += any(map(isnan, values))
        if self._tally:
            self._tally.add(values)
        if not self._tallied:
            self._values.extend(values)

    def distribution(self) -> Distribution:
        summarizer = self._summarizer
        observed = summarizer.observe(self._trials(), self._screening)[1]
        found = summarizer.conclude(observed, self._screening)
        screened = {why: int(count[0]) for why, count in observed.excluded.items()}
        # The condition counts those for itself.
        self.screened = screened | {MISSING: screened[MISSING] - self._missing}
        summaries = {name: value[0] for name, value in found.summaries.items()}
        result: Distribution = bootstrap(summarizer.model, summaries, rng=self._seed)
        missed, noticed = np.nansum(found.window.get("n_missed", 0)), bool(found.noticed[0])
        late = summarizer.late(found.summaries) if missed else 0
        self.allowed_for = float(np.sum(summarizer.allowed_for(found.window, late)))
        own = {_ABRUPT: noticed and not missed}
        if not summarizer.repairs:
            own = {UNSEEN: not summarizer.own_deadline and bool(missed > 1 or noticed)}
        return replace(result, check=lambda: {**result.check(), **own})

    def fresh(self) -> "EZTracker":
        return EZTracker(self._summarizer, self._screening, self._seed)

    @property
    def _tallied(self) -> bool:
        return self._tally is not None and self.trials > EXACT_TRIALS

    def _trials(self) -> Trials:
        if self._tally and self._tallied:
            return self._tally.trials()
        names = [column.name for column in self.columns]
        table = np.array(self._values).reshape(-1, len(names))
        return Trials.grouped(dict(zip(names, table.T, strict=True)), np.zeros(len(table)), 1)
