"""`posterior`: draws from a sampler, as a `Distribution`."""

from collections.abc import Sequence
from typing import Any

from cogsure.core.errors import enough_memory
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.distribution.posterior import read_posterior


@enough_memory
def posterior(source: Any, parameters: str | Sequence[str] | None = None) -> DisplayedDistribution:
    """Posterior draws, with the chains pooled.

    Convergence is not checked. Text and the sampler's own columns are left out, and listed in
    `remarks`.

    Parameters
    ----------
    source
        ArviZ's InferenceData or DataTree, an xarray Dataset, or any table or file with a row a
        draw. Each element of a vector is a parameter, such as `drift[easy]`.
    parameters
        Those to keep; a vector's name keeps all its elements. By default, all but the sampler's
        own columns, such as chain, draw and lp__.

    Examples
    --------
    >>> posterior({"chain": [1, 1, 2], "drift": [0.9, 1.0, 1.4]}).names
    ('drift',)
    """
    return read_posterior(source, [parameters] if isinstance(parameters, str) else parameters)
