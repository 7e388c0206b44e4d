"""Coverage and false effects when trials pass a deadline, through `cs.fit` with its defaults.

python benchmarks/deadlines.py PART [--data FOLDER]

The parts are ddm, cdm, robust, alone, cutoffs, effects, lapses, unstated, personal, own and real.
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import cogsure as cs

DDM = {"drift": 1.2, "boundary": 1.4, "ndt": 0.3}
TRUTHS = {
    "ddm": (cs.DDM(), [DDM, {"drift": 0.4, "boundary": 2.0, "ndt": 0.4}]),
    "cdm": (cs.CDM(), [{"angle": 0.3, "drift": d, "boundary": 1.5, "ndt": 0.3} for d in (1.2, 4)]),
    "robust": (cs.DDM(robust=True), [DDM]),
}
WAYS = ("kept", "kept, stated", "removed", "max_rt")


def deadline_for(model, truth, share):
    """With a share of 0, one that hardly any trial meets."""
    return float(cs.simulate(model, 400_000, truth, rng=0).rt.quantile(1 - max(share, 1e-5)))


def run(rng, trials, deadline, way, lapses):
    """The trials as an experiment would leave them, and the options that a user would give."""
    late, lapse = trials.rt >= deadline, rng.random(len(trials)) < lapses
    answers = trials.columns.intersection(["rt", "correct", "angle"])
    blank = lapse | (late & (way != "max_rt"))
    trials = trials.assign(**{name: trials[name].mask(blank) for name in answers})
    options = {"kept": {}, "max_rt": {"max_rt": deadline}}.get(way, {"deadline": deadline})
    return (trials[lapse | ~late] if way == "removed" else trials), options


def fit(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=cs.CogsureWarning):
        return cs.fit(*arguments, workers=1, **options)


def held(table, truth):
    table = table[table.parameter != "angle"]
    true = table.parameter.map(truth)
    return 100 * ((table.lower <= true) & (true <= table.upper)).groupby(table.parameter).mean()


def each(work, settings):
    return pd.DataFrame(Parallel(-1)(delayed(work)(seed, *s) for seed, s in enumerate(settings)))


def ranges(table, by):
    print(table.groupby(by)[["drift", "boundary", "ndt"]].agg(["min", "max"]).round(1), "\n")


def coverage(seed, model, truth, way, lapses, share, n, alone=False):
    rng, cells = np.random.default_rng(seed), 1000 if alone else 4000
    trials = cs.simulate(model, n, truth | {"cell": np.arange(cells)}, rng=rng)
    trials, options = run(rng, trials, deadline_for(model, truth, share), way, lapses)
    if alone:
        table = pd.concat(fit(model, own, **options).table for _, own in trials.groupby("cell"))
    else:
        table = fit(model, trials, by="cell", **options).table
    boundary = table.estimate[table.parameter == "boundary"] / truth["boundary"]
    labels = {"way": way, "lapses": lapses, "share": share, "n": n}
    return labels | dict(held(table, truth)) | {"mean": boundary.mean(), "sd": boundary.std()}


def grid(part):
    model, truths = TRUTHS[part]
    settings = product([model], truths, WAYS, (0, 0.05), (0, 0.02, 0.06, 0.12, 0.2), (40, 100, 400))
    table = each(coverage, settings)
    ranges(table, ["lapses", "way"])
    ranges(table, ["lapses", "share"])
    print("Boundary over its truth, n = 100")
    print(table[table.n == 100].groupby(["lapses", "share", "way"])[["mean", "sd"]].mean().round(3))
    values = table[["drift", "boundary", "ndt"]].to_numpy()
    print(f"Under 93: {(values < 93).sum()}, over 97: {(values > 97).sum()}, of {values.size}")


def alone():
    settings = product([cs.DDM()], [DDM], WAYS, (0, 0.05), (0.02, 0.2), (40, 200), [True])
    ranges(each(coverage, settings), ["lapses", "way"])


def cutoff(seed, model, early, late, n):
    trials = cs.simulate(model, n, DDM | {"cell": np.arange(4000)}, rng=seed)
    options = {"min_rt": trials.rt.quantile(early)}
    options |= {"max_rt": trials.rt.quantile(1 - late)} if late else {}
    table = fit(model, trials, by="cell", **options).table
    return {"robust": model.robust, "early": early, "late": late} | dict(held(table, DDM))


def cutoffs():
    models = cs.DDM(), cs.DDM(robust=True)
    settings = product(models, (0.01, 0.05, 0.1), (0, 0.05), (40, 100, 400))
    ranges(each(cutoff, settings), ["robust", "early"])


def effect(seed, way, lapses, deadline, people, n, studies=2000, easy_lapses=True):
    rng, rejected, missed = np.random.default_rng(seed), [], []
    for _ in range(studies):
        own = {name: mean * rng.lognormal(0, 0.15, people).repeat(2) for name, mean in DDM.items()}
        own["drift"] *= np.tile([1.6, 0.7], people)
        labels = {"subject": np.arange(people).repeat(2), "condition": ["easy", "hard"] * people}
        trials = cs.simulate(cs.DDM(), n, labels | own, rng=rng)
        missed.append((trials.rt >= deadline).mean())
        rate = lapses * (easy_lapses | (trials.condition == "hard"))
        trials, options = run(rng, trials, deadline, way, rate)
        effects = fit(cs.DDM(), trials, formula="~ condition", **options).effects
        effects = effects[effects.term != "Intercept"].set_index("parameter")
        rejected.append(effects.p < 0.05)
    labels = {"way": way, "lapses": 100 * lapses, "people": people, "n": n}
    return labels | {"missed": 100 * np.mean(missed)} | dict(100 * pd.DataFrame(rejected).mean())


def effects():
    ways = [(way, 0) for way in ("kept", "removed", "max_rt")] + [("kept", 0.05)]
    sizes = (1.5, 20, 200), (1.1, 20, 200), (1.1, 40, 50)
    print(each(effect, [(*way, *size) for way in ways for size in sizes]).round(1))


def lapses():
    """Lapses in the hard condition alone."""
    sizes = (1.5, 20, 200), (1.1, 40, 100)
    settings = [("kept", rate, *size, 1000, False) for rate in (0.02, 0.05) for size in sizes]
    print(each(effect, settings).round(1))


def apart(seed, way, shortest, longest, studies=200):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(studies):
        trials = cs.simulate(cs.DDM(), 200, DDM | {"cell": np.arange(20)}, rng=rng)
        deadline = rng.uniform(shortest, longest, 20)[trials.cell]
        late = trials.rt >= deadline
        if way == "logged":
            trials = trials.assign(
                rt=trials.rt.mask(late, deadline), correct=trials.correct * ~late
            )
        else:
            trials = run(rng, trials, deadline, way, 0)[0]
        result = fit(cs.DDM(), trials.round(3), by="cell")
        rows.append({"passed": 100 * result.verdict.passed, **held(result.table, DDM)})
    return {"way": way, "shortest": shortest, "longest": longest, **pd.DataFrame(rows).mean()}


def personal():
    """Each person has a deadline of their own, and none is stated."""
    spans = (0.8, 1.6), (1.2, 1.8), (1.5, 2.2)
    print(each(apart, [(way, *s) for way in ("kept", "logged", "removed") for s in spans]).round(1))


def noticed(seed, people, n, share, studies=300):
    rng, found, covered = np.random.default_rng(seed), [], []
    deadline = deadline_for(cs.DDM(), DDM, share) if share else np.inf
    for _ in range(studies):
        trials = cs.simulate(cs.DDM(), n, DDM | {"cell": np.arange(people)}, rng=rng)
        result = fit(cs.DDM(), trials[trials.rt < deadline], by="cell")
        found.append(("RTs end abruptly" in result.verdict.names, not result.verdict.passed))
        covered.append(held(result.table, DDM))
    labels = {"people": people, "n": n, "late": 100 * share}
    labels |= dict(zip(("noticed", "any concern"), 100 * np.mean(found, 0), strict=True))
    return labels | dict(pd.DataFrame(covered).mean())


def unstated():
    sizes = (20, 200), (20, 40), (1, 400), (1, 100)
    print(each(noticed, [(*s, p) for s in sizes for p in (0, 0.005, 0.02, 0.06, 0.2)]).round(1))


def wald():
    return cs.EZModel(
        lambda drift, ndt: {"mean_rt": ndt + 1 / drift, "var_rt": drift**-3},
        lambda mean_rt, var_rt: {"drift": var_rt ** (-1 / 3), "ndt": mean_rt - np.cbrt(var_rt)},
        lambda rng, size, drift, ndt: {"rt": ndt + rng.wald(1 / drift, 1, size)},
        bounds={"drift": (0.5, 10), "ndt": (0, 1)},
        summaries={"mean_rt": ("mean", "rt"), "var_rt": ("variance", "rt")},
    )


def own():
    """A user's model that can only stop, and a model that was learned with its deadline."""
    rng, rows, wait = np.random.default_rng(0), [], {"drift": 3, "ndt": 0.3}
    cases = [("Wald", wald(), wald(), wait, share) for share in (0, 0.002, 0.01, 0.1)]
    cases = [(*case[:-1], deadline_for(wald(), wait, case[-1])) for case in cases]
    whole = cs.learn(cs.BiasedDDM(), 200)
    for deadline in (1.0, 1.5):
        learned = cs.learn(cs.BiasedDDM(), (130, 200), deadline=deadline)
        cases.append(("BiasedDDM", whole, learned, DDM | {"start": 0.55}, deadline))
    for (name, source, model, truth, deadline), way, lapses in product(cases, WAYS[::2], (0, 0.05)):
        trials = cs.simulate(source, 200, truth | {"cell": np.arange(1000)}, rng=rng)
        late = 100 * (trials.rt >= deadline).mean()
        trials, options = run(rng, trials, deadline, way, lapses)
        rows.append({"model": name, "late": late, "way": way, "lapses": 100 * lapses})
        try:
            rows[-1] |= dict(held(fit(model, trials, by="cell", **options).table, truth))
        except cs.InputError:
            rows[-1]["stopped"] = True
    print(pd.DataFrame(rows).round(1).to_string(na_rep=""))


