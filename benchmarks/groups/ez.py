"""Population effects and SDs of EZ models, in a design with two groups and two conditions."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.groups.people import ACCURATE, DDM, FLAWLESS, KEEN, SDT, cells, thinned
from benchmarks.harness.command import part
from benchmarks.harness.counting import holds, span
from benchmarks.harness.options import named, one_of, size, some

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


def judge(rng, model, population, people, design, balanced, skewed=False):
    effects, spreads = [], []
    sds = {
        (name, term): own[1 + at]
        for name, own in population.items()
        for at, term in enumerate(("Intercept", "condition[T.b]"))
    }

    def beside(table, truth):
        table = table.assign(
            true=[truth.get(key) for key in zip(table.parameter, table.term, strict=True)]
        )
        return table.dropna(subset="true").assign(held=lambda own: 100 * holds(own, own.true))

    for _ in range(size(1000, 2)):
        at, truth = cells(rng, population, people, balanced, skewed)
        trials = cs.simulate(model, design, at, rng=rng)
        trials = trials if balanced else thinned(rng, trials, design)
        if trials.groupby(["condition", "group"]).ngroups < 4:
            continue  # A whole group lost a condition, so there is no interaction to estimate.
        fit = cs.fit(model, trials, formula="~ condition * group", participant="person")
        spreads.append(beside(fit.between, sds))
        effects.append(beside(fit.effects.dropna(subset="se"), truth))
    keys = ["parameter", "term"]
    found = pd.concat(effects).assign(z=lambda own: (own.estimate - own.true) / own.se)
    found = found.groupby(keys)[["held", "z", "true"]].mean()
    return {
        "model": model.name,
        "mean": next(iter(population.values()))[0],
        "people × trials": f"{people} × {design}",
        "balanced": balanced,
        "skewed": skewed,
        "effects covered": span(found.held),
        "null effects rejected": span(100 - found.held[found.true == 0]),
        "largest bias in SEs": found.z.abs().max(),
        "SDs covered": span(pd.concat(spreads).groupby(keys).held.mean()),
    }


@part
def group_coverage(*sections: one_of(STUDIES)):
    """Population effects and SDs of DDM and SDT."""
    rng = np.random.default_rng(2027)
    for _, studies in named(STUDIES, sections):
        for settings in some(studies):
            yield judge(rng, *settings)


@part
def shared_formulas():
    """An effect on drift when boundary and ndt are given none, rightly or wrongly."""
    rng, formula = (
        np.random.default_rng(2027),
        {"drift": "~ condition", "boundary": "~ 1", "ndt": "~ 1"},
    )
    steady = {
        name: (mean, sd, slope * (name == "drift")) for name, (mean, sd, slope) in DDM.items()
    }
    accurate = steady | {"drift": ACCURATE["drift"], "boundary": (1.5, 0.22, 0)}
    cases = [("own effects", DDM, people, 0) for people in (10, 30)] + [("steady", steady, 10, 0)]
    cases += [("steady", steady, 30, gap) for gap in (0, 0.04, 0.08, 0.16)]
    cases += [("accurate", accurate, 30, gap) for gap in (0, 0.08, 0.16)]
    for label, population, people, gap in some(cases):
        rows = []
        for _ in range(size(600, 2)):
            at, truth = cells(rng, population, people, True)
            at["boundary"] += gap * (at["condition"] == "b")
            at["drift"] -= truth["drift", "group[T.y]"] * (at["group"] == "y")
            trials = cs.simulate(cs.DDM(), 100, at, rng=rng)
            fit = cs.fit(cs.DDM(), trials, by="group", formula=formula, participant="person")
            alone = cs.fit(
                cs.DDM(), fit.summaries, formula={"drift": "~ condition"}, participant="person"
            )
            effect = fit.effects.iloc[1]
            held = holds(effect, truth["drift", effect.term])
            flagged = any(name.startswith("lack of fit") for name in fit.verdict.names)
            ratio = effect.se / alone.effects.se[1]
            rows.append((ratio, held, flagged, not (held or flagged), *(fit.lack_of_fit.p < 0.05)))
        ratio, held, flagged, silent, *rejected = 100 * np.mean(rows, 0)
        yield {
            "population": label,
            "people": people,
            "boundary differs by": gap,
            "SE over drift's alone": ratio / 100,
            "covered": held,
            "flagged": flagged,
            "missed with no warning": silent,
            "lack of fit at .05": rejected,
        }


def unnamed(rng, people, n, sd, effect_sd):
    """Two conditions within people, whose column has a header that cogsure does not know."""
    drift = rng.normal(1.5, sd, (people, 1)) + rng.normal(0, effect_sd, (people, 1)) * [-0.5, 0.5]
    ndt = rng.normal(0.35, sd / 10, people).repeat(2)
    labels = {"vp": np.arange(people).repeat(2), "cond": ["a", "b"] * people}
    at = labels | {"drift": drift.ravel(), "boundary": 1.3, "ndt": ndt}
    trials = cs.simulate(cs.DDM(), n, at, rng=rng)
    return trials.assign(word=rng.integers(n, size=len(trials)), block=trials.index % 4)


@part
def hidden_people():
    """How often a formula stops for people under an unknown header."""
    rng, studies = np.random.default_rng(0), size(300, 2)
    # With both SDs at 0 there is one population of trials, so any stop is a false alarm.
    for (people, n), sds in some(
        product(((8, 60), (30, 20)), ((0, 0), (0, 0.3), (0.2, 0.3), (0.5, 0.5)))
    ):
        stopped = false = 0
        for _ in range(studies):
            try:
                false += (
                    cs.fit(cs.DDM(), unnamed(rng, people, n, *sds), formula="~ cond").effects.p[1]
                    < 0.05
                )
            except cs.InputError:
                stopped += 1
        yield {
            "people × trials": f"{people} × {n}",
            "SDs of drift and its effect": sds,
            "stopped": 100 * stopped / studies,
            "went on, with a false effect": 100 * false / studies,
        }
