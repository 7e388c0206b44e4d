"""Rows of counts that fall in one cell, added up."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array


def pool(
    counts: Mapping[str, Array], cell: Array, keys: pd.DataFrame, where: Callable[[int], str]
) -> tuple[dict[str, Array], list[str]]:
    """Each cell's sums, and notes that say what was added."""
    notes = summed(cell, keys)
    # An empty count may be a zero or a loss, so its row is neither added nor left out.
    if (gaps := np.isnan(np.array(list(counts.values()))).any(axis=0)).any():
        notes.append(
            f"an empty count leaves its cell without an estimate ({gaps.sum():,} of the rows, "
            f"first {where(int(gaps.argmax()))}); write 0 if it means none"
        )
    return {name: np.bincount(cell, values) for name, values in counts.items()}, notes


def summed(cell: Array, keys: pd.DataFrame) -> list[str]:
    """A note if several rows fall in one cell."""
    notes = []
    rows = np.bincount(cell)[keys.notna().all(axis=1).to_numpy(dtype=bool)]
    if len(keys.columns) == 0 and len(cell) > 1:
        notes.append(
            f"all {len(cell):,} rows were summed into one cell, as if from one person; "
            "by (--by) keeps them apart"
        )
    elif (shared := rows > 1).any():
        notes.append(
            f"rows in the same cell were summed: {rows[shared].sum():,} rows into {shared.sum():,}"
        )
    return notes
