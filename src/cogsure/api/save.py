"""`save`: a result on disk, as data only."""

from os import PathLike
from pathlib import Path
from typing import Any

from cogsure.core.errors import InputError
from cogsure.distribution import Distribution
from cogsure.io.output.archive import write_archive
from cogsure.io.output.write import check_outputs
from cogsure.results.learned.model import LearnedModel
from cogsure.results.saved.distribution import MAX_SAVED_DRAWS, draw_count, pack_distribution
from cogsure.results.saved.learned import pack_learned
from cogsure.results.saved.result import pack_result
from cogsure.results.text.printout import Printable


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
    check_outputs([Path(path)], [Path(name) for name in getattr(result, "paths", ())])
    if isinstance(result, Distribution):
        if draw_count(result) > MAX_SAVED_DRAWS:
            raise InputError(f"That is over {MAX_SAVED_DRAWS:,} draws; write its table instead.")
        write_archive("distribution", pack_distribution(result), path)
    elif isinstance(result, LearnedModel):
        write_archive("learned", pack_learned(result), path)
    elif isinstance(result, Printable):
        write_archive("result", pack_result(result), path)
    else:
        raise InputError(f"save takes a result of cogsure, not {type(result).__name__}.")
