"""What became of the rows that were read."""

import numpy as np
import pandas as pd

from cogsure.estimators.estimator import Cells
from cogsure.results.text import reading
from cogsure.results.text.printout import counted

_UNLABELLED = "no cell label"
_MEANINGS = {
    "anticipation": "An anticipation is too fast to be a decision.",
    "lapse": "A lapse is far slower than the rest.",
}


def exclusions(cells: Cells) -> pd.DataFrame:
    """A row for each cell and reason that lost trials."""
    counts = np.column_stack([*cells.excluded.values(), 0 * cells.n]).astype(int)
    cell, reason = np.nonzero(counts)
    reasons = np.array(list(cells.excluded), dtype=object)
    table = cells.data.keys.take(cell).assign(reason=reasons[reason], n=counts[cell, reason])
    if len(stray := cells.data.unlabelled[cells.data.unlabelled.n > 0]):
        stray = stray.assign(reason=_UNLABELLED)[table.columns]
        table = pd.concat([table, stray]) if len(table) else stray
    return table.reset_index(drop=True)


def totals(cells: Cells) -> dict[str, int]:
    """The trials left out, by reason."""
    counts = {**cells.excluded, _UNLABELLED: cells.data.unlabelled.n}
    return {why: total for why in sorted(counts) if (total := int(counts[why].sum()))}


def glossary(cells: Cells) -> list[str]:
    """What the reasons in `losses` mean, where their names do not say."""
    meanings = [_MEANINGS[reason] for reason in totals(cells) if reason in _MEANINGS]
    return [" ".join(meanings)] * bool(meanings)


def losses(cells: Cells) -> list[str]:
    """The trials left out, and the rows and files that never reached a cell."""
    notes, lines = cells.data.notes, []
    if lost := totals(cells):
        reasons = ", ".join(f"{reason} {n:,}" for reason, n in lost.items())
        whole = counted(sum(lost.values()) + cells.n.sum(), "trial")
        lines = [f"{sum(lost.values()):,} of {whole}: {reasons}."]
    earlier = [*map(": ".join, reading.filters(notes)), *reading.lost_files(notes)]
    earlier += reading.lost_sheets(notes)
    return [*(f"In reading, {loss}." for loss in earlier), *lines] or ["Nothing."]
