"""`sample_size`: how many participants, and how many trials from each."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning.sample_size import expect, predict
from cogsure.analysis.planning.scenario import COMPARISONS, Scenario
from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment, read_point
from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.core.scales import IDENTITY, read_scaled
from cogsure.engines.simulation import MAX_PARAMETER
from cogsure.estimators.kinds import estimator_of
from cogsure.results.fit.result import Fit
from cogsure.results.plans.pilot import Pilot, pilots_deadline, read_pilot
from cogsure.results.plans.sample_size import SampleSize, advice, assumptions, planned, size_title
from cogsure.results.saved.result import Saved
from cogsure.results.text.progress import progress

MAX_TRIALS, MAX_TRIAL_COUNTS, MAX_PARTICIPANTS, MAX_SIZES = 20_000, 50, 1_000_000, 10_000
_PARTICIPANTS = np.r_[4:200, 200:500:4, 500:2001:10]
_SCALES = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 4])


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
        new or loaded, which also gives whichever of `sd`, `compare`, `effect`, `effect_sd` and
        `deadline` you leave out.
    parameter, sd
        The parameter of interest, and each parameter's true SD between people (0 if left out). For
        a skewed parameter, name its scale, as in "log(k)" or "logit(g)". People are then normal on
        that scale, and its SD, effect and width are on it too. Otherwise those are on a pilot's
        `scale`, or with no pilot on the parameter's own. `at` and `null` always hold plain values,
        so on a log or logit scale `at` is the median.
    compare
        "within" people (the default), "between" two groups, or the "mean" against `null`.
    effect, effect_sd
        The mean change in the second condition or group, and its true SD between people. Both are
        in the parameter's units, so multiply a published Cohen's d by that paper's SD.
    term
        The pilot's effect to plan for, if it has several. An interaction cannot be planned for, and
        a covariate counts as two levels that are one unit apart.
    participants, trials
        The grid: people in all, and trials a person and condition, in whole repetitions of the
        design. By default 4 to 2,000 people, and a quarter to four times the design. There may be
        up to 20,000 trials.
    power, width, reliability
        Goals, all to be met. With none, a power of 0.8.
    person_cost, trial_cost
        In any one unit. By default a person costs as much as 100 trials.
    significance_level
        Of the two-sided test. `width` is that of the matching interval: 95% for 0.05.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs. False is
        none, whatever the pilot had.

    Notes
    -----
    `cheapest` is the cheapest design of the grid that meets the goals, or None. `fewest` has the
    fewest participants for each number of trials, and `table` every design. The result has
    `plot()`, `methods` and `report(path)`.

    A likelihood model's study is taken to be analysed on its natural scales, unless you name
    another. Its pilot also gives the correlations between parameters. The plan is for one formula
    for all parameters, and takes the items as fixed.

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
    scenario, pilot = _read_scenario(model, at, parameter, term, sd, **stated)
    deadline = pilots_deadline(deadline, at)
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

    estimator = estimator_of(model)
    # One seed gives every number of trials the same people, whichever process has it.
    seed = int(rng.integers(2**32)) if isinstance(rng, np.random.Generator) else rng

    def designs(count: int) -> pd.DataFrame:
        sized = experiment.repeated(count // run)
        expected = expect(sized, scenario, estimator.nuisance, seed, workers)
        cost = sizes * (costs[0] + costs[1] * count * (1 + (scenario.compare == "within")))
        found = predict(expected, scenario, sizes, level)
        return pd.DataFrame({"participants": sizes, "trials": count, **found, "cost": cost})

    with progress("Numbers of trials"):
        # The longest go first, so that no core is left with one at the end.
        tables = parallel.run(designs, counts.tolist()[::-1], workers)
    table = pd.concat(tables[::-1], ignore_index=True)
    met = [table[k] <= goal if k == "width" else table[k] >= goal for k, goal in goals.items()]
    table["enough"] = np.all(met, axis=0)
    taken = [name for name in ("effect", "effect_sd") if stated[name] is None]
    return SampleSize(
        table,
        goals,
        scenario,
        size_title(model, scenario, deadline),
        experiment.trials,
        assumptions(scenario, level, costs, pilot, deadline),
        advice(scenario, [name for name in taken if name in pilot.found]),
        planned(model, estimator.description, scenario, deadline, rng),
    )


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
) -> tuple[Scenario, Pilot]:
    """`stated` holds compare, effect, effect_sd and null. What is not None overrides a pilot."""
    if not isinstance(sd, Mapping | None):
        raise InputError(f"sd is {sd!r}; give it by parameter, such as {{{parameter!r}: 0.5}}.")
    free = {q.name: q for q in model.parameters if q.name in model.free}
    named = [read_scaled(text, model.parameters) for text in (parameter, *(sd or ()))]
    parameter, chosen = named[0][0], {name: scale for name, scale in named if scale}
    require_choice("parameter", parameter, model.free)
    if len({pair for pair in named if pair[1]}) > len(chosen):
        raise InputError(f"parameter and sd name {parameter} on two scales; keep to one.")
    stated = {name: value for name, value in stated.items() if value is not None}
    if "null" in stated:
        stated.setdefault("compare", "mean")
    if isinstance(at, Fit | Saved):
        with at._as_input() if isinstance(at, Saved) else nullcontext():
            pilot = read_pilot(model, at, parameter, term, stated.get("compare"))
        at = pilot.mean
    elif not isinstance(at, Mapping | pd.Series) or any(map(np.ndim, dict(at).values())):
        raise InputError(
            "sample_size takes one mean for each parameter as at, with their SDs as sd; or a "
            "pilot's fit. For a range, give its middle, and a quarter of its width as the SD."
        )
    elif term is None:
        pilot = Pilot()
    else:
        raise InputError("term names an effect in a pilot fit; with stated means, give effect.")
    mean, own = read_point(model, at), dict.fromkeys(free, IDENTITY)
    scales = own | pilot.scales | chosen
    for name in (name for name in free if not scales[name].lower < mean[name] < scales[name].upper):
        raise InputError(f"{name} is {mean[name]:g}, which has no {scales[name].name}.")
    # On another scale than the pilot's, its SDs and effect are as large at the mean.
    unit = {n: float(s.slope(mean[n]) / scales[n].slope(mean[n])) for n, s in pilot.scales.items()}
    spreads = {name: value * unit[name] for name, value in pilot.sd.items()}
    stated = {
        k: v if k == "compare" else v * unit[parameter] for k, v in pilot.found.items()
    } | stated
    for (name, _), value in zip(named[1:], (sd or {}).values(), strict=True):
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
    quantity, scale = free[parameter], scales[parameter]
    effect = _read_number("effect", stated.get("effect", 0))
    if quantity.impossible(
        moved := scale.back(scale.link(quantity.read(mean[parameter])) + effect)
    ):
        raise InputError(
            f"{quantity.objection(float(moved), ' with the effect')} The effect is in the "
            "parameter's units, so multiply a Cohen's d by the SD."
        )
    null = quantity.wrap(
        _read_number("null", stated.get("null", quantity.tested or 0)), mean[parameter]
    )
    natural = estimator_of(model).natural_scales
    scenario = Scenario(
        tuple(free.values()),
        scales,
        {**natural, **pilot.scales, **chosen} if natural else own,
        mean,
        dict.fromkeys(free, 0.0) | spreads,
        np.eye(len(free) + 1) if pilot.correlation is None else pilot.correlation,
        parameter,
        compare,
        mean[parameter] - null if compare == "mean" else effect,
        _read_number("effect_sd", stated.get("effect_sd", 0), 0),
        null,
        bool(natural),
    )
    return scenario, pilot
