"""`reproduce`: a source paper's results, with its numbers beside ours."""

from cogsure.api.reproduce_ez import EZReproduction, reproduce_ez
from cogsure.arrays import Seed
from cogsure.errors import require_choice


def reproduce(
    paper: str, *, n_replicates: int = 10_000, rng: Seed = None, workers: int = -1
) -> EZReproduction:
    """Run the studies of "ez-bootstrap" (Vandekerckhove & Fox, 2026)."""
    require_choice("paper", paper, ("ez-bootstrap",))
    return reproduce_ez(n_replicates, rng, workers)
