"""What a distribution's printout, figures and report all say of it."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from cogsure.core.arrays import Array, Seed, Values
from cogsure.core.model import Model
from cogsure.distribution import Distribution
from cogsure.engines.experiment import Experiment
from cogsure.results.text.methods import seed_words

_LISTED = 200


def columns(d: Distribution) -> dict[str, Array]:
    """Those of its table: a row a cell and parameter."""
    parts = d.summary()
    if d.truth:
        piles = d.mass_on_bounds()
        parts = {
            "truth": d.truth,
            "bias": d.bias(),
            "sd": parts["se"],
            "lower": parts["lower"],
            "upper": parts["upper"],
            "on_lower": {name: pile[0] for name, pile in piles.items()},
            "on_upper": {name: pile[1] for name, pile in piles.items()},
        }
    count = len(d.names)

    def column(values: Mapping[str, Values]) -> Array:
        by_parameter = [np.broadcast_to(values[name], d.shape) for name in d.names]
        return np.stack(by_parameter, axis=-1, dtype=float).ravel()

    return {
        **{name: labels.repeat(count) for name, labels in cell_labels(d).items()},
        "parameter": np.tile(np.array(d.names, dtype=object), prod(d.shape)),
        **{part: column(values) for part, values in parts.items()},
        "notes": np.array(d.notes, dtype=object).repeat(count),
    }


def cell_labels(d: Distribution) -> dict[str, Array]:
    return {"cell": np.arange(prod(d.shape))} if d.shape else {}


def draws_words(d: Distribution) -> str:
    effective = "" if d.weights is None else "effective "
    return f"{d.method}, {d.effective_size:,.0f} {effective}draws"


def pairs_title(d: Distribution) -> str:
    return f"{'Sampling distribution' if d.truth else 'Distribution'} ({draws_words(d)})"


def plan_context(
    model: Model, experiment: Experiment, method: str, rng: Seed, deadline: float | None
) -> dict[str, Any]:
    """For a report, in plain values: what was asked for, the trials and the first stimuli."""
    context: dict[str, Any] = {"model": model.name, "method": method, "seed": seed_words(rng)}
    context |= {"citation": model.citation}
    context |= {"deadline": float(deadline)} if deadline else {}
    context |= {"trials": int(experiment.trials), "stimuli": None}
    if not (stimuli := experiment.stimuli):
        return context
    used = np.flatnonzero(stimuli["trials"])
    rows = zip(*(values[used[:_LISTED]].tolist() for values in stimuli.values()), strict=True)
    design = [[f"{x:.10g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    return context | {"stimuli": len(used), "design": [list(stimuli), *design]}
