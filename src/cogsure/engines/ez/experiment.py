"""The `Experiment` of an EZ model: a number of trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from typing_extensions import Self

from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, generator
from cogsure.core.columns import ORDER
from cogsure.core.errors import InputError, require_choice
from cogsure.core.trials import Trials
from cogsure.distribution import Distribution, Quantity
from cogsure.engines.estimates import Estimates, Settings, read_resamples
from cogsure.engines.experiment import Experiment, Rivals
from cogsure.engines.ez import bootstrap as engine
from cogsure.engines.ez.rare import rare_counts
from cogsure.engines.ez.summarizer import Summarizer
from cogsure.engines.simulation import check_study_size
from cogsure.models.base.ez import Named, SummaryModel

# Enough stratified draws for a bias and a variance.
_MOMENT_DRAWS = 250
_SAMPLING_DRAWS, _PIECE_TRIALS = 10_000, 250_000


def fit_summaries(model: SummaryModel, summaries: Named, settings: Settings) -> Estimates:
    distribution: Distribution = engine.bootstrap(
        model,
        summaries,
        method=settings.method,
        n_resamples=settings.n_resamples,
        rng=settings.rng,
        workers=settings.workers,
    )
    with parallel.granting(settings.workers):
        like = model.complete(summaries)
    sampling = partial(
        engine.sampling, model, like, n_resamples=_MOMENT_DRAWS, workers=settings.workers
    )
    n = np.broadcast_to(np.nan_to_num(like["n"]), distribution.shape)
    if settings.method == "published":
        return Estimates(distribution, n, None)
    return Estimates(distribution, n, sampling, rare=partial(rare_counts, model, like))


def fit_trials(
    summarizer: Summarizer, trials: Trials, settings: Settings, conditions: Sequence[Array] = ()
) -> Estimates:
    """A study that the model would have to refuse has no estimates."""
    kept, observed = summarizer.observe(trials, settings.screening, conditions)
    found = summarizer.conclude(observed, settings.screening, conditions)
    summaries = found.summaries
    if (refused := summarizer.unseen(found, kept.counts).refused).any():
        summaries = {name: np.where(refused, np.nan, own) for name, own in summaries.items()}
    return fit_summaries(summarizer.model, summaries, settings)


@dataclass(frozen=True)
class EZExperiment(Experiment):
    summarizer: Summarizer
    n: int
    #: In seconds. Trials that pass it are kept, as time-outs.
    deadline: float | None = None

    methods: ClassVar[tuple[str, ...]] = ("auto", "bootstrap", "refit")
    # With fewer, estimates take so few values that their intervals can shrink by accident.
    fewest_repetitions: ClassVar[int] = 12

    @property
    def model(self) -> SummaryModel:
        return self.summarizer.model

    @property
    def trials(self) -> int:
        return self.n

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        return self.model.parameters

    @property
    def stimuli(self) -> Named:
        return {}

    def truth(self, at: Named) -> dict[str, Array]:
        if len(self.model.free) == len(self.parameters):
            return dict(at)
        # So many trials that no correction for empty counts applies.
        expected = self.model.expect({"n": np.float64(1e15)}, at)
        return self.model.estimate(self.model.complete(expected)) | dict(at)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        return self.model.simulate(rng, self.trials, at)

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return self.model.guess(rng, size)

    def fit(self, columns: Mapping[str, Array], settings: Settings) -> Estimates:
        screening = replace(settings.screening, deadline=self.deadline or False)
        return fit_trials(
            self.summarizer, Trials.stacked(columns), replace(settings, screening=screening)
        )

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        if self.deadline:
            late = columns["rt"] >= self.deadline
            kept = {ORDER: columns[ORDER]} if ORDER in columns else {}
            columns = {name: np.where(late, np.nan, own) for name, own in columns.items()} | kept
        # A model simulates a category as its index, and files hold its name.
        levels = {column.name: column.levels for column in self.model.layouts[0].columns}
        return {
            name: np.array(levels[name])[values.astype(int)] if levels.get(name) else values
            for name, values in columns.items()
        }

    def sampling(
        self,
        at: Named,
        method: str,
        n_resamples: int | None,
        rng: Seed,
        workers: int,
        tails: bool = False,
    ) -> Distribution:
        require_choice("method", method, self.methods)
        size = read_resamples(_SAMPLING_DRAWS if n_resamples is None else n_resamples)
        at = {name: np.float64(value) for name, value in at.items()}
        law = engine.sampling(self.model, self._like, at, size, rng)
        for flag in (flag for flag in law.flags if flag.fatal):
            raise InputError(f"{self.trials} trials give no estimate: {flag.name}. {flag.advice}")
        whole = self.truth(at)
        truth = {q.name: float(q.wrap(whole[q.name])) for q in self.parameters}
        draws = self._refit(at, size, rng, workers) if method == "refit" else law.draws
        usable = np.isfinite(np.stack([*draws.values()])).all(0)
        lost = f"{1 - usable.mean():.1%} of experiments give no estimate, and are left out."
        return Distribution.from_draws(
            {q.name: q.wrap(draws[q.name][usable], truth[q.name]) for q in self.parameters},
            parameters=self.parameters,
            estimate=truth,
            truth=truth,
            method="refit" if method == "refit" else "bootstrap",
            check=law.check,
            conventions=self.model.conventions,
            remarks=() if usable.all() else (lost,),
            lost=1 - usable.mean(),
        )

    def nearest(self, estimate: Named, null: Mapping[str, float]) -> dict[str, Values]:
        # Under a normal law, the likeliest values are the estimates less the part of their error
        # that the tested parameters' errors predict. The law is taken afresh at each answer.
        names = [quantity.name for quantity in self.parameters]
        given, others = (
            [names.index(name) for name in self.model.free if (name in null) == held]
            for held in (True, False)
        )
        shape = np.shape(estimate[self.model.free[0]])
        point = {
            name: np.full(shape, null.get(name, estimate[name]), float) for name in self.model.free
        }
        for _ in range(3 if others else 0):
            law = engine.sampling(self.model, self._like, point, _MOMENT_DRAWS, workers=1)
            covariance = law.covariance()
            errors = np.stack(
                [self.parameters[at].wrap(estimate[names[at]] - point[names[at]]) for at in given],
                -1,
            )
            slopes = covariance[..., others, :][..., given] @ np.linalg.pinv(
                np.nan_to_num(covariance[..., given, :][..., given])
            )
            for at, shift in zip(
                others, np.moveaxis(np.nan_to_num(np.matvec(slopes, errors)), -1, 0), strict=True
            ):
                quantity, own = self.parameters[at], estimate[names[at]]
                # Never more than most of the way to a bound, where the law may not exist.
                point[quantity.name] = np.clip(
                    own - shift,
                    own + 0.8 * (quantity.lower - own),
                    own + 0.8 * (quantity.upper - own),
                )
        return point

    def rivals(self, at: Named) -> Rivals:
        # The model has an inverse, so no two sets of parameters predict the same summaries.
        return Rivals()

    def likelihoods(
        self, at: Named, size: int, rng: np.random.Generator
    ) -> Callable[[Named, slice], Array]:
        # A synthetic likelihood (Wood, 2010): the estimates are normal, with each node's moments.
        free = [q for q in self.parameters if q.name in self.model.free]
        runs = self.sampling(at, "auto", size, rng, 1).sample(size, rng)
        errors = np.stack([runs[q.name] - at[q.name] for q in free], -1)
        products = (errors[:, None] * errors[..., None]).reshape(size, -1)

        def loglik(nodes: Named, rows: slice) -> Array:
            with np.errstate(all="ignore"):
                law = engine.sampling(
                    self.model, self._like, nodes, _MOMENT_DRAWS, workers=1
                ).marginal(*(q.name for q in free))
                means, covariance = law.mean(), law.covariance()
                mean = np.stack([q.wrap(means[q.name] - at[q.name]) for q in free], -1)
                sign, volume = np.linalg.slogdet(covariance)
                usable = (sign > 0) & np.isfinite(volume + mean.sum(1))
                covariance[~usable], mean[~usable] = np.eye(len(free)), 0
            precision = np.linalg.inv(covariance)
            pull = np.matvec(precision, mean)
            constant = np.where(usable, volume + np.vecdot(mean, pull), np.inf)
            squares = products[rows] @ precision.reshape(len(mean), -1).T
            return errors[rows] @ pull.T - (squares + constant) / 2

        return loglik

    def repeated(self, repetitions: int) -> Self:
        return replace(self, n=repetitions)

    def resampled(self, rng: np.random.Generator) -> Self:
        raise InputError(f"{self.model.name} has no stimuli to resample.")

    @property
    def _like(self) -> Named:
        """The summaries that say how much data there will be."""
        window = {"deadline": self.deadline, "n_missed": 0, "lapses": 0} if self.deadline else {}
        return {name: np.float64(value) for name, value in {"n": self.trials, **window}.items()}

    def _refit(self, at: Named, size: int, rng: Seed, workers: int) -> dict[str, Array]:
        def work(job: tuple[slice, np.random.Generator]) -> Array:
            cells = {name: np.full((job[0].stop - job[0].start, 1, 1), at[name]) for name in at}
            fitted = self.fit(self.simulate(job[1], cells), Settings(workers=1))
            return np.array(list(fitted.distribution.estimate.values()))[..., 0]

        check_study_size(self.trials)
        pieces = parallel.spans(size, max(1, _PIECE_TRIALS // self.trials))
        jobs = list(zip(pieces, generator(rng, 0).spawn(len(pieces)), strict=True))
        estimates = np.hstack(parallel.distribute(work, jobs, workers))
        return {q.name: values for q, values in zip(self.parameters, estimates, strict=True)}
