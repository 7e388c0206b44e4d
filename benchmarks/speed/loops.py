"""Whole analyses beside a SciPy loop, which calls `minimize` once for each data set.

A loop that would take long is timed on some of its data sets, and scaled up.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import cogsure as cs
from benchmarks.harness.command import part
from benchmarks.harness.options import named, one_of, public, size, some
from benchmarks.harness.tables import race
from benchmarks.harness.timing import best_time, best_times, timed
from benchmarks.plain import learning, perception
from benchmarks.plain.experiments import NOISY, NULL, SIDES, categories, choices
from benchmarks.planning.recovery import families
from benchmarks.planning.sampling import CONDITIONS, OVER
from cogsure.api.inputs import read_experiment
from cogsure.engines.likelihood.refit import fit_near
from cogsure.engines.likelihood.search import spread_nodes

# Where the loop starts, and the parameters that it searches on a log scale.
STARTS = {"k": 0.01, "beta": 0.8, "alpha": 0.8, "gamma": 0.8, "delta": 1, "loss_aversion": 1.5}

STARTS |= {"learning_rate": 0.3, "gain_rate": 0.3, "loss_rate": 0.3, "stickiness": 0}
LOGGED = ("k", "sensitivity", "loss_aversion")


def beside(work, ours, theirs, gains=None):
    """`gains` are the log-likelihoods of cogsure's fits less those of the loop's."""
    fits = (
        None
        if gains is None
        else f"{(gains > 0.01).sum()} and {(gains < -0.01).sum()} of {len(gains):,}"
    )
    return {"work": work, **race(ours, theirs), "fits better and worse by .01": fits}


def scipy_fit(model, function, trials):
    logged = np.isin(model.free, LOGGED)
    columns = [own.tolist() for own in trials.values()]
    sign = 2.0 * trials["response"] - 1

    def cost(point):
        at = dict(zip(model.free, np.where(logged, np.exp(point), point).tolist(), strict=True))
        if function is learning.float_loglik:
            return -function(*columns, **at)
        return np.logaddexp(0, -sign * function(**at)).sum()

    usual = STARTS | {"sensitivity": 3 if function is learning.float_loglik else 0.2}
    ends = np.array([(q.lower, usual[q.name], q.upper) for q in model.parameters], float)
    ends[logged] = np.log(ends[logged])
    return -minimize(cost, ends[:, 1], method="L-BFGS-B", bounds=ends[:, ::2]).fun


def recovery():
    rng, count, looped = np.random.default_rng(0), size(1000, 100), size(40, 1)
    for name, family in some(families(rng).items()):
        people = family.people(rng, count)
        sets = [
            {key: own[row] for key, own in columns.items()}
            for columns in family.own_trials(people).values()
            for row in range(looped)
        ]
        theirs, loop = timed(
            lambda s=sets, f=family: [
                scipy_fit(*pair, one) for one in s for pair in f.models.values()
            ]
        )
        job = partial(cs.recover, family.rivals, family.design, people, workers=1)
        gains = job().people.query("run <= @looped").loglik.to_numpy() - theirs
        yield beside(
            f"recovery of three models, {name}", best_time(job, 2), loop * count / looped, gains
        )


def refits():
    """Of the very data sets that SciPy fits, judged by the plain likelihood."""
    for name, case in {
        "the median person": choices(),
        "one who nearly guesses": choices(NOISY),
    }.items():
        experiment, y = (
            read_experiment(case.model, case.design),
            case.simulate(size(1000, 5), np.random.default_rng(0)),
        )
        surface = experiment.likelihood
        totals = y @ np.eye(surface.units)[experiment.design.rows]
        n, start = (
            np.broadcast_to(experiment.design.counts, totals.shape),
            surface.space.points(case.at)[None].repeat(len(y), 0),
        )
        ours, own = timed(fit_near, surface, totals, n, start, spread_nodes(surface, 512))
        theirs, loop = timed(lambda c=case, y=y: [c.scipy_fit(row).fun for row in y])
        costs = [
            case.cost(row)(theta)
            for row, theta in zip(y, surface.space.natural(ours.points), strict=True)
        ]
        yield beside(f"1,000 CPT refits, {name}", own, loop, np.subtract(theirs, costs))


def loop_time(cases):
    """The mean seconds of SciPy's fit to a data set from each case."""
    rng = np.random.default_rng(0)
    sets = [(case, case.simulate(1, rng)[0]) for case in some(cases)]
    return best_time(lambda: [case.scipy_fit(y) for case, y in sets], 2) / len(sets)


def power():
    case, designs = choices(), size(200, 2)
    job = partial(
        cs.power,
        case.model,
        case.design,
        case.at,
        null=NULL,
        parameters=list(SIDES),
        resample=designs,
        workers=1,
    )
    yield beside(
        "power of 200 resampled CPT designs",
        best_time(job, 1),
        loop_time([case] * 100) * 20_000 * designs,
    )


def sweep():
    rng, over = (
        np.random.default_rng(0),
        {name: size(values, values[-2:]) for name, values in OVER.items()},
    )
    for condition in some(CONDITIONS):
        case = categories(condition, 8)
        points = [case._replace(at={k: rng.choice(v) for k, v in over.items()}) for _ in range(100)]
        ours = best_time(partial(cs.sweep, case.model, case.design, over=over, workers=1), 1)
        yield beside(
            f"20 × 20 GCM sweep, {condition}",
            ours,
            loop_time(points) * 10_000 * len(over["w"]) ** 2,
        )


def whole(work, model, data, by, loop):
    """A fit with its reading, intervals and checks, beside a loop that gives log-likelihoods."""
    job = partial(cs.fit, model, data, by=by, workers=1)
    gains = job().statistics.loglik.to_numpy() - loop()
    return beside(work, *best_times({"ours": lambda: job().table, "loop": loop}, 2).values(), gains)


def learners():
    trials, people = learning.study(size(100, 5))
    for name, loss in (("NumPy", learning.numpy_loss), ("Python's floats", learning.float_loss)):
        work = f"`fit` of 100 learners; the loop uses {name}"
        yield whole(
            work,
            cs.DeltaRule(),
            trials,
            "person",
            lambda loss=loss: -learning.scipy_loop(loss, people),
        )


def ratings():
    table = pd.read_csv(public("roc6/counts.csv"))[: size(None, 10)]
    table = table.assign(id=range(len(table)))
    for variant in ("unequal-variance", "dual-process"):
        loop = partial(perception.scipy_rocs, table.iloc[:, :12].to_numpy(float), variant)
        yield whole(f"`fit` of 459 ROCs, {variant}", cs.RatingSDT(variant), table, "id", loop)


def mixture():
    trials, by = pd.read_csv(public("bays2009/trials.csv")), ["id", "set_size"]
    trials = size(trials, trials[trials.id == trials.id[0]])
    cells = [rows for _, rows in trials.groupby(by)]
    starts = list(product(np.log([10, 1, 100]), (0.1, 0.01, 0.4), (0.1, 0.01, 0.4)))
    for own in (starts[:1], starts):
        work = f"`fit` of 48 colour cells; the loop has {len(own)} of 27 starts"
        yield whole(
            work,
            cs.Mixture(3),
            trials,
            by,
            lambda own=own: [perception.scipy_mixture(cell, own) for cell in cells],
        )


JOBS = {job.__name__: job for job in (recovery, refits, power, sweep, learners, ratings, mixture)}


@part
def scipy_loops(*jobs: one_of(JOBS)):
    """Recovery, power, sweeps and fits beside a SciPy loop, in time and in fit."""
    for _, job in named(JOBS, jobs):
        yield from job()
