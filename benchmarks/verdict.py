"""How often the verdict names a broken assumption, beside the harm that it does.

python benchmarks/verdict.py [STUDIES]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from deadlines import each, fit
from violations import study

import cogsure as cs

TASKS = {"usual": (1.2, 1.5), "quick": (2.0, 1.2), "hard": (0.7, 1.8)}
# Each violation's sizes, and the words of the verdict that name it.
VIOLATIONS = {
    "start": ((0.52, 0.54, 0.6, 0.7), "start point biased toward the commoner"),
    "bias": ((0.6, 0.65, 0.7), "start point biased toward one response"),
    "drift_sd": ((0.3, 0.4, 0.5, 0.6, 0.8, 1.2), "drift that varies"),
    "start_range": ((0.3, 0.4, 0.5, 0.6, 0.7), "start point that varies"),
    "guesses": ((0.02, 0.035, 0.05, 0.1), "fast guesses"),
}


def judge(seed, task, violation, size, studies, people=20, n=200, deadline=np.inf):
    rng, rows = np.random.default_rng(seed), []
    options = dict(zip(("drift", "boundary"), TASKS[task], strict=True))
    options |= {violation: size} if violation else {}
    for _ in range(studies):
        trials, truth = study(rng, people, n, **options)
        result = fit(cs.DDM(), trials.assign(rt=trials.rt.mask(trials.rt > deadline)), by="subject")
        true = truth.to_numpy().ravel()
        held = (result.table.lower <= true) & (true <= result.table.upper)
        named = bool(violation) and VIOLATIONS[violation][1] in " ".join(result.verdict.points)
        rows.append([*held.groupby(result.table.parameter).mean(), result.verdict.passed, named])
    *covered, passed, named = 100 * np.mean(rows, 0)
    labels = {"task": task, "violation": violation, "size": size, "people": people, "n": n}
    return labels | {
        "deadline": deadline,
        "coverage": min(covered),
        "passed": passed,
        "named": named,
    }


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 300
    pd.set_option("display.width", 200, "display.max_rows", 200)
    clean = [(task, "", 0, 5 * studies) for task in TASKS]
    sizes = (20, 200, 1.3), (1, 200), (20, 40), (200, 200), (200, 40), (20, 2000)
    clean += [("usual", "", 0, studies, *size) for size in sizes]
    print(each(judge, clean).drop(columns=["violation", "size", "named"]).round(1), "\n")
    cases = [(name, size) for name, (sizes, _) in VIOLATIONS.items() for size in sizes]
    table = each(judge, [(task, *case, studies) for task, case in product(TASKS, cases)])
    print(
        table.pivot(
            index=["violation", "size"], columns="task", values=["coverage", "named"]
        ).round()
    )
    harmful = table[table.coverage < 85]
    print(f"\nNamed in under 90%, of {len(harmful)} settings that cover under 85%:")
    print(harmful[harmful.named < 90].round(1))
