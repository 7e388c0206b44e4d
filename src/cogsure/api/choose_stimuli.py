"""`choose_stimuli`: a pool of stimuli in, the best trials to run out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.analysis.planning import design_search
from cogsure.analysis.planning.design_search import FEWEST_FITS, Aim, Verdict
from cogsure.analysis.planning.power import Sampler
from cogsure.api.inputs import read_cells, read_hypothesis
from cogsure.core.arrays import Array, Seed
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.engines import lattice
from cogsure.engines.estimates import read_resamples
from cogsure.engines.simulation import read_trial_count
from cogsure.estimators.kinds import estimator_of
from cogsure.io.columns.planned import read_design
from cogsure.io.sources.table import Table, read_table
from cogsure.results.text import estimates
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PEOPLE = 50
_RANGE_POINTS, _RANDOM_DESIGNS = 8, 8
# Data sets × stimuli for one person: a large pool is judged on fewer data sets.
_POOL_VALUES = 2_500_000


@dataclass(frozen=True, eq=False, repr=False)
class ChosenStimuli(Printable):
    #: The chosen rows of the pool, with their `trials`.
    design: pd.DataFrame
    #: Measure, design (chosen, random or pool), trials, the mean over people and its Monte Carlo
    #: error `se`; with several people also `worst` and `worst_se`.
    table: pd.DataFrame
    #: The true parameters that were planned for, a row a person.
    people: pd.DataFrame
    _title: str
    _remarks: Mapping[str, Sequence[str]]

    def plot(self) -> "Figure":
        """Each measure, for the chosen design, a random one and the whole pool."""
        from cogsure.results.figures.design import design_plot

        return design_plot(self.table, self._title)

    def printout(self) -> Printout:
        errors = {"value": "se", "se": "se", "worst": "worst_se", "worst_se": "worst_se"}
        return Printout(self._title, [frame_grid(self.table, errors=errors)], self._remarks)


def choose_stimuli(
    model: Model,
    pool: Any,
    trials: int,
    at: Mapping[str, Any],
    *,
    goal: str | None = None,
    parameters: str | Sequence[str] | None = None,
    null: Mapping[str, float] | None = None,
    alternative: str | Mapping[str, str] = "two-sided",
    significance_level: float = 0.05,
    repeats: bool = False,
    worst_case: bool = False,
    columns: Mapping[str, str] | None = None,
    n_resamples: int = 4000,
    rng: Seed = None,
    workers: int = -1,
) -> ChosenStimuli:
    """Choose so many `trials` from a pool, and judge the choice by refitting on fresh simulations.

    Parameters
    ----------
    pool
        A design, as for `sampling_distribution`. A stimulus with 0 `trials` is never chosen.
    at
        The true parameters: one person, or several as for `simulate`. A tuple (low, high) is a
        range, over which people are spread.
    goal
        "precision", "independence" or "power", which is the default if there is a `null`.
    parameters
        Those that matter. The others are estimated too, as a nuisance.
    null, alternative, significance_level
        As for `power`. An untested parameter that differs between people does so in the null too.
    repeats
        Whether a stimulus may be shown more than once. The trees of a tree model always may.
    worst_case
        Serve the person who is worst off, rather than the average.
    n_resamples
        The simulated data sets that judge a design, shared among people but at least 500 each.
    """
    estimator = estimator_of(model)
    whole = estimator.pool(lambda: read_design(estimator.plan, model.name, pool, columns))
    goal = goal or ("precision" if null is None else "power")
    people = _read_people(model, at)
    aim = Aim(goal, (), people.to_dict("records"), worst_case, (), significance_level)
    aim = _completed(aim, model, parameters, null, alternative)
    planned = whole.design
    k, trees = read_trial_count(trials), bool(whole.likelihood.model.response.trees)
    most = (planned.counts > 0) * float(k if repeats or trees else 1)
    if k > most.sum():
        raise InputError(
            f"The pool has {most.sum():,.0f} distinct stimuli to show, too few for {k:,} trials. "
            "Ask for fewer, or allow repeats=True (--repeats)."
        )
    read_resamples(n_resamples)
    fits = max(FEWEST_FITS, n_resamples // len(people))
    searching, *fresh = (
        replace(each, workers=workers)
        for each in Sampler("refit", fits, rng).split(4 + _RANDOM_DESIGNS)
    )

    def sized(sampler: Sampler, size: int) -> Sampler:
        return replace(sampler, n_resamples=int(np.clip(size, FEWEST_FITS, fits)))

    counts = design_search.search(whole, k, most, aim, searching)
    random = [design_search.at_random(k, most, each) for each in fresh[3:]]
    judged = {
        "chosen": ([counts], fresh[0]),
        "random": (random, sized(fresh[1], fits // 4)),
        "pool": ([planned.counts], sized(fresh[2], _POOL_VALUES // len(most))),
    }
    verdicts = {
        name: design_search.judge(whole, designs, aim, sampler)
        for name, (designs, sampler) in judged.items()
    }
    table = _tabulate(verdicts, aim)
    table.insert(2, "trials", np.where(table.design == "pool", whole.trials, k))

    if trees and isinstance(pool, Real | Mapping):
        design = pd.DataFrame({**planned.stimuli, "trials": counts.astype(int)})
    else:
        # Unshown stimuli stay if the model needs them, as the GCM does its exemplars.
        needed = trees or whole.likelihood.pruned(counts)[0] is whole.likelihood
        design = _rows(pool, (columns or {}).get("trials", "trials"), planned.rows, counts)
        design = design[needed | (design.trials > 0)].reset_index(drop=True)
    title = (
        f"{counted(k, 'trial')} of {np.count_nonzero(counts):,} of the {len(most):,} distinct "
        f"{'trees' if trees else 'stimuli'}, chosen for {goal}"
    )
    return ChosenStimuli(design, table, people, title, _remarks(aim, people, verdicts["chosen"]))


def _read_people(model: Model, at: Mapping[str, Any]) -> pd.DataFrame:
    given = {name: at[name] for name in getattr(at, "columns", at)}
    ranges = [name for name in model.free if isinstance(given.get(name), tuple)]
    if ranges:
        if any(np.ndim(value) for name, value in given.items() if name not in ranges):
            raise InputError("`at` has both ranges and lists of people; give one or the other.")
        shares = lattice.uniform(len(ranges), _RANGE_POINTS).argsort().argsort()
        for name, share in zip(ranges, shares, strict=True):
            if len(given[name]) != 2 or not all(
                isinstance(end, Real) and isfinite(end) for end in given[name]
            ):
                raise InputError(
                    f"A range for {name} is (low, high), both finite; give people as a list."
                )
            low, high = given[name]
            given[name] = np.linspace(low, high, _RANGE_POINTS)[share]
    people = pd.DataFrame(read_cells(model, given)[0])
    if not 0 < len(people) <= MAX_PEOPLE:
        raise InputError(f"`at` holds {len(people):,} people; give 1 to {MAX_PEOPLE}, or ranges.")
    return people.sort_values(list(people), ignore_index=True)


def _completed(
    aim: Aim,
    model: Model,
    parameters: str | Sequence[str] | None,
    null: Mapping[str, float] | None,
    alternative: str | Mapping[str, str],
) -> Aim:
    """The aim, with its parameters of interest and each person's hypothesis."""
    require_choice("goal", aim.goal, design_search.GOALS)
    if null is not None:
        test = read_hypothesis(model, null, parameters, alternative)
        untested = test.null.keys() - test.signs.keys()
        varied = [name for name in untested if len({each[name] for each in aim.people}) > 1]
        tests = [
            replace(test, null=test.null | {name: each[name] for name in varied})
            for each in aim.people
        ]
        aim = replace(aim, names=tuple(test.signs), hypotheses=tests)
        if all(each[name] == test.null[name] for each in aim.people for name in test.signs):
            raise InputError("`at` equals the null, so no design has power. Give the true effect.")
    elif aim.goal == "power" or alternative != "two-sided":
        raise InputError("Power needs a null (--null): the parameter values to test against.")
    else:
        named = [parameters] if isinstance(parameters, str) else parameters or model.free
        for name in named:
            require_choice("A parameter", name, model.free)
        aim = replace(aim, names=tuple(name for name in model.free if name in named))
    if aim.goal == "independence" and len(aim.names) < 2:
        raise InputError("Independence is between parameters; name at least two.")
    return aim


