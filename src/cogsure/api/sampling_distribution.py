"""`sampling_distribution`: how a model's estimates will behave in an experiment."""

from collections.abc import Mapping
from typing import Any

from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import enough_memory
from cogsure.core.model import Model
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.distribution.summary import plan_context
from cogsure.results.text.progress import progress


@enough_memory
@assuming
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
        asymptotic normal. An EZ model has "bootstrap" (its "auto") and "refit". "kl" is flagged
        where "auto" would not use it, and "fisher" takes no account of bounds. Ask for "refit" if
        the likelihood can have distant peaks, or if a few dozen yes-or-no trials make the estimates
        gather in steps.
    columns
        Your header for each of the design's columns that has another name.
    n_resamples
        The number of draws: 4,096 or more for KL, otherwise 10,000.
    rng, workers
        As for `bootstrap`.

    Notes
    -----
    The printout and `table` give the truth, bias, SD, central 95% and the share of estimates on
    each bound. That interval says where estimates fall, and is not a confidence interval.

    `plot()` is the pairs plot, for up to 16 parameters. It has each density on the diagonal, the
    densest regions below it, and Spearman's ρ above it. A positive parameter that spans orders of
    magnitude gets a log axis, and the density shown is then of its logarithm. `pairs(mark=...)`
    marks a point in it.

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
    context = plan_context(model, experiment, method, rng, deadline)
    return DisplayedDistribution.of(found, context=context)
