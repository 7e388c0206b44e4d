"""A user's own diffusion model, from plain functions for its drift and its bounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.prediction_checks import probe_points
from cogsure.models.base.timed import SIGN, ByKind
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.models.diffusion.varying import checks
from cogsure.models.diffusion.varying.functions import Function
from cogsure.models.diffusion.varying.model import VaryingModel
from cogsure.models.diffusion.varying.process import Process

_BUILT_IN = {q.name: q for q in Diffusion.quantities if q.name != "collapse"}
# The solver's steps grow with the square of boundary, and must suit the functions at any value.
_BUILT_IN["boundary"] = replace(_BUILT_IN["boundary"], upper=8)
_OWN_ROLES = ("drift", "boundary")
_RESOLUTIONS = (1, 2, 4, 8)
# Of `probe_points`, those that are not corners.
_INNER = 32
_RESERVED = {
    **dict.fromkeys(("rt", "correct", "response"), "is what the model predicts"),
    **dict.fromkeys(("stimulus", SIGN), "is already used, to point drift at the right response"),
    **dict.fromkeys(_BUILT_IN.keys() - _OWN_ROLES, "is already a parameter of every diffusion"),
}


class DiffusionModel(VaryingModel):
    """Your own diffusion model, whose drift or bounds change with time or with the trial.

    A function's arguments are found by name. `t` is the time since the decision began, in seconds.
    Those in `bounds` or `fixed` are parameters, as are `drift` and `boundary`. Any other is a
    column of numbers in the data. All arrive as arrays, so write with NumPy.

    Parameters
    ----------
    drift
        Gives the drift, toward the right response or, if the data do not say which that is, toward
        response 1. It cannot depend on the evidence so far. By default it is the parameter `drift`.
    boundary
        Gives the full separation of the bounds, which have met once it is 0 or less. By default it
        is the parameter `boundary`.
    bounds
        The (lowest, highest) value of each of your parameters.
    free, fixed
        As in `Diffusion`, whose ndt, start, variabilities and contaminants this model has too.
    resolution
        1, 2, 4 or 8: how finely time is cut. A message asks for more if a function needs it.

    Notes
    -----
    - `boundary` is the whole distance between the bounds, which is twice PyDDM's `bound`.
    - If the data say which response was right, drift points toward it. So give the function a
      coherence without a sign.
    - A function that jumps is refused. Write a step as a steep curve, such as
      `scipy.special.expit((t - onset) / 0.02)`.
    - Whether `resolution` is enough is checked at 32 points across `bounds`, and not at the
      estimate. So keep the bounds to plausible values.
    - The model is solved once for each distinct row of its columns. A column that has a new value
      on every trial therefore makes it slow.

    Examples
    --------
    >>> model = DiffusionModel(
    ...     drift=lambda gain, coherence: gain * coherence,
    ...     boundary=lambda t, boundary, fall: boundary - fall * t,
    ...     bounds={"gain": (0, 20), "fall": (0, 3)},
    ... )
    >>> model.free
    ('gain', 'fall', 'boundary', 'ndt', 'ndt_range', 'contaminants')
    """

    neutral: Mapping[str, float] = {k: v for k, v in Diffusion.neutral.items() if k in _BUILT_IN}
    outcomes = Diffusion.outcomes

    def __init__(
        self,
        *,
        drift: Callable[..., Values] | None = None,
        boundary: Callable[..., Values] | None = None,
        bounds: Bounds | None = None,
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        resolution: int = 1,
        name: str = "DiffusionModel",
    ) -> None:
        if not all(isinstance(given, Mapping | None) for given in (bounds, fixed)):
            raise InputError('bounds and fixed are dicts by name, as in bounds={"rate": (0, 5)}.')
        if resolution not in _RESOLUTIONS:
            raise InputError(f"resolution is {resolution!r:.60}; give 1, 2, 4 or 8.")
        named = dict.fromkeys([*(bounds or ()), *(fixed or ())])
        self._drift = Function("drift", _steady_drift if drift is None else drift, named)
        self._boundary = Function(
            "boundary", _fixed_bounds if boundary is None else boundary, named
        )
        used = self._arguments(named)
        own = [Quantity(key) for key in named if key not in _BUILT_IN]
        self.quantities = (*own, *(q for k, q in _BUILT_IN.items() if k in used or k in _RESERVED))
        self.inputs = tuple(Column(key, "number") for key in used if key not in named | _BUILT_IN)
        self.name = name
        self.conventions = f"{name}, defined by the user; {Diffusion.conventions}"
        super().__init__(free=free, fixed=fixed, bounds=bounds)
        moving = self._boundary if boundary else None
        uppers = {quantity.name: quantity.upper for quantity in self.parameters}
        self.process = Process(used, self._drift.integral, moving, int(resolution), uppers)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """The functions are checked here, where their columns are known."""
        for name in (column.name for column in self.inputs if column.name not in table):
            raise InputError(
                f"A function takes {name!r}, which is neither in bounds nor a column of the data."
            )
        found = super().stimuli(table)
        if not all(map(len, found.values())):
            return found
        points = probe_points(self.parameters, self.fixed)
        at = {name: values[:_INNER] for name, values in points.items()}
        for name, values in found.items():
            at[name] = values[np.linspace(0, len(values) - 1, _INNER).astype(int), None]
        checks.check_function(self._drift, at, separation=False)
        checks.check_function(self._boundary, at, separation=True)
        self._check_resolution({name: at[name] for name in (*self.process.names, "ndt")})
        return found

    def starts(self, plain: Mapping[str, Array]) -> list[dict[str, Array | float]]:
        points = probe_points(self.parameters, self.fixed)
        usual = Diffusion().starts(plain)
        # Nothing is known of the user's parameters, so their starts are spread over their bounds.
        return [
            {key: usual[row % 2].get(key, values[row, 0]) for key, values in points.items()}
            for row in range(4)
        ]

    def objection(self, at: Mapping[str, Array]) -> str:
        return Diffusion().objection(at)

    def _arguments(self, named: Mapping[str, None]) -> tuple[str, ...]:
        used = dict.fromkeys(k for f in (self._drift, self._boundary) for k in f.names if k != "t")
        for key in sorted(used.keys() & _RESERVED.keys()):
            raise InputError(f"A function takes {key!r}, which {_RESERVED[key]}; use another name.")
        if "x" in used and "x" not in named:
            raise InputError(
                "A function takes 'x', but drift that depends on the evidence so far, such as "
                "leak, cannot be fitted here; use SimulatorModel. If x is a column, rename it."
            )
        for key in (key for key in named if key not in used and key not in _RESERVED):
            raise InputError(
                f"{key!r} is given as a parameter, but the functions' parameters and columns are "
                f"{', '.join(used) or 'none'}."
            )
        return tuple(used)

    def _check_resolution(self, at: ByKind) -> None:
        for resolution in (each for each in _RESOLUTIONS if each >= self.process.resolution):
            shares = checks.misplaced(replace(self.process, resolution=resolution), at)
            if np.quantile(shares, 0.9) <= checks.TOLERANCE:
                if resolution == self.process.resolution:
                    return
                raise InputError(
                    f"{self.name} changes too quickly for the solver's steps, within its bounds. "
                    f"Give resolution={resolution}, or narrow the bounds."
                )
        raise InputError(
            f"{self.name} changes too quickly for the solver at any resolution. Narrow the bounds, "
            "or make its changes more gradual."
        )


def _steady_drift(drift: Array) -> Array:
    return drift


def _fixed_bounds(boundary: Array) -> Array:
    return boundary
