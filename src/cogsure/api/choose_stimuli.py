"""`choose_stimuli`: a pool of stimuli in, the best trials to run out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning import design_search, rival_search
from cogsure.analysis.planning.design_search import Aim
from cogsure.analysis.planning.discrimination import Judge
from cogsure.analysis.planning.power import Sampler
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_cells, read_hypothesis, read_names
from cogsure.api.judging import read_judge
from cogsure.api.rivals import Rivalry
from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.dataset import Design
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.engines import lattice
from cogsure.engines.estimates import read_resamples
from cogsure.engines.likelihood.tables.outcomes import aligned
from cogsure.engines.simulation import read_trial_count
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.planned import read_design
from cogsure.results.plans.stimuli import ChosenStimuli, pool_rows

MAX_PEOPLE = 50
_RANGE_POINTS = 8


@enough_memory
@assuming
def choose_stimuli(
    model: Model | Mapping[str, Model],
    pool: Any,
    trials: int,
    at: Mapping[str, Any],
    *,
    goal: str | None = None,
    parameters: str | Sequence[str] | None = None,
    null: Mapping[str, float] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    repeats: bool = False,
    worst_case: bool = False,
    criterion: str | None = None,
    columns: Mapping[str, Any] | None = None,
    n_resamples: int = 4000,
    rng: Seed = None,
    workers: int = -1,
) -> ChosenStimuli:
    """Choose so many `trials` from a pool, and judge the choice by refitting on fresh simulations.

    Parameters
    ----------
    model
        One model; or several in a dict by name, for the trials that best tell them apart.
    pool
        A design, as for `sampling_distribution`. A stimulus with 0 `trials` is never chosen.
        Identical rows are one stimulus. For a tree model, give a number: the trials are then shared
        among the trees. An EZ model has no stimuli, so use `trials_needed`.
    at
        The true parameters: one person, or up to 50 as for `simulate`. A tuple (low, high) is a
        range, over which 8 people are spread. The table then shows their mean and the worst of
        them. For several models it is as for `recover`: each one's people, under its name.
    goal
        "precision" seeks the least root mean squared error of `parameters` (their geometric mean).
        "power" seeks the most power against `null`, and is the default if there is one.
        "independence" makes the largest rank correlation among `parameters` as small as it can, for
        at most 10% more error than the most precise design tried.
    parameters
        Those that matter. The others are estimated too, as a nuisance.
    null, alternative, significance_level
        As for `power`. An untested parameter that differs between people does so in the null too.
    repeats
        Whether a stimulus may be shown more than once. The trees of a tree model always may.
    worst_case
        Serve the person who is worst off, rather than the average.
    criterion
        For several models, what picks among them: "bic", the default, or "aic".
    n_resamples
        The simulated data sets that judge a design, shared among people but at least 500 each.

    Notes
    -----
    `design` has the chosen rows, and `table` sets them beside a random choice and the whole pool.
    Rows that the model needs stay in the design with 0 trials, as the GCM's exemplars do: keep
    those in the training phase.

    If the null fixes parameters that are not tested, a design can gain power by relying on those
    values. So the search gives equal weight to the test that leaves them free, which the table
    shows as "power, others free".
    """
    if isinstance(model, Mapping):
        unused = {"goal": goal, "parameters": parameters, "null": null, "worst_case": worst_case}
        unused |= {"alternative": alternative != "two-sided"}
        for name in (name for name, value in unused.items() if value):
            raise InputError(f"With several models the goal is to tell them apart; drop {name}.")
        random, size = generator(rng, 0), read_resamples(n_resamples) // max(len(model), 1)
        size = max(size, design_search.FEWEST_FITS)
        rivalry, judge = read_judge(
            model, pool, at, columns, None, criterion or "bic", size, random, workers
        )
        return _telling_apart(rivalry, judge, pool, trials, repeats, columns or {}, random)
    if criterion is not None:
        raise InputError("criterion picks among several models; give them in a dict, or drop it.")
    estimator = estimator_of(model)
    whole = estimator.pool(lambda: read_design(estimator.plan, model.name, pool, columns))
    goal = goal or ("precision" if null is None else "power")
    aim = Aim(goal, (), _read_people(model, at), worst_case, (), significance_level)
    aim = _completed(aim, model, parameters, null, alternative)
    planned = whole.design
    k, trees = read_trial_count(trials), bool(estimator.named_stimuli)
    most = _most(planned.counts, k, repeats or trees)
    sampler = Sampler("refit", n_resamples, rng, workers)
    counts, scores = design_search.choose(whole, k, most, aim, sampler)
    needed = whole.likelihood.pruned(counts)[0] is whole.likelihood
    design = _design(pool, planned, counts, trees, needed, columns or {})
    noun = "trees" if trees else "stimuli"
    return ChosenStimuli.of(design, counts, whole.trials, noun, aim, scores)


def _telling_apart(
    rivalry: Rivalry,
    judge: Judge,
    pool: Any,
    trials: int,
    repeats: bool,
    columns: Mapping[str, Any],
    rng: np.random.Generator,
) -> ChosenStimuli:
    estimators = {name: estimator_of(model) for name, model in rivalry.models.items()}
    pools = {
        name: estimators[name].pool(partial(getattr, own, "design"))
        for name, own in rivalry.experiments.items()
    }
    (name, first), *_ = pools.items()
    (models, rows), k = aligned(pools), read_trial_count(trials)
    stimuli = {key: values[models[name].own] for key, values in first.design.stimuli.items()}
    planned = Design(stimuli, rows, first.design.repeats)
    trees = bool(estimators[name].named_stimuli)
    most = _most(planned.counts, k, repeats or trees)
    found = rival_search.choose(pools, models, planned.counts, k, most, judge, Sampler(rng=rng))
    needed = any(own.among(found.counts > 0).table is own.table for own in models.values())
    headers = columns.get(name, columns)
    design = _design(pool, planned, found.counts, trees, needed, headers)
    noun = "trees" if trees else "stimuli"
    return ChosenStimuli.apart(design, first.trials, noun, judge, found, rivalry.done)


def _most(given: Array, k: int, repeats: bool) -> Array:
    """The trials that each stimulus may have."""
    most = (given > 0) * float(k if repeats else 1)
    if k > most.sum():
        raise InputError(
            f"The pool has {most.sum():,.0f} distinct stimuli to show, too few for {k:,} trials. "
            "Ask for fewer, or allow repeats=True (--repeats)."
        )
    return most


def _design(
    pool: Any, planned: Design, counts: Array, trees: bool, needed: bool, columns: Mapping[str, str]
) -> pd.DataFrame:
    """Unshown stimuli stay if they are `needed`, as the GCM's exemplars are."""
    if isinstance(pool, Real) or (trees and isinstance(pool, Mapping)):
        return pd.DataFrame({**planned.stimuli, "trials": counts.astype(int)})
    design = pool_rows(pool, columns.get("trials", "trials"), planned.rows, counts)
    return design[trees | needed | (design.trials > 0)].reset_index(drop=True)