def _rows(pool: Any, trials: str, stimulus: Array, counts: Array) -> pd.DataFrame:
    """A row of the pool for each distinct stimulus, whatever the order of the pool."""
    table = read_table(pool)
    if isinstance(pool, pd.DataFrame):
        frame = pool.reset_index(drop=True)
    else:
        frame = pd.DataFrame({name: _column(table, name) for name in table.names})
    replaced = {table.find(trials), table.find("trials")}
    frame = frame.drop(columns=[name for name in frame if name in replaced])
    order = np.lexsort([*frame.to_numpy(str).T[::-1], stimulus])
    first = order[np.unique(stimulus[order], return_index=True)[1]]
    return frame.iloc[first].assign(trials=counts.astype(int))


def _column(table: Table, name: str) -> pd.Series:
    labels = table.labels(name)
    column = pd.Series([*labels.values, None]).iloc[labels.codes].reset_index(drop=True)
    # A label such as 007 is not the number 7.
    if not labels.untyped or column.str.match(r"0\d", na=False).any():
        return column
    try:
        return pd.Series(table.numbers(name).values).convert_dtypes().infer_objects()
    except InputError:
        return column


def _tabulate(verdicts: Mapping[str, Verdict], aim: Aim) -> pd.DataFrame:
    rows = []
    for index, measure in enumerate(aim.measures):
        for name, verdict in verdicts.items():
            values, errors = verdict.values[:, index], verdict.errors[:, index]
            # People share the random designs, so there their errors do not cancel.
            se = errors.mean() if name == "random" else np.linalg.norm(errors) / len(errors)
            rows.append({"measure": measure, "design": name, "value": values.mean(), "se": se})
            if len(values) > 1:
                worst = values.argmin() if measure in aim.tests(0) else values.argmax()
                rows[-1] |= {"worst": values[worst], "worst_se": errors[worst]}
    return pd.DataFrame(rows)


