"""Whose rows each cell has: one person's or several, from one sheet or several, or nobody's."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from cogsure.core.errors import InputError
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.audit.answers import answers
from cogsure.io.columns.request import Piece, Plan, Rows
from cogsure.io.sources.fields import NO_LABEL, Labels, as_typed
from cogsure.io.sources.formats.part import SHEET, Part
from cogsure.io.sources.rows.cells import combinations


class Pooling:
    def __init__(self, plan: Plan) -> None:
        self._plan, table = plan, plan.selection.table
        self._apart = plan.person is None or plan.person in plan.keys.values()
        # To name the sheets in `where` is to choose them.
        tested = [table.find(column.name) for column in plan.selection.tested]
        self._sheets = any(part.sheet for part in table.parts) and SHEET not in tested
        self._people = defaultdict[int, set[str]](set)
        self._homes: dict[tuple[int, str, Path | None], str] = {}
        self._nameless, self._first = 0, ""

    def see(self, piece: Piece, rows: Rows) -> None:
        plan, table = self._plan, piece.table
        lacking = np.zeros(len(piece.keys), bool)
        for name in (name for name, header in plan.keys.items() if header == plan.person):
            lacking = piece.keys[name].isna().to_numpy()
        if not piece.own or (self._apart and not self._sheets and not lacking.any()):
            return
        row = np.unique(answers(plan, piece, rows).row)
        if len(lost := row[lacking[piece.cell[row]]]):
            self._nameless += len(lost)
            self._first = self._first or table.where(lost[0])
        row = row[piece.keys.notna().all(axis=1).to_numpy(dtype=bool)[piece.cell[row]]]
        labels = table.labels(plan.person) if plan.person else Labels(0 * piece.cell, ("",))
        names = [*map(as_typed, labels.values), ""]
        columns = [piece.cell[row], labels.codes[row], table.part_of_rows()[row]]
        first = combinations(columns)[1] if len(row) else row
        for cell, code, at in zip(*(column[first].tolist() for column in columns), strict=True):
            if not self._apart and names[code] not in NO_LABEL:
                self._people[cell].add(names[code])
            if self._sheets and (part := table.parts[at]).sheet:
                self._place(part, (cell, names[code], part.path))

    def _place(self, part: Part, key: tuple[int, str, Path | None]) -> None:
        """Sheets may be people, conditions, or versions of the same data."""
        if (other := self._homes.setdefault(key, str(part.sheet))) != part.sheet:
            raise InputError(
                f"The sheets {other!r} and {part.sheet!r} of {part.path} have rows in the same "
                f"cell. Keep them apart with the column {SHEET!r} in by (--by) or as the "
                "participant, or choose the sheets to use with where (--where), such as "
                f'"{SHEET} in {[other, part.sheet]}".'
            )

    def notes(self) -> list[Note]:
        plan, notes = self._plan, []
        if (most := max(map(len, self._people.values()), default=0)) > 1:
            notes.append(Read.MIXED.note(most, column=plan.person, meant=plan.request.pooling))
        if self._nameless:
            notes.append(Read.NO_ID.note(self._nameless, column=plan.person, first=self._first))
        return notes
