"""What stands in the way of reading a distribution's parameters one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note, only
from cogsure.distribution import Distribution, shape, weighted
from cogsure.engines.experiment import TIED, Rivals

MAX_PARAMETERS = 16
# The mass on a bound, the share of the range in the central 90%, and the bias in SDs.
_PILE, _FILL, _BIAS = 0.1, 0.7, 0.4
# Sound designs have weaker ridges too, as of boundary and ndt. One matters only if it leaves a
# positive parameter's central 90% spanning this factor.
_STRONG, _VAGUE = 0.9, 5


class Symptom(Enum):
    """A kind of `Note`. Each has a `size`, and names its `parameters`."""

    #: A `flag` of the distribution: one that says which parameters are lost, or any other.
    UNIDENTIFIED, CHECK = auto(), auto()
    #: Parameters that move with no change in fit, or with little. `moves` has their directions,
    #: with zeros if there is no one direction.
    FLAT, RIDGE = auto(), auto()
    #: Another optimum `at` a point, which may be `tied`. Each of the `modes` is (mass, point).
    RIVAL, MODES = auto(), auto()
    #: The central 90% from `low` to `high`; a pile on the `bound` of one `side`; a `bias`.
    FILLS_RANGE, ON_BOUND, BIAS = auto(), auto(), auto()


class Examination(NamedTuple):
    #: Of the parameters that were examined, which are those not `left_out`.
    distribution: Distribution
    left_out: list[str]
    #: Gravest first.
    notes: list[Note]


def examine_design(estimates: Distribution, free: Sequence[str], rivals: Rivals) -> Examination:
    """A sampling distribution's free parameters, with what a search of their whole range found."""
    return _examine(estimates, [name for name in estimates.names if name not in free], rivals)


def examine_draws(distribution: Distribution) -> Examination:
    """One cell, from its draws alone."""
    idle = _derived(distribution)
    return _examine(distribution.cell(0), idle, Rivals())


def _examine(distribution: Distribution, idle: list[str], rivals: Rivals) -> Examination:
    if not 0 < len(idle) < len(distribution.names):
        idle = []
    else:
        distribution = distribution.marginal(*(n for n in distribution.names if n not in idle))
    if (size := distribution.effective_size) < 100:
        raise InputError(f"A diagnosis needs 100 effective draws or more, not {size:.0f}.")
    if len(distribution.names) > MAX_PARAMETERS:
        raise InputError(
            f"A diagnosis takes up to {MAX_PARAMETERS} parameters, not {len(distribution.names)}; "
            "choose some with marginal()."
        )
    found, checks = list(_rivals(rivals, distribution)), []
    known = {*distribution.names, *idle}
    for flag in distribution.flags:
        if not flag.unidentified:
            checks.append(_note(Symptom.CHECK, (), nan, flag=flag))
        elif not rivals.flat:
            names = [n for n in flag.parameters if n in known] or flag.parameters
            found.append(_note(Symptom.UNIDENTIFIED, names, 1, flag=flag))
    # Where fits stop on a flat ridge is an accident of the search, and shows nothing more.
    lost = {
        name for one in only(found, Symptom.FLAT, Symptom.UNIDENTIFIED) for name in one.parameters
    }
    if rest := [name for name in distribution.names if name not in lost]:
        kept = distribution.marginal(*rest)
        found += [*_joint(kept), *_marginal(kept)]
    return Examination(distribution, idle, found + checks)


def _derived(distribution: Distribution) -> list[str]:
    """The parameters that are constant or exactly linear in earlier ones, and so add nothing."""
    draws = distribution.finite_draws("A diagnosis")
    centred = (draws - draws[:, :1]).T
    left = np.zeros(len(draws))
    diagonal = np.diagonal(np.asarray(np.linalg.qr(centred, "r")))
    left[: len(diagonal)] = abs(diagonal)
    adds = left > 1e-5 * np.linalg.norm(centred, axis=0)
    # With few distinct draws, any parameter is linear in the others.
    if np.unique(draws[:, :1000], axis=1).shape[1] <= len(draws) + 1:
        return []
    return [name for name, new in zip(distribution.names, adds, strict=True) if not new]


