"""How a model's estimates will behave in an experiment: one distribution, or methods compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Seed, Values
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.engines.experiment import Experiment
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.methods import seed_words
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_GRID_NODES = 5_000_000
_LISTED = 200


def sampling_distribution(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> DisplayedDistribution:
    """The joint distribution of the estimates over repeats of an experiment.

    Parameters
    ----------
    design
        A table or file with a row a stimulus and an optional `trials` column. For an EZ model, a
        number of trials; for a tree model, a number for every tree or a dict by tree.
    at
        The true parameters.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs.
    method
        "auto" uses "kl" where that is accurate and "refit" where it is not; the result's `method`
        and `remarks` say which and why. "kl-plain" is the uncorrected density, and "fisher" the
        asymptotic normal. An EZ model has "bootstrap" (its "auto") and "refit".
    columns
        Your header for each of the design's columns that has another name.
    n_resamples
        The number of draws: 4,096 or more for KL, otherwise 10,000.
    rng, workers
        As for `bootstrap`.

    Examples
    --------
    >>> import cogsure as cs
    >>> design = {"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1], "trials": [25] * 4}
    >>> d = cs.sampling_distribution(cs.Linear(), design, at={"b1": 1, "b2": 3})
    >>> d.method, round(d.sd()["b1"], 3)
    ('kl', 0.1)
    """
    experiment = read_experiment(model, design, columns, deadline)
    with progress("Refits"):
        found = experiment.sampling(read_point(model, at), method, n_resamples, rng, workers)
    context: dict[str, Any] = {"model": model.name, "method": method, "seed": seed_words(rng)}
    context |= {"citation": list(model.citation)} if model.citation else {}
    context |= {"deadline": float(deadline)} if deadline else {}
    return replace(DisplayedDistribution.of(found), context=context | _design_facts(experiment))


def _design_facts(experiment: Experiment) -> dict[str, Any]:
    """For a report, in plain values: the trials, the distinct stimuli and the first of them."""
    if not (columns := experiment.stimuli):
        return {"trials": int(experiment.trials), "stimuli": None}
    used = np.flatnonzero(columns["trials"])
    rows = zip(*(values[used[:_LISTED]].tolist() for values in columns.values()), strict=True)
    design = [[f"{x:.10g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    return {"trials": experiment.trials, "stimuli": len(used), "design": [list(columns), *design]}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """Several methods' sampling distributions for one experiment."""

    distributions: dict[str, DisplayedDistribution]
    #: A row a method: its seconds, and for each parameter the largest gap between its marginal
    #: distribution function and that of the refits.
    table: pd.DataFrame

    def plot(self) -> "Figure":
        from cogsure.results.figures.methods import overlay_plot

        return overlay_plot(self.distributions, "Sampling distributions by method")

    def printout(self) -> Printout:
        noise = 1.36 / self.distributions["refit"].n_draws ** 0.5
        return Printout(
            "Largest gap between each method's distribution function and the refits'",
            [frame_grid(self.table.round(3))],
            {"Error": [f"A gap under {noise:.3f} may be the refits' own noise."]},
        )


def compare_methods(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    methods: Sequence[str] | None = None,
    **options: Any,
) -> Comparison:
    """Each of `methods`, or all, against refitting. Other options are `sampling_distribution`'s."""
    if methods is None:
        methods = read_experiment(model, design, options.get("columns")).methods[1:]
    found, seconds = {}, {}
    for method in dict.fromkeys([*methods, "refit"]):
        start = perf_counter()
        found[method] = sampling_distribution(model, design, at, method=method, **options)
        seconds[method] = perf_counter() - start
    rows = [
        {"method": method, "seconds": seconds[method], **result.distance(found["refit"])}
        for method, result in found.items()
    ]
    return Comparison(found, pd.DataFrame(rows))


@dataclass(frozen=True, eq=False, repr=False)
class KLSurface(Printable):
    """KL divergence over a grid of parameter values."""

    #: A row a node: the parameters, `kl` = KL(truth‖node) and `reverse_kl` = KL(node‖truth).
    table: pd.DataFrame
    truth: dict[str, float]

    def plot(self) -> "Figure":
        """For a grid over one or two parameters."""
        from cogsure.results.figures.surface import surface_plot

        return surface_plot(self.table, list(self.table)[:-2], self.truth)

    def printout(self) -> Printout:
        return Printout(
            "KL divergence from the true parameters (nats)", [frame_grid(self.table)], {}
        )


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
    """
    experiment, truth = read_experiment(model, design, columns), read_point(model, at)
    nodes = read_grid(model, over, MAX_GRID_NODES)
    forward, reverse = experiment.divergences(truth, nodes)
    return KLSurface(pd.DataFrame(nodes | {"kl": forward, "reverse_kl": reverse}), truth)


def read_grid(model: Model, over: Mapping[str, Values], limit: int) -> dict[str, Any]:
    """Every combination of these parameters' values, as columns."""
    quantities = {quantity.name: quantity for quantity in model.parameters}
    for name in over or [None]:
        require_choice("A parameter in `over`", name, model.free)
    axes = [np.ravel(quantities[name].read(values)) for name, values in over.items()]
    if not 0 < (size := np.prod([float(len(axis)) for axis in axes])) <= limit:
        raise InputError(f"The grid has {size:,.0f} nodes; it may have 1 to {limit:,}.")
    return dict(zip(over, map(np.ravel, np.meshgrid(*axes, indexing="ij")), strict=True))
