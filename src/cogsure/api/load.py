"""`load`: what `save` wrote."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cogsure.core.files import note_saved
from cogsure.io.output.archive import read_archive
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.results.learned.model import LearnedModel
from cogsure.results.saved.distribution import unpack_distribution
from cogsure.results.saved.learned import unpack_learned
from cogsure.results.saved.result import unpack_result
from cogsure.results.saved.unsealed import examine


def load(path: str | PathLike[str], model: SimulatorModel | None = None) -> Any:
    """What `save` wrote: a distribution or learned model as itself, any other result as a `Saved`.

    A learned model needs its `model` again, unless that is built in.
    """
    builders: dict[str, Callable[[Any], Any]] = {
        "distribution": unpack_distribution,
        "result": partial(unpack_result, Path(path).absolute()),
        "learned": partial(unpack_learned, model),
    }
    found = read_archive(path, builders, examine)
    if isinstance(found, LearnedModel):
        note_saved(path, "LearnedModel")
    return found
