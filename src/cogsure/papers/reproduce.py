"""`reproduce`: a source paper's results, with its numbers beside ours."""

from typing import Any

from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, require_choice
from cogsure.papers.ez import EZReproduction, reproduce_ez
from cogsure.papers.kl import KLReproduction, reproduce_kl


def reproduce(
    paper: str,
    *,
    pairs: Any = None,
    n_replicates: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> EZReproduction | KLReproduction:
    """Run the studies of "ez-bootstrap" (Vandekerckhove & Fox, 2026) or "kl" (Broomell, Sloman &
    He, 2026).

    `pairs` is the table of Glöckner and Pachur's (2012) gambles, which the CPT results of "kl"
    need. `n_replicates` is the size of each EZ study (10,000), or the resampled designs (200).
    """
    require_choice("paper", paper, ("ez-bootstrap", "kl"))
    if n_replicates is not None and n_replicates < 1:
        raise InputError(f"n_replicates is {n_replicates!r}; give a positive whole number.")
    if paper == "kl":
        return reproduce_kl(pairs, 200 if n_replicates is None else n_replicates, rng, workers)
    if pairs is not None:
        raise InputError("pairs applies to the paper 'kl' alone.")
    return reproduce_ez(10_000 if n_replicates is None else n_replicates, rng, workers)