def _read_people(model: Model, at: Mapping[str, Any]) -> list[dict[str, float]]:
    given = {name: at[name] for name in getattr(at, "columns", at)}
    ranges = [name for name in model.free if isinstance(given.get(name), tuple)]
    if ranges:
        if any(np.ndim(value) for name, value in given.items() if name not in ranges):
            raise InputError("`at` has both ranges and lists of people; give one or the other.")
        shares = lattice.uniform(len(ranges), _RANGE_POINTS).argsort().argsort()
        for name, share in zip(ranges, shares, strict=True):
            if len(given[name]) != 2 or not all(
                isinstance(end, Real) and isfinite(end) for end in given[name]
            ):
                raise InputError(
                    f"A range for {name} is (low, high), both finite; give people as a list."
                )
            low, high = given[name]
            given[name] = np.linspace(low, high, _RANGE_POINTS)[share]
    people = pd.DataFrame(read_cells(model, given)[0])
    if not 0 < len(people) <= MAX_PEOPLE:
        raise InputError(f"`at` holds {len(people):,} people; give 1 to {MAX_PEOPLE}, or ranges.")
    return people.sort_values(list(people), ignore_index=True).to_dict("records")


def _completed(
    aim: Aim,
    model: Model,
    parameters: str | Sequence[str] | None,
    null: Mapping[str, float] | None,
    alternative: str | Mapping[str, str],
) -> Aim:
    """The aim, with its parameters of interest and each person's hypothesis."""
    require_choice("goal", aim.goal, design_search.GOALS)
    if null is not None:
        test = read_hypothesis(model, null, parameters, alternative)
        varied = [name for name in test.null if len({each[name] for each in aim.people}) > 1]
        tests = [test.following({name: each[name] for name in varied}) for each in aim.people]
        aim = replace(aim, names=tuple(test.signs), hypotheses=tests)
        if all(each[name] == test.null[name] for each in aim.people for name in test.signs):
            raise InputError("`at` equals the null, so no design has power. Give the true effect.")
    elif aim.goal == "power" or alternative != "two-sided":
        raise InputError("Power needs a null (--null): the parameter values to test against.")
    else:
        named = read_names(parameters, model.free)
        for name in named:
            require_choice("A parameter", name, model.free)
        aim = replace(aim, names=tuple(name for name in model.free if name in named))
    if aim.goal == "independence" and len(aim.names) < 2:
        raise InputError("Independence is between parameters; name at least two.")
    return aim
