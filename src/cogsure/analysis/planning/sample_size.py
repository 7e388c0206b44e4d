"""Power, precision and reliability of a study of many people, without simulating studies.

In a balanced study the population's test is a t test of each person's unbiased measurement, so all
follows from the moments of those measurements over the population.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ncfdtr, stdtrit

from cogsure.analysis.planning.joint import Informed, evenness
from cogsure.analysis.planning.scenario import FOLDS, Scenario
from cogsure.analysis.population import ceiling
from cogsure.analysis.population.latent import MOST_APART
from cogsure.analysis.population.measurements import Measurements
from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.identification import unidentified

# The people in a fold, if each is simulated and fitted; and if only their information is needed.
FITTED, INFORMED = 32, 64
# The cells of a study of usual size. A far larger one takes on more noise at a ceiling.
_USUAL = 100
# The numbers of people at which a joint population's precision is found. It changes slowly.
_SIZES = np.array([8, 32, 128, 512])


class Expectation(NamedTuple):
    """The moments of one parameter's measurements in each condition, for one number of trials."""

    mean: Array
    #: (conditions, conditions): of people's expected measurements, and of the errors about those.
    true: Array
    error: Array
    #: The share of cells that give an estimate.
    usable: float
    #: At each of `_SIZES`: the contrast's variance for one person, if estimating the people's
    #: covariance adds to it; and the share of the degrees of freedom that is left.
    variance: Array | None = None
    evenness: Array = np.ones(len(_SIZES))


def expect(
    experiment: Experiment, scenario: Scenario, common: Collection[str], rng: Seed, workers: int
) -> list[Expectation]:
    """From all the people, and then from each half. The analysis takes the `common` parameters
    to be the same in a person's conditions."""
    if scenario.joint:
        return list(_informed(experiment, scenario, common, rng))
    return list(_fitted(experiment, scenario, rng, workers))


def _folds(people: int) -> list[Array]:
    """Everyone, and then balanced halves of the runs. An estimate from half differs from the whole
    one by about its error, even if it moves in jumps, as the correction at a ceiling does."""
    run = np.arange(people) * FOLDS // people
    return [np.bitwise_count(run & half) % 2 == 0 for half in range(FOLDS)]


def _informed(
    experiment: Experiment, scenario: Scenario, common: Collection[str], rng: Seed
) -> Iterator[Expectation]:
    """For a joint population."""
    people = scenario.people(INFORMED, rng).values
    names, (conditions, count) = list(people), people[scenario.parameter].shape
    scales, within = [scenario.analysed[name] for name in names], scenario.compare == "within"
    # (conditions, P): where each value is among a person's coefficients.
    shared = np.isin(names, list(set(common) - {scenario.parameter})) & within
    place = np.arange(len(names)) + np.arange(conditions)[:, None] * len(names) * ~shared
    place = np.unique(place, return_inverse=True)[1]
    values, information = (
        np.empty((place.max() + 1, count)),
        np.zeros((count, *[place.max() + 1] * 2)),
    )
    for condition, own in enumerate(place):
        at = {name: people[name][condition] for name in names}
        values[own] = [s.within(q, at[q.name]) for s, q in zip(scales, scenario.free, strict=True)]
        information[:, own[:, None], own] += (each := experiment.information(at, scales))
        # People's flat directions differ, so together they would seem to settle it.
        if unidentified(each)[:, names.index(scenario.parameter)].all():
            raise InputError(
                f"This design does not identify {scenario.parameter}, so no study of it would give "
                "an estimate. Fix or equate parameters, or add trials that separate them."
            )
    # What the trials do not inform is unknown, and no matter to the rest.
    information += np.diag(1e-9 * information.mean(0).diagonal().clip(1e-9))
    true, identity = np.cov(values, ddof=0).reshape(information.shape[1:]), np.eye(len(values))
    if scenario.compare == "between":
        true[place[0][:, None], place[1]] = true[place[1][:, None], place[0]] = 0
    weights = information @ np.linalg.inv(identity + true @ information)
    wanted = place[:, names.index(scenario.parameter)]
    own, contrast = np.ix_(wanted, wanted), identity[wanted[-1]] - within * identity[wanted[0]]
    blocks = [identity[place].sum(0).T, (identity[place[-1]] - identity[place[0]])[~shared].T]
    whole = Informed(values.T, information, blocks[: 1 + within])
    # Two groups share their covariance, so its error leaves their difference alone.
    estimated = scenario.compare != "between" and len(true) <= MOST_APART
    roots = [whole.typical(size) for size in _SIZES] if estimated else []
    for kept in _folds(count):
        error = np.linalg.inv(weights[kept].mean(0)) - true
        found = Expectation(values[wanted][:, kept].mean(1), true[own], error[own], 1)
        if estimated:
            fold = replace(whole, values=values.T[kept], information=information[kept])
            sized = [fold.precision(*pair, contrast) for pair in zip(roots, _SIZES, strict=True)]
            variance, even = np.transpose(sized)
            yield found._replace(variance=variance, evenness=even)
        else:
            yield found._replace(evenness=np.full(len(_SIZES), evenness(weights[kept], contrast)))


