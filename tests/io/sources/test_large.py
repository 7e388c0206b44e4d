"""Files read in pieces give what they give when read whole."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.io.sources.rows import cells, pieces


@pytest.fixture
def trials():
    at = {"subject": ["007", "8", "9", "10"], "drift": [1, 1.5, 2, 1], "boundary": 1.2, "ndt": 0.3}
    found = cs.simulate(cs.DDM(), 600, at=at, rng=0)[["subject", "rt", "correct"]]
    found = found.assign(rt=np.round(1000 * found.rt), block=np.arange(2400) % 3, said='a\n"b"')
    found.loc[::101, "rt"], found.loc[5::400, "rt"], found.loc[7::300, "rt"] = 0, 9e3, np.nan
    return found


def in_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 1000)


def fit(data, **options):
    return cs.fit(cs.DDM(), data, rng=0, workers=1, **options)


def save(trials, path):
    if path.suffix == ".parquet":
        duckdb.from_df(trials.astype({"subject": object, "said": object})).write_parquet(str(path))
    elif path.suffix:
        trials.to_csv(path, index=False)
    else:
        path.mkdir()
        for i in range(8):
            trials[300 * i : 300 * i + 300].to_csv(path / f"run-{i}.csv", index=False)
    return path


@pytest.mark.parametrize("name", ["a.csv", "run-1.csv.gz", "run-1.parquet", "folder"])
@pytest.mark.parametrize(
    "options",
    [
        {"participant": False},
        {"formula": "~ block"},
        {
            "by": "group",
            "participant": False,
            "where": "subject != '007' and block > 0",
            "join": {"subject": ["8", "9", "10", "11"], "group": list("abab")},
        },
    ],
)
def test_pieces_give_the_same_fit(trials, tmp_path, monkeypatch, name, options):
    path = save(trials, tmp_path / name)
    whole = fit(path, **options)
    in_pieces(monkeypatch)
    streamed = fit(path, **options)
    assert whole._cells.data.on_disk is None
    assert streamed._cells.data.on_disk
    pd.testing.assert_frame_equal(streamed.table, whole.table, check_exact=True)
    pd.testing.assert_frame_equal(streamed.exclusions, whole.exclusions)
    assert streamed.reading == whole.reading


@pytest.mark.parametrize(("column", "value"), [("rt", "oops"), ("correct", "maybe"), ("rt", "inf")])
def test_a_late_fault_is_placed(trials, tmp_path, monkeypatch, column, value):
    trials = trials.drop(columns="said").astype({column: object})
    trials.loc[2201, column] = value
    in_pieces(monkeypatch)
    with pytest.raises(InputError, match=r"a\.csv, line 2203 has"):
        fit(save(trials, tmp_path / "a.csv"), where="block > 0")


def test_units_that_differ_between_pieces_are_refused(trials, tmp_path, monkeypatch):
    trials.loc[2000:, "rt"] /= 1000
    in_pieces(monkeypatch)
    with pytest.raises(InputError, match=r"units of .* differ"):
        fit(save(trials, tmp_path / "a.parquet"))


def test_a_file_without_a_column_is_left_out(trials, tmp_path, monkeypatch):
    folder = save(trials, tmp_path / "folder")
    trials.drop(columns="correct").to_csv(folder / "!first.csv", index=False)
    in_pieces(monkeypatch)
    with pytest.warns(CogsureWarning, match="1 of 9 files left out"):
        assert fit(folder).table.n[0] == fit(trials, participant=False).table.n[0]


def test_too_many_cells_are_refused(trials, monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 11)
    with pytest.raises(InputError, match="more than 11 cells"):
        fit(trials, by=["subject", "block"])
