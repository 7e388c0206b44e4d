"""`sample_size`: how many participants, and how many trials from each."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.sample_size import COMPARISONS, Scenario, measure, predict
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.engines.simulation import MAX_PARAMETER
from cogsure.results.fit.result import Fit
from cogsure.results.plans.sample_size import SampleSize, assumptions, read_pilot, size_title
from cogsure.results.saved.result import Saved

MAX_TRIALS, MAX_TRIAL_COUNTS, MAX_PARTICIPANTS, MAX_SIZES = 20_000, 50, 1_000_000, 10_000
_PARTICIPANTS = np.r_[4:200, 200:500:10, 500:2001:50]
_SCALES = 2 ** np.arange(-2, 2.1, 2 / 3)


@enough_memory
@assuming
def sample_size(
    model: Model,
    design: Any,
    at: Mapping[str, float] | Fit | Saved,
    *,
    parameter: str,
    sd: Mapping[str, float] | None = None,
    compare: str | None = None,
    effect: float | None = None,
    effect_sd: float | None = None,
    null: float | None = None,
    term: str | None = None,
    participants: int | Sequence[int] | None = None,
    trials: int | Sequence[int] | None = None,
    power: float | None = None,
    width: float | None = None,
    reliability: float | None = None,
    person_cost: float = 100,
    trial_cost: float = 1,
    significance_level: float = 0.05,
    deadline: float | None = None,
    columns: Mapping[str, str] | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> SampleSize:
    """Plan a study that `fit` will analyse with a `participant`.

    Parameters
    ----------
    design
        One person's experiment in one condition, as for `sampling_distribution`.
    at
        The population's means in the first condition or group; or a pilot fit with a participant,
        new or loaded, which also gives whichever of `sd`, `compare`, `effect` and `effect_sd` you
        leave out.
    parameter, sd
        The parameter of interest, and each parameter's true SD between people (others: 0).
    compare
        "within" people (the default), "between" two groups, or the "mean" against `null`.
    effect, effect_sd
        The mean change in the second condition or group, and its true SD between people.
    term
        The pilot's effect to plan for, if it has several.
    participants, trials
        The grid: people in all, and trials a person and condition, in whole repetitions of the
        design. By default 4 to 2,000 people, and a quarter to four times the design.
    power, width, reliability
        Goals, all to be met. With none, a power of 0.8.
    person_cost, trial_cost
        In any one unit.
    significance_level
        Of the two-sided test. `width` is that of the matching interval: 95% for 0.05.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs.

    Examples
    --------
    >>> import cogsure as cs
    >>> at = {"drift": 1.5, "boundary": 1.3, "ndt": 0.3}
    >>> plan = cs.sample_size(
    ...     cs.DDM(), 100, at, parameter="drift", sd={"drift": 0.45}, effect=0.2, effect_sd=0.25
    ... )
    >>> plan.cheapest["power"] >= 0.8
    True
    """
    stated = {"compare": compare, "effect": effect, "effect_sd": effect_sd, "null": null}
    scenario = _read_scenario(model, at, parameter, term, sd, **stated)
    goals = {
        name: _read_number(name, goal, 0) if name == "width" else _read_number(name, goal, 0, 1)
        for name, goal in {"power": power, "width": width, "reliability": reliability}.items()
        if goal is not None
    } or {"power": 0.8}
    if "power" in goals and not scenario.effect:
        raise InputError("Power needs an effect other than 0; give one, or a width or reliability.")
    level = _read_number("significance_level", significance_level, 1e-10, 0.5)
    costs = _read_number("person_cost", person_cost, 0), _read_number("trial_cost", trial_cost, 0)
    experiment = read_experiment(model, design, columns, deadline)
    run = experiment.repeated(1).trials
    fewest = run * experiment.fewest_repetitions
    usual = (np.rint(experiment.trials * _SCALES / run) * run).clip(fewest, MAX_TRIALS // run * run)
    counts = _read_counts("trials", trials, usual, fewest, MAX_TRIALS, MAX_TRIAL_COUNTS)
    if (counts % run).any():
        raise InputError(f"trials must be multiples of {run}, the design's smallest whole run.")
    between = scenario.compare == "between"
    even = _PARTICIPANTS[_PARTICIPANTS % (1 + between) == 0]
    sizes = _read_counts(
        "participants", participants, even, 2 + 2 * between, MAX_PARTICIPANTS, MAX_SIZES
    )

    parts = []
    for count in counts:
        expected = measure(experiment.repeated(int(count // run)), scenario, rng, workers)
        cost = sizes * (costs[0] + costs[1] * count * (1 + (scenario.compare == "within")))
        found = predict(expected, scenario, sizes, level)
        parts.append(pd.DataFrame({"participants": sizes, "trials": count, **found, "cost": cost}))
    table = pd.concat(parts, ignore_index=True)
    met = [table[k] <= goal if k == "width" else table[k] >= goal for k, goal in goals.items()]
    table["enough"] = np.all(met, axis=0)
    assumed = assumptions(scenario, level, costs, isinstance(at, Fit | Saved))
    return SampleSize(table, goals, scenario, size_title(model, scenario, deadline), assumed)


def _read_counts(name: str, given: Any, usual: Array, least: int, most: int, limit: int) -> Array:
    counts = np.ravel(usual if given is None else given)
    if not (
        counts.dtype.kind in "iuf"
        and 0 < len(counts) <= limit
        and ((least <= counts) & (counts <= most) & (counts == np.floor(counts))).all()
    ):
        raise InputError(f"{name} must be 1 to {limit:,} whole numbers from {least} to {most:,}.")
    return np.unique(counts).astype(int)


def _read_number(
    name: str, value: Any, lower: float = -MAX_PARAMETER, upper: float = MAX_PARAMETER
) -> float:
    if not (isinstance(value, Real) and lower <= float(value) <= upper):
        raise InputError(f"{name} is {value!r}; give a finite number from {lower:g} to {upper:g}.")
    return float(value)


def _read_scenario(
    model: Model,
    at: Mapping[str, float] | Fit | Saved,
    parameter: str,
    term: str | None,
    sd: Mapping[str, float] | None,
    **stated: Any,
) -> Scenario:
    """`stated` holds compare, effect, effect_sd and null. What is not None overrides a pilot."""
    require_choice("parameter", parameter, model.free)
    stated = {name: value for name, value in stated.items() if value is not None}
    if "null" in stated:
        stated.setdefault("compare", "mean")
    spreads: dict[str, float] = {}
    if isinstance(at, Fit | Saved):
        with at._as_input() if isinstance(at, Saved) else nullcontext():
            at, spreads, found = read_pilot(model, at, parameter, term, stated.get("compare"))
        stated = found | stated
    elif term is not None:
        raise InputError("term names an effect in a pilot fit; with stated means, give effect.")
    mean = read_point(model, at)
    if not isinstance(sd, Mapping | None):
        raise InputError(f"sd is {sd!r}; give it by parameter, such as {{{parameter!r}: 0.5}}.")
    for name, value in (sd or {}).items():
        require_choice("A parameter in sd", name, model.free)
        spreads[name] = _read_number(f"The sd of {name}", value, 0)
    if parameter not in spreads:
        raise InputError(f"Give sd for {parameter}: how much people truly differ in it.")

    compare = stated.get("compare", "within")
    require_choice("compare", compare, COMPARISONS)
    for name in sorted(
        stated.keys() & ({"effect", "effect_sd"} if compare == "mean" else {"null"})
    ):
        raise InputError(f"{name} does not apply when compare is {compare!r}.")
    if compare == "within" and "effect_sd" not in stated:
        raise InputError(
            "Within people, give effect_sd: how much the effect truly differs between them (0 is "
            "the most hopeful case). For two groups, give compare='between'."
        )
    free = {q.name: q for q in model.parameters if q.name in model.free}
    effect = _read_number("effect", stated.get("effect", 0))
    if free[parameter].impossible(moved := free[parameter].read(mean[parameter]) + effect):
        raise InputError(free[parameter].objection(moved, " with the effect"))
    if compare == "mean":
        effect = free[parameter].wrap(mean[parameter] - _read_number("null", stated.get("null", 0)))
    return Scenario(
        tuple(free.values()),
        mean,
        dict.fromkeys(free, 0.0) | spreads,
        parameter,
        compare,
        effect,
        _read_number("effect_sd", stated.get("effect_sd", 0), 0),
    )