def _fitted(
    experiment: Experiment, scenario: Scenario, rng: Seed, workers: int
) -> Iterator[Expectation]:
    """The sampling laws give the raw estimates' moments, with next to no Monte Carlo error.

    The bias correction is learnt from the analysis itself: it is applied to one simulated cell a
    person, and regressed on the raw estimates. What the line leaves over counts as error.
    """
    people = scenario.people(FITTED, rng).values
    conditions, count = people[scenario.parameter].shape
    person = np.arange(count)
    truth = {name: values[person % conditions, person] for name, values in people.items()}
    stream = generator(rng, 0)
    trials = experiment.simulate(stream, {name: values[:, None] for name, values in truth.items()})
    # A whole-number seed gives both conditions the same draws, which cancel in the effect.
    fitted = experiment.fit(trials, Settings(rng=int(stream.integers(2**32)), workers=workers))
    measured = Measurements.of(fitted, _USUAL)
    rows = [measured.names.index(name) for name in people]
    at = list(people).index(scenario.parameter)

    def unwrapped(values: Array, around: Mapping[str, Array]) -> Array:
        """(parameters, people, draws) as (free parameters, people, draws)."""
        pairs = zip(scenario.free, values[rows].astype(float), strict=True)
        return np.array([q.wrap(own, around[q.name][:, None]) for q, own in pairs])

    known = np.isfinite(measured.values).all(1)
    if known.sum() < count / 2:
        nothing = np.full((conditions, conditions), np.nan)
        yield from [Expectation(nothing[0], nothing, nothing, np.nan)] * FOLDS
        return
    assert fitted.sampling is not None
    design = np.column_stack(
        [np.ones(count), unwrapped(measured.raw.T[..., None], truth)[..., 0].T]
    )
    correction, means, scatters = (measured.values - measured.raw)[:, rows[at]], [], []
    for condition in range(conditions):
        own = {name: values[condition] for name, values in people.items()}
        draws = unwrapped(np.array(list(fitted.sampling(own).draws.values())), own).swapaxes(0, 1)
        sound = np.isfinite(draws).all(1, keepdims=True)
        size = np.where(sound.sum(2, keepdims=True) > 1, sound.sum(2, keepdims=True), np.nan)
        means.append(np.where(sound, draws, 0).sum(2) / size[..., 0])
        gaps = np.where(sound, draws - means[-1][..., None], 0)
        scatters.append(gaps @ gaps.mT / (size - 1))
    # All the cells together decide the correction at a ceiling, so each half must decide anew.
    folds, rare = _folds(count), list(fitted.rare())
    shifts = [
        sum(ceiling.correct(own, known & kept, _USUAL)[0][:, rows[at]] for own in rare)
        for kept in folds
    ]
    for kept, shift in zip(folds, shifts, strict=True):
        x, y = design[known & kept], (correction + (shift - shifts[0]))[known & kept]
        line = np.linalg.lstsq(x, y)[0]
        slopes, rest = line[1:] + np.eye(len(rows))[at], np.var(y - x @ line, ddof=len(line))
        expected = line[0] + np.array(means) @ slopes
        kept = kept & np.isfinite(expected).all(0)
        error = (slopes @ np.array(scatters) @ slopes)[:, kept].mean(1) + rest
        true = np.atleast_2d(np.cov(expected[:, kept], ddof=0))
        yield Expectation(expected[:, kept].mean(1), true, np.diag(error), float(known.mean()))


def predict(
    expectations: list[Expectation], scenario: Scenario, participants: Array, level: float
) -> dict[str, Array]:
    """For (sizes,) total numbers of people: the power of the two-sided test at this `level`, with
    its Monte Carlo error; the mean width of its interval; and test-retest reliabilities."""
    found, *folds = (_predict(own, scenario, participants, level) for own in expectations)
    error = np.sqrt(np.mean([(fold["power"] - found["power"]) ** 2 for fold in folds], 0))
    return {"power": found.pop("power"), "power_error": error, **found}


def _predict(
    expectation: Expectation, scenario: Scenario, participants: Array, significance_level: float
) -> dict[str, Array]:
    mean, true, error, usable, costlier, even = expectation
    total, n, name = true + error, participants * usable, scenario.parameter
    analysed, reliabilities = scenario.analysed[name], {"reliability": true[0, 0] / total[0, 0]}
    if scenario.compare == "mean":
        with np.errstate(divide="ignore"):
            effect = mean[0] - analysed.link(np.clip(scenario.null, analysed.lower, analysed.upper))
        variance, df = total[0, 0] / n, n - 1
    elif scenario.compare == "within":
        change = np.array([-1, 1])
        effect, variance, df = change @ mean, change @ total @ change / n, n - 1
        reliabilities["difference_reliability"] = (change @ true @ change) / (
            change @ total @ change
        )
    else:
        sizes = np.array([participants // 2, (participants + 1) // 2]) * usable
        effect, variance = mean[1] - mean[0], total.diagonal() @ (1 / sizes)
        # Satterthwaite's, from the design alone as in the analysis: n − 2 for equal groups.
        df = (1 / sizes).sum(0) ** 2 / (1 / sizes**2 / (sizes - 1).clip(1e-9)).sum(0)
    if costlier is not None:
        variance = np.interp(np.log(n), np.log(_SIZES), costlier) / n
    df = np.maximum(df * np.interp(np.log(participants), np.log(_SIZES), even), np.minimum(df, 1))
    critical = stdtrit(df, 1 - significance_level / 2)
    # The square of a noncentral t is a noncentral F, which takes in both tails at once.
    missed = ncfdtr(1, df, np.minimum(effect**2 / variance, 1e4), critical**2)
    # A sample SD is short of the true one on average.
    shortfall = np.sqrt(2 / df) * np.exp(gammaln((df + 1) / 2) - gammaln(df / 2))
    return {
        # SciPy gives NaN where the probability underflows.
        "power": np.where(np.isnan(variance), np.nan, 1 - np.nan_to_num(missed)),
        "width": 2 * critical * shortfall * np.sqrt(variance) * scenario.unit,
        **{name: np.full(len(participants), value) for name, value in reliabilities.items()},
    }
