"""The diffusion model's parameters under other programs' names and scales."""

import pandas as pd

from cogsure.core.errors import InputError, require_choice
from cogsure.models.diffusion.ddm import DDM

# By convention: the noise SD, and the share of the separation that it calls the boundary.
_CONVENTIONS = {"hddm": (1.0, 1.0), "hssm": (1.0, 0.5), "noise-0.1": (0.1, 1.0)}
_NAMES = {"drift": "v", "boundary": "a", "ndt": "t"}


def convert(model: object, table: pd.DataFrame, convention: str) -> pd.DataFrame:
    """A table with a `parameter` column, rescaled, renamed and labelled with its convention."""
    require_choice("convention", convention, _CONVENTIONS)
    if not isinstance(model, DDM):
        raise InputError("Only the diffusion model has other conventions.")
    noise, share = _CONVENTIONS[convention]
    scale = noise / model.noise
    factor = table.parameter.map({"drift": scale, "boundary": scale * share, "ndt": 1.0})
    scaled = {name: table[name] * factor for name in ("estimate", "se", "lower", "upper")}
    return table.assign(**scaled, parameter=table.parameter.map(_NAMES), convention=convention)
