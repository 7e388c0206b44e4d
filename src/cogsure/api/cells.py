"""From the rows that were read to the summaries of each cell, with what was left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cogsure.arrays import Array
from cogsure.distribution import Flags
from cogsure.errors import InputError
from cogsure.inference.experiment import Settings
from cogsure.inference.screening import MANY, MISSING, THINNED, Screening
from cogsure.models.ez import EZModel
from cogsure.models.observations import Observations
from cogsure.models.trials import Trials
from cogsure.report.printout import counted
from cogsure.tables.extract import Extracted
from cogsure.tables.responded import Responded
from cogsure.tables.stream import Streamed

_UNLABELLED = "no cell label"


@dataclass(frozen=True)
class Cells:
    keys: pd.DataFrame
    summaries: dict[str, Array]
    #: The trials used in each cell.
    n: Array
    exclusions: pd.DataFrame
    flags: Flags
    reading: tuple[str, ...]
    paths: tuple[Path, ...]
    #: The cells' trials before screening; None for summaries, and for data too large to hold.
    trials: Callable[[], Trials] | None = None
    #: The cells' responses, for a likelihood model.
    observations: Observations | None = None
    settings: Settings | None = None
    #: Losses of data that the user did not ask for; `reading` has the details.
    concerns: tuple[str, ...] = ()

    @property
    def filtered(self) -> list[str]:
        """What the `where` rule left out, before there were cells to count it in."""
        return [line for line in self.reading if line.startswith("where ")]

    @property
    def dropped(self) -> list[str]:
        """The count of files that could not be used."""
        return [concern for concern in self.concerns if "left out" in concern]

    def losses(self) -> list[str]:
        """The trials left out, by reason, and the rows and files that never reached a cell."""
        totals, lines = self.exclusions.groupby("reason")["n"].sum(), []
        if not totals.empty:
            reasons = ", ".join(f"{reason} {n:,}" for reason, n in totals.items())
            whole = counted(totals.sum() + self.n.sum(), "trial")
            lines = [f"{totals.sum():,} of {whole}: {reasons}."]
        earlier = [*self.filtered, *self.dropped]
        return [*(f"In reading, {loss}." for loss in earlier), *lines] or ["Nothing."]


def summarize_cells(model: EZModel, data: Extracted, screening: Screening) -> Cells:
    labelled = _labelled(data.keys)
    if data.layout.rows == "trials":
        trials = Trials.grouped(data.values, data.cell, len(data.keys))
        cells = summarize_batches(model, data, iter([trials]), screening)
        return replace(cells, trials=partial(_of_cells, trials, labelled))
    if screening.min_rt is not None or screening.max_rt is not None:
        raise InputError("min_rt and max_rt apply to trials, but these data are summaries.")
    summaries = _given_summaries(model, data, labelled)
    return _account(data, labelled, summaries, np.nan_to_num(model.complete(summaries)["n"]), {})


def summarize_batches(
    model: EZModel, data: Extracted | Streamed, batches: Iterator[Trials], screening: Screening
) -> Cells:
    """Screen and summarize trials that come as successive runs of the cells."""
    found = []
    for trials in batches:
        total = trials.counts
        trials, lost = screening.apply(trials, data.layout)  # Frees the unscreened batch.
        found.append((model.summarize(trials), lost, {"all": total, "kept": trials.counts}))
        del trials
    summaries, excluded, sizes = (
        {name: np.concatenate([batch[name] for batch in kind]) for name in kind[0]}
        for kind in zip(*found, strict=True)
    )
    if not sizes["kept"].any():
        counts = ", ".join(f"{why}: {n.sum():,.0f}" for why, n in excluded.items() if n.any())
        raise InputError(f"Every trial was left out ({counts}). Check the columns and cut-offs.")
    return _account(data, _labelled(data.keys), summaries, sizes["all"], excluded)


def _of_cells(trials: Trials, chosen: Array) -> Trials:
    return Trials(trials.where(trials.spread(chosen)).columns, trials.counts[chosen])


def observe_cells(data: Responded) -> tuple[Cells, Observations]:
    """The account of a likelihood model's cells, and their responses."""
    labelled, rows = _labelled(data.keys), data.observations
    total = np.bincount(rows.cell, rows.count, len(labelled))
    missing = np.bincount(rows.cell, rows.count * np.isnan(rows.response), len(labelled))
    kept = labelled[rows.cell]
    cell = (labelled.cumsum() - 1)[rows.cell[kept]]
    observations = Observations(
        rows.stimuli, cell, rows.stimulus[kept], rows.response[kept], rows.count[kept]
    )
    cells = _account(data, labelled, {"n": total - missing}, total, {MISSING: missing})
    return replace(cells, observations=observations), observations


def _labelled(keys: pd.DataFrame) -> Array:
    # Instruction screens and the like have no condition; they are counted, not fitted.
    labelled = keys.notna().all(axis=1).to_numpy(dtype=bool)
    if not labelled.any():
        raise InputError(f"No row has a value in each of {', '.join(map(str, keys))}.")
    return labelled


def _account(
    data: Extracted | Responded | Streamed,
    labelled: Array,
    summaries: dict[str, Array],
    total: Array,
    excluded: dict[str, Array],
) -> Cells:
    excluded = {reason: counts * labelled for reason, counts in excluded.items()}
    excluded[_UNLABELLED] = total * ~labelled
    lost = np.sum(list(excluded.values()), axis=0)[labelled]
    thinned = lost > MANY * total[labelled]
    return Cells(
        keys=data.keys[labelled].reset_index(drop=True),
        summaries={name: values[labelled] for name, values in summaries.items()},
        n=(total[labelled] - lost).astype(int),
        exclusions=_exclusion_table(data.keys, excluded),
        flags={THINNED: thinned} if thinned.any() else {},
        reading=data.reading,
        paths=data.paths,
    )


def _given_summaries(model: EZModel, data: Extracted, labelled: Array) -> dict[str, Array]:
    """Ready summaries in the order of the cells, each checked where it stands in the input."""
    for quantity in model.summaries:
        values = data.values.get(quantity.name, np.empty(0))
        for row in np.flatnonzero(quantity.impossible(values))[:1].tolist():
            raise InputError(quantity.objection(values[row], f" at {data.where(row)}"))
    repeated = (np.bincount(data.cell) > 1) & labelled
    for cell in np.flatnonzero(repeated)[:1].tolist():
        first, second = np.flatnonzero(data.cell == cell)[:2].tolist()
        raise InputError(
            f"Summaries need one row a cell, but {data.where(first)} and {data.where(second)} are "
            "in the same cell. Name the columns that tell rows apart with by=[...] or --by."
        )
    _, rows = np.unique(data.cell, return_index=True)
    return {name: values[rows] for name, values in data.values.items()}


def _exclusion_table(keys: pd.DataFrame, excluded: dict[str, Array]) -> pd.DataFrame:
    counts = np.column_stack(list(excluded.values())).astype(int)
    cell, reason = np.nonzero(counts)
    reasons = np.array(list(excluded), dtype=object)
    return (
        keys.take(cell)
        .reset_index(drop=True)
        .assign(reason=reasons[reason], n=counts[cell, reason])
    )
