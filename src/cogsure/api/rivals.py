"""Several models and one design, made ready to fit each other's simulated trials."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import combinations
from typing import Any, NamedTuple

from cogsure.api.assuming import assumed_words
from cogsure.api.inputs import read_experiment
from cogsure.api.people import parameters_in, people_by_model
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.engines.likelihood.contest import mismatch
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.screening import SHARED, Screening
from cogsure.estimators.kinds import estimator_of
from cogsure.results.plans.pilot import pilots_deadline

MAX_MODELS = 16


class Rivalry(NamedTuple):
    #: By name, as they are simulated and fitted.
    models: dict[str, Model]
    experiments: dict[str, LikelihoodExperiment]
    #: What was assumed, or done to make them comparable.
    done: Sequence[str]
    deadline: float | None


@contextmanager
def of_model(name: str) -> Iterator[None]:
    """So that an error says which model it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Model {name}: {error}") from None


def read_rivals_at(
    models: Mapping[str, Model],
    design: Any,
    at: Any,
    columns: Mapping[str, Any] | None,
    deadline: float | None,
) -> tuple[Rivalry, dict[str, Any]]:
    """With what `at` gives of each model's people."""
    for model in models.values():
        estimator_of(model)  # Refuses what is no model, before its parameters are read.
    given = people_by_model(models, at)
    named = {name: parameters_in(own) for name, own in given.items()}
    deadline = pilots_deadline(deadline, *given.values())
    return read_rivals(models, design, columns, deadline, named), given


def read_rivals(
    models: Mapping[str, Model],
    design: Any,
    columns: Mapping[str, Any] | None = None,
    deadline: float | None = None,
    named: Mapping[str, Collection[str]] | None = None,
) -> Rivalry:
    """`named` are the parameters that each model has true values for; one that is not there is
    only fitted, and so assumes nothing. `columns` may be by model."""
    if not 2 <= len(models) <= MAX_MODELS:
        raise InputError(f'Give 2 to {MAX_MODELS} models, as in {{"a": first, "b": second}}.')
    ready, done = dict[str, Any](), list[str]()
    for name, given in models.items():
        ready[name] = model = estimator_of(given).with_likelihood()
        if model is not given:
            done.append(f"{name} is an EZ model, so the plain diffusion model took its place.")
        if named and name in named:
            ready[name], values = estimator_of(model).assuming(named[name])
            done += [f"In {name}, {line}" for line in assumed_words(values)]
    timed = {
        name: model.fixed.get("contaminants") != 0
        for name, model in ready.items()
        if hasattr(model, "lenient") and getattr(model, "timed", True)
    }
    for name in (name for name, guesses in timed.items() if not guesses and any(timed.values())):
        ready[name] = copy(ready[name])
        ready[name].lenient = True
        done.append(
            f"{name} was fitted on the trials of the models that allow for contaminants, and with "
            "their treatment of time-outs."
        )
    by_model = any(isinstance(own, Mapping) for own in (columns or {}).values())
    if by_model and (unknown := set(columns or {}) - set(models)):
        raise InputError(f"columns is by model, but there is no model {min(unknown)!r}.")
    experiments = dict[str, Any]()
    for name, model in ready.items():
        own = (columns or {}).get(name) if by_model else columns
        with of_model(name):
            experiments[name] = read_experiment(model, design, own, deadline)
    for (a, first), (b, second) in combinations(experiments.items(), 2):
        if cause := mismatch(first, second):
            raise InputError(f"The models must be of the same data, but {a} and {b} {cause}.")
    if fastest := Screening().shared(one.outcomes for one in experiments.values()).min_rt:
        done.append(SHARED.format(fastest))
    return Rivalry(ready, experiments, done, deadline)
