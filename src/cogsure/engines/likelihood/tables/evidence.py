"""Several table models during one experiment: the evidence for each, and what would settle it."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np
from scipy.special import softmax
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.engines.likelihood.tables.tracker import TableTracker
from cogsure.engines.tracker import Tracker

# A model this far behind in log evidence still has a weight that rounding does not swamp.
_BEHIND = 7.0


class EvidenceTracker(Tracker):
    """Each model follows the same trials. They start equally probable."""

    models: Mapping[str, TableTracker]

    def __init__(self, trackers: Mapping[str, TableTracker]) -> None:
        for own in trackers.values():
            own.sharing = len(trackers)
        self.models = {name: own.fresh() for name, own in trackers.items()}
        first = next(iter(trackers.values()))
        self.columns, self.candidates = first.columns, first.candidates
        self._outcomes = first.outcomes
        _require_alike(trackers)
        for name, own in trackers.items():
            space = own.outcomes.table.space
            if not space.bounded.all():
                raise InputError(
                    f"The evidence for {name} is an average over its bounds, and "
                    f"{space.names[space.bounded.argmin()]} has none. Give the model bounds= that "
                    "span the values that people could have."
                )

    def fresh(self) -> Self:
        other = copy(self)
        other.models = {name: own.fresh() for name, own in self.models.items()}
        return other

    def add(self, trial: Mapping[str, float]) -> None:
        for own in self.models.values():
            own.add(trial)

    def probabilities(self) -> dict[str, float]:
        return dict(zip(self.models, softmax(self._evidence).tolist(), strict=True))

    def distribution(self) -> Distribution:
        """That of the most probable model."""
        return list(self.models.values())[self._evidence.argmax()].distribution()

    def next_stimulus(self, parameters: str | Sequence[str] | None = None) -> int:
        if parameters is not None:
            raise InputError(
                "With several models the aim is to tell them apart: name no parameter."
            )
        forecasts = np.array([own.forecast() for own in self.models.values()])
        weights = softmax(self._evidence.clip(self._evidence.max() - _BEHIND))
        # The mutual information of response and model. Once one model leads, that is in effect
        # the divergence between its forecast and those of the rivals that are left.
        mixed = self._outcomes.mixture(forecasts, weights)
        return int((weights @ self._outcomes.divergence(forecasts, mixed)).argmax())

    @property
    def _evidence(self) -> Array:
        return np.array([own.evidence for own in self.models.values()])


def _require_alike(trackers: Mapping[str, TableTracker]) -> None:
    """Likelihoods can be compared only if they are of the same responses."""
    (first, one), *others = ((name, own.model.response) for name, own in trackers.items())
    for name, other in others:
        if (one.kind, one.levels) != (other.kind, other.levels):
            own = (", ".join(c.levels) or c.kind for c in (one, other))
            raise InputError(
                f"{first} and {name} predict different responses ({'; '.join(own)}). Give models "
                "of the same responses, listed in the same order."
            )
