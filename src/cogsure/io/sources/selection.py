"""The rows and added columns that `where` and `join` ask for, with an account of the rest."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import listing
from cogsure.io.sources.join import Join, Joined
from cogsure.io.sources.parts import Loaded
from cogsure.io.sources.table import LackingError, Table, read_table
from cogsure.io.sources.where import Among, Condition, Ordered, Where, comparisons, parse, readings


class Filtered(Table):
    """Some rows of a table. The others are never checked."""

    def __init__(self, data: Table, keep: Array) -> None:
        super().__init__(data.parts, data.notes, data.concerns)
        self._data, self._keep, self.names = data, keep, data.names

    def __len__(self) -> int:
        return int(self._keep.sum())

    def source_rows(self) -> Array:
        return np.flatnonzero(self._keep)

    def part_of_rows(self) -> Array:
        return self._data.part_of_rows()[self._keep]

    def where(self, row: int) -> str:
        return self._data.where(self.source_rows()[row])

    def fetch(
        self, numbers: Sequence[str], labels: Sequence[str], keep: Array | None = None
    ) -> Loaded:
        return self._data.fetch(numbers, labels, self._keep)


@dataclass(frozen=True)
class Selection:
    where: Where
    condition: Condition | None
    others: tuple[Table, ...]

    @classmethod
    def of(cls, where: Where, join: Any) -> "Selection":
        sources = () if join is None else join if isinstance(join, list | tuple) else [join]
        condition = (
            None if where is None or (isinstance(where, dict) and not where) else parse(where)
        )
        return cls(where, condition, tuple(map(_one_table, sources)))

    def select(self, table: Table) -> Table:
        """The rows to use, of a table that is read whole."""
        if self.condition is None and not self.others:
            return table
        selector = Selector(self, table)
        selected = selector.select(table)
        selected.notes, selected.concerns = selector.account()
        return selected


def _one_table(source: Any) -> Table:
    table = read_table(source)
    try:
        table.require(table.names)
    except LackingError as error:  # It is the data's files that may be left out, not these.
        raise InputError(
            f"In join (--join), {os.fspath(error.paths[0])} differs. {error}"
        ) from None
    return table


class Selector:
    """Applies a selection to a table, whole or piece by piece, and keeps count."""

    def __init__(self, selection: Selection, table: Table) -> None:
        self._selection, self.table = selection, table
        self._joins: list[Join] = []
        #: The table's headers with those that are added; its rows are not read.
        self.headers = Table(table.parts)
        for other in selection.others:
            self._joins.append(Join(self.headers, other))
            self.headers.names += tuple(self._joins[-1].added)
        self._rows = self._kept = 0
        #: The values met in each column of the condition.
        self._values: dict[str, dict[Any, None]] = {}
        self._files: dict[Any, bool] = {}

    @property
    def tested(self) -> list[str]:
        """The columns that the condition and the joins look at."""
        condition = self._selection.condition
        names = [column.name for column, _ in comparisons(condition)] if condition else []
        return names + [name for join in self._joins for name in join.shared]

    def require(self, names: Sequence[str]) -> None:
        """Raise unless each file has those of the columns that are the table's own."""
        self.table.require(list(filter(None, map(self.table.find, names))))

    def select(self, table: Table) -> Filtered:
        joined = []
        for join in self._joins:
            joined.append(table := Joined(table, join))
        matched = self._test(table)
        self._rows += len(matched)
        self._kept += int(matched.sum())
        for step in joined:
            # A condition on an added column must not hide the rows that had no match.
            step.join.count(
                step.group if self._tests(step.join) else step.group[matched], step.keys
            )
        for part in np.unique(table.part_of_rows()[matched]) if table.paths else ():
            self._files[table.paths[part]] = True
        return Filtered(table, matched)

    def _tests(self, join: Join) -> bool:
        found = map(self.headers.find, self._values)
        return any(header in join.added for header in found)

    def _test(self, table: Table) -> Array:
        condition = self._selection.condition
        if condition is None:
            return np.ones(len(table), dtype=bool)
        used = [(c, c.header(table), isinstance(t, Ordered)) for c, t in comparisons(condition)]
        table.load(
            numbers=[header for _, header, ordered in used if header and ordered],
            labels=[header for _, header, ordered in used if header and not ordered],
        )
        keep = condition.test(table)
        for column, header, ordered in used:
            if header and ordered:
                parsed = table.parsed(header)
                numbers = parsed.numbers.values[~np.isnan(parsed.numbers.values)]
                ends = np.unique(numbers[:1000]).tolist() if not keep.any() else []
                values = (*ends, *(parsed.text.values if parsed.text else ()))
            else:
                values = column.labels(table).values
            self._values.setdefault(column.name, {}).update(dict.fromkeys(values))
        return keep

    def account(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The table's notes and concerns, with those of the selection. Raises if no row is left."""
        notes, concerns = list(self.table.notes), list(self.table.concerns)
        where, condition = self._selection.where, self._selection.condition
        if not self._kept and not any(map(self._tests, self._joins)):
            raise self._nothing_kept()
        for join in self._joins:
            told, lost = join.account()
            notes += told
            concerns += lost
        if not self._kept:
            raise self._nothing_kept()
        if condition is None:
            return tuple(notes), tuple(concerns)
        notes.append(f"where {where}: {self._rows - self._kept:,} of {self._rows:,} rows left out")
        for column, test in comparisons(condition):
            if isinstance(test, Among):
                met = {key for value in self._values[column.name] for key in readings(value)}
                if unmet := sorted(test.values - met - {None}, key=str):
                    notes.append(f"where: no row has {listing(unmet)} in {column.name!r}")
        if emptied := [str(path) for path in self.table.paths if path not in self._files]:
            notes.append(f"where: no row is kept of {listing(emptied, 50)}")
        return tuple(notes), tuple(concerns)

    def _nothing_kept(self) -> InputError:
        held = "; ".join(
            f"{name!r} has {listing(values, 20) or 'no values to compare'}"
            for name, values in self._values.items()
        )
        return InputError(
            f"where (--where) keeps none of the {self._rows:,} rows of {self.table.title}. "
            f"Column {held}."
        )
