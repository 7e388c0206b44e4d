"""`recover`: simulate people, fit them, and see whether their values and their model come back."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cogsure.api.assuming import assumed_words
from cogsure.api.inputs import read_experiment
from cogsure.api.people import (
    People,
    opened,
    parameters_in,
    read_people,
    usable_scale,
)
from cogsure.api.rivals import of_model, read_rivals_at
from cogsure.core import parallel
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError, enough_memory, require_choice
from cogsure.core.model import Model
from cogsure.distribution.core import tails
from cogsure.engines.experiment import Experiment, Recovered
from cogsure.engines.likelihood.contest import CRITERIA, contest
from cogsure.engines.simulation import check_study_size, read_trial_count
from cogsure.estimators.kinds import estimator_of
from cogsure.results.plans.pilot import pilots_deadline
from cogsure.results.plans.recovery import Recovery, Simulated, Study
from cogsure.results.plans.recovery_of_models import ModelRecovery
from cogsure.results.text.progress import progress

# A smaller table is repeated, since a correlation among so few could be anything.
_FEWEST = 100
_NO_FITS = "No simulated person of {} could be fitted. Give the design more trials{}."


@enough_memory
def recover(
    model: Model | Mapping[str, Model],
    design: Any,
    at: Any,
    *,
    n_people: int | None = None,
    criterion: str = "bic",
    confidence_level: float = 0.95,
    deadline: float | None = None,
    columns: Mapping[str, Any] | None = None,
    rng: Seed = None,
    workers: int = -1,
) -> Any:
    """Parameter recovery for one model, or model recovery for several.

    One model gives a `Recovery`, with `table`, `people` and `trade_offs`. Several give a
    `ModelRecovery`, with `confusion`, `inverse`, and each one's own in `recoveries`.

    Parameters
    ----------
    model
        One of any kind, or several by name. Among several, a `DDM` stands for the plain diffusion
        model, as in `compare`.
    design
        One person's experiment, as for `simulate`.
    at
        The true people: a table or file with a row a person; a dict in which a tuple (low, high) is
        a range, on the parameter's natural scale; or a pilot's fit, new or loaded. For several
        models, one of those for each by name, or one dict of ranges for all.
    n_people
        How many to simulate for each model. By default 1,000; or each row of a table, as often as
        makes 100.
    criterion
        "bic" or "aic": what chooses each person's model.
    deadline
        The time allowed for a response, in seconds. Slower trials are kept as time-outs. By default
        it is the pilot's, and False is none.
    columns
        Your headers in the design. For several models, they may be given by model.

    Notes
    -----
    A correlation is high when people differ a lot, so simulate people who are like yours. Ranges
    are covered evenly on each parameter's natural scale: log for a rate such as `k`, and logit for
    a probability. A pilot's fit with a participant gives people from its population. One without a
    participant gives its own estimates, whose noise flatters the correlations, and the result says
    so.

    Several models must explain the same responses, as in `compare`. Models that tie share a person
    equally. `table` has the shares under both criteria, and `inverse` takes the models to be
    equally common.

    On the command line, give a model its own people with `--model "a=cpt --at people.csv"`. Either
    result has `plot()`, `methods` and `report(path)`, and can be saved.

    Examples
    --------
    >>> import cogsure as cs
    >>> offers = {"small": [20, 40, 60, 80] * 4, "large": [100] * 16, "trials": [10] * 16}
    >>> offers["delay"] = sorted([7, 30, 120, 365] * 4)
    >>> people = {"k": (0.005, 0.05), "sensitivity": (0.05, 0.2)}
    >>> list(cs.recover(cs.Discounting(), offers, at=people).table.recovery)
    ['excellent', 'excellent']
    >>> models = {curve: cs.Discounting(curve=curve) for curve in ("hyperbolic", "exponential")}
    >>> confusion = cs.recover(models, offers, at=people).confusion
    >>> print(confusion.loc["hyperbolic", "hyperbolic"].round(1))
    0.8
    """
    require_choice("criterion", criterion, CRITERIA)
    parallel.check_workers(workers)
    tails(confidence_level)
    random = generator(rng, 0)
    if isinstance(model, list | tuple):
        raise InputError('Give several models by name, as in {"a": first, "b": second}.')
    if not isinstance(model, Mapping):
        estimator = estimator_of(model)
        at = opened(at, model)
        deadline = pilots_deadline(deadline, at)
        model, assumed = estimator.assuming(parameters_in(at))
        experiment = read_experiment(model, design, columns, deadline)
        study = Study(experiment.trials, deadline, confidence_level, rng)
        result = _one(
            model,
            experiment,
            read_people(model, at, n_people, random, _FEWEST),
            study,
            random,
            workers,
        )
        result.state(assumed_words(assumed))
        return result

    named = {str(name): own for name, own in model.items()}
    rivalry, given = read_rivals_at(named, design, at, columns, deadline)
    experiments, simulated, contests = list(rivalry.experiments.values()), {}, []
    for name, own in rivalry.models.items():
        with of_model(name):
            people = read_people(own, given[name], n_people, random, _FEWEST)
        simulated[name] = _simulated(own, rivalry.experiments[name], people)
    for true, (name, one) in enumerate(simulated.items()):
        with progress(f"People of {name}"):
            contests.append(contest(experiments, true, one.truth, random, workers))
        if np.isnan(contests[-1].loglik).all():
            raise InputError(_NO_FITS.format(name, ", or leave out the model that needs them"))
    study = Study(experiments[0].trials, rivalry.deadline, confidence_level, rng)
    return ModelRecovery.of(simulated, contests, criterion, study, rivalry.done, workers)


def _one(
    model: Model, experiment: Experiment, people: People, study: Study, rng: Seed, workers: int
) -> Recovery:
    simulated = _simulated(model, experiment, people)
    with progress("People"):
        parts = experiment.each_run(
            partial(experiment.recovered, level=study.confidence_level),
            people.values,
            rng,
            workers,
        )
    found = Recovered.joined(parts)
    if np.isnan(found.estimates).all():
        raise InputError(_NO_FITS.format(model.name, ""))
    return Recovery.of(simulated, found, study)


def _simulated(model: Model, experiment: Experiment, people: People) -> Simulated:
    check_study_size(experiment.trials)
    read_trial_count(experiment.trials, len(people.labels))
    estimator, parameters = estimator_of(model), experiment.parameters
    truth, natural = experiment.truth(people.values), estimator.natural_scales
    scales = {q.name: usable_scale(natural.get(q.name), truth[q.name]) for q in parameters}
    told = people.labels, people.source, people.cautions
    return Simulated(model, estimator.description, parameters, truth, scales, *told)
