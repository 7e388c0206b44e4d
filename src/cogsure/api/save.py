"""`save`: a result on disk, as data only."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from cogsure.core.errors import InputError, enough_memory
from cogsure.distribution import Distribution
from cogsure.io.output.archive import write_archive
from cogsure.io.output.write import atomic
from cogsure.results.learned.model import LearnedModel
from cogsure.results.saved.distribution import MAX_SAVED_DRAWS, draw_count, pack_distribution
from cogsure.results.saved.learned import pack_learned
from cogsure.results.saved.result import Saved, pack_result
from cogsure.results.text.printout import Printable


@enough_memory
def save(result: Any, path: str | PathLike[str]) -> None:
    """Save any result, whole or not at all. The file holds data only, so it is safe to share.

    Examples
    --------
    >>> import tempfile, cogsure as cs
    >>> d = cs.bootstrap(cs.DDM(), n=100, accuracy=0.62, mean_rt=0.45, var_rt=0.04)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cs.save(d, f"{folder}/cell.cogsure")
    ...     cs.load(f"{folder}/cell.cogsure").interval() == d.interval()
    True
    """
    pack: Callable[[Any], dict[str, Any]]
    if isinstance(result, Distribution):
        if draw_count(result) > MAX_SAVED_DRAWS:
            raise InputError(f"That is over {MAX_SAVED_DRAWS:,} draws; write its table instead.")
        kind, pack = "distribution", pack_distribution
    elif isinstance(result, LearnedModel):
        kind, pack = "learned", pack_learned
    elif isinstance(result, Printable):
        kind, pack = "result", pack_result
    else:
        raise InputError(f"save takes a result of cogsure, not {type(result).__name__}.")
    label = result.kind if isinstance(result, Saved) else type(result).__name__
    with atomic(path, label) as scratch:
        write_archive(kind, pack(result), scratch)
