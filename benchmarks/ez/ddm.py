"""The diffusion model from moments and from quantiles, and a user's own EZ model."""

from itertools import product

import numpy as np
import pandas as pd

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.counting import covered, covered_by, ranges
from benchmarks.harness.options import named, one_of, size, some
from benchmarks.plain.experiments import real_rts, wald

SEED, SIZES = 2027, (20, 40, 100, 400)
MODELS = {
    "moments": cs.DDM(),
    "quartiles": cs.DDM(robust=(0.25, 0.75)),
    "robust": cs.DDM(robust=True),
}
SETTINGS = ((0.5, 1), (1.5, 1.2), (1, 2), (3, 1), (2, 2))


def simulate(rng, n, drift, boundary, cells):
    truth = {"drift": drift, "boundary": boundary, "ndt": 0.3}
    cells = size(cells, min(cells, 100))
    return cs.simulate(cs.DDM(), n, truth | {"cell": np.arange(cells)}, rng=rng), truth


def fitted(name, trials):
    return cs.fit(MODELS[name], trials, by="cell").distribution


def expected_errors(n, drift, boundary):
    return "5 or more" if n / (1 + np.exp(abs(drift) * boundary)) >= 5 else "under 5"


def alone(model, summaries):
    """Each cell is fitted with no others to learn the shape of its RTs from."""
    return cs.bootstrap(
        model, **{name: np.asarray(own)[:, None] for name, own in summaries.items()}
    )


def four_ways(model, study, summaries, bare, truth):
    """As one study, each cell alone, from the `bare` summaries, and by the published law."""
    few = {name: summaries[name] for name in bare}
    ways = {
        "study": study,
        "alone": alone(model, summaries),
        "summaries": cs.bootstrap(model, **few),
        "published": cs.bootstrap(model, **few, method="published"),
    }
    return [{"way": way, **covered_by(found, truth)} for way, found in ways.items()]


def ddm_ways(fit, truth):
    bare = ["n", "accuracy", "mean_rt", "var_rt"]
    return four_ways(cs.DDM(), fit.distribution, fit.summaries.drop(columns="cell"), bare, truth)


def screened_out(shares):
    counts = 1e4 * np.array(shares)
    return f"Clean trials left out in 10,000: mean {counts.mean():.2f}, most {counts.max():.2f}"


def resampled(rng, population, n):
    count = size(500, 20)
    samples = population.sample(count * n, replace=True, random_state=rng)
    return samples.assign(cell=np.arange(count).repeat(n))


def clean(rng):
    rows, dropped = [], []
    for n, *at in some(product(SIZES, (-1, 0, 0.5, 1, 2, 3), (0.8, 1.5, 2.5))):
        trials, truth = simulate(rng, n, *at, 10_000)
        fit = cs.fit(cs.DDM(), trials, by="cell")
        dropped.append(fit.exclusions.n.sum() / len(trials))
        rows += [row | {"errors": expected_errors(n, *at)} for row in ddm_ways(fit, truth)]
    yield ranges(rows, ["errors", "way"])
    yield screened_out(dropped)


def lapses(rng):
    yield "With 2% of trials replaced by guesses of 5 to 30 s, the lowest coverage by trials:"
    for drift, boundary in some([(0.5, 1), (1.5, 1.2), (2, 2), (1, 2), (0, 2.5)]):
        row = {"drift": drift, "boundary": boundary}
        for n in SIZES:
            trials, truth = simulate(rng, n, drift, boundary, 5000)
            lapse = rng.random(len(trials)) < 0.02
            trials.loc[lapse, "rt"] = rng.uniform(5, 30, lapse.sum())
            trials.loc[lapse, "correct"] = rng.integers(2, size=lapse.sum(), dtype=np.int8)
            row[n] = min(covered_by(fitted("moments", trials), truth).values())
        yield row


