"""`bootstrap`: summaries in, a distribution out."""

from cogsure.core.arrays import Seed, Values
from cogsure.core.errors import InputError, enough_memory
from cogsure.engines.estimates import N_RESAMPLES
from cogsure.engines.ez import bootstrap as engine
from cogsure.models.base.ez import SummaryModel
from cogsure.results.distribution.displayed import DisplayedDistribution


@enough_memory
def bootstrap(
    model: SummaryModel,
    /,
    *,
    method: str = "calibrated",
    n_resamples: int = N_RESAMPLES,
    rng: Seed = None,
    workers: int = -1,
    **summaries: Values,
) -> DisplayedDistribution:
    """The distribution of an EZ model's parameters, from summaries of the data.

    Parameters
    ----------
    model
        An EZ model, such as `DDM()`.
    **summaries
        The model's summaries: scalars for one cell, arrays for many. The DDM takes `n`,
        `accuracy`, `mean_rt` (s) and `var_rt` (s², divisor n − 1). If they are of the responses
        within a deadline, add `deadline` (s) and, if known, `n_missed`.
    method
        "calibrated" intervals hold on trials. "published" is Algorithm 1 of Vandekerckhove and
        Fox (2026) with that paper's laws, for reproducing it.
    n_resamples
        The number of quasi-random draws.
    rng
        Varies the draws. Without it, the same call always gives the same numbers.
    workers
        The most cores that a long job may use; -1 is all. The numbers do not depend on it.

    Raises
    ------
    InputError
        For an impossible summary, or a lone cell that cannot be estimated. Among many cells,
        such a one gives NaN, with the reason in `notes`.

    Examples
    --------
    >>> import cogsure as cs
    >>> d = cs.bootstrap(cs.DDM(), n=100, accuracy=0.62, mean_rt=0.45, var_rt=0.04)
    >>> round(d.estimate["boundary"], 2), [round(end, 1) for end in d.interval()["boundary"]]
    (1.0, [0.9, 1.2])
    """
    result = engine.bootstrap(
        model,
        summaries,
        method=method,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        result=DisplayedDistribution,
    )
    if not result.shape and all(value != value for value in result.estimate.values()):
        reasons = (f"{flag.name}. {flag.advice}" for flag in result.flags if flag.fatal)
        raise InputError(f"No estimate from {summaries}: {' '.join(reasons)}")
    return result
