"""`tell_apart`: the chance of picking the true model, and the trials and people that it takes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from cogsure.analysis.planning.discrimination import Wanted, needs
from cogsure.api.judging import read_judge
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, enough_memory
from cogsure.core.model import Model
from cogsure.engines.simulation import read_trial_count
from cogsure.results.plans.apart import TellingApart
from cogsure.results.text.progress import progress


@enough_memory
def tell_apart(
    models: Mapping[str, Model],
    design: Any,
    at: Mapping[str, Any],
    *,
    chance: float = 0.8,
    share: float = 1.0,
    criterion: str = "bic",
    max_trials: int = 5000,
    deadline: float | None = None,
    columns: Mapping[str, Any] | None = None,
    n_replicates: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> TellingApart:
    """How often `compare` would pick the true model, and the trials and people that reach `chance`.

    Parameters
    ----------
    models, at
        As for `recover`: likelihood models by name, and under the same names their people, as a
        table, one person, ranges or a pilot's fit.
    design
        As for `sampling_distribution`. To find the trials needed, it is repeated whole.
    chance
        The wanted chance of a right pick: for one person, and for a group. A group picks a model
        if its protected exceedance probability is over .95.
    share
        The share of a group who follow the true model. The rest follow the others, evenly.
    criterion
        "bic" or "aic".
    max_trials
        The most trials a person to consider. Models of RTs and of learning take longer to plan for,
        above all if one needs thousands of trials. A lower value shortens that.
    n_replicates
        The simulated data sets behind each chance: 2,000 for models of stimuli, and 400 for others.

    Notes
    -----
    Each row of `table` takes one model to be true. Its `divergence` is the log-likelihood by which
    the nearest rival can expect to lose, for the median person. `people` has each person's. For
    models of RTs and of learning, divergences are simulated and come with errors. A rare event that
    the rival cannot explain, such as a fast guess, makes a divergence large although most data sets
    lack it. So judge a design by `chance`.

    If a smaller rival can copy a model's people, the result says that no number of trials will do.
    The result has `plot()`, `methods` and `report(path)`.

    Examples
    --------
    >>> import cogsure as cs
    >>> offers = {"small": [90, 70, 50, 30, 15], "large": [100] * 5, "delay": [7, 30, 90, 180, 365]}
    >>> models = {curve: cs.Discounting(curve=curve) for curve in ("hyperbolic", "exponential")}
    >>> at = dict.fromkeys(models, {"k": 0.012, "sensitivity": 0.3})
    >>> bool(cs.tell_apart(models, offers, at, n_replicates=200).table.trials[0] > 5)
    True
    """
    if not (isinstance(chance, Real) and 0.5 < chance < 1):
        raise InputError(f"chance is {chance!r:.60}; give a number between 0.5 and 1, such as 0.8.")
    random = generator(rng, 0)
    rivalry, judge = read_judge(
        models, design, at, columns, deadline, criterion, n_replicates, random, workers
    )
    if not (isinstance(share, Real) and 1 / len(models) < share <= 1):
        raise InputError(
            f"share is {share!r:.60}. The true model must be the commonest, so give over "
            f"1/{len(models)} and at most 1."
        )
    wanted = Wanted(float(chance), float(share), read_trial_count(max_trials))
    with progress("Simulated people, for each size in turn"):
        found = needs(rivalry.experiments, judge, wanted, int(random.integers(2**62)))
    trials = next(iter(rivalry.experiments.values())).trials
    told = trials, rivalry.deadline, rivalry.done, rng
    return TellingApart.of(rivalry.models, found, judge, wanted, *told)
