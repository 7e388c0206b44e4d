"""`extract` for files too large to hold: the trials go to disk, and come back in whole cells."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.columns import Layout
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.io.columns.extract import Request, groupings, headers_of
from cogsure.io.columns.kinds import Reading
from cogsure.io.columns.times import Grouping
from cogsure.io.sources import pieces
from cogsure.io.sources.cells import key_headers, lookalikes, read_cells
from cogsure.io.sources.selection import Selection, Selector
from cogsure.io.sources.spill import Spill, Stored
from cogsure.io.sources.table import Table

# The counts of rows in a reader's account, which add up over pieces.
_COUNT = re.compile(r"\d[\d,]*(?= zero or negative| responses that name| coded \d| marked as)")
_UNITS = {"seconds", "milliseconds", "radians", "degrees, converted to radians"}


@dataclass(frozen=True)
class Streamed:
    layout: Layout
    keys: pd.DataFrame
    counts: Array
    #: Successive runs of the cells in `keys`. It can be gone through once.
    batches: Iterator[Trials]
    #: The trials of the cells in a mask, in parts and in no order.
    unordered: Callable[[Array], Iterator[Trials]]
    reading: tuple[str, ...]
    paths: tuple[Path, ...]
    concerns: tuple[str, ...]


@contextmanager
def stream(
    table: Table, selection: Selection, layouts: Sequence[Layout], request: Request
) -> Iterator[Streamed | None]:
    """The trials of a large table, or None if it is small or holds no trials."""
    if not pieces.is_large(table):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="cogsure") as folder:
        yield _stream(Selector(selection, table), layouts, request, Path(folder))


def _stream(
    selector: Selector, layouts: Sequence[Layout], request: Request, folder: Path
) -> Streamed | None:
    table, spill = selector.headers, None
    selector.require(selector.tested)
    keys_in = key_headers(table, request.by)
    by = list(filter(None, keys_in.values()))
    for source in pieces.pieces(table, folder):
        source.names = selector.table.names  # Each piece must settle on the same headers.
        piece = selector.select(source)
        if not len(piece):
            continue
        if spill is None:
            layout, matches = request.match(piece, layouts)
            if layout.rows != "trials":
                return None
            numbers, labels = headers_of(matches)
            selector.require([*numbers, *labels, *by])
            spill = Spill(table, folder, numbers, labels, by)
        spill.add(piece, source)
    notes, concerns = selector.account()
    assert spill is not None  # The account objects if no row is left.
    combined, counts, sample = spill.close()
    cell_of, keys = read_cells(combined, keys_in)

    def read(rows: Array, own: int) -> dict[str, Reading]:
        """Each piece is read with the sample, so that units and signs are judged on the whole."""
        stored = Stored(spill, rows)
        groups = groupings(stored, layout, cell_of[rows["labels"]], keys)
        return request.read(stored, layout, matches, [_apart(group, own) for group in groups])

    sampled = read(sample, 0)
    account = _Account(sampled, table.title)
    batches = _Batches(list(sampled), np.bincount(cell_of, counts), folder)
    for rows in spill.drain():
        found = read(np.concatenate([rows, sample]), len(rows))
        account.add(found)
        batches.add(
            {name: v[: len(rows)] for name, (v, _) in found.items()}, cell_of[rows["labels"]]
        )
    origin = f"{len(table.paths):,} files" if len(table.paths) > 1 else table.title
    reading = (
        f"{counts.sum():,} rows of trials from {origin}",
        *notes,
        *account.lines(),
        *lookalikes(keys),
    )
    return Streamed(
        layout,
        keys,
        np.bincount(cell_of, counts).astype(int),
        batches.drain(),
        batches.unordered,
        reading,
        table.paths,
        concerns,
    )


def _apart(grouping: Grouping, own: int) -> Grouping:
    """Make the rows after the first `own` one group, since a few of a cell's say nothing of it."""
    index, rest = grouping.index.copy(), int(grouping.index.max()) + 1
    index[own:] = rest
    return replace(
        grouping, index=index, name=lambda i: grouping.name(i) if i < rest else "much of the data"
    )


class _Account:
    """How the columns were read, over all the pieces."""

    def __init__(self, sample: Mapping[str, Reading], title: str) -> None:
        self._sample, self._title = {name: how for name, (_, how) in sample.items()}, title
        self._totals: dict[str, Counter[str]] = {name: Counter() for name in sample}

    def add(self, found: Mapping[str, Reading]) -> None:
        for name, (_, how) in found.items():
            if len(units := _UNITS.intersection([*how, *self._sample[name]])) > 1:
                raise InputError(
                    f"The units of {name!r} differ within {self._title}: "
                    f"{' and '.join(sorted(unit.split(',')[0] for unit in units))}. Convert to one."
                )
            self._totals[name].update(_counted(how))
            self._totals[name].subtract(_counted(self._sample[name]))

    def lines(self) -> list[str]:
        return [
            f"{name}: {', '.join(p.replace(chr(0), f'{n:,}') for p, n in totals.items())}"
            for name, totals in self._totals.items()
            if totals
        ]


def _counted(phrases: Sequence[str]) -> dict[str, int]:
    """Each phrase with a null character in place of its count, and that count."""
    counts = ((phrase, _COUNT.search(phrase)) for phrase in phrases)
    return {_COUNT.sub("\0", p, 1): int(n[0].replace(",", "")) if n else 0 for p, n in counts}


class _Batches:
    """A file for each run of cells that together have about a piece's rows."""

    def __init__(self, names: Sequence[str], sizes: Array, folder: Path) -> None:
        self._names, self._folder = names, folder
        run = (sizes.cumsum() - sizes) // pieces.PIECE_ROWS
        # A huge cell is a batch by itself.
        starts = (np.diff(run, prepend=-1) > 0) | (sizes > pieces.PIECE_ROWS)
        self._batch, self._edges = (
            starts.cumsum() - 1,
            np.append(np.flatnonzero(starts), len(sizes)),
        )

    def add(self, values: Mapping[str, Array], cell: Array) -> None:
        batch = self._batch[cell].astype(np.min_scalar_type(len(self._edges)))
        order = np.argsort(batch, kind="stable")
        for i, rows in enumerate(np.split(order, np.bincount(batch).cumsum()[:-1])):
            within = (cell[rows] - self._edges[i]).astype(np.int32)
            for j, column in enumerate([within, *(values[name][rows] for name in self._names)]):
                with (self._folder / f"batch{i}.{j}").open("ab") as file:
                    column.tofile(file)

    def drain(self) -> Iterator[Trials]:
        return map(self._trials, range(len(self._edges) - 1))

    def unordered(self, cells: Array) -> Iterator[Trials]:
        for i, first in enumerate(self._edges[:-1]):
            columns, cell = self._load(i)
            yield Trials(columns, np.array([len(cell)])).where(cells[first + cell])

    def _trials(self, i: int) -> Trials:
        return Trials.grouped(*self._load(i), int(self._edges[i + 1] - self._edges[i]))

    def _load(self, i: int) -> tuple[dict[str, Array], Array]:
        stem = self._folder / f"batch{i}"
        columns = {name: np.fromfile(f"{stem}.{j}") for j, name in enumerate(self._names, 1)}
        return columns, np.fromfile(f"{stem}.0", np.int32)
