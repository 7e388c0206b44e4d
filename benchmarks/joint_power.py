"""Power predicted from a pilot's joint population, against whole simulated studies.

python benchmarks/joint_power.py [--studies N] [--workers N]

The pilot has 2,000 people, so that its own error is small. People are correlated and skewed.
"""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from population_cases import cases

import cogsure as cs

# The case, parameter, comparison, people, and the effect and its SD on the natural scale.
STUDIES = [
    ("cpt", "loss_aversion", "between", 60, 0.25, 0),
    ("cpt", "alpha", "between", 40, 0.15, 0),
    ("cpt", "gamma", "within", 20, 0.12, 0.1),
    ("discounting", "k", "between", 60, 0.75, 0),
    ("discounting", "k", "within", 16, 0.45, 0.5),
    ("discounting", "sensitivity", "within", 50, 0.3, 0.2),
]


def study(name, parameter, compare, people, effect, effect_sd, seed):
    warnings.simplefilter("ignore", cs.CogsureWarning)
    case, rng = cases()[name], np.random.default_rng([seed, people])
    person = np.arange(people).repeat(1 + (compare == "within"))
    second, values = np.arange(len(person)) % 2, case.draw(rng, people)[person]
    change = effect + effect_sd * rng.standard_normal(people)[person]
    values[:, list(case.people).index(parameter)] += second * change
    trials = case.simulate(rng, {"person": person, "second": second}, values)
    fit = cs.fit(case.model, trials, formula="~ second", participant="person", workers=1)
    row = fit.effects.set_index(["parameter", "term"]).loc[parameter, "second"]
    return row.p < 0.05, row.upper - row.lower


def pilot(name):
    case, rng = cases()[name], np.random.default_rng(0)
    trials = case.simulate(rng, {"person": np.arange(2000)}, case.draw(rng, 2000))
    return cs.fit(case.model, trials, participant="person")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    pilots = {name: pilot(name) for name in ("cpt", "discounting")}
    for settings in STUDIES:
        name, parameter, compare, people, effect, effect_sd = settings
        case = cases()[name]
        asked = {"parameter": parameter, "compare": compare, "trials": len(case.design)}
        asked |= {"effect": effect, "effect_sd": effect_sd}
        plans = [
            cs.sample_size(case.model, case.design, pilots[name], **asked, rng=seed)
            for seed in range(10)
        ]
        sizes = [plan.cheapest["participants"] for plan in plans]
        row = plans[0].table.set_index("participants").loc[people]
        jobs = (delayed(study)(*settings, seed) for seed in range(options.studies))
        rejected, widths = np.transpose(Parallel(options.workers)(jobs))
        print(
            f"{name}, {parameter} {compare}, {people} people, predicted/simulated: power "
            f"{row.power:.3f}/{rejected.mean():.3f}, "
            f"width {row.width:.3f}/{np.nanmean(widths):.3f}; "
            f"{min(sizes)} to {max(sizes)} people for a power of .8 over 10 seeds",
            flush=True,
        )
