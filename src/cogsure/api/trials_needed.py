"""`trials_needed`: the size of experiment that reaches a power or a precision."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cogsure.analysis.planning.power import MAX_TRIALS, Goals, Sampler, fewest_repetitions
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_hypothesis, read_point
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.results.plans.power import TrialsNeeded
from cogsure.results.plans.words import listed


@enough_memory
@assuming
def trials_needed(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    null: Mapping[str, float] | None = None,
    power: float = 0.8,
    width: Mapping[str, float] | None = None,
    parameters: str | Sequence[str] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    confidence_level: float = 0.95,
    deadline: float | None = None,
    method: str = "auto",
    columns: Mapping[str, str] | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> TrialsNeeded:
    """The fewest trials that give this `power` against `null`, these `width`s, or both.

    The design is repeated whole; for an EZ model it is only where the search starts. `width` gives,
    by parameter, the widest acceptable central interval of its estimates at `confidence_level`.
    Other options are those of `power`.

    The stimuli keep the proportions given, and up to 10 million trials are tried. The answer is in
    `trials`, and `table` has each size that was tried.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"d_prime": 1, "criterion": 0}
    >>> 380 < cs.trials_needed(cs.SDT(), 100, at, width={"d_prime": 0.5}).trials < 470
    True
    """
    experiment, truth = read_experiment(model, design, columns, deadline), read_point(model, at)
    hypothesis = None if null is None else read_hypothesis(model, null, parameters, alternative)
    for name in width or {}:
        require_choice("A parameter in width", name, [q.name for q in model.parameters])
    goals = Goals(hypothesis, power, significance_level, width or {}, confidence_level)
    wanted = goals.by_measure
    if not (wanted and all(x > 0 for x in wanted.values()) and significance_level < power < 1):
        raise InputError(
            "Give a goal: a null, with a power between the significance level and 1, or a positive "
            "width for some parameter."
        )
    sampler = Sampler(method, n_resamples, rng, workers)
    found, tried = fewest_repetitions(experiment, truth, goals, sampler)
    if found is None:
        raise InputError(
            f"{MAX_TRIALS:,} trials do not reach {listed(wanted)}. Check that the truth differs "
            "from the null in the stated direction, and that the design identifies it."
        )
    return TrialsNeeded(found * experiment.repeated(1).trials, found, pd.DataFrame(tried), wanted)