def real(folder):
    """The median boundary under a deadline, over that from all of the same real trials."""
    words = pd.read_csv(folder / "speed_acc" / "trials.csv").query("~censor")
    values = pd.read_csv(folder / "cavanagh2011" / "trials.csv")
    studies = {
        "speed_acc": words.assign(
            correct=1.0 * (words.response == words.stim_cat),
            cell=words.id.astype(str) + words.condition,
        ),
        "cavanagh2011": values.assign(correct=values.response, cell=values.subj_idx),
    }
    rows = {}
    for (study, trials), share in product(studies.items(), (0.02, 0.1)):
        trials = trials[["cell", "rt", "correct"]].copy()
        trials["limit"] = trials.groupby("cell").rt.transform("quantile", 1 - share)
        late, whole = trials.rt >= trials.limit, fit(cs.DDM(), trials, by="cell").distribution
        ways = {
            "ignored": (trials[~late], False),
            "kept": (trials.assign(rt=trials.rt.mask(late)), "limit"),
            "removed": (trials[~late], "limit"),
        }
        for way, (data, deadline) in ways.items():
            found = fit(cs.DDM(), data, by="cell", deadline=deadline).distribution
            rows[study, share, way] = np.median(
                found.estimate["boundary"] / whole.estimate["boundary"]
            )
    print(pd.Series(rows).unstack().round(2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part")
    parser.add_argument("--data", type=Path)
    given = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_rows", 200, "display.max_columns", 30)
    if given.part in TRUTHS:
        grid(given.part)
    elif given.part == "real":
        real(given.data)
    else:
        parts = alone, cutoffs, effects, lapses, unstated, personal, own
        {part.__name__: part for part in parts}[given.part]()
