"""Columns of sources that know their types: data frames, dicts of arrays and Parquet files."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.categories import merged
from cogsure.io.sources.fields import Field, Form, Labels
from cogsure.io.sources.formats.database import Database, QueryError, file_literal
from cogsure.io.sources.formats.part import Part


@dataclass(frozen=True, kw_only=True, eq=False)
class Typed(Part):
    """A source whose columns come as pandas series, fetched by position."""

    column: Callable[[int], pd.Series]
    #: Its labels are to be read as a text file's are.
    untyped: bool = False
    #: The columns of plain text that come as categories only to save memory.
    packed: frozenset[int] = frozenset()

    def load(
        self, run: Sequence[Self], wanted: Sequence[tuple[int, Form]], keep: Array | None
    ) -> tuple[list[Field], list[int]]:
        series = {i: _unwrapped(self.column(i)) for i, _ in wanted}

        def categories(i: int) -> pd.CategoricalDtype | None:
            declared = series[i].dtype == "category" and i not in self.packed
            return series[i].dtype if declared else None

        return _fields(self, wanted, [series[i] for i, _ in wanted], categories, self.untyped)


@dataclass(frozen=True, kw_only=True, eq=False)
class Parquet(Part):
    """Only the columns asked for are read."""

    path: Path
    database: Database
    #: A column's levels, by its position. Pieces of a file share what this has read.
    categories: Callable[[int], pd.CategoricalDtype | None]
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
        return _fields(
            self, wanted, [column for _, column in frame.items()], self.categories, False
        )

    def estimated_rows(self) -> int:
        with _parquet(self.path) as source:
            return int(self.database.fetch(f"SELECT count(*) AS size FROM {source}")["size"][0])

    def cut(self, rows: int) -> Iterator[Self]:
        return (replace(self, limit=rows) for _ in range(0, self.estimated_rows(), rows))


def from_parquet(path: Path, database: Database) -> Parquet:
    with _parquet(path) as source, database.session() as connection:
        columns = tuple(connection.sql(f"FROM {source}").columns)
    categories = cache(partial(_stored_categories, path))
    return Parquet(columns=columns, path=path, database=database, categories=categories)


def _stored_categories(path: Path, i: int) -> pd.CategoricalDtype | None:
    """DuckDB gives a categorical column as plain values, and only PyArrow can give its levels."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        return None
    try:
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            if not (written := (file.metadata.metadata or {}).get(b"ARROW:schema")):
                return None
            field = pa.ipc.read_schema(pa.py_buffer(b64decode(written))).field(i)
            if not pa.types.is_dictionary(field.type):
                return None
            marks = b" ".join(field.metadata or ())
            # Older releases of Polars do not say that an Enum is ordered.
            ordered = field.type.ordered or b"_PL_ENUM" in marks
            # Only text keeps its order in the file. Polars' Categorical, unlike Enum, has none.
            is_text = pa.types.is_dictionary(file.schema_arrow.field(i).type)
            if b"_PL_CATEGORICAL" in marks or not is_text:
                return pd.CategoricalDtype([], ordered)
            groups = (file.read_row_group(at, [field.name]) for at in range(file.num_row_groups))
            return merged(
                pd.CategoricalDtype(chunk.dictionary.to_pylist(), ordered)
                for group in groups
                for chunk in group.column(0).chunks
            )
    except (pa.ArrowException, OSError, ValueError, IndexError):
        raise _damaged(path) from None


@contextmanager
def _parquet(path: Path) -> Iterator[str]:
    try:
        yield f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    except QueryError:
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} cannot be read as Parquet: it is damaged or another format.")


def _fields(
    part: Part,
    wanted: Sequence[tuple[int, Form]],
    series: Sequence[pd.Series],
    categories: Callable[[int], pd.CategoricalDtype | None],
    untyped: bool,
) -> tuple[list[Field], list[int]]:
    def read(i: int, form: Form, column: pd.Series) -> Field:
        field = form.of(column, untyped=untyped)
        return replace(field, categories=categories(i)) if isinstance(field, Labels) else field

    try:
        pairs = zip(wanted, series, strict=True)
        return [read(i, form, column) for (i, form), column in pairs], [len(series[0])]
    except TypeError:
        names = ", ".join(repr(part.columns[i]) for i, _ in wanted)
        raise InputError(
            f"One of the columns {names} holds lists or other nested values. Give one value a row."
        ) from None


def _unwrapped(series: pd.Series) -> pd.Series:
    """An Arrow dictionary inside pandas as pandas' own categorical."""
    if hasattr(getattr(series.dtype, "pyarrow_dtype", None), "index_type"):
        return series.array.__arrow_array__().to_pandas()
    return series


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
        if column.dtype == nw.Categorical and not frame.implementation.is_polars():
            return column.to_frame().to_pandas().iloc[:, 0]
        if column.dtype in (nw.String, nw.Categorical, nw.Enum):
            text, ordered = column.cast(nw.String), isinstance(column.dtype, nw.Enum)
            values = text.drop_nulls().unique().to_list()
            if isinstance(column.dtype, nw.Enum):
                values = list(column.dtype.categories)
            elif column.dtype == nw.Categorical:
                values.sort()  # As Polars sorts them; its codes depend on what else it has read.
            if not values:
                return pd.Series(np.full(len(text), np.nan))
            codes = text.replace_strict(values, list(range(len(values))), return_dtype=nw.Int64)
            filled = codes.fill_null(-1).to_numpy()
            return pd.Series(pd.Categorical.from_codes(filled, values, ordered))
        series = pd.Series(column.to_numpy(), copy=False)
        # NumPy has no missing integer, and an ID must not come back as 7.0.
        return series.astype("Int64") if column.dtype.is_integer() and series.hasnans else series

    packed = frozenset(i for i, kind in enumerate(frame.schema.dtypes()) if kind == nw.String)
    return Typed(columns=tuple(frame.columns), column=convert, packed=packed)
