"""What a study's rewards suggest that people would expect of an option before trying it."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array

# Rewards beyond 0 that are as rare as this are the tail of a score, and not one of its outcomes.
_RARE = 0.05


def middle(columns: Mapping[str, Array]) -> float:
    """A round number. Each distinct reward counts once, since good learners see the best most."""
    distinct = np.unique(_paid(columns))
    if len(distinct) < 2:
        return 0.0
    return round(float(np.median(distinct)), -int(np.floor(np.log10(np.ptp(distinct) / 8)))) + 0.0


def one_sided(columns: Mapping[str, Array]) -> bool:
    """Whether nearly any reward would beat an expectation of 0, or nearly none would."""
    paid = _paid(columns)
    return bool(min(np.mean(paid <= 0), np.mean(paid >= 0)) < _RARE)


def _paid(columns: Mapping[str, Array]) -> Array:
    return columns["reward"][(columns["response"] >= 0) & np.isfinite(columns["reward"])]
