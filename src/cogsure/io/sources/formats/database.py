"""The DuckDB session that reads and writes files."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection


class QueryError(Exception):
    """DuckDB refused a file. Callers turn this into a message about that file."""


class Database:
    """An in-memory session that fetches no extensions, opened on first use."""

    def __init__(self) -> None:
        self._connection: Connection | None = None

    @contextmanager
    def session(self) -> Iterator["Connection"]:
        """Yield the connection; whatever is created in it is gone afterwards."""
        import duckdb  # Data frames never need it.

        if self._connection is None:
            self._connection = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "temp_directory": "",
                    # Each thread reserves address space, which counts against a memory cap.
                    "threads": min(os.cpu_count() or 1, 4),
                    **({} if duckdb.__version__.startswith("1.") else {"async_threads": 0}),
                }
            )
            self._connection.execute("SET enable_progress_bar = false")
        self._connection.begin()
        try:
            yield self._connection
        except (duckdb.Error, UnicodeError) as error:
            raise QueryError(str(error)) from None
        finally:
            self._connection.rollback()

    def fetch(self, query: str) -> pd.DataFrame:
        """Run `query`. Text comes back as categories, so that no row costs a Python string."""
        with self.session() as connection:
            connection.execute(f"CREATE TEMP TABLE result AS {query}")
            result = connection.table("result")
            selected = []
            for name, kind in zip(result.columns, result.types, strict=True):
                if str(kind) != "VARCHAR":
                    selected.append(name)
                    continue
                # The empty string keeps the type valid when the column has no values.
                connection.execute(
                    f"CREATE TYPE {name}_values AS ENUM "
                    f"(SELECT DISTINCT {name} FROM result WHERE {name} IS NOT NULL UNION SELECT '')"
                )
                selected.append(f"{name}::{name}_values AS {name}")
            return connection.execute(f"SELECT {', '.join(selected)} FROM result").df()


def literal(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """An SQL string that names this one local file, never a pattern or a URL."""
    return literal(glob.escape(str(path.absolute())))
