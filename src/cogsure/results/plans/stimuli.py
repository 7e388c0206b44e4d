"""The result of `choose_stimuli`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cogsure.analysis.planning.design_search import RANDOM_DESIGNS, Aim, Score
from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.distribution import Flag
from cogsure.io.sources.table import Table, read_table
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
    _aim: Aim
    _flags: Sequence[Flag]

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
        table, k = _tabulate(scores, aim), int(counts.sum())
        table.insert(2, "trials", np.where(table.design == "pool", pool_trials, k))
        title = (
            f"{counted(k, 'trial')} of {np.count_nonzero(counts):,} of the {len(counts):,} "
            f"distinct {noun}, chosen for {aim.goal}"
        )
        return cls(design, table, pd.DataFrame(aim.people), title, aim, scores["chosen"].flags)

    def plot(self) -> "Figure":
        """Each measure, for the chosen design, a random one and the whole pool."""
        from cogsure.results.figures.plans import design_plot

        return design_plot(self.table, self._powers, self._title)

    @property
    def _powers(self) -> list[str]:
        return list(self._aim.tests(0))

    def printout(self) -> Printout:
        errors = {"value": "se", "se": "se", "worst": "worst_se", "worst_se": "worst_se"}
        remarks = _remarks(self._aim, self.people) | {"Trust": trust_words(self._flags)}
        return Printout(self._title, [frame_grid(self.table, errors=errors)], remarks)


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
