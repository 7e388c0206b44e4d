"""Where rows wait between the source and the fit: in memory, or on disk if they are too many.

A store finds each row's cell, hands the rows to a reader piece by piece, and gives what was read
back in batches of whole cells.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import COUNT
from cogsure.core.errors import InputError
from cogsure.core.notes import Note, only
from cogsure.core.reading import Read
from cogsure.core.trials import Trials
from cogsure.io import scratch
from cogsure.io.columns.readers import headers_of
from cogsure.io.columns.request import Piece, Plan, Rows
from cogsure.io.columns.responses import preload
from cogsure.io.keys import read_keys
from cogsure.io.sources.fields import Labels, Numbers
from cogsure.io.sources.rows import pieces
from cogsure.io.sources.rows.cells import check_cells, combinations
from cogsure.io.sources.table import Table

_SAMPLE_ROWS = 500


class Held:
    """All the rows as one piece."""

    #: Rows of counts with their items, before each cell's were added up.
    unpooled: Rows | None = None

    def __init__(self, plan: Plan, table: Table) -> None:
        self._layout = plan.layout
        if plan.layout.stimuli:
            preload(table, plan.layout, plan.request)
        numbers, labels = headers_of(plan.matches)
        table.load(numbers, [*labels, *plan.keys.values(), *filter(None, [plan.item])])
        cell, self.keys, self.key_notes = read_keys(plan, table)
        self.size = len(cell)
        self.piece = Piece(table, cell, self.keys, self.size)

    def pieces(self) -> Iterator[Piece]:
        yield self.piece

    def add(self, rows: Rows) -> None:
        self.rows, self.notes = rows, rows.notes

    def trials(self) -> Array:
        """How many each cell has, or is summarised from."""
        values, weights = self.rows.values, None
        if self._layout.stimuli:
            weights = values[COUNT]
        elif self._layout.rows != "trials":
            counts = [column.name for column in self._layout.columns if column.kind == "count"]
            weights = np.nan_to_num(
                values["n"] if "n" in values else sum(values[name] for name in counts)
            )
        return np.bincount(self.rows.cell, weights, len(self.keys))

    def batches(self, cells: Array) -> Callable[[], Iterator[Trials]]:
        return partial(iter, [grouped(self.rows, cells)])


class Spill:
    """Trials on disk, first as they were in the source and then as they were read.

    Cells, labels and units are known only once every row has been seen, hence the two passes.
    DuckDB's own sort takes about as long, and twice the address space.
    """

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._folder, self.table = folder, plan.selection.headers
        numbers, self._responses = headers_of(plan.matches)
        keys = filter(None, [*plan.keys.values(), plan.person])
        self._by = [header for header in keys if not self.table.means_file(header)]
        #: Each column of numbers without its values.
        self.numbers = dict.fromkeys(numbers, Numbers(np.empty(0)))
        # A row is its numbers, the index of its combination of file and labels, and its place.
        self._record = np.dtype(
            [("numbers", float, (len(self.numbers),)), ("labels", "i4"), ("row", "u4")]
        )
        counts = self._copy(plan.selection.pieces())
        combined = np.zeros(len(counts), self._record)
        combined["labels"] = np.arange(len(counts))
        self._cell, self.keys, self.key_notes = read_keys(plan, _Stored(self, combined))
        self._sizes = np.bincount(self._cell, counts).astype(int)
        self.size = int(counts.sum())
        # A batch is a run of cells with about a piece's rows, or one huge cell.
        run = (self._sizes.cumsum() - self._sizes) // pieces.PIECE_ROWS
        starts = (np.diff(run, prepend=-1) > 0) | (self._sizes > pieces.PIECE_ROWS)
        self._edges = np.append(np.flatnonzero(starts), len(starts))
        self._batch = (starts.cumsum() - 1).astype(np.min_scalar_type(len(self._edges)))
        self._told = Counter[tuple[Any, tuple[Any, ...]]]()
        self._units = defaultdict[str, set[str]](set)

    def _copy(self, tables: Iterator[Table]) -> Array:
        """Write a file for each piece, and return how many rows have each combination."""
        names = list(dict.fromkeys([*self._responses, *self._by]))
        index = {part.title: i for i, part in enumerate(self.table.parts)}
        seen: dict[str, set[object]] = {name: set() for name in self._by}
        labels, files, counts, samples = [], list[Array](), [], list[Array]()
        for table in tables:
            table.load(self.numbers, names)
            if not len(table):
                continue
            for name, values in seen.items():
                values.update(table.labels(name).values)
                check_cells(len(values), [name])
            part = table.part_of_rows()
            combination, first = combinations([part, *(table.labels(n).codes for n in names)])
            rows = np.empty(len(table), self._record)
            rows["labels"], rows["row"] = combination + sum(map(len, files)), table.rows_in_files()
            for i, (name, before) in enumerate(self.numbers.items()):
                rows["numbers"][:, i] = (numbers := table.numbers(name)).values
                comma = numbers.decimal_comma or before.decimal_comma
                self.numbers[name] = Numbers(before.values, numbers.durations, comma)
            rows.tofile(self._folder / f"piece{len(files)}")
            labels.append({name: table.labels(name).take(first) for name in names})
            files.append(np.array([index[one.title] for one in table.parts])[part[first]])
            counts.append(np.bincount(combination))
            # With a row for each response label, an objection to one can say where it is.
            shown = (combinations([table.labels(n).codes])[1] for n in self._responses)
            spaced = np.linspace(0, len(rows) - 1, _SAMPLE_ROWS).astype(int)
            chosen = np.concatenate([spaced, *(at[:_SAMPLE_ROWS] for at in shown)])
            samples.append(rows[np.unique(chosen)])
        #: For each combination, its labels and its file.
        self.labels = {name: Labels.joined([own[name] for own in labels]) for name in names}
        self.files = np.concatenate(files)
        self._count, self._sample = len(files), np.concatenate(samples)
        return np.concatenate(counts)

    def pieces(self) -> Iterator[Piece]:
        """A sample of all the rows, and then each piece with that sample, so that units and signs
        are judged on the whole."""
        yield self._with_sample(self._sample[:0])
        for path in (self._folder / f"piece{i}" for i in range(self._count)):
            yield self._with_sample(np.fromfile(path, self._record))
            path.unlink()

    def _with_sample(self, own: Array) -> Piece:
        rows = np.concatenate([own, self._sample])
        return Piece(_Stored(self, rows), self._cell[rows["labels"]], self.keys, len(own))

    def add(self, rows: Rows) -> None:
        for note in only(rows.notes, Read.UNIT):
            (units := self._units[note["role"]]).add(note["unit"])
            if len(units) > 1:
                raise InputError(
                    f"The units of {note['role']!r} differ within {self.table.title}: "
                    f"{' and '.join(sorted(units))}. Convert to one."
                )
        self._names = list(rows.values)
        if not len(cell := rows.cell[: -len(self._sample)]):
            return
        for note in rows.notes:
            self._told[note.kind, tuple(note.values.items())] += int(note.count)
        batch = self._batch[cell]
        order = np.argsort(batch, kind="stable")
        for i, at in enumerate(np.split(order, np.bincount(batch).cumsum()[:-1])):
            within = (cell[at] - self._edges[i]).astype(np.int32)
            for j, column in enumerate([within, *(values[at] for values in rows.values.values())]):
                with (self._folder / f"batch{i}.{j}").open("ab") as file:
                    column.tofile(file)

    @property
    def notes(self) -> list[Note]:
        """Those of all the pieces, added up, in the order in which one piece would give them."""
        notes = [Note(kind, count, dict(values)) for (kind, values), count in self._told.items()]
        return sorted(notes, key=lambda note: (self._names.index(note["role"]), note.kind.value))

    def trials(self) -> Array:
        return self._sizes

    def batches(self, cells: Array) -> Callable[[], Iterator[Trials]]:
        def batch(i: int) -> Trials:
            own = cells[self._edges[i] : self._edges[i + 1]]
            return _of_cells(Trials.grouped(*self._load(i), len(own)), own)

        return lambda: map(batch, range(len(self._edges) - 1))

    def unordered(self, cells: Array) -> Iterator[Trials]:
        """The trials of these cells, in parts and in no order."""
        for i, first in enumerate(self._edges[:-1]):
            columns, cell = self._load(i)
            yield Trials(columns, np.array([len(cell)])).where(cells[first + cell])

    def _load(self, i: int) -> tuple[dict[str, Array], Array]:
        stem = self._folder / f"batch{i}"
        columns = {name: np.fromfile(f"{stem}.{j}") for j, name in enumerate(self._names, 1)}
        return columns, np.fromfile(f"{stem}.0", np.int32)


class _Stored(Table):
    """Rows of a spill. Each column of labels knows all the values that the whole table has."""

    def __init__(self, spill: Spill, rows: Array) -> None:
        super().__init__(spill.table.parts, names=spill.table.names)
        self._files, self._rows = spill.files[rows["labels"]], rows["row"]
        for i, (name, numbers) in enumerate(spill.numbers.items()):
            self._read[name, Numbers] = replace(numbers, values=rows["numbers"][:, i].copy())
        for name, labels in spill.labels.items():
            self._read[name, Labels] = replace(labels, codes=labels.codes[rows["labels"]])

    def __len__(self) -> int:
        return len(self._rows)

    def part_of_rows(self) -> Array:
        return self._files

    def where(self, row: int) -> str:
        return self.parts[self._files[row]].where(int(self._rows[row]))


def open_store(plan: Plan, stack: ExitStack) -> Held | Spill:
    """Any files last until `stack` closes."""
    # A model with stimuli has to see all of them at once, and items are needed after the fit.
    if plan.layout.stimuli or plan.summarised or plan.item or not plan.selection.large:
        return Held(plan, plan.selection.whole)
    return Spill(plan, stack.enter_context(scratch.folder()))


def grouped(rows: Rows, cells: Array) -> Trials:
    """The rows that are in this mask of cells."""
    return _of_cells(Trials.grouped(rows.values, rows.cell, len(cells)), cells)


def _of_cells(trials: Trials, chosen: Array) -> Trials:
    if chosen.all():
        return trials
    return Trials(trials.where(trials.spread(chosen)).columns, trials.counts[chosen])
