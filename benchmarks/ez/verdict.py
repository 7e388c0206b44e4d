"""How often the verdict names a broken assumption, beside the harm that it does."""

from itertools import product

import numpy as np

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import each, holds, ranges
from benchmarks.harness.options import size, some
from benchmarks.plain.diffusion import study

TASKS = {"usual": (1.2, 1.5), "quick": (2.0, 1.2), "hard": (0.7, 1.8)}
# Each violation's sizes, and the words of the verdict that name it.
VIOLATIONS = {
    "start": ((0.52, 0.54, 0.6, 0.7), "start point biased toward the commoner"),
    "bias": ((0.6, 0.65, 0.7), "start point biased toward one response"),
    "drift_sd": ((0.3, 0.4, 0.5, 0.6, 0.8, 1.2), "drift that varies"),
    "start_range": ((0.3, 0.4, 0.5, 0.6, 0.7), "start point that varies"),
    "guesses": ((0.02, 0.035, 0.05, 0.1), "fast guesses"),
}


def judge(seed, task, violation, amount, studies, people=20, n=200, deadline=np.inf):
    rng, rows = np.random.default_rng(seed), []
    options = dict(zip(("drift", "boundary"), TASKS[task], strict=True))
    options |= {violation: amount} if violation else {}
    for _ in range(studies):
        trials, truth = study(rng, people, n, **options)
        trials["rt"] = trials.rt.mask(trials.rt > deadline)
        fit = cs.fit(cs.DDM(), trials, by="subject", workers=1)
        held = holds(fit.table, truth.to_numpy().ravel()).groupby(fit.table.parameter).mean()
        said = bool(violation) and VIOLATIONS[violation][1] in " ".join(fit.verdict.points)
        rows.append([*held, fit.verdict.passed, said])
    *shares, passed, said = 100 * np.mean(rows, 0)
    labels = {"task": task, "violation": violation, "size": amount, "people": people, "n": n}
    return labels | {"deadline": deadline, "coverage": min(shares), "passed": passed, "named": said}


@part
def verdict():
    """False alarms of the DDM's verdict, and how often it names a real cause."""
    studies = size(300, 2)
    clean = [(task, "", 0, 5 * studies) for task in TASKS]
    sizes = (20, 200, 1.3), (1, 200), (20, 40), (200, 200), (200, 40), (20, 2000)
    clean += [("usual", "", 0, studies, *own) for own in sizes]
    yield each(judge, some(clean)).drop(columns=["violation", "size", "named"])
    cases = [(name, amount) for name, (amounts, _) in VIOLATIONS.items() for amount in amounts]
    table = each(judge, some((task, *case, studies) for task, case in product(TASKS, cases)))
    yield ranges(table, ["violation", "size"], ["coverage", "named"], digits=0)
    harmful = table[table.coverage < 85]
    yield f"Named in under 90%, of {len(harmful)} settings that cover under 85%:"
    yield harmful[harmful.named < 90]
