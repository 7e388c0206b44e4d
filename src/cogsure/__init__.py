"""How far to trust a cognitive model's parameters.

Names load on first use, so a script pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogsure.api.bootstrapping import bootstrap as bootstrap
    from cogsure.api.fitted import Fit as Fit
    from cogsure.api.fitting import fit as fit
    from cogsure.api.simulating import simulate as simulate
    from cogsure.distribution import Distribution as Distribution
    from cogsure.errors import CogsureWarning as CogsureWarning
    from cogsure.errors import InputError as InputError
    from cogsure.models.ddm import DDM as DDM

__version__ = "0.1.0"

_HOMES = {
    "DDM": "models.ddm",
    "CogsureWarning": "errors",
    "Distribution": "distribution",
    "Fit": "api.fitted",
    "InputError": "errors",
    "bootstrap": "api.bootstrapping",
    "fit": "api.fitting",
    "simulate": "api.simulating",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogsure' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cogsure.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
