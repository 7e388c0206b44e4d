"""Fits of public data, beside the values that others have published for them."""

from functools import partial

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import named, one_of, public, size, some
from benchmarks.plain.choice import Case, arrays, prospect, two_outcomes
from benchmarks.plain.experiments import (
    MEDIAN,
    medical_decisions,
    nosofsky_context,
    nosofsky_counts,
)

#: Nosofsky's (1989) Table 5: attention to angle, c and the bias toward category 1.
TABLE_5 = {
    "size": (0.10, 1.60, 0.50),
    "angle": (0.98, 3.20, 0.57),
    "criss": (0.80, 1.62, 0.55),
    "diag": (0.81, 2.42, 0.51),
}

TWO_THRESHOLDS = """
    old hits Do + (1-Do)*g
    old misses (1-Do)*(1-g)
    new false_alarms (1-Dn)*g
    new correct_rejections Dn + (1-Dn)*(1-g)
"""


def read(name):
    return pd.read_csv(public(name))


def estimates(fit):
    return fit.table.set_index("parameter").estimate


def trees():
    rows = read("bayen1990/counts.csv").query("group == 'young'")
    counts = rows.rename(columns=lambda name: name.removeprefix("lag0")).filter(regex="^[EF]").sum()
    fit = cs.fit(cs.MPT.from_eqn(public("mpt_models/pair_clustering.eqn")), counts.to_frame().T)
    found = [*estimates(fit)[["c", "r", "u"]], *fit.statistics.g2]
    yield "Bayen: c, r, u, G²", (0.4481295, 0.5020870, 0.2543089, 0.007307), np.round(found, 7)
    sums = (
        read("broeder_schuetz2009/counts.csv")
        .drop(columns="participant")
        .groupby("percent_old")
        .sum()
    )
    lines = [line.split(maxsplit=2) for line in TWO_THRESHOLDS.strip().splitlines()]
    model = cs.MPT(
        "\n".join(
            f"{a}{rate} {b}{rate} {c.replace('g', f'g{rate}')}"
            for rate in sums.index
            for a, b, c in lines
        )
    )
    fit = cs.fit(model, {f"{name}{rate}": [count] for (rate, name), count in sums.stack().items()})
    found = [*estimates(fit)[["Do", "Dn"]], *fit.statistics.g2]
    yield "Bröder and Schütz: Do, Dn, G²", (0.5561326, 0.4450308, 2.835736), np.round(found, 7)


def categories():
    model = cs.GCM(["angle", "size"], distance="euclidean", similarity="gaussian", bias=True)
    for name, rows in nosofsky_counts().groupby("condition"):
        cost = Case(model, rows, {}, partial(nosofsky_context, r=2, p=2)).cost(
            rows.response.to_numpy()
        )
        theirs, ours = (
            [*np.round(at, 3), round(-cost(at), 2)]
            for at in (TABLE_5[name], estimates(cs.fit(model, rows)))
        )
        yield f"Nosofsky, {name}: w, c, bias, log-likelihood", theirs, ours


def others():
    first = read("glockner_pachur2012/choices.csv").query("session == 1")
    fit = cs.fit(cs.CPT(bounds={"alpha": (0.05, 1), "gamma": (0.28, 1)}), first, by="participant")
    medians = fit.table.groupby("parameter").estimate.median()[list(MEDIAN)]
    yield "Glöckner and Pachur: medians of α, γ, λ, ε", MEDIAN.values(), medians.round(3)
    for variant, theirs, bounds in (
        ("unequal-variance", 1820.568, None),
        ("dual-process", 2074.188, None),
        ("dual-process", 2074.188, {"d_prime": (0, 20)}),
    ):
        fit = cs.fit(cs.RatingSDT(variant, bounds=bounds), public("roc6/counts.csv"), by="id")
        yield (
            f"459 ROCs, {variant}{', d′ ≥ 0' * bool(bounds)}: G²",
            [theirs],
            [round(fit.statistics.g2.sum(), 3)],
        )
    fit = cs.fit(
        cs.DeltaRule(bounds={"sensitivity": (1e-5, 5)}),
        public("bandit2arm/trials.csv"),
        by="subjID",
    )
    yield "hBayesDM's bandit: log-likelihood", [-1251.90], [round(fit.statistics.loglik.sum(), 2)]
    ours = medical_decisions()[1]().statistics.set_index("subject").loglik
    theirs = -read("med_dec/reference.csv").set_index("subject").neg_loglik
    found = round(ours.sum(), 3), float(f"{(theirs - ours).max():.1g}")
    yield "Trueblood et al.: log-likelihood, largest shortfall", [round(theirs.sum(), 3)], found


