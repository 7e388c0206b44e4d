"""The result of `choose_stimuli`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.analysis.planning.design_search import RANDOM_DESIGNS, Aim, Score
from cogsure.analysis.planning.discrimination import Judge
from cogsure.analysis.planning.rival_search import Chosen
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.table import Table, read_table
from cogsure.results.plans.apart_words import choice_remarks
from cogsure.results.plans.words import region_words, trust_words
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    #: The measures that are better when higher.
    _powers: Sequence[str]
    _remarks: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls,
        design: pd.DataFrame,
        counts: Array,
        pool_trials: int,
        noun: str,
        aim: Aim,
        scores: Mapping[str, Score],
    ) -> Self:
        """`counts` are the trials chosen of each of the pool's stimuli, which are called `noun`."""
        table, people = (
            _sized(_tabulate(scores, aim), counts, pool_trials),
            pd.DataFrame(aim.people),
        )
        remarks = _remarks(aim, people) | {"Trust": trust_words(scores["chosen"].flags)}
        title = _title(counts, noun, f"for {aim.goal}")
        return cls(design, table, people, title, list(aim.tests(0)), remarks)

    @classmethod
    def apart(
        cls,
        design: pd.DataFrame,
        pool_trials: int,
        noun: str,
        judge: Judge,
        found: Chosen,
        done: Sequence[str],
    ) -> Self:
        """For several models. Each measure is the chance of picking one of them when it is true."""
        rows = [
            (f"{name} picked", kind, *chances[name])
            for name in judge.people
            for kind, chances in found.chances.items()
        ]
        table = pd.DataFrame(rows, columns=["measure", "design", "value", "se"])
        each = [pd.DataFrame({"model": name, **own}) for name, own in judge.people.items()]
        return cls(
            design,
            _sized(table, found.counts, pool_trials),
            pd.concat(each, ignore_index=True),
            _title(found.counts, noun, f"to tell {len(each)} models apart"),
            list(table.measure.unique()),
            choice_remarks(judge, found, done),
        )

    def plot(self) -> "Figure":
        """Each measure, for the chosen design, a random one and the whole pool."""
        from cogsure.results.figures.plans import design_plot

        return design_plot(self.table, self._powers, self._title)

    def printout(self) -> Printout:
        errors = {"value": "se", "se": "se", "worst": "worst_se", "worst_se": "worst_se"}
        return Printout(self._title, [frame_grid(self.table, errors=errors)], self._remarks)


def _sized(table: pd.DataFrame, counts: Array, pool_trials: int) -> pd.DataFrame:
    table.insert(2, "trials", np.where(table.design == "pool", pool_trials, int(counts.sum())))
    return table


def _title(counts: Array, noun: str, goal: str) -> str:
    return (
        f"{counted(counts.sum(), 'trial')} of {np.count_nonzero(counts):,} of the {len(counts):,} "
        f"distinct {noun}, chosen {goal}"
    )


def pool_rows(pool: Any, trials: str, stimulus: Array, counts: Array) -> pd.DataFrame:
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


def _tabulate(scores: Mapping[str, Score], aim: Aim) -> pd.DataFrame:
    rows = []
    for index, measure in enumerate(aim.measures):
        for name, score in scores.items():
            values, errors = score.values[:, index], score.errors[:, index]
            # People share the random designs, so there their errors do not cancel.
            se = errors.mean() if name == "random" else np.linalg.norm(errors) / len(errors)
            rows.append({"measure": measure, "design": name, "value": values.mean(), "se": se})
            if len(values) > 1:
                worst = values.argmin() if measure in aim.tests(0) else values.argmax()
                rows[-1] |= {"worst": values[worst], "worst_se": errors[worst]}
    return pd.DataFrame(rows)


def _remarks(aim: Aim, people: pd.DataFrame) -> dict[str, list[str]]:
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
        remarks["Region"] = [region_words(test)]
    return remarks | {
        "Method": [
            "Refitted on simulations that the search never saw; se is the Monte Carlo error. "
            f"Random is the mean of {RANDOM_DESIGNS} designs, and pool is the pool as given.",
            "rmse is the root mean squared error of the estimates"
            + "; dependence is their largest |Spearman's rho|" * (len(aim.names) > 1)
            + ".",
        ],
    }
