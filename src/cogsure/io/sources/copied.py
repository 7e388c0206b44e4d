"""Files that are read through a temporary UTF-8 copy: UTF-16 text and workbooks."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cogsure.core.errors import InputError
from cogsure.io.sources.database import Database
from cogsure.io.sources.delimited import DelimitedFile
from cogsure.io.sources.dialect import SEPARATORS, opened, sniff
from cogsure.io.sources.fields import Labels, Parsed
from cogsure.io.sources.paths import WORKBOOK_FORMATS, extension
from cogsure.io.sources.workbook import write_sheet


class CopiedFile:
    """A file whose copy has the same lines. Messages name the original."""

    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        self._sheet = extension(path) in WORKBOOK_FORMATS
        handle, self._name = tempfile.mkstemp(".csv")
        weakref.finalize(self, os.remove, self._name)
        notes = []
        with open(handle, "w", encoding="utf-8", newline="") as file:
            if self._sheet:
                notes.append(write_sheet(path, file))
            else:
                with opened(path) as text:
                    shutil.copyfileobj(text, file)
        copy = Path(self._name)
        with self._as_original():
            dialect = sniff(copy, (",",) if self._sheet else SEPARATORS)
        self._copy = DelimitedFile(copy, dialect, database)
        self.names = self._copy.names
        self.notes = (*notes, *map(self._reworded, self._copy.notes))

    def where(self, row: int) -> str:
        return self._reworded(self._copy.where(row))

    def load(
        self, numbers: Sequence[int], labels: Sequence[int]
    ) -> tuple[list[Parsed], list[Labels]]:
        with self._as_original():
            return self._copy.load(numbers, labels)

    def _reworded(self, message: str) -> str:
        if self._sheet:
            message = message.replace(" line", " row")
        return message.replace(self._name, str(self.path))

    @contextmanager
    def _as_original(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self._reworded(str(error))) from None
