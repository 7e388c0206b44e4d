"""The counts that are zero in some cell, and how the estimates depend on them."""

from collections.abc import Iterator

import numpy as np

from cogsure.engines.estimates import Count
from cogsure.models.base.counts import EMPTY
from cogsure.models.base.ez import Counted, Named, SummaryModel

# Near zero, an estimate is close to a + b·log(count) + c·count. Its values at these three counts,
# which span the rates that often give a zero, tell b and c.
_COUNTS = np.array([1 / 8, 1 / 2, 2])
_SLOPES = np.linalg.inv(np.column_stack([np.ones(3), np.log(_COUNTS), _COUNTS]))[1:].cumsum(0)


def rare_counts(model: SummaryModel, observed: Named) -> Iterator[Count]:
    """From completed summaries."""
    for split in model.splits(observed) if isinstance(model, Counted) else ():
        trials = split.successes + split.failures
        for side, count in enumerate((split.successes, split.failures)):
            count = np.where(trials > _COUNTS[-1], count, np.nan)
            if not (count < EMPTY).any():
                continue
            found = []
            for value in _COUNTS:
                pair = value + 0 * count, trials - value + 0 * count
                with np.errstate(all="ignore"):
                    moved = model.estimate({**observed, **split.put(*pair[:: 1 - 2 * side])})
                found.append(np.stack(list(moved.values()), -1))
            slope, at_one = np.tensordot(_SLOPES, found, 1)
            yield Count(count, trials, slope, at_one, split.smoothed)
