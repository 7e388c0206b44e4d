"""`kl_surface`: how far an experiment tells other parameter values from the true ones."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_grid, read_point
from cogsure.core.arrays import Values
from cogsure.core.errors import enough_memory
from cogsure.core.model import Model
from cogsure.results.plans.methods import KLSurface

MAX_GRID_NODES = 5_000_000


@enough_memory
@assuming
def kl_surface(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    over: Mapping[str, Values],
    *,
    columns: Mapping[str, str] | None = None,
) -> KLSurface:
    """The KL divergence of a whole experiment between `at` and each node of a grid.

    `over` gives the values of the parameters to vary; the others stay at `at`.

    The divergence is the log-likelihood by which a node can expect to lose to the truth, so the
    design confuses the truth with nodes where it is small. The result has `table` and `plot()`.
    """
    experiment, truth = read_experiment(model, design, columns), read_point(model, at)
    nodes = read_grid(model, over, MAX_GRID_NODES)
    forward, reverse = experiment.divergences(truth, nodes)
    return KLSurface(pd.DataFrame(nodes | {"kl": forward, "reverse_kl": reverse}), truth)
