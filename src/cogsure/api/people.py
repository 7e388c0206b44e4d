"""The people whom a plan simulates: from a table, from ranges, or from a pilot's fit."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from math import isfinite
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogsure.analysis.planning.scenario import Scenario
from cogsure.api.assuming import named_in
from cogsure.api.inputs import read_cells
from cogsure.api.load import load
from cogsure.core.arrays import Array, Seed, generator
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.core.scales import IDENTITY, Scale
from cogsure.engines.simulation import read_parameters
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.stimuli import Columns
from cogsure.io.sources.table import read_table
from cogsure.results.fit.result import Fit
from cogsure.results.plans.pilot import read_pilot
from cogsure.results.saved.result import Saved
from cogsure.results.text.printout import counted

USUAL_PEOPLE, MOST_PEOPLE = 1000, 1_000_000
# So many times as many are drawn, since some may break an order among the parameters.
_SPARE = 8


class People(NamedTuple):
    #: Each free parameter's (N,) true values; and a row each of any labels that they came with.
    values: dict[str, Array]
    labels: pd.DataFrame
    #: Where they came from, in words that follow "were".
    source: str
    cautions: Sequence[str] = ()


def opened(at: Any, model: Model) -> Any:
    """`at` itself, or what its file holds: a saved fit, or a table of people."""
    if isinstance(at, str | os.PathLike):
        if os.fspath(at).endswith(".cogsure"):
            return opened(load(at), model)
        view = Columns(read_table(at))
        if not any(name in view for name in model.free):
            raise InputError(
                f"{os.fspath(at)} has no column of true values, such as {model.free[0]!r}. If it "
                "holds a pilot's trials, fit them first and give that fit, or its saved file."
            )
        return {name: view[name] for name in (*view, *model.free) if name in view}
    pilot = isinstance(at, Fit) or (isinstance(at, Saved) and at.kind == "Fit")
    if not (pilot or isinstance(at, Mapping) or hasattr(at, "columns")):
        raise InputError(
            f"`at` holds {type(at).__name__}; give a table with a row a person, ranges such as "
            f"{{{model.free[0]!r}: (low, high)}}, or a pilot's fit."
        )
    return at


def people_by_model(models: Mapping[str, Model], at: Any) -> dict[str, Any]:
    """Each model's `opened` people. Ranges that are not by model serve all that have them."""
    # A model may be named for its extra parameter, as "lapse" is.
    if isinstance(at, Mapping) and all(
        isinstance(at[name], tuple | list | Real | np.ndarray) for name in models if name in at
    ):
        used = {name for model in models.values() for name in model.free}
        if unknown := [name for name in at if name not in used]:
            raise InputError(
                f"`at` names {unknown[0]!r}, which is no model ({', '.join(models)}) and no "
                "parameter of one."
            )
        return {
            name: {key: own for key, own in at.items() if key in model.free}
            for name, model in models.items()
        }
    if not isinstance(at, Mapping):
        raise InputError(
            f"Give each model its people, as at={{{next(iter(models))!r}: people, ...}}."
        )
    for name in sorted(map(str, at.keys() ^ models.keys())):
        fault = f"has no people for {name!r}" if name in models else f"names {name!r}"
        raise InputError(f"`at` {fault}; the models are {', '.join(models)}.")
    return {name: opened(at[name], model) for name, model in models.items()}


def parameters_in(at: Any) -> list[str]:
    """The names that `opened` people give values for."""
    return list(at.model.free if isinstance(at, Fit) else named_in(at))


def read_people(model: Model, at: Any, size: int | None, rng: Seed, least: int = 1) -> People:
    """So many people. By default, a table as often as makes at `least` so many, or else
    `USUAL_PEOPLE`."""
    if size is not None and not (isinstance(size, Integral) and 3 <= size <= MOST_PEOPLE):
        raise InputError(
            f"n_people is {size!r:.60}; give a whole number from 3 to {MOST_PEOPLE:,}."
        )
    at, random = opened(at, model), generator(rng, 0)
    if isinstance(at, Fit | Saved):
        with at._as_input() if isinstance(at, Saved) else nullcontext():
            if hasattr(at, "between"):
                found = _from_population(model, at, size or USUAL_PEOPLE, random)
            else:
                found = _from_estimates(model, at.table, size, least, random)
            name = getattr(at, "_name", model.name)
        other = f"The pilot is a fit of {name}, whose values may mean something else here."
        return found._replace(cautions=[*found.cautions, *[other] * (name != model.name)])
    if isinstance(at, Mapping) and any(isinstance(own, tuple) for own in at.values()):
        return _from_ranges(model, at, size or USUAL_PEOPLE, random)
    return _from_table(model, at, size, least, random)


