"""Columns of sources that know their types: data frames, dicts of arrays and Parquet files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import Field, Form
from cogsure.io.sources.formats.database import Database, QueryError, file_literal
from cogsure.io.sources.formats.part import Part


@dataclass(frozen=True, kw_only=True, eq=False)
class Typed(Part):
    """A source whose columns come as pandas series, fetched by position."""

    column: Callable[[int], pd.Series]
    #: Its labels are to be read as a text file's are.
    untyped: bool = False

    def load(
        self, run: Sequence[Self], wanted: Sequence[tuple[int, Form]], keep: Array | None
    ) -> tuple[list[Field], list[int]]:
        return _fields(self, wanted, [self.column(i) for i, _ in wanted], self.untyped)


@dataclass(frozen=True, kw_only=True, eq=False)
class Parquet(Part):
    """Only the columns asked for are read."""

    path: Path
    database: Database
    #: For a piece, the most rows that it has.
    limit: int | None = None

    def load(
        self, run: Sequence[Self], wanted: Sequence[tuple[int, Form]], keep: Array | None
    ) -> tuple[list[Field], list[int]]:
        selected = ", ".join(f"#{i + 1} AS c{j}" for j, (i, _) in enumerate(wanted))
        span = "true"
        if self.limit:
            span = f"file_row_number BETWEEN {self.start} AND {self.start + self.limit - 1}"
        with _parquet(self.path) as source:
            frame = self.database.fetch(f"SELECT {selected} FROM {source} WHERE {span}")
        return _fields(self, wanted, [column for _, column in frame.items()], untyped=False)

    def estimated_rows(self) -> int:
        with _parquet(self.path) as source:
            return int(self.database.fetch(f"SELECT count(*) AS size FROM {source}")["size"][0])

    def cut(self, rows: int) -> Iterator[Self]:
        return (replace(self, limit=rows) for _ in range(0, self.estimated_rows(), rows))


def from_parquet(path: Path, database: Database) -> Parquet:
    with _parquet(path) as source, database.session() as connection:
        columns = tuple(connection.sql(f"FROM {source}").columns)
    return Parquet(columns=columns, path=path, database=database)


@contextmanager
def _parquet(path: Path) -> Iterator[str]:
    try:
        yield f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    except QueryError:
        raise InputError(
            f"{path} cannot be read as Parquet: it is damaged or another format."
        ) from None


def _fields(
    part: Part, wanted: Sequence[tuple[int, Form]], series: Sequence[pd.Series], untyped: bool
) -> tuple[list[Field], list[int]]:
    try:
        pairs = zip(wanted, series, strict=True)
        return [form.of(column, untyped=untyped) for (_, form), column in pairs], [len(series[0])]
    except TypeError:
        names = ", ".join(repr(part.columns[i]) for i, _ in wanted)
        raise InputError(
            f"One of the columns {names} holds lists or other nested values. Give one value a row."
        ) from None


def from_memory(source: Any) -> Typed:
    """Wrap a dict of arrays or any data frame, without copying it."""
    if isinstance(source, Mapping):
        return _from_series({str(name): _series(name, values) for name, values in source.items()})
    if isinstance(source, pd.DataFrame):
        # After groupby, the columns that name a cell are in the index.
        levels = [name for name in source.index.names if name and name not in source.columns]
        frame = source.reset_index(levels) if levels else source
        return Typed(columns=tuple(map(str, frame.columns)), column=lambda i: frame.iloc[:, i])
    return _from_narwhals(source)


def _series(name: object, values: Any) -> pd.Series:
    if isinstance(values, str | int | float | timedelta | np.generic):
        values = [values]
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"Column {name!r} has shape {values.shape}; give one value a row.")
    return pd.Series(values, copy=False)


def _from_series(columns: dict[str, pd.Series]) -> Typed:
    if len({len(series) for series in columns.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(series)}" for name, series in columns.items())
        raise InputError(f"The columns differ in length: {lengths}.")
    return Typed(columns=tuple(columns), column=list(columns.values()).__getitem__)


def _from_narwhals(source: Any) -> Typed:
    import narwhals as nw  # Files and pandas never need it.

    wrapped = nw.from_native(source, pass_through=True)
    frame = wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"The data are of type {type(source).__name__}. Give a path, a pattern, a folder, a "
            "list of paths, a data frame or a dict of arrays."
        )

    def convert(i: int) -> pd.Series:
        column = frame[frame.columns[i]]
        if column.dtype in (nw.String, nw.Categorical, nw.Enum):
            text = column.cast(nw.String)
            values = text.drop_nulls().unique().to_list()
            if not values:
                return pd.Series(np.full(len(text), np.nan))
            codes = text.replace_strict(values, list(range(len(values))), return_dtype=nw.Int64)
            return pd.Series(pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), values))
        series = pd.Series(column.to_numpy(), copy=False)
        # NumPy has no missing integer, and an ID must not come back as 7.0.
        return series.astype("Int64") if column.dtype.is_integer() and series.hasnans else series

    return Typed(columns=tuple(frame.columns), column=convert)
