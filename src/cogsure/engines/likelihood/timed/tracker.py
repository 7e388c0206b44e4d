"""The tracker for a timed model. A whole fit takes longer than a frame, so each trial moves the
estimate a few steps on from the last, and the interval is the normal one."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import SIDE, Column
from cogsure.core.trials import Trials
from cogsure.distribution import Distribution
from cogsure.engines import lattice
from cogsure.engines.likelihood.timed.groups import group_timed
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood
from cogsure.engines.likelihood.timed.windows import see
from cogsure.engines.screening import MISSING, Screening
from cogsure.engines.solver import climb
from cogsure.engines.tracker import Tracker

# With fewer trials than this for each parameter, the normal interval is far too narrow.
_LEAST = 6
_STEPS, _DRAWS = 2, 1000


class TimedTracker(Tracker):
    def __init__(self, likelihood: TimedLikelihood, screening: Screening, seed: int) -> None:
        self._likelihood, self._screening, self._seed = likelihood, screening, seed
        model = likelihood.timed
        rt, outcome = model.outcomes
        # A biased model needs to know which response it was, and which was due.
        sides = [Column("response", "binary"), Column("stimulus", "binary")]
        self.columns = (rt, *(sides if model.biased else [outcome]), *model.inputs)
        self._table: Array = np.empty((0, len(self.columns)))
        self._point: Array | None = None

    def add(self, trial: Mapping[str, float]) -> None:
        table = self._table = np.vstack([self._table, [trial[one.name] for one in self.columns]])
        likelihood, model = self._likelihood, self._likelihood.timed
        columns = {
            column.name: values for column, values in zip(self.columns, table.T, strict=True)
        }
        if model.biased:
            side = columns[SIDE] = columns.pop("response")
            columns[model.outcomes[1].name] = 1 - abs(side - columns.pop("stimulus"))
        windows = see(model, Trials.grouped(columns, np.zeros(len(table)), 1), self._screening)
        screened = {why: int(count[0]) for why, count in windows.screened.excluded.items()}
        # The condition counts those for itself.
        self.screened = screened | {MISSING: screened[MISSING] - int(np.isnan(table).any(1).sum())}
        self.allowed_for = float(np.sum(windows.screened.unanswered))
        if (size := int(windows.screened.kept.counts[0])) < _LEAST * len(model.free):
            self._point = None
            return
        (group,) = group_timed(likelihood, windows).groups
        y, n, space = group.y, group.n, likelihood.space
        start = likelihood.starts(y, n)[:, 0] if self._point is None else self._point
        self._point = climb(
            likelihood.evaluate, space, (y, n), likelihood.feasible(start, y, n), 1e-3, steps=_STEPS
        ).points
        self._n, self._size = n, size

    def distribution(self) -> Distribution:
        model, space = self._likelihood.timed, self._likelihood.space
        if self._point is None:
            draws = np.full((len(model.free), 1, 1), np.nan)
            estimate = draws[:, 0, 0]
        else:
            estimate = space.natural(self._point[0])
            # At no contaminants the information is infinite, though one in n cannot be ruled out.
            inside = dict(zip(model.free, estimate, strict=True))
            for name in inside.keys() & {"contaminants", "fast_guesses"}:
                inside[name] = max(inside[name], 1 / self._size)
            information = self._likelihood.information(space.points(inside)[None], self._n)[0]
            steps = np.linalg.cholesky(space.covariance(information)) @ lattice.normal(
                len(estimate), _DRAWS, self._seed
            )
            draws = space.natural(self._point + steps.T).T[:, None]
        return Distribution(
            model.parameters,
            dict(zip(model.free, estimate.tolist(), strict=True)),
            lambda _: draws.copy(),
            draws.shape[2],
            "normal",
            workers=1,
            conventions=model.description,
        )

    def fresh(self) -> "TimedTracker":
        return TimedTracker(self._likelihood, self._screening, self._seed)
