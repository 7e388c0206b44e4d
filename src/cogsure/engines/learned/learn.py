"""Learning a simulator: train on one part of its runs, calibrate on a second, judge on a third."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.reprs import brief
from cogsure.distribution import Distribution
from cogsure.engines.ez.bootstrap import bootstrap
from cogsure.engines.learned.calibration import calibrate
from cogsure.engines.learned.inverse import Inversion
from cogsure.engines.learned.law import Box
from cogsure.engines.learned.model import Learned
from cogsure.engines.learned.runs import pilot, simulate_summaries, spread_points
from cogsure.engines.learned.training import choose_scales, train_law
from cogsure.models.custom.simulator import SimulatorModel

_TRAINING, _VALIDATION = 0.6, 0.12
# The held-out runs that are repeated to recognise a simulator, and the normal score that rejects.
_REPEATS, _DIFFERENT = 400, 5


@dataclass(frozen=True)
class HeldOut:
    """Runs that neither training nor calibration saw, a row each; NaN for those that failed."""

    truth: Array
    n: Array
    summaries: Array
    estimate: Array
    lower: Array
    upper: Array
    #: How many runs there were in all three parts, and why some failed.
    simulations: int
    failures: Mapping[str, int]

    __repr__ = brief


def learn(
    model: SimulatorModel, box: Box, simulations: int, rng: np.random.Generator, workers: int
) -> tuple[Learned, HeldOut]:
    first = pilot(model, box)
    pairs, judged = int(_TRAINING * simulations / 2), int(_VALIDATION * simulations)
    points, n = spread_points(box, simulations, rng)
    # Training runs come in pairs at one point, whose gaps show the noise before anything is fitted.
    points[pairs : 2 * pairs], n[pairs : 2 * pairs] = points[:pairs], n[:pairs]
    at = box.parameters(points)
    summaries, failures = simulate_summaries(model, at, n, len(first.names), rng, workers)

    usable = np.isfinite(summaries[:, 0])
    rows = np.flatnonzero(usable[:-judged])
    training, held = rows[rows < 2 * pairs], np.flatnonzero(rows >= 2 * pairs)
    both = np.flatnonzero(usable[:pairs] & usable[pairs : 2 * pairs])
    with parallel.one_blas_thread(), parallel.granting(workers):
        steady = choose_scales(summaries[both], summaries[both + pairs], n[both])
        law = train_law(
            points[training], summaries[training], n[training], steady, at.shape[1], rng
        )
        runs = Inversion(law, steady(summaries[rows]), n[rows])
        calibration = calibrate(runs, points[rows], held)
    learned = Learned(model, first, box, law, calibration)

    at, n, summaries = at[-judged:], n[-judged:], summaries[-judged:]
    given = dict(zip(first.names, summaries.T, strict=True), n=n)
    fitted: Distribution = bootstrap(learned, given, workers=workers)
    lower, upper = np.array(list(fitted.interval().values())).transpose(1, 2, 0)
    estimate = np.column_stack(list(fitted.estimate.values()))
    reasons = dict(failures.most_common())
    return learned, HeldOut(at, n, summaries, estimate, lower, upper, simulations, reasons)


def same_simulator(learned: Learned, held: HeldOut) -> bool:
    """Whether the simulator still gives what it gave in training, as far as repeats can tell.

    Equal numbers cannot be asked for, since NumPy's random streams change between versions.
    """
    at, n, before = held.truth[:_REPEATS], held.n[:_REPEATS], held.summaries[:_REPEATS]
    rng, law = np.random.default_rng(0), learned.summary_law
    now, _ = simulate_summaries(learned.simulator, at, n, before.shape[1], rng, 1)

    def traits(summaries: Array) -> Array:
        errors = law.errors(learned.box.points(at, n), law.steady(summaries), n)
        errors, failed = np.nan_to_num(errors).clip(-3, 3), np.isnan(errors[:, :1])
        return np.hstack([errors, np.abs(errors), failed])

    gaps = traits(now) - traits(before)
    return bool((np.abs(gaps.mean(0)) <= _DIFFERENT * gaps.std(0) / np.sqrt(len(n)) + 0.01).all())