def _remarks(aim: Aim, people: pd.DataFrame, chosen: Verdict) -> dict[str, list[str]]:
    truth = ", ".join(
        f"{name} {column.min():.4g}" + f" to {column.max():.4g}" * (column.nunique() > 1)
        for name, column in people.items()
    )
    if len(people) > 1:
        served = "worst" if aim.worst else "average"
        truth += f" ({len(people)} people; value is their mean; chosen for the {served})"
    remarks = {"Truth": [truth]}
    for test in aim.hypotheses[:1]:
        null = (
            f"{name} {value:.4g}"
            if all(each.null[name] == value for each in aim.hypotheses)
            else f"{name} each person's own"
            for name, value in test.null.items()
        )
        remarks["Null"] = [f"{', '.join(null)}; level {aim.significance_level:g}"]
        if len(aim.tests(0)) > 1:
            remarks["Null"].append(f"With others free, it fixes only {', '.join(aim.names)}.")
        remarks["Region"] = [test.region]
    return remarks | {
        "Method": [
            "Refitted on simulations that the search never saw; se is the Monte Carlo error. "
            f"Random is the mean of {_RANDOM_DESIGNS} designs, and pool is the pool as given.",
            "rmse is the root mean squared error of the estimates"
            + "; dependence is their largest |Spearman's rho|" * (len(aim.names) > 1)
            + ".",
        ],
        "Trust": estimates.trust(dict.fromkeys(chosen.flags, True), 1),
    }
