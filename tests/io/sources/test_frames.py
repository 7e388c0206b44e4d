"""Data in memory, and the cells that rows fall into."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cogsure.core.errors import InputError

COLUMNS = {
    "id": [10, 2, None],
    "group": ["007", None, "7"],
    "rt": [timedelta(milliseconds=500), None, timedelta(seconds=30)],
    "correct": [True, False, None],
}
FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "categorical": lambda c: pd.DataFrame(c).astype("category"),
    "indexed": lambda c: pd.DataFrame(c).set_index(["id", "group"]),
    "pandas on arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars categorical": lambda c: pl.DataFrame(c).cast({"group": pl.Categorical}),
    "lazy": pl.LazyFrame,
    "pyarrow": pa.table,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_agrees(read, kind):
    data = read(FRAMES[kind](COLUMNS), by=["id", "group"])
    assert_array_equal(data.values["rt"], [0.5, np.nan, 30])
    assert_array_equal(data.values["correct"], [1, 0, np.nan])
    assert_array_equal(data.cell, [1, 0, 2])
    assert data.keys["id"][:2].tolist() == [2, 10]
    assert data.keys["group"][1:].tolist() == ["007", "7"]
    assert data.keys.isna().to_numpy().tolist() == [[False, True], [False, False], [True, False]]


def test_parquet_keeps_its_types(read, tmp_path):
    pl.DataFrame(COLUMNS | {"rt": [500, None, 700]}).write_parquet(tmp_path / "a.parquet")
    data = read(tmp_path / "a.parquet", by=["group"])
    assert_array_equal(data.values["rt"], [0.5, np.nan, 0.7])
    assert_array_equal(data.values["correct"], [1, 0, np.nan])
    assert data.keys["group"][:2].tolist() == ["007", "7"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"rt": [0.5, "slow"], "correct": [1, 0]}, "row 1 has 'slow'"),
        ({"rt": ["1,234"], "correct": [1]}, "row 0 has '1,234'"),
        ({"rt": [0.5], "correct": [1, 0]}, "differ in length"),
        ({"rt": np.ones((2, 2)), "correct": [1, 0]}, "shape"),
        ({"rt": [[0.5]], "correct": [1]}, "nested"),
        ({"rt": [], "correct": []}, "no rows"),
        ({"rt": [True], "correct": [1]}, "True"),
        (pd.DataFrame([[0.5, 0.6, 1]], columns=["rt", "rt", "correct"]), "each called 'rt'"),
    ],
)
def test_bad_frames(read, source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        (["10", "2", "2.0"], [2, 10]),
        (["0.5", "-1", "10"], [-1.0, 0.5, 10.0]),
        (["1e-05", "-.5", "+2", "1.5E2"], [-0.5, 1e-05, 2.0, 150.0]),
        (["007", "7", "10"], ["007", "7", "10"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1e3", "12345678901234567"], ["1e3", "12345678901234567"]),
        (["None", "p10 ", "p10", "P2"], ["None", "P2", "p10"]),
    ],
)
def test_keys_from_a_file(read, save, typed, keys):
    path = save("ID,rt,correct\n" + "".join(f"{key},0.5,1\n" for key in typed))
    assert repr(read(path, by=["id"]).keys["id"].tolist()) == repr(keys)


def test_without_keys_there_is_one_cell(read):
    data = read({"rt": [0.5, 0.6], "correct": [1, 0]})
    assert (data.keys.shape, data.cell.tolist(), data.paths) == ((1, 0), [0, 0], ())


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-5, 30), st.integers(0, 30)), min_size=1, max_size=40))
def test_cells_are_the_sorted_distinct_keys(read, rows):
    frame = pd.DataFrame([(a, f"p{b}") for a, b in rows], columns=["a", "b"])
    data = read(frame.assign(rt=0.5, correct=1), by=["a", "b"])
    assert data.keys.to_numpy().tolist() == [[a, f"p{b}"] for a, b in sorted(set(rows))]
    assert data.keys.iloc[data.cell].to_numpy().tolist() == frame.to_numpy().tolist()


def test_labels_that_look_alike_are_pointed_out(read, save):
    labels = ["speed", "Speed.", "caf\u00e9", "cafe\u0301"]
    data = read(save("c,rt,correct\n" + "".join(f"{c},0.5,1\n" for c in labels)), by=["c"])
    assert data.keys["c"].tolist() == ["caf\u00e9", "speed", "Speed."]
    assert data.reading[-1].startswith("c: 'speed', 'Speed.' look alike")
