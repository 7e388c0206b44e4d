"""A file of text, zipped or not, and temporary copies of it."""

import gzip
import io
import json
import shutil
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from cogsure.core.errors import InputError
from cogsure.io import scratch

NOT_TEXT = (
    "is not UTF-8 text, or UTF-16: it has another encoding or is not text. "
    "Save it again as CSV UTF-8."
)


@dataclass(frozen=True, eq=False)
class Text:
    #: What messages name, and the file that is read: the same, or a temporary copy.
    path: Path
    stored: Path
    #: What its user calls a line.
    line: str = "line"
    #: Which of a workbook's sheets it is, if several are read.
    sheet: str | None = None

    @classmethod
    def of(cls, path: Path) -> "Text":
        return cls(path, path)

    @property
    def zipped(self) -> bool:
        return self.stored.suffix.lower() == ".gz"

    @property
    def title(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def place(self, line: int) -> str:
        return f"{self.title}, {self.line} {line}"

    @contextmanager
    def bytes(self) -> Iterator[Any]:
        try:
            with gzip.open(self.stored) if self.zipped else open(self.stored, "rb") as file:
                yield file
        except UnicodeError:
            raise InputError(f"{self.path} {NOT_TEXT}") from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{self.path} cannot be read: {reason}.") from None

    @contextmanager
    def open(self, errors: str = "surrogateescape") -> Iterator[TextIO]:
        """Bad bytes pass by default: they matter only in used columns, which DuckDB checks."""
        with (
            self.bytes() as raw,
            io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors, newline="") as file,
        ):
            yield file

    def blank(self) -> "Text":
        """An empty temporary file under this one's name. It lasts as long as the result does."""
        copy = replace(self, stored=scratch.new_file(".csv"))
        weakref.finalize(copy, scratch.remove, copy.stored)
        return copy

    def writer(self, errors: str = "strict") -> TextIO:
        return self.stored.open("w", encoding="utf-8", errors=errors, newline="")

    def in_utf8(self) -> "Text":
        """Itself, or a copy with the same lines that DuckDB can read."""
        with self.open() as file:
            if file.encoding.startswith("utf-8"):
                return self
            with (copy := self.blank()).writer() as target:
                shutil.copyfileobj(file, target)
        return copy
