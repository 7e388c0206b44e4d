"""Coverage and false effects when trials pass a deadline, through `fit` with its defaults."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.ez.learned import learn
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered, each, ranges
from benchmarks.harness.options import named, one_of, size, some
from benchmarks.plain.experiments import real_rts, wald

DDM = {"drift": 1.2, "boundary": 1.4, "ndt": 0.3}
TRUTHS = {
    "ddm": (cs.DDM(), [DDM, {"drift": 0.4, "boundary": 2.0, "ndt": 0.4}]),
    "cdm": (cs.CDM(), [{"angle": 0.3, "drift": d, "boundary": 1.5, "ndt": 0.3} for d in (1.2, 4)]),
    "robust": (cs.DDM(robust=True), [DDM]),
}
WAYS = ("kept", "kept, stated", "removed", "max_rt")


# Settings run side by side, a core each.
fit = partial(cs.fit, workers=1)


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


def coverage(seed, model, truth, way, lapses, share, n, alone=False):
    rng, cells = np.random.default_rng(seed), size(1000 if alone else 4000, 20)
    trials = cs.simulate(model, n, truth | {"cell": np.arange(cells)}, rng=rng)
    trials, options = run(rng, trials, deadline_for(model, truth, share), way, lapses)
    if alone:
        table = pd.concat(fit(model, own, **options).table for _, own in trials.groupby("cell"))
    else:
        table = fit(model, trials, by="cell", **options).table
    return {"way": way, "lapses": lapses, "late": share} | covered(table, truth)


def grid(name):
    model, truths = TRUTHS[name]
    settings = product([model], truths, WAYS, (0, 0.05), (0, 0.02, 0.06, 0.12, 0.2), (40, 100, 400))
    table = each(coverage, some(settings))
    for by in ("way", "late"):
        yield ranges(table, ["lapses", by], DDM)
    values = table[list(DDM)].to_numpy()
    yield f"Under 93: {(values < 93).sum()}, over 97: {(values > 97).sum()}, of {values.size}"


def alone():
    settings = product([cs.DDM()], [DDM], WAYS, (0, 0.05), (0.02, 0.2), (40, 200), [True])
    yield ranges(each(coverage, some(settings)), ["lapses", "way"], DDM)


def cutoff(seed, model, early, late, n):
    trials = cs.simulate(model, n, DDM | {"cell": np.arange(size(4000, 20))}, rng=seed)
    options = {"min_rt": trials.rt.quantile(early)}
    options |= {"max_rt": trials.rt.quantile(1 - late)} if late else {}
    table = fit(model, trials, by="cell", **options).table
    return {"robust": bool(model.robust), "early": early} | covered(table, DDM)


def cutoffs():
    settings = product(
        (cs.DDM(), cs.DDM(robust=True)), (0.01, 0.05, 0.1), (0, 0.05), (40, 100, 400)
    )
    yield ranges(each(cutoff, some(settings)), ["robust", "early"])


def effect(seed, way, lapses, deadline, people, n, studies=2000, easy_lapses=True):
    rng, rejected, missed = np.random.default_rng(seed), [], []
    for _ in range(size(studies, 2)):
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
    return labels | {"late": 100 * np.mean(missed)} | dict(100 * pd.DataFrame(rejected).mean())


def effects():
    ways = [(way, 0) for way in ("kept", "removed", "max_rt")] + [("kept", 0.05)]
    sizes = (1.5, 20, 200), (1.1, 20, 200), (1.1, 40, 50)
    yield "Only drift differs. The percentage of studies that find an effect:"
    yield each(effect, some((*way, *own) for way in ways for own in sizes))


def lapses():
    sizes = (1.5, 20, 200), (1.1, 40, 100)
    yield "With lapses in the hard condition alone, the percentage of studies that find an effect:"
    yield each(
        effect, some(("kept", rate, *own, 1000, False) for rate in (0.02, 0.05) for own in sizes)
    )


def apart(seed, way, shortest, longest, studies=200):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(size(studies, 2)):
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
        rows.append({"passed": 100 * result.verdict.passed, **covered(result.table, DDM)})
    return {"way": way, "shortest": shortest, "longest": longest, **pd.DataFrame(rows).mean()}


def personal():
    spans = (0.8, 1.6), (1.2, 1.8), (1.5, 2.2)
    yield "Each person has a deadline of their own, and none is stated:"
    yield each(apart, some((way, *s) for way in ("kept", "logged", "removed") for s in spans))


def noticed(seed, people, n, share, studies=300):
    rng, found, shares = np.random.default_rng(seed), [], []
    deadline = deadline_for(cs.DDM(), DDM, share) if share else np.inf
    for _ in range(size(studies, 2)):
        trials = cs.simulate(cs.DDM(), n, DDM | {"cell": np.arange(people)}, rng=rng)
        result = fit(cs.DDM(), trials[trials.rt < deadline], by="cell")
        found.append(("RTs end abruptly" in result.verdict.names, not result.verdict.passed))
        shares.append(covered(result.table, DDM))
    labels = {"people": people, "n": n, "late": 100 * share}
    labels |= dict(zip(("noticed", "any concern"), 100 * np.mean(found, 0), strict=True))
    return labels | dict(pd.DataFrame(shares).mean())


def unstated():
    sizes = (20, 200), (20, 40), (1, 400), (1, 100)
    yield each(noticed, some((*s, p) for s in sizes for p in (0, 0.005, 0.02, 0.06, 0.2)))


def own():
    """A user's model that can only stop, and a model that was learned with its deadline."""
    rng, model, wait = np.random.default_rng(0), wald(), {"drift": 3, "ndt": 0.3}
    limits = [deadline_for(model, wait, share) for share in (0, 0.002, 0.01, 0.1)]
    cases = [("Wald", model, model, wait, limit) for limit in limits]
    whole = learn(cs.BiasedDDM(), 200)
    for deadline in size((1.0, 1.5), (1.5,)):
        learned = learn(cs.BiasedDDM(), (130, 200), deadline=deadline)
        cases.append(("BiasedDDM", whole, learned, DDM | {"start": 0.55}, deadline))
    for (name, source, model, truth, deadline), way, rate in some(
        product(cases, WAYS[::2], (0, 0.05))
    ):
        trials = cs.simulate(source, 200, truth | {"cell": np.arange(size(1000, 20))}, rng=rng)
        labels = {"model": name, "late": 100 * (trials.rt >= deadline).mean(), "way": way}
        trials, options = run(rng, trials, deadline, way, rate)
        try:
            found = covered(fit(model, trials, by="cell", **options).table, truth)
        except cs.InputError:
            found = "stopped"
        yield labels | {"lapses": 100 * rate, "covered": found}


def real():
    yield "The median boundary under a deadline, over that from all of the same real trials:"
    for (study, trials), share in product(real_rts().items(), (0.02, 0.1)):
        trials = trials.assign(limit=trials.groupby("cell").rt.transform("quantile", 1 - share))

        def boundary(data, deadline):
            return fit(cs.DDM(), data, by="cell", deadline=deadline).distribution.estimate[
                "boundary"
            ]

        late, whole = trials.rt >= trials.limit, boundary(trials, None)
        ways = {
            "ignored": (trials[~late], False),
            "kept": (trials.assign(rt=trials.rt.mask(late)), "limit"),
            "removed": (trials[~late], "limit"),
        }
        ratios = {way: np.median(boundary(*data) / whole) for way, data in ways.items()}
        yield {"study": study, "late": 100 * share} | ratios


SECTIONS = {name: partial(grid, name) for name in TRUTHS}
SECTIONS |= {
    one.__name__: one for one in (alone, cutoffs, effects, lapses, unstated, personal, own, real)
}


@part
def deadlines(*sections: one_of(SECTIONS)):
    """Coverage and false effects with time-outs and cut-offs."""
    for name, section in named(SECTIONS, sections):
        yield name
        yield from section()
