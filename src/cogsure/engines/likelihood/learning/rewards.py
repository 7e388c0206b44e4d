"""What a study's rewards suggest: what people expect of an untried option, or a wrong column."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array

# Unrelated rewards differ by twice their variance, and a total's steps by under this share of that.
_SMOOTH, _SWITCHES = 0.1, 20


def middle(columns: Mapping[str, Array]) -> float:
    """A round number. Each distinct reward counts once, since good learners see the best most."""
    distinct = np.unique(_paid(columns))
    if len(distinct) < 2:
        return 0.0
    return round(float(np.median(distinct)), -int(np.floor(np.log10(np.ptp(distinct) / 8)))) + 0.0


def accumulate(columns: Mapping[str, Array], run: Array) -> bool:
    """Whether rewards in their order carry on from each other even across a change of option, as a
    running total does. One option's own rewards may well drift smoothly."""
    fed = _fed(columns)
    reward, response, run = columns["reward"][fed], columns["response"][fed], run[fed]
    switch = (np.diff(run) == 0) & (np.diff(response) != 0)
    if switch.sum() < _SWITCHES:
        return False
    size = np.bincount(run).clip(1)
    variance = np.bincount(run, (reward - (np.bincount(run, reward) / size)[run]) ** 2) / size
    steps = np.diff(reward)[switch]
    return bool(steps @ steps < _SMOOTH * 2 * variance[run[1:][switch]].sum())


def _fed(columns: Mapping[str, Array]) -> Array:
    return (columns["response"] >= 0) & np.isfinite(columns["reward"])


def _paid(columns: Mapping[str, Array]) -> Array:
    return columns["reward"][_fed(columns)]
