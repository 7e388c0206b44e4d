"""`compare_designs`: whether estimates from one design carry over to another."""

from collections.abc import Mapping, Sequence
from typing import Any

from cogsure.analysis.planning import sweep as analysis
from cogsure.analysis.planning.power import Sampler
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_designs, read_points
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.results.plans.generalisation import Generalisation
from cogsure.results.plans.sweep import first_failure, sweep_result, warn_of_failures
from cogsure.results.text.progress import progress


@enough_memory
@assuming
def compare_designs(
    model: Model,
    designs: Any,
    at: Mapping[str, float] | None = None,
    over: Mapping[str, Sequence[float]] | None = None,
    *,
    dependence: str = "spearman",
    confidence_level: float = 0.95,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Generalisation:
    """Where two designs give the same person different estimates: in bias, spread or dependence.

    `designs` is a dict of two designs by name, or a list of two. The rest is as for `sweep`.

    Notes
    -----
    The `verdict` names the part of the grid where:

    - the mean estimates are over 0.2 SD apart;
    - one SD is over 1.25 times the other;
    - the dependence changes by over 0.2, or is beyond 0.1 on opposite sides of zero;
    - the distribution functions are over 0.1 apart, which is called the `gap`.

    `table` has both designs' values and their difference. `plot()` draws the gap, and
    `plot("bias")` another measure. The command is `sweep` with two designs and `--compare`.

    Examples
    --------
    >>> import cogsure as cs
    >>> designs, over = {"short": 50, "long": 800}, {"d_prime": [0.5, 1]}
    >>> cs.compare_designs(cs.SDT(), designs, {"criterion": 0}, over).verdict[0]
    'Estimates from short and long are comparable on average, but not in their errors.'
    """
    named = read_designs(model, designs, columns)
    if len(named) != 2:
        raise InputError(f"Give two designs, as {{'a': ..., 'b': ...}}, not {len(named)}.")
    points, swept = read_points(model, at, over, 2)
    measures = analysis.Measures(confidence_level, dependence, swept=swept)
    sampler, pair = Sampler(method, n_resamples, rng, workers), list(named.values())
    with progress("Points"):
        first, second, gaps = zip(*analysis.compare(pair, points, measures, sampler), strict=True)
    found = [first, second]
    both = sweep_result(list(named.items()), points, measures, found)
    if not any(gaps):
        raise InputError(f"No point works under both designs. The first {first_failure(found)}")
    warn_of_failures(found)
    return Generalisation.of(both, points, gaps)
