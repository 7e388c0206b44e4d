"""`compare`: fits of the same data in, the evidence for each model out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cogsure.analysis.comparison.group import frequencies
from cogsure.core import parallel
from cogsure.core.arrays import Seed
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.engines.estimates import read_resamples
from cogsure.results.comparison import tables, words
from cogsure.results.comparison.result import ModelComparison
from cogsure.results.fit.contenders import Field, unit_columns
from cogsure.results.fit.result import Fit
from cogsure.results.text.printout import counted
from cogsure.results.text.progress import progress

MAX_MODELS, MAX_FOLDS = 64, 100


@enough_memory
def compare(
    fits: Mapping[str, Fit] | Sequence[Fit],
    *,
    criterion: str = "bic",
    participant: str | None = None,
    folds: int = 5,
    test: bool = False,
    n_replicates: int | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> ModelComparison:
    """Set fits of the same data side by side: in sum, person by person, and in the population.

    Parameters
    ----------
    fits
        By name. A list is named after its models. A `DDM` fit stands for the plain diffusion
        model, which is fitted by likelihood in its place.
    criterion
        "bic", "aic" or "cv": what decides each person's best model and the models' frequencies.
    participant
        The `by` column of people, if the fits have no participant and it has no usual name. A
        person's conditions are added up. Each person's own best fit is used, and not the shrunken
        one.
    folds
        For cross-validation, which refits each model so many times. 0 leaves it out.
    test
        Whether to test each model against any other that it is a special case of.
    n_replicates
        For those tests, the simulations of each person. By default a few thousand are shared out.

    Notes
    -----
    AIC and BIC are worked out for each person, and then summed. For counts, `table` also has `g2`:
    the summed G² against a perfect fit.

    A fit to a few trials can be certain of a wrong answer, and one such held-out trial would
    outweigh all the rest. So in `cv_loglik`, no trial of a person with n trials has a chance under
    1 in 2n. For an RT or an angle, that chance is spread over the range of the data. Comparisons
    with a Gaussian model have no such floor.

    With `test`, the summed p comes from simulating each person under the smaller model and fitting
    both. A person's own p is simulated if the smaller model lies on a bound of the larger, and is
    from χ² otherwise. If the two fits' formulas have different columns, χ² is used for both, and
    the result says so.

    Examples
    --------
    >>> import cogsure as cs
    >>> offers = {"small": [20, 40, 60, 80] * 4, "large": [100] * 16, "trials": [10] * 16}
    >>> offers["delay"] = sorted([7, 30, 120, 365] * 4)
    >>> trials = cs.simulate(cs.Discounting(), offers, {"k": 0.02, "sensitivity": 0.1}, rng=0)
    >>> curves = ("hyperbolic", "exponential")
    >>> fits = {curve: cs.fit(cs.Discounting(curve=curve), trials) for curve in curves}
    >>> list(cs.compare(fits).table.best)
    [1, 0]
    """
    require_choice("criterion", criterion, tuple(tables.CRITERIA))
    parallel.check_workers(workers)
    if isinstance(folds, bool) or folds not in (0, *range(2, MAX_FOLDS + 1)):
        raise InputError(f"folds is {folds!r:.60}; give 2 to {MAX_FOLDS}, or 0 for none.")
    replicates = n_replicates and read_resamples(n_replicates, "n_replicates")
    named = _named(fits)
    columns, people = unit_columns(list(named.values()), participant)
    with progress("Refits"):
        field = Field.of(named, columns)
        pairs = tables.nested_pairs(field, replicates, rng, workers) if test else []
        found, tests = tables.scores(field, int(folds), rng), tables.test_tables(field, pairs)
    evidence, size = tables.evidence(found, criterion), int(field.kept.sum())
    group, level = (
        frequencies(evidence) if size > 1 else None,
        field.contenders[0].fit.confidence_level,
    )
    table, each = tables.tabulate(field, found, evidence, group, level)
    variants, unfolded = words.variants(field), field.kept.nonzero()[0][tables.unfolded(found)]
    remarks = {
        "Verdict": list(words.verdict(table, criterion, size, people)),
        "Models": [
            f"{one.name}: {one.fit.model.name} ({variants[one.name]})" for one in field.contenders
        ],
        "Made alike": field.done,
        "Meaning": words.meaning(criterion, folds, size),
        "Trust": list(words.cautions(field, table, pairs, people, unfolded)),
    }
    title = f"{len(named)} models of {counted(found['n'][:, 0].sum(), 'trial')}"
    title += f" from {words.units(size, people)}" * (size > 1)
    methods = words.methods(field, criterion, folds, pairs, people, rng)
    equal = float(group.equal) if group else np.nan
    return ModelComparison(table, each, *tests, criterion, equal, title, methods, remarks, named)


def _named(fits: Any) -> dict[str, Fit]:
    given = list(
        fits.values() if isinstance(fits, Mapping) else fits if isinstance(fits, Sequence) else ()
    )
    for one in (one for one in given if not isinstance(one, Fit)):
        again = " A loaded fit has no trials, so fit them again." * (
            getattr(one, "kind", "") == "Fit"
        )
        raise InputError(f"compare takes results of fit, not {type(one).__name__}.{again}")
    if not 2 <= len(given) <= MAX_MODELS:
        raise InputError(
            f'Give 2 to {MAX_MODELS} fits, as in compare({{"a": first, "b": second}}).'
        )
    names = list(map(str, fits)) if isinstance(fits, Mapping) else [one.model.name for one in given]
    if len(set(names)) < len(names):
        names = [f"{place}. {name}" for place, name in enumerate(names, 1)]
    return dict(zip(names, given, strict=True))
