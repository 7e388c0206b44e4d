"""Group analyses beside lmerTest, metafor and groupBMC, which are given cogsure's measurements."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.groups.meta import TAU, single
from benchmarks.groups.people import DDM, cells, thinned
from benchmarks.harness import peers
from benchmarks.harness.command import part
from benchmarks.harness.counting import span
from benchmarks.harness.options import size, some
from cogsure.analysis.comparison.group import frequencies


def measurements(fit):
    found = fit.measurements
    return [
        fit.summaries.assign(y=found.values[:, at], variance=found.covariance[:, at, at])
        for at in range(len(found.names))
    ]


def beside(label, ours, package, job, sets):
    theirs = peers.in_r(package, job, pd.concat(own.assign(set=at) for at, own in enumerate(sets)))
    ours = pd.concat(ours, ignore_index=True)
    gap, ratio = abs(ours.estimate - theirs.estimate) / theirs.se, ours.se / theirs.se
    same = ((ours.p < 0.05) == (theirs.p < 0.05))[ours.term != "Intercept"]
    return {
        "peer": package,
        "studies": label,
        "gap in SEs: median, largest": (f"{gap.median():.3f}", f"{gap.max():.3f}"),
        "ratio of SEs": f"{ratio.median():.2f} ({span(ratio.quantile([0.05, 0.95]), 2)})",
        "% same decision": 100 * same.mean(),
        "relative gap in Q": abs(ours.q / theirs.q - 1).max() if "q" in ours else None,
    }


def mixed(rng, people, balanced):
    """In blocks, since lme4 cannot tell error from people's slopes with one cell a condition."""
    ours, sets = [], []
    for _ in range(size(40, 1)):
        at = pd.DataFrame(cells(rng, DDM, people, balanced)[0])
        trials = cs.simulate(
            cs.DDM(), 80, pd.concat(at.assign(block=block) for block in range(3)), rng=rng
        )
        trials = trials if balanced else thinned(rng, trials, 80)
        fit = cs.fit(
            cs.DDM(), trials, by="block", formula="~ condition * group", participant="person"
        )
        ours.append(fit.effects)
        sets += measurements(fit)
    return beside(
        f"{people} people, {'un' * (not balanced)}balanced", ours, "lmerTest", "mixed", sets
    )


def meta(rng, count):
    ours, sets = [], []
    for _ in range(size(40, 1)):
        studies = single(rng, count, TAU).assign(age=rng.uniform(20, 70, count))
        found = cs.meta_analysis(cs.DDM(), studies, formula="~ age")
        ours.append(found.effects.merge(found.heterogeneity[["parameter", "q"]], on="parameter"))
        sets += measurements(found.studies)
    yield beside(count, ours, "metafor", "meta", sets)
    # cogsure's weights see only a study's number of trials.
    sized = [own.assign(variance=(own.variance * own.n).mean() / own.n) for own in sets]
    yield beside(
        f"{count}, variances from n",
        [own.drop(columns="q") for own in ours],
        "metafor",
        "meta",
        sized,
    )


@part
def beside_lme4():
    """Population effects beside lmerTest's, and meta-analyses beside metafor's."""
    rng = np.random.default_rng(2027)
    for settings in some(product((16, 100), (True, False))):
        yield mixed(rng, *settings)
    for count in (10, 40):
        yield from meta(rng, count)


@part
def beside_groupbmc():
    """The frequencies of models beside groupBMC's."""
    other, rng = peers.module("groupBMC.groupBMC").GroupBMC, np.random.default_rng(0)
    stops, rows = {"its defaults": {}, "convergence": {"max_iter": 5000, "tolerance": 1e-12}}, []
    for _ in range(size(300, 3)):
        people, models = rng.integers(3, 100), rng.integers(2, 7)
        evidence = rng.normal(0, rng.choice([0.5, 2, 10]), (people, models))
        evidence += rng.normal(0, 1, models) - 300
        found = frequencies(evidence)
        for name, limits in stops.items():
            peer = other(evidence.T, **limits).get_result()
            theirs = (
                peer.frequency_mean,
                peer.exceedance_probability,
                peer.protected_exceedance_probability,
            )
            rows.append(
                (
                    name,
                    abs(np.subtract((found.mean, found.exceedance, found.protected), theirs)).max(),
                )
            )
    for name, gaps in pd.DataFrame(rows).groupby(0)[1]:
        yield {
            "run to": name,
            "largest gap": gaps.max(),
            "% within .01": 100 * (gaps < 0.01).mean(),
        }
