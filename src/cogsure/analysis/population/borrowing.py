"""Effects that gain from what other parameters' formulas leave out.

A cell's parameters are measured from the same trials, so their errors are correlated. If boundary
is the same in two conditions, a gap between its measurements is error, and that tells how far
drift's are out. Generalised least squares over both takes that part away.

A parameter whose formula has all of another's terms has nothing to tell it (Zellner, 1962). So each
is fitted only with those that do, and with one formula for all there is nothing to do.

A gap that is real would bias the effects. So a parameter keeps its own fit if what it would take
away differs between conditions by more than chance (as in Hausman, 1978).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cogsure.analysis.effects.matrices import MAX_ENTRIES, ModelMatrix
from cogsure.analysis.population.conditions import misfit
from cogsure.analysis.population.gls import Precision, Solution, scales
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.mixed import Mixed
from cogsure.analysis.population.panel import MAX_WORK, Panel
from cogsure.analysis.population.sandwich import Sandwich
from cogsure.core.arrays import Array

# Single-precision draws leave about 1e-6 of the error of a parameter that others determine.
_DETERMINED = 1e-4
# Laxer than the verdict, since a false alarm here costs only the gain.
_DOUBT = 0.05


@dataclass(frozen=True)
class Borrowed:
    #: The parameters whose formulas the effects rest on.
    lenders: tuple[str, ...]
    effects: Sandwich
    #: (terms, cells, 1 + lenders): as for `Mixed`, of its own measurements and then of theirs.
    gains: Array


def borrow(
    measured: Measurements,
    designs: Mapping[str, ModelMatrix],
    panels: Mapping[str, Panel],
    models: Mapping[str, Mixed],
    person: Array,
) -> dict[str, Borrowed]:
    """For each parameter that can gain, from each one's own mixed model."""
    found = {}
    for name, design in designs.items():
        used = [name]
        for other in sorted(designs, key=lambda other: len(designs[other].terms)):
            if (
                not designs[other].spans(design.matrix)
                and _within_limits([panels[one] for one in (*used, other)])
                and _distinct(_typical_error(measured, [*used, other]))
            ):
                used.append(other)
        if len(used) > 1 and not _doubtful(measured, used, designs, models, person):
            found[name] = _fit(measured, used, [panels[n] for n in used], [models[n] for n in used])
    return found


def _within_limits(panels: Sequence[Panel]) -> bool:
    (people, slots), terms = panels[0].cell.shape, sum(panel.x.shape[2] for panel in panels)
    return people * slots * len(panels) * terms <= MAX_ENTRIES and people * terms**2 <= MAX_WORK


def _typical_error(measured: Measurements, names: Sequence[str]) -> Array:
    """The covariance of these parameters' errors, times a cell's number of trials."""
    at = [measured.names.index(name) for name in names]
    errors = measured.covariance[:, at][..., at] * measured.n[:, None, None]
    known = np.isfinite(errors).all((1, 2))
    return errors[known].sum(0) / max(known.sum(), 1)


def _distinct(error: Array) -> bool:
    """Whether none follows from the others, as SDT's threshold does from d′ and the criterion."""
    scale = scales(error.diagonal())
    return bool(np.linalg.eigvalsh(error / scale[:, None] / scale)[0] > _DETERMINED)


def _doubtful(
    measured: Measurements,
    names: Sequence[str],
    designs: Mapping[str, ModelMatrix],
    models: Mapping[str, Mixed],
    person: Array,
) -> bool:
    """Whether the first parameter's terms explain the error that the others predict for it."""
    lenders, error = names[1:], _typical_error(measured, names) * np.mean(1 / measured.n.clip(1))
    spread = error[1:, 1:] + np.diag([models[name].residual for name in lenders])
    slopes = np.linalg.solve(spread, error[0, 1:])
    predicted = slopes @ [
        measured.values[:, measured.names.index(name)]
        - designs[name].matrix @ models[name].effects.weights
        for name in lenders
    ]
    variance = np.full(len(person), slopes @ error[1:, 1:] @ slopes)
    fewest, own = designs[lenders[0]].matrix, designs[names[0]].matrix
    return misfit(predicted, variance, person, fewest, own).p < _DOUBT


def _fit(
    measured: Measurements, names: Sequence[str], panels: Sequence[Panel], models: Sequence[Mixed]
) -> Borrowed:
    """Of the first parameter. As in its own model, weights see only a cell's number of trials, and
    need not be right: people's true values are taken as unrelated across parameters."""
    panel, at = panels[0], [measured.names.index(name) for name in names]
    y = np.dstack([panel.arrange(measured.values[:, one]) for one in at])
    errors = np.dstack([panel.arrange(measured.covariance[:, one, one]) for one in at])
    known = np.isfinite(y + errors)
    trials, slot = np.unique(measured.n.clip(1)[panel.cell], return_inverse=True)
    own = _typical_error(measured, names) / trials[:, None, None]
    own = (own + np.diag([model.residual for model in models]))[slot]
    # A measurement that is missing is cut loose from the cell's others, and gets no weight.
    own = np.where(known[..., None] & known[..., None, :], own, np.eye(len(at)))
    whiten = np.linalg.inv(np.linalg.cholesky(own)) * known[..., None, :]

    def stacked(parts: Sequence[Array]) -> Array:
        """Each parameter's (people, slots, columns) side by side, with a row a measurement."""
        blocks = [whiten[..., k, None] * part[:, :, None] for k, part in enumerate(parts)]
        return np.concatenate(blocks, -1).reshape(len(y), y[0].size, -1)

    x, z = stacked([one.x for one in panels]), stacked([one.z for one in panels])
    between, start = np.zeros((z.shape[2], z.shape[2])), 0
    for model in models:
        block = slice(start, start := start + len(model.working))
        between[block, block] = model.working
    white = np.matvec(whiten, np.where(known, y, 0)).reshape(len(y), -1)
    solution = Solution.of(x, white, Precision.of(np.ones_like(white), z, between))
    terms = slice(panel.x.shape[2])
    gains = whiten.mT @ solution.gains(x, terms).reshape(*y.shape, -1)
    return Borrowed(
        tuple(names[1:]), solution.sandwich(x, terms), np.moveaxis(panel.flatten(gains), -1, 0)
    )