@part
def published_values():
    """Fits of public data beside the published ones."""
    for name, *values in (*trees(), *categories(), *others()):
        theirs, ours = (", ".join(f"{value:.10g}" for value in own) for own in values)
        yield {"data": name, "published": theirs, "cogsure": ours}


def comparisons():
    utility = cs.CPT(weighting="none", fixed={"loss_aversion": 1})
    words = {
        "by": ["id", "condition"],
        "where": "censor == False",
        "columns": {"stimulus": "stim_cat"},
    }
    ratings = {
        "unequal variance": cs.RatingSDT(),
        "dual process": cs.RatingSDT("dual-process", bounds={"d_prime": (0, 20)}),
    }
    studies = (
        (
            {"CPT": cs.CPT(), "expected utility": utility},
            "glockner_pachur2012/choices.csv",
            {"by": "participant"},
        ),
        ({"Diffusion": cs.Diffusion(), "LBA": cs.LBA()}, "speed_acc/trials.csv", words),
        (ratings, "roc6/counts.csv", {"by": "id"}),
    )
    for models, path, options in some(studies):
        fits = {name: cs.fit(model, public(path), **options) for name, model in models.items()}
        yield cs.compare(fits).table[["model", "best", "frequency"]]


def sessions():
    rows = read("glockner_pachur2012/choices.csv")
    first, second = (rows[rows.session == session] for session in (1, 2))
    fit, design = cs.fit(cs.CPT(), first, participant="participant"), arrays(two_outcomes(second))

    def loglik(at):
        chance = prospect(design, **at).clip(1e-15, 1 - 1e-15)
        return round(np.log(np.where(second.chose_a, chance, 1 - chance)).sum())

    def own(table):
        return arrays(
            table.pivot(index="participant", columns="parameter", values="estimate").loc[
                second.participant
            ]
        )

    yield "The second session's log-likelihood, under values from the first:"
    yield {
        "shrunken": loglik(own(fit.shrunken)),
        "each person's own": loglik(own(fit.table)),
        "one set for all": loglik(estimates(cs.fit(cs.CPT(), first.drop(columns="participant")))),
        "a coin": round(len(second) * np.log(0.5)),
    }


def theta():
    formula = {"drift": "~ stim", "boundary": "~ theta * dbs"}
    fit = cs.fit(
        cs.Diffusion(), public("cavanagh2011/trials.csv"), where="conf == 'HC'", formula=formula
    )
    yield fit.effects.query("parameter == 'boundary'")[["term", "estimate", "lower", "upper", "p"]]


def images():
    options = {
        "where": "rt > 0",
        "columns": {"stimulus": "classification"},
        "formula": "~ difficulty",
    }
    for item in (None, "stimulus"):
        effect = cs.fit(cs.DDM(), public("med_dec/trials.csv"), item=item, **options).effects.iloc[
            1
        ]
        yield {"items named": bool(item), **effect[["parameter", "term", "estimate", "se"]]}


def flanker():
    rows = read("ulrich2015_flanker/trials.csv")
    trials = pd.DataFrame(
        {
            "person": rows.Subject,
            "congruent": 1 * (rows.Comp == "comp"),
            "rt": rows.RT / 1000,
            "correct": 1 - rows.Error,
        }
    )
    trials = size(trials, trials[trials.person == 1])
    at = cs.fit(cs.Conflict(), trials, by="person", deadline=False).table
    at = at.pivot(index="person", columns="parameter", values="estimate").reset_index()
    simulated = cs.simulate(cs.Conflict(), {"congruent": [0, 1], "trials": [10_000] * 2}, at, rng=0)
    for source, own in (("data", trials), ("model", simulated)):
        cells = ["congruent", "person"]
        quantiles = (
            own[own.correct == 1]
            .groupby(cells)
            .rt.quantile([0.1, 0.3, 0.5, 0.7, 0.9])
            .unstack()
            .groupby("congruent")
            .mean()
        )
        fifth = np.ceil(5 * own.groupby(cells).rt.rank(pct=True))
        errors = 100 * (
            1 - own.groupby([*cells, fifth]).correct.mean().unstack().groupby("congruent").mean()
        )
        yield {
            "source": source,
            "congruency effect, ms": list(1000 * (quantiles.loc[0] - quantiles.loc[1])),
            "incongruent errors, %": list(errors.loc[0]),
            "congruent errors, %": list(errors.loc[1]),
        }


STUDIES = {one.__name__: one for one in (comparisons, sessions, theta, images, flanker)}


@part
def real_studies(*studies: one_of(STUDIES)):
    """Comparisons, effects and predictions in public data."""
    for name, study in named(STUDIES, studies):
        yield name
        yield from study()
