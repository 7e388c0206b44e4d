"""What stands in the way of reading a distribution's parameters one at a time, in plain words."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, shape, weighted
from cogsure.engines.experiment import TIED, Rivals

MAX_PARAMETERS = 16
# The mass on a bound, the share of the range in the central 90%, and the bias in SDs.
_PILE, _FILL, _BIAS = 0.1, 0.7, 0.4
# Sound designs have weaker ridges too, as of boundary and ndt. One matters only if it leaves a
# positive parameter's central 90% spanning this factor.
_STRONG, _VAGUE = 0.9, 5
_UNIDENTIFIED = " not identified"

ADVICE = {
    "not identified": "More trials will not help. Fix a parameter, or change the stimuli.",
    "ridge": "Test these parameters jointly, fix one, or choose stimuli that set them apart.",
    "rival": "Set bounds that leave one solution, or add stimuli on which they differ.",
    "modes": "Report each mode, not a mean. Bounds or other stimuli may leave just one.",
    "fills range": "Do not interpret this parameter. Fix it, or collect more informative trials.",
    "on bound": "Standard errors mislead here. Add trials, fix it, or widen an arbitrary bound.",
    "bias": "Add trials, and compare only estimates from designs of the same size.",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    parameters: tuple[str, ...]
    #: A ridge's strength, a rival's loss in log-likelihood, the mass outside the main mode or on a
    #: bound, the share of the range, or the bias in SDs.
    size: float
    description: str
    advice: str


def examine(distribution: Distribution, rivals: Rivals) -> list[Finding]:
    """The findings for one cell, gravest first."""
    if len(distribution.names) > MAX_PARAMETERS:
        raise InputError(
            f"A diagnosis takes up to {MAX_PARAMETERS} parameters, not {len(distribution.names)}; "
            "choose some with marginal()."
        )
    found, checks = list(_rivals(rivals, distribution)), []
    for flag in distribution.flags:
        if not flag.name.endswith(_UNIDENTIFIED):
            checks.append(Finding("check", (), nan, f"Failed check: {flag.name}.", flag.advice))
        elif not rivals.flat:
            names = flag.name.removesuffix(_UNIDENTIFIED).split(", ")
            words = f"The design does not identify {_listed(names)}. {flag.advice}"
            found.append(_finding("not identified", names, 1, words))
    # Where fits stop on a flat ridge is an accident of the search, and shows nothing more.
    lost = {name for one in found if one.kind == "not identified" for name in one.parameters}
    if rest := [name for name in distribution.names if name not in lost]:
        kept = distribution.marginal(*rest)
        found += [*_joint(kept), *_marginal(kept)]
    return found + checks


def derived(distribution: Distribution) -> list[str]:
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


def _rivals(rivals: Rivals, distribution: Distribution) -> Iterator[Finding]:
    for signs in rivals.flat:
        if len(signs) == 1:
            words = f"{_listed(signs)} has no effect on the predictions."
        elif all(signs.values()):
            words = f"Flat ridge: the predictions stay exactly the same when {_moves(signs)}."
        else:
            words = f"Flat ridge: the data determine only a combination of {_listed(signs)}."
        yield _finding("not identified", signs, 1, words)
    for point, loss in rivals.optima:
        moved = {
            name: value
            for name, value in point.items()
            if not np.isclose(value, distribution.estimate[name], rtol=1e-2, atol=1e-4)
        }
        fit = "exactly as well" if loss < TIED else f"nearly as well (log-likelihood -{loss:.2g})"
        words = f"Another mode, at {_point(moved or point)}, fits the expected data {fit}."
        yield _finding("rival", moved or point, max(loss, 0), words)


def _joint(distribution: Distribution) -> Iterator[Finding]:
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
            f"{weights[own].sum():.0%} near {_point({names[row]: at[row] for row in apart})}"
            for own, at in zip(modes, centre, strict=True)
        ]
        words = f"{len(modes)} separate modes: {'; '.join(places)}."
        minor = sum(weights[own].sum() for own in modes[1:])
        yield _finding("modes", [names[row] for row in apart], minor, words)
    main, mass = within(modes[0])
    low, high = weighted.quantiles(main, (0.05, 0.95), mass).T
    vague = (main.min(1) > 0) & (high > _VAGUE * low)
    for ridge in shape.ridges(main, mass):
        if ridge.strength < _STRONG and not vague[list(ridge.signs)].any():
            continue
        signs = {names[row]: sign for row, sign in ridge.signs.items()}
        first, *others = signs
        if all(signs.values()):
            moves = _moves({first: 1} | {name: -signs[first] * signs[name] for name in others})
            words = f"{_listed(signs)} trade off along a ridge: the fit changes little when {moves}"
        else:
            words = f"{_listed(signs)} trade off along a curved ridge, which turns back on itself"
        yield _finding("ridge", signs, ridge.strength, f"{words} (strength {ridge.strength:.2f}).")


def _marginal(distribution: Distribution) -> Iterator[Finding]:
    ends, piles = distribution.interval(0.9), distribution.mass_on_bounds()
    bias, sd = distribution.bias(), distribution.sd()
    for quantity in distribution.parameters:
        name, (low, high) = quantity.name, ends[quantity.name]
        room = quantity.period or quantity.upper - quantity.lower
        if isfinite(room) and high - low > _FILL * room:
            words = f"{name} fills its range: the central 90% runs from {low:.3g} to {high:.3g}."
            yield _finding("fills range", [name], (high - low) / room, words)
        bounds = {"lower": quantity.lower, "upper": quantity.upper}
        for (side, bound), mass in zip(bounds.items(), piles[name], strict=True):
            if mass >= _PILE:
                words = f"{name} is on its {side} bound, {bound:g}, {mass:.0%} of the time."
                yield _finding("on bound", [name], mass, words)
        if distribution.truth and abs(bias[name]) > _BIAS * sd[name] > 0:
            size, side = bias[name] / sd[name], "high" if bias[name] > 0 else "low"
            words = (
                f"{name} is too {side} on average, by {abs(bias[name]):.2g} ({abs(size):.1f} SD)."
            )
            yield _finding("bias", [name], size, words)


def _finding(kind: str, names: Iterable[str], size: float, description: str) -> Finding:
    return Finding(kind, tuple(names), float(size), description, ADVICE[kind])


def _listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _moves(signs: Mapping[str, int]) -> str:
    return _listed(f"{name} {'rises' if sign > 0 else 'falls'}" for name, sign in signs.items())


def _point(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.3g}" for name, value in values.items())
