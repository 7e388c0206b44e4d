"""The power, width and reliability that `sample_size` predicts, against simulated studies."""

from functools import cache

import numpy as np
from scipy import stats

import cogsure as cs
from benchmarks.groups.people import ACCURATE, DDM, SDT, populations
from benchmarks.harness.command import part
from benchmarks.harness.counting import in_parallel
from benchmarks.harness.options import size, some

# The model, population, design, people, parameter, comparison and effect.
EZ = [
    (cs.DDM(), DDM, 40, 12, "drift", "within", 0.4),
    (cs.DDM(), DDM, 200, 30, "boundary", "within", 0.05),
    (cs.DDM(), DDM, 40, 100, "boundary", "between", 0.13),
    (cs.DDM(), DDM, 100, 24, "drift", "between", 0.5),
    (cs.DDM(), ACCURATE, 40, 40, "drift", "within", 0.25),
    (cs.DDM(), ACCURATE, 40, 40, "boundary", "within", 0.15),
    (cs.DDM(), ACCURATE, 100, 60, "drift", "between", 0.35),
    (cs.SDT(), SDT, 100, 30, "d_prime", "within", 0.2),
]
# The case, parameter, comparison, people, and the effect and its SD on the natural scale.
JOINT = [
    ("cpt", "loss_aversion", "between", 60, 0.25, 0),
    ("cpt", "alpha", "between", 40, 0.15, 0),
    ("cpt", "gamma", "within", 20, 0.12, 0.1),
    ("discounting", "k", "between", 60, 0.75, 0),
    ("discounting", "k", "within", 16, 0.45, 0.5),
    ("discounting", "sensitivity", "within", 50, 0.3, 0.2),
]


def pooled(rng, model, population, design, people, name, compare, effect):
    """Many people are fitted once. Studies are drawn from them and given the t test, which is what
    a balanced study's analysis comes to."""
    # Each person is in both groups, so that chance differences between people cancel.
    pool = size(10_000, 100)
    person, second = np.arange(pool).repeat(2), np.tile([0, 1], pool)
    at = {"person": person, "second": second}
    for own, (mean, sd, _) in population.items():
        at[own] = mean + sd * rng.standard_normal(pool).clip(-3.5, 3.5)[person]
    slope_sd = population[name][2] * (compare == "within")
    at[name] += second * (effect + slope_sd * rng.standard_normal(pool)[person])
    fits = [
        cs.fit(model, cs.simulate(model, design, at, rng=rng), by=["second", "person"])
        for _ in range(2)
    ]
    column = fits[0].measurements.names.index(name)
    # (sessions, conditions, people)
    values = np.array([fit.measurements.values[:, column].reshape(2, -1) for fit in fits])
    if compare == "within":
        change = values[:, 1] - values[:, 0]
        test = stats.ttest_1samp(rng.choice(change.ravel(), (people, 10_000)), 0)
    else:
        shape = (people // 2, 10_000)
        test = stats.ttest_ind(*(rng.choice(values[:, group].ravel(), shape) for group in (0, 1)))
    lower, upper = test.confidence_interval()
    return {
        "power": np.mean(test.pvalue < 0.05),
        "width": np.mean(upper - lower),
        "reliability": np.corrcoef(values[:, 0])[0, 1],
    }


def predicted(model, population, design, people, name, compare, effect):
    plan = cs.sample_size(
        model,
        design,
        {own: values[0] for own, values in population.items()},
        parameter=name,
        sd={own: values[1] for own, values in population.items()},
        compare=compare,
        effect=effect,
        effect_sd=population[name][2] * (compare == "within"),
        participants=people,
        trials=design,
    )
    return plan.table.iloc[0]


def side_by_side(plan, found):
    return {f"{key}: predicted, simulated": (plan[key], value) for key, value in found.items()}


@part
def group_power():
    """`sample_size` for DDM and SDT."""
    rng = np.random.default_rng(2027)
    for settings in some(EZ):
        model, population, design, people, name, compare, _ = settings
        yield {
            "model": model.name + ", high accuracy" * (population is ACCURATE),
            "effect": (name, compare),
            "people × trials": f"{people} × {design}",
            **side_by_side(predicted(*settings), pooled(rng, *settings)),
        }


def study(name, parameter, compare, people, effect, effect_sd, seed):
    case, rng = populations()[name], np.random.default_rng([seed, people])
    person = np.arange(people).repeat(1 + (compare == "within"))
    second, values = np.arange(len(person)) % 2, case.draw(rng, people)[person]
    change = effect + effect_sd * rng.standard_normal(people)[person]
    values[:, list(case.people).index(parameter)] += second * change
    trials = case.simulate(rng, {"person": person, "second": second}, values)
    fit = cs.fit(case.model, trials, formula="~ second", participant="person", workers=1)
    row = fit.effects.set_index(["parameter", "term"]).loc[parameter, "second"]
    return row.p < 0.05, row.upper - row.lower


@cache
def pilot(name):
    """So many people that the pilot's own error is small."""
    case, rng, people = populations()[name], np.random.default_rng(0), size(2000, 30)
    trials = case.simulate(rng, {"person": np.arange(people)}, case.draw(rng, people))
    return cs.fit(case.model, trials, participant="person")


@part
def joint_power():
    """`sample_size` for likelihood models, from a pilot's population."""
    for settings in some(JOINT):
        name, parameter, compare, people, effect, effect_sd = settings
        model, design, *_ = populations()[name]
        asked = {
            "parameter": parameter,
            "compare": compare,
            "effect": effect,
            "effect_sd": effect_sd,
        }
        plan = cs.sample_size(
            model, design, pilot(name), **asked, trials=len(design), participants=people, rng=0
        )
        rejected, widths = np.transpose(
            in_parallel(study, [(*settings, seed) for seed in range(size(600, 1))])
        )
        yield {
            "model": name,
            "effect": (parameter, compare),
            "people × trials": f"{people} × {len(design)}",
            **side_by_side(
                plan.table.iloc[0], {"power": rejected.mean(), "width": np.nanmean(widths)}
            ),
        }
