"""The tracker for a model that sees each trial: the fit of all the trials so far."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cogsure.core.columns import ORDER
from cogsure.core.trials import Trials
from cogsure.distribution import Distribution
from cogsure.engines.estimates import Settings
from cogsure.engines.likelihood.fit import fit_groups
from cogsure.engines.likelihood.trials.groups import group_trials
from cogsure.engines.likelihood.trials.likelihood import TrialLikelihood
from cogsure.engines.tracker import Tracker


class TrialTracker(Tracker):
    def __init__(self, likelihood: TrialLikelihood, seed: int) -> None:
        self._likelihood, self._seed = likelihood, seed
        self.columns = tuple(c for c in likelihood.model.layouts[0].columns if c.name != ORDER)
        self._rows: list[list[float]] = []

    def add(self, trial: Mapping[str, float]) -> None:
        self._rows.append([len(self._rows), *(trial[column.name] for column in self.columns)])

    def distribution(self) -> Distribution:
        names = [ORDER, *(column.name for column in self.columns)]
        table = np.reshape(self._rows, (-1, len(names)))
        # With hardly more trials than parameters, any fit is perfect.
        table = table[: len(table) * (np.isfinite(table).all(1).sum() > len(names) + 2)]
        rows = Trials(dict(zip(names, table.T, strict=True)), np.array([len(table)]))
        grouped = group_trials(self._likelihood, rows)
        one = replace(grouped, trials=grouped.trials.reshape(()))
        return fit_groups(one, Settings(rng=self._seed, workers=1)).distribution

    def fresh(self) -> "TrialTracker":
        return TrialTracker(self._likelihood, self._seed)
