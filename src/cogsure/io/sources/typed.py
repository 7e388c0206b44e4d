"""Columns of sources that know their types: data frames, dicts of arrays and Parquet files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsure.core.errors import InputError
from cogsure.io.sources.database import Database, QueryError, fetch, file_literal
from cogsure.io.sources.fields import Labels, Numbers, Parsed, canonical


@dataclass(frozen=True)
class TypedColumns:
    """A source whose columns come as pandas series, fetched by position."""

    names: tuple[str, ...]
    series: Callable[[Sequence[int]], list[pd.Series]]
    path: Path | None = None
    notes: tuple[str, ...] = ()
    #: Its labels are to be read as a text file's are.
    untyped: bool = False

    def where(self, row: int) -> str:
        # A file's rows count from 1, and rows in memory from 0, as Python indexes them.
        return f"{self.path}, row {row + 1}" if self.path else f"row {row}"

    def load(
        self, numbers: Sequence[int], labels: Sequence[int]
    ) -> tuple[list[Parsed], list[Labels]]:
        series = self.series([*numbers, *labels])
        try:
            return (
                [_parsed(column) for column in series[: len(numbers)]],
                [Labels.of(column, untyped=self.untyped) for column in series[len(numbers) :]],
            )
        except TypeError:
            names = ", ".join(repr(self.names[i]) for i in (*numbers, *labels))
            raise InputError(
                f"One of the columns {names} holds lists or other nested values. "
                "Give one value a row."
            ) from None


def _parsed(series: pd.Series) -> Parsed:
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype.kind == "m":
        series = series.astype(series.cat.categories.dtype)
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind == "m":
        seconds = series.astype("timedelta64[ns]").to_numpy() / np.timedelta64(1, "s")
        return Parsed(Numbers(seconds, durations=True))
    if series.dtype.kind in "fiu":
        return Parsed(Numbers(series.to_numpy(dtype=float, na_value=np.nan)))
    labels = Labels.of(series)
    # With no file to show the convention, "1,234" could be either of two numbers.
    keys = [value if "," in str(value) else canonical(value) for value in labels.values]
    values = labels.spread((key if isinstance(key, float) else np.nan for key in keys), np.nan)
    rest = series.where(np.isnan(values))
    return Parsed(Numbers(values), Labels.of(rest))


def from_memory(source: Any) -> TypedColumns:
    """Wrap a dict of arrays or any data frame, without copying it."""
    if isinstance(source, Mapping):
        return _from_series({str(name): _series(name, values) for name, values in source.items()})
    if isinstance(source, pd.DataFrame):
        # After groupby, the columns that name a cell are in the index.
        levels = [name for name in source.index.names if name and name not in source.columns]
        frame = source.reset_index(levels) if levels else source
        names = tuple(map(str, frame.columns))
        return TypedColumns(names, lambda wanted: [frame.iloc[:, i] for i in wanted])
    return _from_narwhals(source)


def _series(name: object, values: Any) -> pd.Series:
    if isinstance(values, str | int | float | timedelta | np.generic):
        values = [values]
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"Column {name!r} has shape {values.shape}; give one value a row.")
    return pd.Series(values, copy=False)


def _from_series(columns: dict[str, pd.Series]) -> TypedColumns:
    if len({len(series) for series in columns.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(series)}" for name, series in columns.items())
        raise InputError(f"The columns differ in length: {lengths}.")
    ordered = list(columns.values())
    return TypedColumns(tuple(columns), lambda wanted: [ordered[i] for i in wanted])


def _from_narwhals(source: Any) -> TypedColumns:
    import narwhals as nw  # Files and pandas never need it.

    wrapped = nw.from_native(source, pass_through=True)
    frame = wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"The data are of type {type(source).__name__}. Give a path, a pattern, a folder, a "
            "list of paths, a data frame or a dict of arrays."
        )

    def convert(name: str) -> pd.Series:
        column = frame[name]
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

    names = tuple(frame.columns)
    return TypedColumns(names, lambda wanted: [convert(names[i]) for i in wanted])


def from_parquet(path: Path, database: Database) -> TypedColumns:
    """Open a Parquet file. Only the columns asked for are read."""
    source = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    unreadable = InputError(f"{path} cannot be read as Parquet: it is damaged or another format.")
    try:
        with database.session() as connection:
            names = tuple(connection.sql(f"FROM {source}").columns)
    except QueryError:
        raise unreadable from None

    def series(wanted: Sequence[int]) -> list[pd.Series]:
        selected = ", ".join(f"#{i + 1} AS c{j}" for j, i in enumerate(wanted))
        try:
            with database.session() as connection:
                frame = fetch(connection, f"SELECT {selected} FROM {source}")
        except QueryError:
            raise unreadable from None
        return [column for _, column in frame.items()]

    return TypedColumns(names, series, path)
