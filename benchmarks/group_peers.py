"""Population effects beside lmerTest's, and meta-analyses beside metafor's, on simulated trials.

    python benchmarks/group_peers.py

It needs Rscript with lmerTest and metafor. They are given cogsure's measurements of the cells.
"""

import subprocess
import tempfile
import warnings
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from group_coverage import DDM, cells, thinned
from meta_coverage import TAU, single

import cogsure as cs

rng = np.random.default_rng(2027)
STUDIES, BLOCKS, TRIALS = 40, 3, 80


def in_r(job, sets):
    with tempfile.TemporaryDirectory() as folder:
        table = pd.concat(own.assign(set=at) for at, own in enumerate(sets))
        table.to_csv(path := Path(folder) / "sets.csv", index=False)
        command = ["Rscript", Path(__file__).with_name("group_peers.R"), job, path]
        return pd.read_csv(StringIO(subprocess.check_output(command, text=True)))


def measurements(fit):
    found = fit.measurements
    return [
        fit.summaries.assign(y=found.values[:, at], variance=found.covariance[:, at, at])
        for at in range(len(found.names))
    ]


def report(label, ours, theirs):
    ours = pd.concat(ours, ignore_index=True)
    gap, ratio = abs(ours.estimate - theirs.estimate) / theirs.se, ours.se / theirs.se
    same = ((ours.p < 0.05) == (theirs.p < 0.05))[ours.term != "Intercept"]
    # An SD's interval is about four standard errors wide.
    sd = (abs(ours.sd - theirs.sd) / ours.width * 4).dropna()
    line = (
        f"{label}: estimates differ by {gap.median():.3f} SE, at most {gap.max():.3f}; SE ratio "
        f"{ratio.median():.2f} (90% in {ratio.quantile(0.05):.2f} to {ratio.quantile(0.95):.2f}); "
        f"same decision {same.mean():.1%}; SDs differ by "
        f"{sd.median():.3f} SE, at most {sd.max():.3f}"
    )
    print(line + (f"; Q differs by {abs(ours.q / theirs.q - 1).max():.0e}" if "q" in ours else ""))


def mixed(people, balanced):
    """In blocks, since lme4 cannot tell error from people's slopes with one cell a condition."""
    ours, sets = [], []
    for _ in range(STUDIES):
        at = pd.DataFrame(cells(DDM, people, balanced)[0])
        at = pd.concat(at.assign(block=block) for block in range(BLOCKS))
        trials = cs.simulate(cs.DDM(), TRIALS, at, rng=rng)
        trials = trials if balanced else thinned(trials, TRIALS)
        options = {"by": "block", "formula": "~ condition * group", "participant": "person"}
        fit = cs.fit(cs.DDM(), trials, **options, workers=1)
        spread = fit.between.assign(width=lambda own: own.upper - own.lower)
        ours.append(fit.effects.merge(spread, "left", ["parameter", "term"]))
        sets += measurements(fit)
    report(f"lmerTest, {people} people, balanced: {balanced}", ours, in_r("mixed", sets))


def meta(count):
    ours, sets = [], []
    for _ in range(STUDIES):
        studies = single(count, TAU).assign(age=rng.uniform(20, 70, count))
        found = cs.meta_analysis(cs.DDM(), studies, formula="~ age", workers=1)
        spread = found.heterogeneity.drop(columns="p").rename(columns={"tau": "sd"})
        # The normal-theory error of an SD.
        spread["width"] = 4 * TAU / (2 * (count - 2)) ** 0.5
        ours.append(found.effects.merge(spread, on="parameter"))
        sets += measurements(found.studies)
    report(f"metafor, {count} studies", ours, in_r("meta", sets))
    # cogsure's weights see only a study's number of trials.
    sized = [own.assign(variance=(own.variance * own.n).mean() / own.n) for own in sets]
    report("  with variances from n", [own.drop(columns="q") for own in ours], in_r("meta", sized))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    for people in (16, 100):
        for balanced in (True, False):
            mixed(people, balanced)
    for count in (10, 40):
        meta(count)
