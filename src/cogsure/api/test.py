"""`test`: is an estimate further from the null than the experiment's own noise would put it?"""

from collections.abc import Mapping, Sequence
from typing import Any

from cogsure.analysis.planning.power import Sampler
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_hypothesis, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import enough_memory
from cogsure.core.model import Model
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.plans.power import TestResult
from cogsure.results.text.progress import progress


@enough_memory
@assuming
def test(
    model: Model,
    design: Any,
    estimate: Mapping[str, float],
    null: Mapping[str, float],
    *,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> TestResult:
    """Test one experiment's estimate against a null, allowing for how its parameters depend.

    The p-value is the mass of the null sampling distribution whose density is at most the
    estimate's.

    The result has `pvalue`, and the `null` that was used, with the other parameters filled in.

    Parameters
    ----------
    estimate
        The estimate of every parameter.
    null
        Values for some or all parameters. The others are given the values most likely to have
        produced the estimate.
    parameters
        Those to test jointly; by default those that `alternative` names, or else the null's.
    alternative
        "two-sided", "less" or "greater": one for all, or a dict by parameter. Only estimates on the
        stated side of every parameter count against the null. An estimate on another side gets p =
        1.
    design, deadline, method, columns, n_resamples, rng, workers
        As for `sampling_distribution`.

    Examples
    --------
    >>> import cogsure as cs
    >>> estimate = {"d_prime": 0.5, "criterion": 0.1}
    >>> cs.test(cs.SDT(), 200, estimate, null={"d_prime": 0}).pvalue < 0.05
    True
    """
    experiment = read_experiment(model, design, columns, deadline)
    hypothesis = read_hypothesis(model, null, parameters, alternative)
    # A fit also reports parameters that follow from the free ones.
    derived = {quantity.name for quantity in model.parameters} - set(model.free)
    estimate = read_point(model, {k: v for k, v in dict(estimate).items() if k not in derived})
    used = {k: float(v) for k, v in experiment.nearest(estimate, hypothesis.null).items()}
    with progress("Refits"):
        found = Sampler(method, n_resamples, rng, workers)(experiment, used, tails=True)
    pvalue, error = hypothesis.test(found, estimate)
    return TestResult(pvalue, error, estimate, used, DisplayedDistribution.of(found), hypothesis)


# Or pytest would collect it from any test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
