"""Predicted power, width and reliability against whole simulated studies.

python benchmarks/group_power.py [ddm] [sdt] [--studies N] [--pooled PEOPLE]

Each study is simulated and given to `fit`. With --pooled, so many people are simulated and fitted
once, and studies are drawn from them and given the t test, which a balanced study's analysis is.
"""

import argparse
import warnings
from time import perf_counter

import numpy as np
from group_coverage import ACCURATE, DDM, SDT
from scipy import stats

import cogsure as cs

rng = np.random.default_rng(2027)
# The model, population, design, people, parameter, comparison and effect.
STUDIES = {
    "ddm": [
        (cs.DDM(), DDM, 40, 12, "drift", "within", 0.4),
        (cs.DDM(), DDM, 200, 30, "boundary", "within", 0.05),
        (cs.DDM(), DDM, 40, 100, "boundary", "between", 0.13),
        (cs.DDM(), DDM, 100, 24, "drift", "between", 0.5),
        (cs.DDM(), ACCURATE, 40, 40, "drift", "within", 0.25),
        (cs.DDM(), ACCURATE, 40, 40, "boundary", "within", 0.15),
        (cs.DDM(), ACCURATE, 100, 60, "drift", "between", 0.35),
    ],
    "sdt": [(cs.SDT(), SDT, 100, 30, "d_prime", "within", 0.2)],
}


def fit_people(model, population, design, people, name, compare, effect, **options):
    once = "formula" in options
    # A pool has each person in both groups, so that chance differences between people cancel.
    person = np.arange(people).repeat(1 if once and compare == "between" else 2)
    second = np.arange(len(person)) % 2
    at = {"person": person, "second": second}
    for own, (mean, sd, _) in population.items():
        at[own] = mean + sd * rng.standard_normal(people).clip(-3.5, 3.5)[person]
    slope_sd = population[name][2] * (compare == "within")
    at[name] += second * (effect + slope_sd * rng.standard_normal(people)[person])
    # The same people twice over give the test-retest correlation.
    return [
        cs.fit(model, cs.simulate(model, design, at, rng=rng), workers=1, **options)
        for _ in range(1 if once else 2)
    ]


def whole(settings, count):
    found = []
    for _ in range(count):
        (fit,) = fit_people(*settings, formula="~ second", participant="person")
        row = fit.effects.set_index(["parameter", "term"]).loc[settings[4], "second"]
        found.append((row.p < 0.05, row.upper - row.lower))
    return dict(zip(("power", "width"), np.mean(found, 0), strict=True))


def pooled(settings, count):
    people, name, compare = settings[3:6]
    fits = fit_people(*settings[:3], count, *settings[4:], by=["second", "person"])
    at = fits[0].measurements.names.index(name)
    # (sessions, conditions, people)
    values = np.array([fit.measurements.values[:, at].reshape(2, -1) for fit in fits])
    found = {"reliability": np.corrcoef(values[:, 0])[0, 1]}
    if compare == "within":
        change = values[:, 1] - values[:, 0]
        found["difference_reliability"] = np.corrcoef(change)[0, 1]
        test = stats.ttest_1samp(rng.choice(change.ravel(), (people, 10_000)), 0)
    else:
        shape = (people // 2, 10_000)
        test = stats.ttest_ind(*(rng.choice(values[:, group].ravel(), shape) for group in (0, 1)))
    lower, upper = test.confidence_interval()
    return {"power": np.mean(test.pvalue < 0.05), "width": np.mean(upper - lower)} | found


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
        workers=1,
    )
    return plan.table.iloc[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(STUDIES))
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--pooled", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for model in options.models:
        for settings in STUDIES[model]:
            _, population, design, people, name, compare, _ = settings
            start = perf_counter()
            plan = predicted(*settings)
            seconds = perf_counter() - start
            judge = pooled if options.pooled else whole
            found = judge(settings, options.pooled or options.studies)
            print(
                f"{model}{' accurate' * (population is ACCURATE)}, {name} {compare}, {people} × "
                f"{design} ({seconds:.3f} s), predicted/simulated:",
                ", ".join(f"{key} {plan[key]:.3f}/{value:.3f}" for key, value in found.items()),
                flush=True,
            )
