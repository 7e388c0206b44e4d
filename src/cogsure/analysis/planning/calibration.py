"""How intervals behave over simulated replications of a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.regression import regress, true_weights
from cogsure.core import parallel
from cogsure.core.arrays import Array, Seed, Values, generator
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.simulation import MAX_PARAMETER

MAX_REPLICATES = 1_000_000
# The trials of one piece of work. It is fixed, so that results do not depend on the workers.
_PIECE_TRIALS = 250_000

#: Simulates and fits data sets, from true parameters of shape (replications, cells).
Replicator = Callable[[np.random.Generator, dict[str, Array]], Estimates]


@dataclass(frozen=True)
class Departures:
    """Ways in which simulated people differ from the model."""

    #: The share of trials that are blind guesses, at times uniform on `contaminant_rt`.
    contaminants: float = 0.0
    contaminant_rt: tuple[float, float] = (0.1, 3.0)
    #: By parameter, the SD of normal variation from trial to trial.
    variability: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.contaminants < 1:
            raise InputError(f"contaminants is {self.contaminants}; give a share, such as 0.05.")
        ends = self.contaminant_rt
        if np.shape(ends) != (2,) or not 0 <= ends[0] <= ends[1] <= MAX_PARAMETER:
            raise InputError(f"contaminant_rt is {ends}; give a range (low, high) in seconds.")
        for name, sd in self.variability.items():
            if not 0 <= sd <= MAX_PARAMETER:
                raise InputError(
                    f"The variability of {name} is {sd}; give an SD from 0 to {MAX_PARAMETER:g}."
                )

    def fit(
        self,
        experiment: Experiment,
        settings: Settings,
        rng: np.random.Generator,
        at: Mapping[str, Array],
    ) -> Estimates:
        """Simulate trials for parameters of shape (*cells,), and fit them."""
        if unknown := self.variability.keys() - at.keys():
            raise InputError(f"variability names {min(unknown)!r}; choose from {', '.join(at)}.")
        at = {name: values[..., None] for name, values in at.items()}
        for quantity in experiment.parameters:
            if sd := self.variability.get(quantity.name):
                centre = at[quantity.name]
                varied = rng.normal(centre, sd, (*centre.shape[:-1], experiment.trials))
                at[quantity.name] = varied.clip(quantity.lower + 1e-9, quantity.upper - 1e-9)
        columns = experiment.simulate(
            rng, dict(zip(at, np.broadcast_arrays(*at.values()), strict=True))
        )
        if self.contaminants:
            hit = rng.random(next(iter(columns.values())).shape) < self.contaminants
            guesses = experiment.guess(rng, int(hit.sum()))
            if "rt" in columns:
                guesses["rt"] = rng.uniform(*self.contaminant_rt, hit.sum())
            for name, values in guesses.items():
                columns[name] = columns[name].astype(np.result_type(columns[name], values))
                columns[name][hit] = values
        return experiment.fit(columns, settings)


@dataclass(frozen=True)
class Performance:
    #: What each row is of: its "parameter" and, if effects were judged, its "term".
    rows: dict[str, Sequence[str]]
    #: Each measure and its Monte Carlo error, with shape (rows, *cells).
    measures: dict[str, Array]
    #: The share of replications in which all of a cell's intervals held, and its error.
    joint: tuple[Values, Values]


def calibrate(
    experiment: Experiment,
    replicator: Replicator,
    at: Mapping[str, Array],
    designs: Mapping[str, ModelMatrix],
    *,
    n_replicates: int,
    confidence_level: float,
    rng: Seed,
    workers: int,
) -> Performance:
    """Judge the intervals of (cells,) true parameters, or of their effects if there are `designs`.

    A replication with no interval counts as a miss, and is left out of the other measures.
    """
    if not isinstance(n_replicates, int | np.integer) or not 2 <= n_replicates <= MAX_REPLICATES:
        raise InputError(
            f"n_replicates is {n_replicates!r}; give a whole number from 2 to {MAX_REPLICATES:,}."
        )
    cells, whole = len(next(iter(at.values()))), experiment.truth(at)
    truth: dict[str, Values] = {
        q.name: np.broadcast_to(whole[q.name], cells) for q in experiment.parameters
    }
    labels: dict[str, Sequence[str]] = {"parameter": list(truth)}
    if designs:
        weights = true_weights(experiment.parameters, designs, truth)
        labels = dict(zip(("parameter", "term"), zip(*weights, strict=True), strict=True))
        words = {name: dict(zip(d.terms, d.labels, strict=True)) for name, d in designs.items()}
        labels["term_label"] = [words[name][term] for name, term in weights]
        truth = {f"{name}: {term}": value for (name, term), value in weights.items()}
    size = int(np.clip(_PIECE_TRIALS // (experiment.trials * cells), 1, experiment.fits_at_once))
    pieces = parallel.spans(n_replicates, size)

    def work(job: tuple[slice, np.random.Generator]) -> Array:
        count = job[0].stop - job[0].start
        fitted = replicator(job[1], {name: np.tile(own, (count, 1)) for name, own in at.items()})
        result = regress(fitted, designs).effects if designs else fitted.distribution
        rows = []
        for quantity, ends in zip(
            result.parameters, result.interval(confidence_level).values(), strict=True
        ):
            estimate = result.estimate[quantity.name]
            true = quantity.wrap(truth[quantity.name], estimate)
            rows.append([estimate - true, ends[1] - ends[0], (ends[0] <= true) & (true <= ends[1])])
        return np.array(rows)

    jobs = list(zip(pieces, generator(rng, 0).spawn(len(pieces)), strict=True))
    found = parallel.distribute(work, jobs, workers)
    error, width, held = np.concatenate(found, axis=2).swapaxes(0, 1)
    square, square_error = _mean(error**2)
    measures = {
        "coverage": _mean(held),
        "bias": _mean(error),
        "rmse": (square**0.5, square_error / np.maximum(2 * square**0.5, 1e-300)),
        "width": _mean(width),
    }
    named = {"truth": np.array(list(truth.values()))}
    for name, (value, spread) in measures.items():
        named |= {name: value, f"{name}_se": spread}
    named["failed"] = np.isnan(width).mean(1)
    (joint,), (joint_error,) = _mean(held.min(0, keepdims=True))
    return Performance(labels, named, (joint, joint_error))


def _mean(values: Array) -> tuple[Array, Array]:
    """The mean over replications (axis 1) that have a value, and its standard error."""
    count = (~np.isnan(values)).sum(1, keepdims=True)
    count = np.where(count > 1, count, np.nan)
    mean = np.nansum(values, 1, keepdims=True) / count
    variance = np.nansum((values - mean) ** 2, 1, keepdims=True) / (count - 1)
    return mean[:, 0], np.sqrt(variance / count)[:, 0]
