"""How often a learner repeats its last choice, beside what its fit expects given the trials before.

Each trial's surprise is independent of those before it, so the gaps need no simulated runs.
"""

import numpy as np

from cogsure.analysis.checks.predictions import CLEAR, SHARE, Gaps, pooled
from cogsure.core.arrays import Array
from cogsure.core.notes import Compared, Note

#: The last trial, in the order of a note's `history`.
HISTORIES = (
    "a switch and a worse reward",
    "a switch and a better reward",
    "a repeat and a worse reward",
    "a repeat and a better reward",
)
_BINS = 10


def repeats(
    run: Array,
    response: Array,
    reward: Array,
    odds: Array,
    chances: Array,
    fitted: int,
) -> Note | None:
    """From choices in their order, with each option's (options, trials) strength and chance.
    So many values were `fitted` to them."""
    place = np.flatnonzero((run[2:] == run[:-2]) & ~np.isnan(reward[1:-1])) + 2
    if len(place) < _BINS:
        return None
    last, fed = response[place - 1], ~np.isnan(reward)
    usual = np.bincount(run, np.where(fed, reward, 0)) / np.bincount(run, fed).clip(1)
    history = 2 * (last == response[place - 2]) + (reward[place - 1] >= usual[run[place]])
    own = np.arange(len(odds))[:, None] == last
    lead = odds[last, place] - np.where(own, -np.inf, odds[:, place]).max(0)
    edges = np.quantile(lead, np.arange(1, _BINS) / _BINS)
    chance = chances[last, place]
    seen = np.ones(len(place)), response[place] == last, chance, chance * (1 - chance)
    gaps: dict[str, Gaps] = {
        "curve": pooled(edges.searchsorted(lead), *seen),
        "history": pooled(history, *seen),
    }
    # Each fitted value bends the predictions toward about one choice. More people do not average
    # that away, so with short runs it would make a true model look wrong.
    bent = fitted / len(run)
    off = any((abs(g.gap) > np.maximum(CLEAR * g.se + bent, SHARE)).any() for g in gaps.values())
    labels = [HISTORIES[at] for at in np.unique(history)]
    return Note(Compared.REPEATS, values={**gaps, "labels": labels, "off": off})
