"""How far to trust a cognitive model's parameters.

The public names are those that `__init__.pyi` imports. They load on first use, so a script pays
only for the libraries that it needs.
"""

import ast
import sys
from importlib import import_module

__version__ = "0.1.0"

_HOMES = {
    alias.name: line.module
    for line in ast.parse(__spec__.loader.get_data(f"{__path__[0]}/__init__.pyi")).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogsure' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__


# Only reticulate has this module.
if "rpycall" in sys.modules:
    import_module("cogsure.r").connect(sys.modules[__name__])
