"""The options that every part takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

EXAMPLES = Path(__file__).parents[2] / "examples"


class Absent(Exception):
    """Names a peer or a data set that this machine does not have."""


@dataclass(kw_only=True)
class Options:
    data: Path | None = None
    """The folder of public data sets."""
    quick: bool = False
    """Run a few small settings, to see that a part works. Its figures then mean nothing."""
    ez_bootstrap: Path | None = None
    """The EZ paper's code (joachimvandekerckhove/ez-bootstrap), with its C programs built."""
    earlier: Path | None = None
    """A checkout of cogsure from before it had the verdict and allowed for deadlines."""
    r_libs: Path | None = None
    """A further library of R packages. Python peers must be installed beside cogsure."""


given = Options()


def size(full, quick):
    return quick if given.quick else full


def some(settings):
    """All the settings, or the first and last in a quick run."""
    settings = list(settings)
    return size(settings, settings[:1] + settings[1:][-1:])


def chosen(cases, words=()):
    """The (name, case) pairs with one of the words in the name. With no words, `some` of them."""
    if not words:
        return some(cases.items())
    if unknown := [word for word in words if not any(word in name for name in cases)]:
        raise SystemExit(f"No case has {unknown[0]!r} in its name: {'; '.join(cases)}.")
    return [(name, case) for name, case in cases.items() if any(word in name for word in words)]


def public(name):
    """The path of a file of public data."""
    if given.data is None or not (given.data / name).exists():
        raise Absent(f"The public data set {name}")
    return given.data / name


def one_of(cases):
    """The type of an argument that names one of the cases."""
    return Literal[tuple(cases)]


def named(cases, names):
    """The (name, case) pairs that were asked for, or all of them."""
    return [(name, cases[name]) for name in names or cases]