def neighbours(rng):
    """People who follow the model, each among nine who do not."""

    def real(cells, n):
        own = [rt.to_numpy() for _, rt in real_rts()["Cavanagh"].groupby("cell").rt]
        return np.array([rng.choice(own[cell % len(own)], n) for cell in range(cells)])

    others = {"near normal": lambda *shape: rng.normal(1, 0.15, shape), "Cavanagh": real}
    for (name, draw), n in product(others.items(), (20, 50, 200)):
        trials, truth = simulate(rng, n, 1, 1.3, 40_000)
        other = trials.cell % 10 > 0
        trials.loc[other, "rt"] = draw(other.sum() // n, n).ravel()
        table = cs.fit(cs.DDM(), trials, by="cell", n_resamples=400).table
        yield {"the others' RTs": name, "n": n} | covered(table.query("cell % 10 == 0"), truth)


def real_cells(rng):
    rows = []
    for (study, trials), n in product(real_rts().items(), (50, 200)):
        for _, population in some(trials.groupby("cell")[["rt", "correct"]]):
            truth = cs.fit(cs.DDM(), population).distribution.estimate
            fit = cs.fit(cs.DDM(), resampled(rng, population, n), by="cell")
            rows += [row | {"study": study, "n": n} for row in ddm_ways(fit, truth)]
    yield pd.DataFrame(rows).groupby(["study", "way", "n"]).mean()


@part
def ddm_coverage():
    """DDM: clean trials, lapses, and real RTs."""
    rng = np.random.default_rng(SEED)
    for section in (clean, lapses, neighbours, real_cells):
        yield from section(rng)


def robust_clean(rng):
    rows = []
    for n, at in some(product(SIZES, (*SETTINGS, (0, 1.5), (-1, 0.8)))):
        trials, truth = simulate(rng, n, *at, 5000)
        for clock, rt in {"exact": trials.rt, "60 Hz": (trials.rt * 60).round() / 60}.items():
            found = covered_by(fitted("robust", trials.assign(rt=rt)), truth)
            rows.append(found | {"errors": expected_errors(n, *at), "clock": clock})
    yield ranges(rows, ["errors", "clock"])


def contaminated(rng):
    rows = []
    for at in some(SETTINGS):
        trials, truth = simulate(rng, 100, *at, 3000)
        own = [trials.groupby("cell").rt.transform(end) for end in ("min", "max")]
        spans = {"0 to 3": (0, 3), "0.2 to 5": (0.2, 5), "2 to 3": (2, 3), "the cell's own": own}
        for (name, ends), guess in product(spans.items(), (False, True)):
            hit = rng.random(len(trials)) < 0.05
            spoiled = trials.assign(
                rt=np.where(hit, rng.uniform(*ends, hit.size), trials.rt),
                correct=np.where(hit & guess, rng.integers(2, size=hit.size), trials.correct),
            )
            lowest = {k: min(covered_by(fitted(k, spoiled), truth).values()) for k in MODELS}
            rows.append({"RTs": name, "guess": guess} | lowest)
    yield "The lowest coverage, with 5% contaminants in 100 trials:"
    yield pd.DataFrame(rows).groupby(["RTs", "guess"]).min()


def large(rng):
    for at in some(SETTINGS):
        trials, truth = simulate(rng, size(100_000, 1000), *at, 10)
        estimate = fitted("robust", trials).estimate
        trials, _ = simulate(rng, 100, *at, 1000)
        ours, usual = (fitted(name, trials).interval() for name in ("robust", "moments"))
        yield {
            "drift, boundary": at,
            "% error, a million trials": {
                k: 100 * abs(estimate[k].mean() / truth[k] - 1) for k in truth
            },
            "width over the moments'": {
                k: np.median(np.ptp(ours[k], 0) / np.ptp(usual[k], 0)) for k in truth
            },
        }


def robust_real(rng):
    rows, ratios = [], []
    for study, trials in real_rts().items():
        for _, population in some(trials.groupby("cell")[["rt", "correct"]]):
            truth, usual = (
                cs.fit(MODELS[k], population).distribution.estimate for k in ("robust", "moments")
            )
            ratios.append(
                {"study": study} | {k: float(np.squeeze(truth[k] / usual[k])) for k in truth}
            )
            for n in (50, 200):
                found = fitted("robust", resampled(rng, population, n))
                rows.append(covered_by(found, truth) | {"study": study, "n": n})
    yield pd.DataFrame(rows).groupby(["study", "n"]).mean()
    yield "Robust over usual estimates:"
    yield pd.DataFrame(ratios).groupby("study").median()


ROBUST = {"clean": robust_clean, "contaminated": contaminated, "large": large, "real": robust_real}


@part
def robust_coverage(*sections: one_of(ROBUST)):
    """DDM from RT quantiles, beside that from moments."""
    for _, section in named(ROBUST, sections):
        yield from section(np.random.default_rng(SEED))


@part
def own_ez_coverage():
    """A user's own EZ model, the shifted Wald."""
    model, rng = wald(), np.random.default_rng(SEED)
    for drift, n in some(product((1, 2, 3, 5), SIZES)):
        truth = {"drift": drift, "ndt": 0.3}
        trials = cs.simulate(model, n, truth | {"cell": np.arange(size(4000, 100))}, rng=rng)
        fit = cs.fit(model, trials, by="cell")
        yield {
            "drift": drift,
            "n": n,
            "study": covered_by(fit.distribution, truth),
            "alone": covered_by(alone(model, fit.summaries.drop(columns="cell")), truth),
        }