def _rivals(rivals: Rivals, distribution: Distribution) -> Iterator[Note]:
    for signs in rivals.flat:
        yield _note(Symptom.FLAT, signs, 1, moves=signs)
    for point, loss in rivals.optima:
        moved = {
            name: value
            for name, value in point.items()
            if not np.isclose(value, distribution.estimate[name], rtol=1e-2, atol=1e-4)
        }
        at = moved or point
        yield _note(Symptom.RIVAL, at, max(loss, 0), at=at, tied=loss < TIED)


def _joint(distribution: Distribution) -> Iterator[Note]:
    draws, names = distribution.finite_draws("A diagnosis"), distribution.names
    weights = weighted.shares(distribution.weights, distribution.n_draws)

    def within(own: Array) -> tuple[Array, Array]:
        return draws[:, own], weights[own] / weights[own].sum()

    # A pile on a bound is a finding of its own, and neither a mode nor a ridge.
    piled = [q.on_bounds(row) for q, row in zip(distribution.parameters, draws, strict=True)]
    inside = np.flatnonzero(~np.any(piled, (0, 1)))
    if weights[inside].sum() < 0.2:
        return
    modes = [inside[own] for own in shape.modes(*within(inside))]
    if len(modes) > 1:
        ends = [
            weighted.quantiles(*within(own)[:1], (0.25, 0.5, 0.75), within(own)[1]) for own in modes
        ]
        low, centre, high = np.moveaxis(np.array(ends), -1, 0)
        apart = np.flatnonzero(low.max(0) > high.min(0)).tolist() or list(range(len(names)))
        places = [
            (weights[own].sum(), {names[row]: at[row] for row in apart})
            for own, at in zip(modes, centre, strict=True)
        ]
        minor = sum(mass for mass, _ in places[1:])
        yield _note(Symptom.MODES, [names[row] for row in apart], minor, modes=places)
    main, mass = within(modes[0])
    low, high = weighted.quantiles(main, (0.05, 0.95), mass).T
    vague = (main.min(1) > 0) & (high > _VAGUE * low)
    for ridge in shape.ridges(main, mass):
        if ridge.strength < _STRONG and not vague[list(ridge.signs)].any():
            continue
        signs = {names[row]: sign for row, sign in ridge.signs.items()}
        first, *others = signs
        # Along the ridge, the first parameter rises and the others make up for it.
        moves = {first: 1} | {name: -signs[first] * signs[name] for name in others}
        yield _note(Symptom.RIDGE, signs, ridge.strength, moves=moves)


def _marginal(distribution: Distribution) -> Iterator[Note]:
    ends, piles = distribution.interval(0.9), distribution.mass_on_bounds()
    bias, sd = distribution.bias(), distribution.sd()
    for quantity in distribution.parameters:
        name, (low, high) = quantity.name, ends[quantity.name]
        room = quantity.period or quantity.upper - quantity.lower
        if isfinite(room) and high - low > _FILL * room:
            yield _note(Symptom.FILLS_RANGE, [name], (high - low) / room, low=low, high=high)
        bounds = {"lower": quantity.lower, "upper": quantity.upper}
        for (side, bound), mass in zip(bounds.items(), piles[name], strict=True):
            if mass >= _PILE:
                yield _note(Symptom.ON_BOUND, [name], mass, side=side, bound=bound)
        if distribution.truth and abs(bias[name]) > _BIAS * sd[name] > 0:
            yield _note(Symptom.BIAS, [name], bias[name] / sd[name], bias=bias[name])


def _note(kind: Symptom, names: Iterable[str], size: float, **values: object) -> Note:
    return Note(kind, values={"size": float(size), **values}, parameters=tuple(names))
