"""Coverage and false rejections of population effects and SDs, on simulated trials.

python benchmarks/group_coverage.py [ddm] [sdt] [ceiling] [skewed] [formulas] [--studies N]
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng(2027)
# By parameter: the mean, its SD between people, and the SD of each person's condition effect.
DDM = {"drift": (1.5, 0.45, 0.25), "boundary": (1.3, 0.22, 0.1), "ndt": (0.3, 0.05, 0.02)}
ACCURATE = DDM | {"drift": (2.2, 0.45, 0.25), "boundary": (1.5, 0.22, 0.1)}
FLAWLESS = DDM | {"drift": (2.6, 0.45, 0.25), "boundary": (1.6, 0.22, 0.1)}
SDT = {"d_prime": (1.5, 0.5, 0.25), "criterion": (0.1, 0.25, 0.1)}
KEEN = SDT | {"d_prime": (3, 0.5, 0.25)}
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
        )
    ],
    "sdt": [(cs.SDT(), SDT, 40, 100, False)],
    "ceiling": [
        (cs.DDM(), ACCURATE, 30, 40, True),
        (cs.DDM(), ACCURATE, 200, 40, True),
        (cs.DDM(), ACCURATE, 200, 100, True),
        (cs.DDM(), FLAWLESS, 200, 40, True),
        (cs.SDT(), KEEN, 200, 40, True),
    ],
    "skewed": [
        (cs.DDM(), DDM, 15, 100, False, True),
        (cs.DDM(), DDM, 100, 200, True, True),
        (cs.SDT(), SDT, 15, 200, True, True),
    ],
}


def cells(population, people, balanced, skewed=False):
    """Each cell's labels and true values, and the true effects."""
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
        size = (2, people)
        # A gamma with skewness 1.4 and excess kurtosis 3.
        scores = (
            (rng.gamma(2, size=size) - 2) / 2**0.5
            if skewed
            else rng.standard_normal(size).clip(-3, 3)
        )
        own, slope = scores[:, person]
        at[name] = (
            effects @ [person * 0 + 1, second, other, second * other]
            + sd * own
            + slope_sd * slope * second
        )
    return at, truth


def thinned(trials, size):
    """Cells of this size keep half to all of their trials, and a tenth are missing."""
    count = len(trials) // size
    share = rng.uniform(0.5, 1, count) * (rng.random(count) > 0.1)
    return trials[rng.random(len(trials)) < share.repeat(size)]


def study(model, population, people, design, balanced, skewed=False):
    at, truth = cells(population, people, balanced, skewed)
    trials = cs.simulate(model, design, at, rng=rng)
    return trials if balanced else thinned(trials, design), truth


def judge(settings, count):
    rows, spreads, terms = [], [], ("Intercept", "condition[T.b]")
    sds = {
        (name, term): own[1 + at]
        for name, own in settings[1].items()
        for at, term in enumerate(terms)
    }
    for _ in range(count):
        trials, truth = study(*settings)
        if trials.groupby(["condition", "group"]).ngroups < 4:
            continue  # A whole group lost a condition, so there is no interaction to estimate.
        fit = cs.fit(
            settings[0], trials, formula="~ condition * group", participant="person", workers=1
        )
        spreads += [
            (row.parameter, row.term, row.lower <= sds[row.parameter, row.term] <= row.upper)
            for row in fit.between.itertuples()
            if (row.parameter, row.term) in sds
        ]
        for row in fit.effects.itertuples():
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
    held = pd.DataFrame(spreads).groupby([0, 1])[2].mean()
    worst = found.z.abs()
    return (
        f"coverage {found.held.min():.1%} to {found.held.max():.1%}, null effects rejected "
        f"{null.min():.1%} to {null.max():.1%}, largest bias {worst.max():.2f} SE {worst.idxmax()}"
        f"; SDs covered {held.min():.1%} {held.idxmin()} to {held.max():.1%}"
    )


def formulas(count):
    """Boundary and ndt get no effects. Boundary has none, or it has one that is left out."""
    formula = {"drift": "~ condition", "boundary": "~ 1", "ndt": "~ 1"}
    steady = {
        name: (mean, sd, slope * (name == "drift")) for name, (mean, sd, slope) in DDM.items()
    }
    accurate = steady | {"drift": ACCURATE["drift"], "boundary": (1.5, 0.22, 0)}
    cases = [("own effects", DDM, people, 0) for people in (10, 30)]
    cases += [
        ("steady", steady, 10, 0),
        *(("steady", steady, 30, g) for g in (0, 0.04, 0.08, 0.16)),
    ]
    cases += [("accurate", accurate, 30, gap) for gap in (0, 0.08, 0.16)]
    for label, population, people, gap in cases:
        rows = []
        for _ in range(count):
            at, truth = cells(population, people, True)
            at["boundary"] += gap * (at["condition"] == "b")
            at["drift"] -= truth["drift", "group[T.y]"] * (at["group"] == "y")
            trials = cs.simulate(cs.DDM(), 100, at, rng=rng)
            options = {"participant": "person", "workers": 1}
            fit = cs.fit(cs.DDM(), trials, by="group", formula=formula, **options)
            alone = cs.fit(cs.DDM(), fit.summaries, formula={"drift": "~ condition"}, **options)
            effect, p = fit.effects.iloc[1], fit.lack_of_fit.p
            held = effect.lower <= truth["drift", effect.term] <= effect.upper
            flagged = any(name.startswith("lack of fit") for name in fit.verdict.names)
            rows.append(
                (effect.se / alone.effects.se[1], held, flagged, not (held or flagged), *(p < 0.05))
            )
        ratio, held, flagged, silent, *rejected = np.mean(rows, 0)
        print(
            f"{label}, {people} people, boundary differs by {gap}: SE × {ratio:.2f}, coverage "
            f"{held:.1%}, flagged {flagged:.1%}, wrong and not flagged {silent:.1%}, lack of fit "
            f"at .05 {np.round(100 * np.array(rejected), 1)}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*STUDIES, "formulas"])
    parser.add_argument("--studies", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for name in options.models:
        if name == "formulas":
            formulas(options.studies)
            continue
        for settings in STUDIES[name]:
            model, population, people, design, balanced, *_ = settings
            size = f"{people} × {design}"
            mean = next(iter(population.values()))[0]
            label = f"{name}, {model.name} at {mean}, {size}, balanced: {balanced}"
            print(f"{label}: {judge(settings, options.studies)}", flush=True)
