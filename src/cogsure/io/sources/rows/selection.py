"""The rows and added columns that `where` and `join` ask for, with an account of the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.fields import listing
from cogsure.io.sources.formats.part import Part
from cogsure.io.sources.rows.join import Join, Key, read_joined
from cogsure.io.sources.rows.pieces import is_large, pieces
from cogsure.io.sources.rows.screens import Screens, screen_marks
from cogsure.io.sources.rows.where import Where, parse, readings
from cogsure.io.sources.table import Table, read_table


class Selection:
    """A table under a condition and joins. Its headers are known at once, and no row is read until
    it is asked for, so files can first be left out by their headers."""

    def __init__(
        self,
        table: Table,
        where: Where = None,
        others: Sequence[Table] = (),
        screens: Screens | None = None,
    ) -> None:
        self.screens = screens
        self.table, self.where, self.joins = table, where, list[Join]()
        empty = isinstance(where, dict) and not where
        self.condition = None if where is None or empty else parse(where)
        self.tested = self.condition.columns if self.condition else ()
        #: The table's headers with those that are added. Its rows are not to be read.
        self.headers = table
        for other in others:
            self.joins.append(join := Join(self.headers, other))
            self.headers = Table(table.parts, names=(*self.headers.names, *join.added))
        #: Complete once all the rows have been asked for.
        self.notes = table.notes

    def having(self, headers: Iterable[str]) -> "Selection":
        """Without the files that lack one of these columns, if others have it."""
        if (table := self.table.having(headers)) is self.table:
            return self
        return Selection(table, self.where, [join.other for join in self.joins], self.screens)

    def of_trials(self, answers: Sequence[str]) -> "Selection":
        """Without the rows of other screens. A trial that was answered fills these columns."""
        marks = screen_marks(self.table)
        if not (marks and (screens := Screens.of(self.head, marks, answers))):
            return self
        return Selection(self.table, self.where, [join.other for join in self.joins], screens)

    @cached_property
    def large(self) -> bool:
        return is_large(self.table)

    @cached_property
    def whole(self) -> Table:
        (table,) = self._select([self.table])
        return table

    def pieces(self) -> Iterator[Table]:
        return self._select(pieces(self.table))

    @cached_property
    def head(self) -> Table:
        """Enough of the rows to see what a column holds: all, or a large table's first piece."""
        return next(self.pieces()) if self.large else self.whole

    def peek(self, headers: Sequence[str]) -> dict[str, list[Table]]:
        """For each column, samples of the files that have it, with its labels loaded."""
        # Every file lacks a joined column, and none has to have it.
        lacking = {h: set(self.table.lacking(h)) if self.table.find(h) else set() for h in headers}
        groups = defaultdict[tuple[str, ...], list[Part]](list)
        for part in self.table.parts:
            groups[tuple(h for h in headers if part not in lacking[h])].append(part)
        found: dict[str, list[Table]] = {header: [] for header in headers}
        for own in filter(None, groups):
            table = self.head if len(groups) == 1 else self.sample(groups[own])
            table.load(labels=own)
            for header in own:
                found[header].append(table)
        return found

    def sample(self, parts: Sequence[Part]) -> Table:
        """As `head`, for some of the files under the headers of all. It may have no rows."""
        table = Table(parts, names=self.table.names)
        table = next(pieces(table)) if is_large(table) else table
        return _Tally(self).select(table) if self.condition or self.joins else table

    def _select(self, tables: Iterable[Table]) -> Iterator[Table]:
        if not (self.condition or self.joins or self.screens):
            yield from tables
            return
        tally = _Tally(self)
        yield from filter(len, map(tally.select, tables))
        self.notes = (*self.table.notes, *tally.notes())


def select(source: Any, where: Where = None, join: Any = None) -> Selection:
    """Open a source, without the files that lack a column that `where` or `join` looks at."""
    table = read_table(source)
    others = () if join is None else join if isinstance(join, list | tuple) else [join]
    selection = Selection(table, where, list(map(read_joined, others)))
    tested = [column.header(selection.headers) for column in selection.tested]
    return selection.having([*(name for one in selection.joins for name in one.shared), *tested])


class _Tally:
    """Applies a selection to a table, whole or piece by piece, and keeps count."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._rows, self._kept = selection, 0, 0
        self._screens = 0
        #: The values met in each column of the condition.
        self._values: dict[str, dict[Any, None]] = {c.name: {} for c in selection.tested}
        #: For each join, how many rows looked each key up.
        self._seen = {join: Counter[Key]() for join in selection.joins}
        self._files: set[Path] = set()

    def select(self, table: Table) -> Table:
        looked_up = {}
        for join in self._seen:
            table, looked_up[join] = join.extend(table)
        keep = self._test(table)
        self._rows += len(keep)
        self._kept += int(keep.sum())
        if screens := self._selection.screens:
            others = keep & screens.among(table)
            self._screens, keep = self._screens + int(others.sum()), keep & ~others
        for join, keys in looked_up.items():
            # A condition on an added column must not hide the rows that had no match.
            counted = keys.codes if self._tests(join) else keys.codes[keep]
            counts = np.bincount(counted, minlength=len(keys.values)).tolist()
            for key, rows in zip(keys.values, counts, strict=True):
                if rows and any(key):
                    self._seen[join][key] += rows
        table = table.only(keep)
        if table.paths:
            self._files.update(table.paths[i] for i in np.unique(table.part_of_rows()))
        return table

    def notes(self) -> list[Note]:
        """Raises if no row is left."""
        selection = self._selection
        if not self._kept and not any(map(self._tests, self._seen)):
            raise self._nothing_kept()
        notes = [note for join, seen in self._seen.items() for note in join.notes(seen)]
        if not self._kept:
            raise self._nothing_kept()
        screens = [Read.SCREENS.note(self._screens)] * bool(self._screens)
        if selection.condition is None:
            return notes + screens
        notes.append(
            Read.FILTER.note(self._rows - self._kept, rule=str(selection.where), of=self._rows)
        )
        for column in filter(lambda column: column.values, selection.tested):
            met = {key for value in self._values[column.name] for key in readings(value)}
            if unmet := sorted(column.values - met - {None}, key=str):
                notes.append(Read.UNMET.note(column=column.name, values=unmet))
        if emptied := [path for path in selection.table.paths if path not in self._files]:
            notes.append(Read.EMPTIED.note(len(emptied), paths=emptied))
        return notes + screens

    def _tests(self, join: Join) -> bool:
        return any(self._selection.headers.find(name) in join.added for name in self._values)

    def _test(self, table: Table) -> Array:
        if (condition := self._selection.condition) is None:
            return np.ones(len(table), dtype=bool)
        used = [(column, column.header(table)) for column in condition.columns]
        table.load([h for c, h in used if c.ordered], [h for c, h in used if not c.ordered])
        keep = condition.test(table)
        for column, header in used:
            if column.ordered:
                parsed = table.parsed(header)
                numbers = parsed.values[~np.isnan(parsed.values)]
                shown = [] if keep.any() else np.unique(numbers[:1000]).tolist()
                values = (*shown, *(parsed.text.values if parsed.text else ()))
            else:
                values = table.labels(header).values
            self._values[column.name].update(dict.fromkeys(values))
        return keep

    def _nothing_kept(self) -> InputError:
        held = "; ".join(
            f"{name!r} has {listing(values, 20) or 'no values to compare'}"
            for name, values in self._values.items()
        )
        return InputError(
            f"where (--where) keeps none of the {self._rows:,} rows of "
            f"{self._selection.table.title}. Column {held}."
        )
