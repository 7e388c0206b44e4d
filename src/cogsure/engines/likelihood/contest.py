"""Several models fitted to the same simulated people, for their estimates and likelihoods alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed
from cogsure.core.columns import Column
from cogsure.engines.experiment import Recovered
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.likelihood.summits import Summits
from cogsure.engines.screening import Screening

CRITERIA = ("bic", "aic")
#: Criteria this close are tied: a search leaves differences of about a tenth of it.
TIED = 2e-3


@dataclass(frozen=True)
class Contest:
    """N people under M models."""

    #: (N, M): the maximum log-likelihood, and the parameters that count against it. The first is
    #: NaN for all models if one has no fit, or if they did not keep the same trials.
    loglik: Array
    parameters: Array
    #: (N,): the trials that were used.
    trials: Array
    #: The true model's fits, of successive runs of people.
    own: Sequence[Summits]

    def criterion(self, name: str) -> Array:
        """(N, M) values of "aic" or "bic"."""
        cost = {"aic": 2, "bic": np.log(self.trials.clip(1))[:, None]}[name]
        return cost * self.parameters - 2 * self.loglik

    def wins(self, criterion: str) -> Array:
        """(N, M): 1 for the best model, or an equal share for each of those that tie."""
        values = self.criterion(criterion)
        best = values <= values.min(1, keepdims=True) + TIED
        return best / best.sum(1, keepdims=True).clip(1) + 0 * values

    @parallel.one_blas_thread()
    def recovered(self, people: Mapping[str, Array], level: float, workers: int) -> Recovered:
        """Of the true model's own parameters, for the people who were simulated."""

        def work(job: tuple[Summits, int]) -> Recovered:
            own, stop = job
            run = slice(stop - len(own.trials), stop)
            return own.recovered({name: values[run] for name, values in people.items()}, level)

        stops = np.cumsum([len(one.trials) for one in self.own]).tolist()
        return Recovered.joined(
            parallel.distribute(work, list(zip(self.own, stops, strict=True)), workers)
        )


def contest(
    experiments: Sequence[LikelihoodExperiment],
    true: int,
    people: Mapping[str, Array],
    rng: Seed,
    workers: int,
) -> Contest:
    """Simulate each of the (N,) `people` once under the `true` model, and fit every model.

    No two of the experiments may have a `mismatch`.
    """
    source, screening = experiments[true], Screening().shared(one.outcomes for one in experiments)

    def work(columns: Mapping[str, Array], *_: object) -> tuple[Array, Array, Summits]:
        fits = [one.summits(recoded(columns, source, one), screening) for one in experiments]
        # From small to large, so that a gain is passed on up a chain of nested models.
        for small, large in combinations(sorted(fits, key=lambda one: len(one.names)), 2):
            if len(small.names) < len(large.names):
                large.catch_up(small)
        loglik, trials = np.array([(one.loglik, one.trials) for one in fits]).transpose(1, 2, 0)
        loglik[np.isnan(loglik).any(1) | (np.ptp(trials, axis=1) > 0)] = np.nan
        return loglik, np.column_stack([one.rank for one in fits]), fits[true]

    loglik, ranks, own = zip(*source.each_run(work, people, rng, workers), strict=True)
    trials = np.concatenate([one.trials for one in own])
    return Contest(np.concatenate(loglik), np.concatenate(ranks), trials, own)


def mismatch(a: LikelihoodExperiment, b: LikelihoodExperiment) -> str:
    """Why the two cannot fit each other's trials, in words to follow their names; or nothing."""
    first, second = ({column.name: column for column in one.outcomes} for one in (a, b))
    if first.keys() != second.keys():
        return f"explain different things ({', '.join(first)}, against {', '.join(second)})"
    for name in first:
        if _coding(first[name]) != _coding(second[name]):
            kinds = " and ".join(_described(one[name]) for one in (first, second))
            return f"have different kinds of {name} ({kinds})"
    if hasattr(a, "deadline") != hasattr(b, "deadline") and "rt" in first:
        return (
            "do not treat slow and missing responses alike, since only one is a model of decisions"
        )
    repeats = [one.design.repeats for one in (a, b)]
    if not np.array_equal(*(map(np.sort, repeats) if a.outcomes[0].trees else repeats)):
        return "find different numbers of trials in the design"
    return ""


def _coding(column: Column) -> tuple[object, ...]:
    # A learner's responses are the task's options, whatever it calls them.
    levels = column.levels * (column.kind != "label")
    pairs = zip(levels, column.trees or levels, strict=False)
    return column.kind, column.period, {(a.casefold(), b.casefold()) for a, b in pairs}


def _described(column: Column) -> str:
    return ", ".join(column.levels) or column.kind + f" of period {column.period}" * bool(
        column.period
    )


def recoded(
    columns: Mapping[str, Array], source: LikelihoodExperiment, target: LikelihoodExperiment
) -> Mapping[str, Array]:
    """With each category's index among the target's levels."""
    found, levels = dict(columns), {column.name: column.levels for column in target.outcomes}
    for own in source.outcomes:
        if own.kind == "category" and own.levels != levels[own.name]:
            theirs = [level.casefold() for level in levels[own.name]]
            index = np.array([theirs.index(level.casefold()) for level in own.levels])
            found[own.name] = index[columns[own.name].astype(np.intp)]
    return found
