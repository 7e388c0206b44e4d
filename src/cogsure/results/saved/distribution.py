"""A distribution on disk: its draws, with their labels and flags."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from math import prod
from typing import Any

import numpy as np

from cogsure.distribution import Distribution, Flag, Quantity
from cogsure.models.choice.cpt import CPT
from cogsure.models.diffusion.cdm import CDM
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.memory.mpt import MPT
from cogsure.models.memory.source_monitoring import SourceMonitoring, SourceMonitoring4
from cogsure.models.perception.gcm import GCM
from cogsure.models.perception.sdt import SDT
from cogsure.results.distribution.displayed import DisplayedDistribution

#: Cells × draws × parameters. Past it, a result's tables are saved without its draws.
MAX_SAVED_DRAWS = 250_000_000


def draw_count(distribution: Distribution) -> int:
    return prod(distribution.shape) * distribution.n_draws * len(distribution.names)


def pack_distribution(d: Distribution) -> dict[str, Any]:
    draws = np.array(list(d.draws.values()), d.block(slice(0, 1)).dtype)
    return {
        "parameters": [asdict(quantity) for quantity in d.parameters],
        "estimate": [d.estimate[name] for name in d.names],
        "truth": d.truth and [d.truth[name] for name in d.names],
        "draws": draws,
        "weights": d.weights,
        "flags": [[asdict(flag), np.array(mask)] for flag, mask in d.flags.items()],
        "lost": d.lost,
        "method": d.method,
        "conventions": d.conventions,
        "remarks": list(d.remarks),
        "context": dict(d.context),
    }


def unpack_distribution(content: Mapping[str, Any]) -> DisplayedDistribution:
    parameters = tuple(Quantity(**fields) for fields in content["parameters"])
    names, draws = [quantity.name for quantity in parameters], content["draws"]
    flat = draws.reshape(len(names), -1, draws.shape[-1])
    flags = {_flag(**fields): mask for fields, mask in content["flags"]}
    return DisplayedDistribution(
        parameters,
        dict(zip(names, content["estimate"], strict=True)),
        lambda cells: flat[:, cells],
        draws.shape[-1],
        content["method"],
        draws.shape[1:-1],
        check=lambda: flags,
        conventions=content["conventions"],
        weights=content["weights"],
        truth=content["truth"] and dict(zip(names, content["truth"], strict=True)),
        remarks=tuple(content["remarks"]),
        context=_context(content["context"], content["conventions"]),
        lost=content.get("lost", 0.0),
    )


def _flag(name: str, advice: str, fatal: bool, **more: Any) -> Flag:
    if more:
        return Flag(name, advice, fatal, tuple(more.pop("parameters")), **more)
    # Version 1 records only in a flag's name which parameters are not identified.
    if lost := re.fullmatch("(.+) not identified", name):
        return Flag(name, advice, fatal, tuple(re.split(", | and ", lost[1])), unidentified=True)
    return Flag(name, advice, fatal)


def _context(context: dict[str, Any], conventions: str) -> dict[str, Any]:
    """The first plans recorded no citation. It follows from the name, unless that was a user's."""
    if not context or "citation" in context or "defined by the user" in conventions:
        return context
    cited = {
        m.__name__: m.citation
        for m in (DDM, CDM, SDT, SourceMonitoring, SourceMonitoring4, GCM, CPT, MPT)
    }
    return context | {"citation": cited.get(context["model"].split()[0])}
