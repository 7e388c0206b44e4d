"""A categorical column keeps its order, and stays categorical, from any source to any result."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.io.sources.categories import merged
from cogsure.io.sources.rows import pieces

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
LOADS = ["low", "mid", "high"]


@pytest.fixture(scope="module")
def trials():
    at = {"subject": np.repeat(range(10), 3), "load": LOADS * 10, "drift": [1, 1.5, 2] * 10}
    found = cs.simulate(cs.DDM(), 60, at | {"boundary": 1.2, "ndt": 0.3}, rng=0)[::-1]
    kind = pd.CategoricalDtype(["low", "unused", "mid", "high"], ordered=True)
    return found.astype({"load": kind}).reset_index(drop=True)


def in_polars(frame):
    return pl.from_pandas(frame.astype({"load": str})).cast({"load": pl.Enum(LOADS)})


def written(write):
    return lambda frame: (write(frame, "t.parquet"), "t.parquet")[1]


def a_file_a_level(frame):
    for at, lacking in enumerate(["mid", "low", "high"]):
        part = frame[(frame.subject % 3 == at) & (frame.load != lacking)]
        part.assign(load=part.load.cat.remove_unused_categories()).to_parquet(f"{at}.parquet")
    return "*.parquet"


SOURCES = {
    "pandas": lambda frame: frame,
    "dict": lambda frame: {name: column.array for name, column in frame.items()},
    "arrow": pa.table,
    "pandas on arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": in_polars,
    "parquet": written(lambda frame, path: frame.to_parquet(path, row_group_size=50)),
    "parquet of polars": written(lambda frame, path: in_polars(frame).write_parquet(path)),
    "files that each lack a level": a_file_a_level,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_trend_follows_the_levels(trials, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = cs.fit(cs.DDM(), SOURCES[kind](trials), formula="C(load, contr.poly)", participant=False)
    assert list(fit.summaries.load) == list(fit.table.load.cat.categories) == LOADS
    assert fit.table.load.cat.ordered
    assert fit.effects.estimate[1] == pytest.approx(0.5**0.5, abs=0.2)


def test_the_order_outlasts_where_join_and_pieces(trials, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 500)
    trials.to_parquet(path := tmp_path / "t.parquet")
    people = pd.DataFrame({"subject": range(10), "dose": pd.Categorical([1, 5] * 5, [5, 1])})
    fit = cs.fit(cs.DDM(), path, formula="load + dose", join=people, where="load != 'low'")
    assert list(fit.effects.term[:3]) == ["Intercept", "load[T.high]", "dose[T.1]"]


@pytest.mark.parametrize("kind", ["pandas", "arrow", "pandas on arrow", "parquet"])
def test_numbers_stay_categories(trials, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = SOURCES[kind](trials.assign(load=trials.load.cat.rename_categories([2, 3, 4, 10])))
    fit = cs.fit(cs.DDM(), data, formula="load", participant=False)
    assert list(fit.effects.term[:3]) == ["Intercept", "load[T.4]", "load[T.10]"]


def test_plain_text_and_numbers_are_not_categorical(read, trials, tmp_path):
    plain = trials.astype({"load": str})
    plain.to_csv(tmp_path / "t.csv")
    plain.to_parquet(tmp_path / "t.parquet")
    for source in (
        tmp_path / "t.csv",
        tmp_path / "t.parquet",
        pl.from_pandas(plain),
        pa.table(plain),
    ):
        keys = read(source, by=["subject", "load"]).keys
        assert "category" not in map(str, keys.dtypes)
        assert list(keys.load[:3]) == sorted(LOADS)


def test_a_categorical_of_polars_is_in_the_order_that_polars_sorts_it(read, trials, tmp_path):
    frame = in_polars(trials).cast({"load": pl.String}).cast({"load": pl.Categorical})
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert list(read(source, by=["load"]).keys.load.cat.categories) == sorted(LOADS)


def test_parquet_is_read_without_pyarrow(read, trials, tmp_path, monkeypatch):
    trials.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert list(read(tmp_path / "t.parquet", by=["load"]).keys.load) == sorted(LOADS)


def test_every_result_takes_categorical_keys(trials, tmp_path):
    data = trials.assign(subject=pd.Categorical(trials.subject, range(9, -1, -1)))
    data.loc[:4, "load"] = np.nan
    fit = cs.fit(cs.DDM(), data, formula="load")
    assert list(fit.shrunken.subject.unique()) == list(range(9, -1, -1))
    assert fit.exclusions.query("reason == 'no cell label'").n.sum() == 5
    assert [label.get_text() for label in fit.plot().axes[0].get_xticklabels()] == LOADS
    assert list(fit.reliability().table.condition[:4]) == [*LOADS, "mid - low"]
    cs.save(fit, tmp_path / "fit.cogsure")
    assert list(cs.load(tmp_path / "fit.cogsure").table.load.cat.categories) == LOADS


@given(st.permutations("abcdef"), st.lists(st.sets(st.sampled_from("abcdef")), min_size=1))
def test_a_merged_order_agrees_with_each_piece(order, subsets):
    given = [[level for level in order if level in subset] for subset in subsets]
    levels = merged(pd.CategoricalDtype(piece) for piece in given).categories
    assert [[level for level in levels if level in piece] for piece in given] == given


def test_pieces_that_contradict_each_other_are_not_ordered():
    found = merged(pd.CategoricalDtype(list(order), True) for order in ("ba", "abc"))
    assert (list(found.categories), found.ordered) == (["b", "a", "c"], False)
