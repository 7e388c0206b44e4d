"""Choosing trials from a pool: information proposes a few designs, and simulation picks one.

The design that is best at one parameter value is a poor one to fit: it says little about other
values, so estimates stray far. Each proposal therefore hedges over the values that a fit could
mistake for the truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cogsure.analysis.planning.exchange import Criterion, exchange, information_table
from cogsure.analysis.planning.hypothesis import Hypothesis
from cogsure.analysis.planning.power import Sampler, power
from cogsure.core.arrays import Array
from cogsure.core.dataset import Design
from cogsure.core.errors import InputError
from cogsure.distribution import Distribution, Flag
from cogsure.engines import lattice
from cogsure.engines.estimates import read_resamples
from cogsure.engines.likelihood.tables.experiment import TableExperiment

GOALS = ("precision", "power", "independence")
MAX_TABLE, FEWEST_FITS, RANDOM_DESIGNS = 30_000_000, 500, 8
#: The share by which errors may grow for the sake of independence.
SACRIFICE = 0.1

# Neighbours lie so many standard errors out, and there are so many for all people together.
_SPREADS, _NEIGHBOURS = (0.7, 1.6, 2.4), 128
_BATCHES, _FINALISTS = 10, 3
# Data sets × stimuli for one person: a large pool is judged on fewer data sets.
_POOL_VALUES = 2_500_000


@dataclass(frozen=True)
class Aim:
    goal: str
    #: The parameters of interest.
    names: tuple[str, ...]
    people: Sequence[dict[str, float]]
    worst: bool
    #: One a person, or none.
    hypotheses: Sequence[Hypothesis]
    significance_level: float
    #: Whether `tests` has its second test.
    loosen: bool = True

    def tests(self, person: int) -> dict[str, Hypothesis]:
        """The test as given and, if its null fixes untested parameters, with those left free.

        A design can gain power by relying on such values, which nobody knows of a real person.
        """
        if not self.hypotheses:
            return {}
        given = self.hypotheses[person]
        free = replace(given, null={name: given.null[name] for name in given.signs})
        second = {"power, others free": free} if self.loosen and free != given else {}
        return {"power": given} | second

    @property
    def measures(self) -> list[str]:
        return (
            list(self.tests(0))
            + [f"{name} rmse" for name in self.names]
            + ["dependence"] * (len(self.names) > 1)
        )


@dataclass(frozen=True)
class Score:
    """How designs did when refitted."""

    #: (people, measures), and their Monte Carlo errors.
    values: Array
    errors: Array
    flags: tuple[Flag, ...]


def score(pool: TableExperiment, designs: Sequence[Array], aim: Aim, sampler: Sampler) -> Score:
    """The mean by refitting over designs, each (stimuli,) counts; errors include their spread."""

    def work(job: tuple[Array, int, Sampler]) -> tuple[Array, tuple[Flag, ...]]:
        counts, person, each = job
        likelihood, trials = pool.likelihood.pruned(counts)
        experiment = TableExperiment(
            likelihood, Design(likelihood.stimuli, np.arange(len(trials)), trials)
        )
        truth, rows = each(experiment, aim.people[person]), []
        for test in aim.tests(person).values():
            # A composite null takes several distributions, which share the work.
            share = 1 if len(test.null) == len(truth.names) else 4
            nulls = replace(each, n_resamples=max(FEWEST_FITS, truth.n_draws // share))
            rejection = power(experiment, test, truth, aim.significance_level, nulls)
            rows.append((rejection.power, rejection.se))
        return np.transpose(rows + _precision(truth, aim.names)), tuple(truth.flags)

    jobs = [
        (counts, person, each)
        for counts, own in zip(designs, sampler.split(len(designs)), strict=True)
        for person, each in enumerate(own.split(len(aim.people)))
    ]
    measured, flagged = zip(*sampler.each(work, jobs), strict=True)
    found = np.stack(measured, 1).reshape(2, len(designs), len(aim.people), -1)
    flags = [flag for own in flagged for flag in own]
    error = found[0].std(0, ddof=1) / len(designs) ** 0.5 if designs[1:] else found[1, 0]
    return Score(found[0].mean(0), error, tuple(dict.fromkeys(flags)))


def _precision(truth: Distribution, names: Sequence[str]) -> list[tuple[float, float]]:
    """Each root mean squared error, then the largest |Spearman's ρ|, with their own errors."""
    rows = []
    for name in names:
        squares = (truth.draws[name].astype(float) - truth.estimate[name]) ** 2
        rmse = max(squares.mean() ** 0.5, 1e-300)
        rows.append((rmse, squares.std() / len(squares) ** 0.5 / (2 * rmse)))
    if names[1:]:
        batches = (
            Distribution.from_draws({name: truth.draws[name][start::_BATCHES] for name in names})
            for start in range(_BATCHES)
        )
        # An estimate that never varies has no correlation, and is no sign of independence.
        rho = np.nan_to_num([batch.dependence() for batch in batches], nan=1)
        pairs = np.array([rho[:, a, b] for a, b in combinations(range(len(names)), 2)])
        largest = pairs[abs(pairs.mean(1)).argmax()]
        rows.append((abs(largest.mean()), largest.std(ddof=1) / _BATCHES**0.5))
    return rows


