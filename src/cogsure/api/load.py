"""`load`: what `save` wrote."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

from cogsure.io.output.archive import read_archive
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.results.saved.distribution import unpack_distribution
from cogsure.results.saved.learned import unpack_learned
from cogsure.results.saved.result import unpack_result


def load(path: str | PathLike[str], model: SimulatorModel | None = None) -> Any:
    """What `save` wrote: a distribution or learned model as itself, any other result as a `Saved`.

    A learned model needs its `model` again, unless that is built in.
    """
    learned: Callable[[Any], Any] = partial(unpack_learned, model)
    return read_archive(
        path, {"distribution": unpack_distribution, "result": unpack_result, "learned": learned}
    )
