"""Coverage and false rejections of population effects, on simulated trials.

python benchmarks/group_coverage.py [ddm] [sdt] [cpt] [--studies N]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng(2027)
GAMBLES = Path(__file__).parents[1] / "examples" / "gambles.csv"
# By parameter: the mean, its SD between people, and the SD of each person's condition effect.
DDM = {"drift": (1.5, 0.45, 0.25), "boundary": (1.3, 0.22, 0.1), "ndt": (0.3, 0.05, 0.02)}
ACCURATE = DDM | {"drift": (2.2, 0.45, 0.25), "boundary": (1.5, 0.22, 0.1)}
SDT = {"d_prime": (1.5, 0.5, 0.25), "criterion": (0.1, 0.25, 0.1)}
CPT = {
    "alpha": (0.75, 0.1, 0.03),
    "gamma": (0.7, 0.1, 0.03),
    "loss_aversion": (1.6, 0.3, 0.1),
    "sensitivity": (0.35, 0.07, 0.02),
}
# The first parameter has these effects of condition and group, in SDs. All other effects are null.
EFFECTS = {
    "Intercept": 0,
    "condition[T.b]": 0.6,
    "group[T.y]": -0.5,
    "condition[T.b]:group[T.y]": 0,
}
STUDIES = {
    "ddm": [
        (cs.DDM(), population, people, trials, balanced)
        for population, people, trials, balanced in (
            (DDM, 10, 40, True),
            (DDM, 10, 200, False),
            (DDM, 30, 100, False),
            (DDM, 200, 40, True),
            (DDM, 200, 80, False),
            (DDM, 200, 200, True),
            (ACCURATE, 30, 40, True),
            (ACCURATE, 200, 40, True),
            (ACCURATE, 200, 100, True),
        )
    ],
    "sdt": [(cs.SDT(), SDT, 40, 100, False)],
    "cpt": [(cs.CPT(), CPT, 30, GAMBLES, True)],
}


def study(model, population, people, design, balanced):
    person, second = np.arange(people).repeat(2), np.tile([0, 1], people)
    other = person < people * (0.5 if balanced else 0.4)
    at = {
        "person": person,
        "condition": np.where(second, "b", "a"),
        "group": np.where(other, "y", "x"),
    }
    truth = {}
    for index, (name, (mean, sd, slope_sd)) in enumerate(population.items()):
        effects = np.multiply(list(EFFECTS.values()), sd * (index == 0)) + np.array([mean, 0, 0, 0])
        truth |= {(name, term): effect for term, effect in zip(EFFECTS, effects, strict=True)}
        own, slope = rng.standard_normal((2, people)).clip(-3, 3)[:, person]
        at[name] = (
            effects @ [person * 0 + 1, second, other, second * other]
            + sd * own
            + slope_sd * slope * second
        )
    trials = cs.simulate(model, design, at, rng=rng)
    if not balanced:
        # Cells keep half to all of their trials, and a tenth are missing.
        share = rng.uniform(0.5, 1, 2 * people) * (rng.random(2 * people) > 0.1)
        trials = trials[rng.random(len(trials)) < share.repeat(design)]
    return trials, truth


def judge(settings, count):
    rows = []
    for _ in range(count):
        trials, truth = study(*settings)
        if trials.groupby(["condition", "group"]).ngroups < 4:
            continue  # A whole group lost a condition, so there is no interaction to estimate.
        effects = cs.fit(
            settings[0], trials, formula="~ condition * group", participant="person", workers=1
        ).effects
        for row in effects.itertuples():
            if (true := truth.get((row.parameter, row.term))) is not None and row.se == row.se:
                rows.append(
                    (
                        row.parameter,
                        row.term,
                        row.lower <= true <= row.upper,
                        (row.estimate - true) / row.se,
                        true == 0,
                    )
                )
    found = (
        pd.DataFrame(rows, columns=["parameter", "term", "held", "z", "null"])
        .groupby(["parameter", "term"])
        .mean()
    )
    null = 1 - found.held[found.null == 1]
    worst = found.z.abs()
    return (
        f"coverage {found.held.min():.1%} to {found.held.max():.1%}, null effects rejected "
        f"{null.min():.1%} to {null.max():.1%}, largest bias {worst.max():.2f} SE {worst.idxmax()}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(STUDIES))
    parser.add_argument("--gambles", default=GAMBLES, help="the pairs for CPT")
    parser.add_argument("--studies", type=int, default=2000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for name in options.models:
        for settings in STUDIES[name]:
            settings = [options.gambles if part is GAMBLES else part for part in settings]
            _, population, people, design, balanced = settings
            size = f"{people} × {Path(str(design)).name}"
            label = f"{name}{' accurate' * (population is ACCURATE)}, {size}, balanced: {balanced}"
            print(f"{label}: {judge(settings, options.studies)}", flush=True)
