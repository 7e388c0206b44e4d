"""The columns that are used, copied piece by piece to a folder, with one code for each label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cogsure.core.arrays import Array
from cogsure.io.sources.cells import check_cells, combinations
from cogsure.io.sources.fields import Labels, Numbers, Parsed
from cogsure.io.sources.parts import Loaded, end_to_end, take
from cogsure.io.sources.selection import Filtered
from cogsure.io.sources.table import Table

_SAMPLE_ROWS = 500


class Spill:
    """Each row is kept as its numbers, its place in the source, and its combination of labels."""

    def __init__(
        self,
        table: Table,
        folder: Path,
        numbers: Sequence[str],
        labels: Sequence[str],
        keys: Sequence[str],
    ) -> None:
        self.table, self._folder = table, folder
        self.numbers, self._labels, self._keys = numbers, labels, keys
        self._names = list(dict.fromkeys([*labels, *keys]))
        self._record = np.dtype(
            [("numbers", float, (len(numbers),)), ("labels", "i4"), ("piece", "i4"), ("row", "i4")]
        )
        self._file = {path: i for i, path in enumerate(table.paths)}
        self._sources: list[Table] = []
        self._combined: list[Loaded] = []
        self._files: list[Array] = []
        self._counts: list[Array] = []
        self._samples: list[Array] = []
        self._seen: dict[str, set[object]] = {name: set() for name in keys}
        #: Each column of numbers without its values.
        self.kinds: dict[str, Numbers] = {}

    def add(self, piece: Filtered, source: Table) -> None:
        """Copy a piece, which is what the selection left of `source`."""
        piece.load(self.numbers, self._names)
        labels, part = [piece.labels(name) for name in self._names], piece.part_of_rows()
        for name, seen in self._seen.items():
            seen.update(piece.labels(name).values)
            check_cells(len(seen), [name])
        index, first = combinations([part, *(column.codes for column in labels)])
        rows = np.empty(len(index), self._record)
        for i, name in enumerate(self.numbers):
            numbers = piece.numbers(name)
            rows["numbers"][:, i] = numbers.values
            comma = numbers.decimal_comma or self.kinds.get(name, numbers).decimal_comma
            self.kinds[name] = Numbers(np.empty(0), numbers.durations, comma)
        rows["labels"] = index + sum(map(len, self._files))
        rows["piece"], rows["row"] = len(self._sources), piece.source_rows()
        rows.tofile(self._path(len(self._sources)))
        self._sources.append(source.unread())
        self._combined.append(take(([], labels), first))
        self._files.append(np.array([self._file[path] for path in piece.paths])[part[first]])
        self._counts.append(np.bincount(index))
        # With a row for each response label, an objection to one can say where it is.
        shown = [
            combinations([piece.labels(name).codes])[1][:_SAMPLE_ROWS] for name in self._labels
        ]
        spaced = np.linspace(0, len(rows) - 1, _SAMPLE_ROWS).astype(int)
        self._samples.append(rows[np.unique(np.concatenate([spaced, *shown]))])

    def close(self) -> tuple["Stored", Array, Array]:
        """A row for each combination of labels, how many rows have it, and a sample of rows."""
        self.labels = dict(zip(self._names, end_to_end(self._combined)[1], strict=True))
        self.files = np.concatenate(self._files)
        combined = np.zeros(len(self.files), self._record)
        combined["labels"] = np.arange(len(combined))
        return Stored(self, combined), np.concatenate(self._counts), np.concatenate(self._samples)

    def drain(self) -> Iterator[Array]:
        """The rows of each piece, which are then deleted."""
        for path in map(self._path, range(len(self._sources))):
            yield np.fromfile(path, self._record)
            path.unlink()

    def where(self, record: Array) -> str:
        return self._sources[record["piece"]].where(int(record["row"]))

    def _path(self, piece: int) -> Path:
        return self._folder / f"piece{piece}"


class Stored(Table):
    """Rows of a spill. Each column of labels knows all the values that the whole table has."""

    def __init__(self, spill: Spill, rows: Array) -> None:
        super().__init__(spill.table.parts)
        self._spill, self.rows, self.names = spill, rows, spill.table.names

    def __len__(self) -> int:
        return len(self.rows)

    def part_of_rows(self) -> Array:
        return self._spill.files[self.rows["labels"]]

    def where(self, row: int) -> str:
        return self._spill.where(self.rows[row])

    def fetch(
        self, numbers: Sequence[str], labels: Sequence[str], keep: Array | None = None
    ) -> Loaded:
        def parsed(name: str) -> Parsed:
            values = self.rows["numbers"][:, self._spill.numbers.index(name)].copy()
            return Parsed(replace(self._spill.kinds[name], values=values))

        def coded(name: str) -> Labels:
            whole = self._spill.labels[name]
            return replace(whole, codes=whole.codes[self.rows["labels"]])

        return list(map(parsed, numbers)), list(map(coded, labels))