def _from_table(
    model: Model, at: Any, size: int | None, least: int, rng: np.random.Generator
) -> People:
    values, labels = read_cells(model, at)
    if not 0 < (rows := len(labels)) <= MOST_PEOPLE:
        raise InputError(f"`at` holds {rows:,} people; give 1 to {MOST_PEOPLE:,}, or ranges.")
    size = size or (USUAL_PEOPLE if rows == 1 else -(-least // rows) * rows)
    # Whole copies of the table, and a random part of it for the rest.
    index = np.append(np.tile(np.arange(rows), size // rows), rng.permutation(rows)[: size % rows])
    source = f"the {rows:,} rows of a table of true values"
    source = source if size == rows else f"taken {'repeatedly ' * (size > rows)}from {source}"
    if rows == 1:
        source = "all at " + ", ".join(f"{name} {own[0]:.4g}" for name, own in values.items())
    labels = labels.drop(columns=[] if "cell" in named_in(at) else "cell", errors="ignore")
    values = {name: own[index] for name, own in values.items()}
    unused = [
        f"{name} is fixed at {value:g} in the model, so the people's own values were not used."
        for name, value in getattr(model, "fixed", {}).items()
        if name in labels and (labels[name] != value).any()
    ]
    return People(values, labels.iloc[index].reset_index(drop=True), source, unused)


def _from_ranges(
    model: Model, at: Mapping[str, Any], size: int, rng: np.random.Generator
) -> People:
    for name, own in at.items():
        ends = own if isinstance(own, tuple) else (own, own)
        if len(ends) != 2 or not all(isinstance(end, Real) and isfinite(end) for end in ends):
            raise InputError(
                f"With ranges, {name} is one number or (low, high), both finite; give people as "
                "lists or a table."
            )
    if at.keys() != set(model.free):
        read_parameters(model, at)
    natural, drawn, words = estimator_of(model).natural_scales, {}, []
    for q in (q for q in model.parameters if q.name in model.free):
        low, high = span = np.sort(q.read(at[q.name]) + np.zeros(2))
        scale = usable_scale(natural.get(q.name), span)
        linked = rng.uniform(scale.link(low), scale.link(high), _SPARE * size)
        drawn[q.name] = scale.back(linked).clip(low, high)
        on = f" on a {scale.name} scale" * (scale is not IDENTITY)
        words.append(f"{q.name} {f'{low:g} to {high:g}{on}' if low < high else f'at {low:g}'}")
    return _possible(model, drawn, size, f"drawn evenly from ranges ({'; '.join(words)})")


def usable_scale(natural: Scale | None, values: Array) -> Scale:
    """A parameter's natural scale, unless that would put some of these infinitely far."""
    inside = natural and natural.lower < values.min() and values.max() < natural.upper
    return natural if natural and inside else IDENTITY


def _from_population(model: Model, fit: Any, size: int, rng: np.random.Generator) -> People:
    pilot = read_pilot(model, fit, model.free[0], None, "mean")
    free = tuple(q for q in model.parameters if q.name in model.free)
    assert pilot.correlation is not None
    law = free, pilot.scales, pilot.scales, pilot.mean, pilot.sd, pilot.correlation
    found = Scenario(*law, model.free[0], "mean", 0, 0, 0, False).people(2 * size, rng)
    order = rng.permutation(found.values[model.free[0]].shape[1])
    words = "; ".join(
        f"{scale.label(name)} {scale.link(pilot.mean[name]):.3g} ± {pilot.sd[name]:.2g}"
        for name, scale in pilot.scales.items()
    )
    source = f"drawn from the normal population of a pilot's fit (mean ± SD: {words})"
    people = _possible(model, {k: own[0, order] for k, own in found.values.items()}, size, source)
    held = f"{found.held:.0%} of the pilot's population lies past a bound, and was kept inside it."
    return people._replace(cautions=[held] * (found.held > 0.05))


def _from_estimates(
    model: Model, table: Any, size: int | None, least: int, rng: np.random.Generator
) -> People:
    own = {name: table.estimate[table.parameter == name].to_numpy() for name in model.free}
    if lost := [name for name, values in own.items() if not len(values)]:
        raise InputError(
            f"The pilot has no estimates of {', '.join(lost)}. Fit it with this model."
        )
    if not len(whole := pd.DataFrame(own).dropna()):
        raise InputError("No cell of the pilot has an estimate of every parameter.")
    people, cells = _from_table(model, whole, size, least, rng), len(own[model.free[0]])
    caution = (
        "The pilot has no population, so its own estimates were taken as true. Their noise makes "
        "people seem to differ more than they do, and so flatters the correlations. Fit the pilot "
        "with a participant."
    )
    lacking = (
        f"Left out for want of an estimate: {counted(cells - len(whole), 'cell')} of the pilot."
    )
    return people._replace(
        source=f"taken from the estimates of a pilot's {counted(len(whole), 'cell')}",
        cautions=[*[caution] * (len(whole) > 1), *[lacking] * (len(whole) < cells)],
    )


def _possible(model: Any, drawn: Mapping[str, Array], size: int, source: str) -> People:
    """The first so many whose values can go together."""
    every, kept = {**getattr(model, "fixed", {}), **drawn}, np.ones(len(drawn[model.free[0]]), bool)
    for low, high in getattr(model, "order", ()):
        kept &= every[low] <= every[high]
    kept &= sum(every.get(name, 0) for name in getattr(model, "exclusive", ())) <= 1
    if "ndt_range" in every and "ndt" in every:
        kept &= every["ndt_range"] <= 2 * every["ndt"]
    if kept.sum() < size:
        raise InputError(
            f"Only {kept.mean():.0%} of these people have values that can go together in "
            f"{model.name}, such as criteria in order. Give narrower ranges, or a table."
        )
    rows = np.flatnonzero(kept)[:size]
    source += ", without combinations that the model rules out" * bool(rows[-1] >= size)
    values = read_parameters(model, {name: own[rows] for name, own in drawn.items()})
    return People(dict(values), pd.DataFrame(index=range(size)), source)
