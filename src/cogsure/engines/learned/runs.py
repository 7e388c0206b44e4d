"""Many runs of a user's simulator, with those that fail counted."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.reprs import brief
from cogsure.engines.learned.law import Box
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.custom.simulator_data import TrialForm, trial_form

MAX_SUMMARIES = 50
_PILOT, _PIECE = 96, 250
_NOT_FINITE = "a summary is NaN or infinite"


@dataclass(frozen=True)
class Pilot:
    """What a few runs show: the summaries' names, and how trials are packed."""

    names: tuple[str, ...]
    form: TrialForm | None

    __repr__ = brief


def spread_points(box: Box, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """(count, D) points spread evenly over the box, and their numbers of trials."""
    fewest, most = np.log(box.trials)
    n = np.exp(rng.uniform(fewest, most, count)).round()
    return box.points(box.parameters(rng.uniform(-1, 1, (count, len(box.lower)))), n), n


def pilot(model: SimulatorModel, box: Box) -> Pilot:
    """Raises if the model cannot be learned, before the long work starts."""
    rng, n = np.random.default_rng(0), box.trials[1]
    examples, found, problems = [], [], []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for row in box.parameters(spread_points(box, _PILOT, rng)[0]):
            at = dict(zip(model.bounds, row.tolist(), strict=True))
            data, values, problem = _run(model, rng, n, at)
            if problem:
                where = ", ".join(f"{name}={value:.4g}" for name, value in at.items())
                problems.append(f"at {where}, {problem}")
            else:
                examples.append(data)
                found.append(values)
        if len(problems) > _PILOT / 2:
            raise InputError(
                f"{len(problems)} of {_PILOT} trial runs failed; {problems[0]}. The functions are "
                f"called as summarize(simulate(rng, n, {', '.join(model.bounds)})), the parameters "
                "by name. Correct them, or narrow the bounds."
            )
        if len(sizes := sorted({len(values) for values in found})) > 1:
            raise InputError(
                f"summarize gives {sizes[0]} to {sizes[-1]} values; give as many always."
            )
        if not len(model.bounds) <= sizes[0] <= MAX_SUMMARIES:
            raise InputError(
                f"summarize gives {sizes[0]} values; give from {len(model.bounds)} (one a "
                f"parameter) to {MAX_SUMMARIES}."
            )
        named = model.summarize(examples[0])
        names = [f"summary_{k + 1}" for k in range(sizes[0])]
        if isinstance(named, Mapping):
            if "n" in named:
                raise InputError("No summary may be named n, which is the number of trials.")
            names = list(map(str, named))
        return Pilot(tuple(names), trial_form(model, examples, n))


def simulate_summaries(
    model: SimulatorModel, at: Array, n: Array, size: int, rng: np.random.Generator, workers: int
) -> tuple[Array, Counter[str]]:
    """(runs, size) summaries at (runs, P) parameters, NaN where a run failed, and why runs did."""
    pieces = parallel.spans(len(n), _PIECE)
    jobs = [(at[s], n[s], own) for s, own in zip(pieces, rng.spawn(len(pieces)), strict=True)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        done = parallel.distribute(partial(_piece, model, size), jobs, workers)
    return np.concatenate([part for part, _ in done]), sum((why for _, why in done), Counter())


def _piece(
    model: SimulatorModel, size: int, job: tuple[Array, Array, np.random.Generator]
) -> tuple[Array, Counter[str]]:
    at, trials, rng = job
    summaries, failures = np.full((len(at), size), np.nan), Counter[str]()
    with np.errstate(all="ignore"):
        for row, (own, n) in enumerate(zip(at.tolist(), trials, strict=True)):
            _, values, problem = _run(model, rng, int(n), dict(zip(model.bounds, own, strict=True)))
            if problem or len(values) != size:
                failures[problem or "the number of summaries changed"] += 1
            else:
                summaries[row] = values
    return summaries, failures


def _run(
    model: SimulatorModel, rng: np.random.Generator, n: int, at: Mapping[str, float]
) -> tuple[Any, Array, str]:
    """A data set, its summaries, and what went wrong if anything did."""
    role = "simulate"
    try:
        data = model.simulate(rng, n, **at)
        role = "summarize"
        values = model.summary_values(data)
    except Exception as error:
        return None, np.empty(0), f"{role} raised {type(error).__name__}: {error!s:.200}"
    return data, values, "" if np.isfinite(values).all() else _NOT_FINITE
