"""Each person's divergence from each rival's best fit, for models that have no table of it.

Many runs of a person are simulated, and each model is fitted to all of them with one set of values.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, generator
from cogsure.engines.likelihood.contest import recoded
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.likelihood.search import TOLERANCE
from cogsure.engines.screening import Screening
from cogsure.engines.solver import climb

MOST_PEOPLE = 100
# The trials for all people together, and the fewest and most runs of each.
_TRIALS, _FEWEST, _MOST = 200_000, 10, 200
# The runs that are first fitted alone, for a start; and the people in a piece of work.
_STARTS, _PIECE = 3, 25


@parallel.one_blas_thread()
def simulated_divergences(
    experiments: Sequence[LikelihoodExperiment],
    true: int,
    people: Mapping[str, Array],
    rng: Seed,
    workers: int,
) -> tuple[Array, Array]:
    """The (people, models) divergences of one run, and their Monte Carlo errors. Of very many
    people, `MOST_PEOPLE` are taken at even steps, and the others' are NaN."""
    source, everyone = experiments[true], len(next(iter(people.values())))
    count = min(everyone, MOST_PEOPLE)
    taken = np.arange(count) * everyone // count
    runs = int(np.clip(_TRIALS // (count * source.trials), _FEWEST, _MOST))
    rule = Screening().shared(one.outcomes for one in experiments)

    def work(job: tuple[slice, np.random.Generator]) -> Array:
        own = {name: values[taken[job[0]]] for name, values in people.items()}
        columns = source.simulate(job[1], {k: v.repeat(runs)[:, None] for k, v in own.items()})
        known: dict[str, Array | float] = {**source.likelihood.model.fixed, **own}
        fits = [
            _pooled(one, recoded(columns, source, one), rule, runs, known) for one in experiments
        ]
        loglik, trials = (np.stack(part, 1) for part in zip(*fits, strict=True))
        return np.where(np.ptp(trials, axis=1, keepdims=True) > 0, np.nan, loglik)

    spans = parallel.spans(count, _PIECE)
    jobs = list(zip(spans, generator(rng, 0).spawn(len(spans)), strict=True))
    loglik = np.full((everyone, len(experiments), runs), np.nan)
    loglik[taken] = np.concatenate(parallel.distribute(work, jobs, workers))
    with np.errstate(invalid="ignore"):
        gaps = loglik[:, [true]] - loglik
    # A run that a model could not fit, or fitted on other trials, is left out.
    gaps = np.ma.masked_invalid(gaps)
    used, sizes = gaps.count(2), np.array([len(one.likelihood.space.names) for one in experiments])
    # Each parameter gains half a unit by fitting noise. A larger rival's gain only shows as 0.
    found = gaps.mean(2) - (sizes[true] - sizes).clip(0) / 2 / used.clip(1)
    return found.filled(np.nan).clip(0), (gaps.std(2, ddof=1) / used**0.5).filled(np.nan)


def _pooled(
    experiment: LikelihoodExperiment,
    columns: Mapping[str, Array],
    screening: Screening,
    runs: int,
    known: Mapping[str, Array | float],
) -> tuple[Array, Array]:
    """The (people, runs) log-likelihoods at each person's best values for all their runs, and the
    trials that were used."""
    likelihood, (groups, trials) = experiment.likelihood, experiment.data_sets(columns, screening)
    space, people = likelihood.space, len(next(iter(columns.values()))) // runs

    def by_run(points: Array, who: Array) -> list[Array]:
        size, place = points.shape[1], np.full(people, -1)
        found = [np.zeros((len(who), runs, *[size] * axes)) for axes in range(3)]
        place[who] = np.arange(len(who))
        for group in groups:
            person, run = np.divmod(group.cells, runs)
            if len(rows := np.flatnonzero(place[person] >= 0)):
                at = place[person[rows]]
                parts = group.likelihood.evaluate(points[at], group.y[rows], group.n[rows])
                for whole, part in zip(found, parts, strict=True):
                    whole[at, run[rows]] = part
        return found

    def evaluate(points: Array, who: Array) -> tuple[Array, Array, Array]:
        loglik, score, curvature = (part.sum(1) for part in by_run(points, who))
        return loglik, score, curvature

    def feasible(points: Array) -> Array:
        """As for the run that moves them furthest, such as the one with the fastest RT."""
        moved = points.repeat(runs, 0)
        for group in groups:
            moved[group.cells] = group.likelihood.feasible(moved[group.cells], group.y, group.n)
        moved = moved.reshape(people, runs, -1)
        return moved[everyone, abs(moved - points[:, None]).sum(2).argmax(1)]

    everyone = np.arange(people)
    few = (runs * everyone[:, None] + np.arange(_STARTS)).ravel()
    alone = experiment.summits(
        {name: own[few] for name, own in columns.items()}, screening
    ).estimates
    alone = np.nan_to_num(space.points(dict(zip(space.names, alone.T, strict=True))))
    middle = np.median(alone.reshape(people, _STARTS, -1), 1)
    found = []
    for start in (middle, space.points({**space.named(middle), **known})):
        start = feasible(space.apart(space.confined(start)))
        found.append(climb(evaluate, space, (everyone,), start, TOLERANCE, rough=likelihood.rough))
    best = np.where((found[0].loglik > found[1].loglik)[:, None], found[0].points, found[1].points)
    fitted = np.isin(np.arange(people * runs), [cell for group in groups for cell in group.cells])
    loglik = np.where(fitted.reshape(people, runs), by_run(best, everyone)[0], np.nan)
    return loglik, trials.reshape(people, runs)
