"""From the rows that were read to the summaries of each cell, with what was left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.columns import DEADLINE
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flags
from cogsure.engines.experiment import Settings
from cogsure.engines.ez.assumptions.signs import read_signs
from cogsure.engines.ez.timeouts import (
    Observed,
    Summarized,
    allowed_for,
    conclude,
    joined,
    late_trials,
    observe,
    own_deadline,
    takes_deadline,
)
from cogsure.engines.ez.unseen import UNSEEN, count_unseen
from cogsure.engines.piles import Piles
from cogsure.engines.screening import LAPSE, MANY, MISSING, THINNED, Screening
from cogsure.io.columns.extract import Extracted
from cogsure.io.columns.responded import Responded
from cogsure.io.columns.stream import Streamed
from cogsure.models.base.ez import EZModel, Named
from cogsure.models.base.observations import Observations
from cogsure.models.diffusion.ez_diffusion import Diffusion
from cogsure.models.timing.window import SUMMARIES, is_windowed
from cogsure.results.fit.deadlines import Timeouts
from cogsure.results.fit.people import conditions
from cogsure.results.text.printout import counted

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
    timeouts: Timeouts | None = None
    #: For a diffusion model's trials, what they show of its assumptions.
    signs: Named | None = None

    def kept(self, model: EZModel) -> Trials | None:
        """The trials that were fitted."""
        if self.trials is None or self.settings is None:
            return None
        return self.settings.screening.apply(self.trials(), model.layouts[0]).kept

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
    if screening.cuts:
        raise InputError(
            "min_rt and max_rt apply to trials, but these data are summaries. If they are of RTs "
            "that were cut off above, give that time as the deadline."
        )
    summaries = _given_summaries(model, data, labelled)
    if screening.deadline:
        summaries[DEADLINE] = np.full(len(labelled), screening.deadline)
    elif screening.deadline is False or not is_windowed(summaries):
        if screening.deadline is None and np.nansum(summaries.get("n_missed", 0)):
            raise InputError(
                "The summaries count missed trials (n_missed), but have no deadline. Give it "
                "(--deadline), or deadline=False (--no-deadline) if there was none."
            )
        summaries = {k: v for k, v in summaries.items() if k not in {q.name for q in SUMMARIES}}
    if DEADLINE in summaries and not isinstance(model, Diffusion):
        raise InputError(f"{model.name} can allow for a deadline only in trials, not in summaries.")
    n = np.nan_to_num(model.complete(summaries)["n"])
    cells = _account(data, labelled, summaries, n, {})
    if DEADLINE not in summaries or not isinstance(model, Diffusion):
        return cells
    window = {q.name: cells.summaries[q.name] for q in SUMMARIES if q.name in summaries}
    late, none = late_trials(model, cells.summaries), np.zeros(len(cells.n))
    return replace(cells, timeouts=Timeouts(window, cells.n, late, none, none, none > 0))


def summarize_batches(
    model: EZModel,
    data: Extracted | Streamed,
    batches: Iterator[Trials],
    screening: Screening,
    piles: Piles | None = None,
) -> Cells:
    """Screen and summarize trials that come as successive runs of the cells."""
    labelled, start = _labelled(data.keys), 0
    masks = [mask for column in conditions(data.keys) for mask in column.values()]
    totals, parts, signs = [], [], []
    for trials in batches:
        own = slice(start, start := start + len(trials.counts))
        totals.append(trials.counts)
        if not labelled[own].all():  # Instruction screens must not pass for time-outs.
            trials = trials.where(trials.spread(labelled[own]))
        # Frees the unscreened batch.
        trials, part = observe(model, trials, screening, [mask[own] for mask in masks], piles)
        parts.append(part)
        signs.append(read_signs(model.outcomes, trials) if isinstance(model, Diffusion) else {})
        del trials
    observed = Observed.joined(parts)
    excluded, n = observed.excluded, observed.facts["n"]
    if not n.any():
        counts = ", ".join(f"{why}: {n.sum():,.0f}" for why, n in excluded.items() if n.any())
        raise InputError(f"Every trial was left out ({counts}). Check the columns and cut-offs.")
    found = conclude(model, observed, screening, masks)
    late, doubtful = _allow_for_window(model, found, n)
    slow = allowed_for(found.window.get("n_missed", 0), np.inf if own_deadline(model) else late)
    cells = _account(data, labelled, found.summaries, np.concatenate(totals), excluded, slow)
    timeouts = Timeouts(
        {name: values[labelled] for name, values in found.window.items()},
        n[labelled],
        late[labelled],
        observed.facts["logged"][labelled],
        found.random[labelled],
        found.noticed[labelled],
        (observed.facts.get("stated", np.nan) + 0 * n)[labelled],
        excluded[LAPSE][labelled] if screening.max_rt and found.window else 0,
        modelled=isinstance(model, Diffusion),
    )
    return replace(
        cells,
        timeouts=timeouts,
        signs={name: values[labelled] for name, values in joined(signs).items()} or None,
        flags={**cells.flags, UNSEEN: doubtful[labelled]} if doubtful.any() else cells.flags,
    )


def _allow_for_window(model: EZModel, found: Summarized, n: Array) -> tuple[Array, Array]:
    """Each cell's trials that the fit puts past the deadline, and whether it may lack others."""
    none = np.zeros(len(n))
    if not found.window:
        return none, none > 0
    if isinstance(model, Diffusion):
        return late_trials(model, found.summaries), none > 0
    doubtful, refused = count_unseen(model, found, n)
    if refused.any():
        raise InputError(
            f"A deadline, min_rt or max_rt has cut off trials that {model.name} expects, and it "
            "has no way to put them back, so its estimates would be biased. Loosen the cut-offs, "
            "or learn the model with the deadline: cs.learn(model, n, deadline=SECONDS). If there "
            "was no deadline, give deadline=False (--no-deadline)."
        )
    return none, doubtful


def summarize_stream(model: EZModel, data: Streamed, screening: Screening) -> Cells:
    piles = None
    if takes_deadline(model) and screening.deadline is not False:
        piles = Piles.of(data.unordered(_labelled(data.keys)), data.layout)
    return summarize_batches(model, data, data.batches, screening, piles)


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
    slow: Array | int = 0,
) -> Cells:
    excluded = {reason: counts * labelled for reason, counts in excluded.items()}
    excluded[_UNLABELLED] = total * ~labelled
    lost = np.sum(list(excluded.values()), axis=0)[labelled]
    thinned = lost - (slow + 0 * total)[labelled] > MANY * total[labelled]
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
