"""Power, precision and reliability of a study of many people, without simulating studies.

In a balanced study the mixed model's test is a t test of the people's bias-corrected measurements,
so all follows from the moments of those measurements over the population.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ncfdtr, stdtrit

from cogsure.analysis.population.measurements import Measurements
from cogsure.core.arrays import Array, Seed, generator
from cogsure.distribution import Quantity
from cogsure.engines import lattice
from cogsure.engines.estimates import Settings
from cogsure.engines.experiment import Experiment

COMPARISONS = ("within", "between", "mean")
PEOPLE = 256


@dataclass(frozen=True)
class Scenario:
    """Normal, independent parameters; in a second condition or group, one of them is moved."""

    free: tuple[Quantity, ...]
    mean: Mapping[str, float]
    sd: Mapping[str, float]
    parameter: str
    compare: str
    #: For a mean, its distance from the value tested.
    effect: float
    effect_sd: float

    @cached_property
    def people(self) -> tuple[dict[str, Array], float]:
        """(conditions, PEOPLE) parameters, and the share of them that a bound holds back."""
        normal = lattice.normal(len(self.free) + 1, PEOPLE, None).astype(float)
        # Whitened, so that these few people have exactly the stated moments.
        normal -= normal.mean(1, keepdims=True)
        normal = np.linalg.solve(np.linalg.cholesky(normal @ normal.T / PEOPLE), normal)
        second = np.arange(1 if self.compare == "mean" else 2)[:, None]
        shift = second * (self.effect + self.effect_sd * normal[-1])
        people, held = {}, np.zeros(shift.shape, bool)
        for quantity, own in zip(self.free, normal, strict=False):
            name, mean = quantity.name, self.mean[quantity.name]
            values = mean + self.sd[name] * own + shift * (name == self.parameter)
            # Short of the bound itself, where a model may not exist.
            ends = (mean + 0.98 * (bound - mean) for bound in (quantity.lower, quantity.upper))
            people[name] = values.clip(*ends)
            held |= people[name] != values
        return people, float(held.mean())


@dataclass(frozen=True)
class Expectation:
    """The moments of one parameter's corrected measurements, for one number of trials."""

    #: (conditions, PEOPLE): each person's expected measurement.
    expected: Array
    #: (conditions,): the variance about that, averaged over people.
    error: Array
    #: The share of cells that give an estimate.
    usable: float


def measure(experiment: Experiment, scenario: Scenario, rng: Seed, workers: int) -> Expectation:
    """The sampling laws give the raw estimates' moments, with next to no Monte Carlo error.

    The bias correction is learnt from the analysis itself: it is applied to one simulated cell a
    person, and regressed on the raw estimates. What the line leaves over counts as error.
    """
    people, _ = scenario.people
    conditions, person = len(people[scenario.parameter]), np.arange(PEOPLE)
    truth = {name: values[person % conditions, person] for name, values in people.items()}
    stream = generator(rng, 0)
    trials = experiment.simulate(stream, {name: values[:, None] for name, values in truth.items()})
    # A whole-number seed gives both conditions the same draws, which cancel in the effect.
    fitted = experiment.fit(trials, Settings(rng=int(stream.integers(2**32)), workers=workers))
    # As in a study of usual size: a far larger one takes on more noise at a ceiling.
    measured = Measurements.of(fitted, size=100)
    rows = [measured.names.index(name) for name in people]
    at = list(people).index(scenario.parameter)

    def unwrapped(values: Array, around: Mapping[str, Array]) -> Array:
        """(parameters, PEOPLE, draws) as (free parameters, PEOPLE, draws)."""
        pairs = zip(scenario.free, values[rows].astype(float), strict=True)
        return np.array([q.wrap(own, around[q.name][:, None]) for q, own in pairs])

    known = np.isfinite(measured.values).all(1)
    if known.sum() < PEOPLE / 2:
        return Expectation(
            np.full((conditions, PEOPLE), np.nan), np.full(conditions, np.nan), np.nan
        )
    raw = unwrapped(measured.raw.T[..., None], truth)[:, known, 0]
    correction = (measured.values - measured.raw)[known, rows[at]]
    design = np.column_stack([np.ones(known.sum()), raw.T])
    line = np.linalg.lstsq(design, correction)[0]
    rest = np.var(correction - design @ line, ddof=len(line))
    slopes = line[1:] + np.eye(len(rows))[at]

    assert fitted.sampling is not None
    expected, error = np.empty((conditions, PEOPLE)), np.empty(conditions)
    for condition in range(conditions):
        own = {name: values[condition] for name, values in people.items()}
        law = np.array(list(fitted.sampling(own).draws.values()))
        draws = np.ma.masked_invalid(line[0] + np.tensordot(slopes, unwrapped(law, own), 1))
        expected[condition] = draws.mean(1).filled(np.nan)
        error[condition] = draws.var(1, ddof=1).mean() + rest
    return Expectation(expected[:, np.isfinite(expected).all(0)], error, float(known.mean()))


def predict(
    expectation: Expectation, scenario: Scenario, participants: Array, significance_level: float
) -> dict[str, Array]:
    """For (sizes,) total numbers of people: the two-sided test's power, the mean width of the
    interval that goes with it, and test-retest reliabilities."""
    expected, error = expectation.expected, expectation.error
    true = expected.var(1)
    total, n = true + error, participants * expectation.usable
    reliabilities = {"reliability": true[0] / total[0]}
    if scenario.compare == "mean":
        effect = expected.mean() - (scenario.mean[scenario.parameter] - scenario.effect)
        variance, df = total[0] / n, n - 1
    elif scenario.compare == "within":
        change = expected[1] - expected[0]
        spread = change.var() + error.sum()
        effect, variance, df = change.mean(), spread / n, n - 1
        reliabilities["difference_reliability"] = change.var() / spread
    else:
        sizes = np.array([participants // 2, (participants + 1) // 2]) * expectation.usable
        effect, variance = (expected[1] - expected[0]).mean(), total @ (1 / sizes)
        # Satterthwaite's, from the design alone as in the analysis: n − 2 for equal groups.
        df = (1 / sizes).sum(0) ** 2 / (1 / sizes**2 / (sizes - 1).clip(1e-9)).sum(0)
    critical = stdtrit(df, 1 - significance_level / 2)
    # The square of a noncentral t is a noncentral F, which takes in both tails at once.
    missed = ncfdtr(1, df, np.minimum(effect**2 / variance, 1e4), critical**2)
    # A sample SD is short of the true one on average.
    shortfall = np.sqrt(2 / df) * np.exp(gammaln((df + 1) / 2) - gammaln(df / 2))
    return {
        # SciPy gives NaN where the probability underflows.
        "power": np.where(np.isnan(variance), np.nan, 1 - np.nan_to_num(missed)),
        "width": 2 * critical * shortfall * np.sqrt(variance),
        **{name: np.full(len(participants), value) for name, value in reliabilities.items()},
    }
