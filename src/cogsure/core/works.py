"""The works that a methods paragraph cites."""

from typing import NamedTuple


class Citation(NamedTuple):
    """Words that cite some works, and the full entries of those that are on record."""

    words: str
    references: tuple[str, ...] = ()


EZ_BOOTSTRAP = Citation(
    "Vandekerckhove & Fox, 2026",
    (
        "Vandekerckhove, J., & Fox, E. L. (2026). Fast uncertainty quantification in EZ cognitive "
        "models. Draft of January 6, 2026.",
    ),
)
KL_SAMPLING = Citation("Broomell, Sloman, & He, 2026")