def propose(pool: TableExperiment, k: int, most: Array, aim: Aim) -> list[Array]:
    """Designs that are good by information, hedged and weighted in several ways."""
    likelihood, space = pool.likelihood, pool.likelihood.space
    people, size = len(aim.people), len(space.names)
    neighbours = max(8, min(_NEIGHBOURS, MAX_TABLE // (len(most) * size**2)) // people)
    if len(most) * people * neighbours * size**2 > MAX_TABLE:
        raise InputError(
            f"{len(most):,} stimuli, {size} parameters and {people} people are too many to search. "
            "Give a smaller pool or fewer people."
        )
    truths = np.array([space.points(person) for person in aim.people])
    likelihood.require_defined(truths)
    focal = np.array([space.names.index(name) for name in aim.names])
    base = Criterion(space, focal, space.slope(truths) ** 2, aim.worst, guard=0.1)
    centres = truths[:, None]
    criteria = [base, replace(base, guard=1.0)]
    if aim.goal == "independence":
        criteria = [base, *(replace(base, independence=weight) for weight in (1.0, 4.0, 16.0))]
    if aim.goal == "power":
        nulls = np.array(
            [
                space.points(pool.nearest(person, hypothesis.null))
                for person, hypothesis in zip(aim.people, aim.hypotheses, strict=True)
            ]
        )
        # Information summed along the way from truth to null gives their KL divergence.
        centres = centres + np.linspace(0, 1, neighbours)[:, None] * (nulls - truths)[:, None]
        base = replace(base, scale=np.ones_like(truths))
        effect = (truths - nulls)[:, focal]
        criteria = [replace(base, effect=effect, guard=guard) for guard in (0.7, 3.0)] + [base]
    even = likelihood.information(truths, likelihood.family.exposure(most * k / most.sum())[None])
    root = np.linalg.cholesky(space.covariance(even + np.diag(1 / space.width**2)))
    steps = np.matvec(root[:, None], lattice.normal(size, neighbours).T.astype(float))
    designs = []
    for spread in _SPREADS:
        # Short of the bounds, where a parameter may have no effect or an infinite one.
        low, high = (centres + 0.9 * (end - centres) for end in (space.lower, space.upper))
        table = information_table(likelihood, len(most), (centres + spread * steps).clip(low, high))
        designs += [exchange(table, criterion, k, most) for criterion in criteria]
    return designs


def search(pool: TableExperiment, k: int, most: Array, aim: Aim, sampler: Sampler) -> Array:
    """The (stimuli,) counts of the proposal that does best when refitted."""
    designs = np.unique([*propose(pool, k, most, aim), at_random(k, most, sampler)], axis=0)

    def simulated(designs: Array, aim: Aim, sampler: Sampler) -> list[Array]:
        """Each design's lack of power, log error and dependence, over people."""
        values = np.array(
            sampler.each(lambda own: score(pool, [own], aim, sampler).values, list(designs))
        )
        powers, rmse, rho = np.split(values, np.cumsum([len(aim.tests(0)), len(aim.names)]), -1)
        losses = (-powers.sum(-1), np.log(rmse).mean(-1), rho.sum(-1))
        return [loss.max(1) if aim.worst else loss.mean(1) for loss in losses]

    if aim.goal == "power":
        heat, final = sampler.split(2)
        # The heat skips the costly second test. Designs that fail it have large errors.
        quick = replace(heat, n_resamples=max(FEWEST_FITS, (heat.n_resamples or 0) // 2))
        weak, errors, _ = simulated(designs, replace(aim, loosen=False), quick)
        designs = designs[(weak + 0.25 * errors).argsort()[:_FINALISTS]]
        weak, errors, _ = simulated(designs, aim, final)
        # Where power is at its ceiling, precision decides.
        return designs[(weak + 0.01 * errors).argmin()]
    _, loss, rho = simulated(designs, replace(aim, hypotheses=()), sampler)
    if aim.goal == "independence":
        loss = np.where(loss <= loss.min() + np.log1p(SACRIFICE), rho, np.inf)
    return designs[loss.argmin()]


def choose(
    pool: TableExperiment, k: int, most: Array, aim: Aim, sampler: Sampler
) -> tuple[Array, dict[str, Score]]:
    """The best counts; and on fresh simulations their score, random designs' and the pool's."""
    fits = max(FEWEST_FITS, read_resamples(sampler.n_resamples) // len(aim.people))
    searching, chosen, random, whole, *draws = (
        replace(each, n_resamples=fits) for each in sampler.split(4 + RANDOM_DESIGNS)
    )

    def fewer(sampler: Sampler, size: int) -> Sampler:
        return replace(sampler, n_resamples=int(np.clip(size, FEWEST_FITS, fits)))

    counts = search(pool, k, most, aim, searching)
    others = [at_random(k, most, each) for each in draws]
    return counts, {
        "chosen": score(pool, [counts], aim, chosen),
        "random": score(pool, others, aim, fewer(random, fits // 4)),
        "pool": score(pool, [pool.design.counts], aim, fewer(whole, _POOL_VALUES // len(most))),
    }


def at_random(k: int, most: Array, sampler: Sampler) -> Array:
    """k trials of random stimuli, each shown once before any is shown again."""
    shown = np.flatnonzero(most)
    counts = (most > 0) * float(k // len(shown))
    counts[np.random.default_rng(sampler.rng).choice(shown, k % len(shown), replace=False)] += 1
    return counts
