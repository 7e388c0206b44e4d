"""Row filters, joined tables and files that differ, as `fit` sees them."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.io.sources.rows.selection import select
from cogsure.io.sources.table import read_table
from cogsure.results.text.reading import lines

ROWS = """n,kind,block,key resp.rt,ok,id
0,intro,,"hello, you",,007
1,test,1,0.5,true,007
2,test,2,0.6,false,7
3,it's,3,0.7,TRUE,8
"""


def kept(source, where=None, join=None):
    return select(source, where, join).whole


@pytest.fixture
def rows(tmp_path):
    (path := tmp_path / "rows.csv").write_text(ROWS)
    return path


@pytest.fixture
def trials():
    at = {"subject": ["007", "008", "009"], "drift": [1, 1.5, 2], "boundary": 1.2, "ndt": 0.3}
    return cs.simulate(cs.DDM(), 150, at=at, rng=0)[["subject", "rt", "correct"]].round(4)


@pytest.fixture
def folder(trials, tmp_path):
    (path := tmp_path / "study").mkdir()
    for name, own in trials.groupby("subject"):
        own.to_csv(path / f"{name}_task.csv", index=False)
    return path


def fit(data, **options):
    return cs.fit(cs.DDM(), data, rng=0, workers=1, **options)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("kind == 'test' and block > 1", [2]),
        ("kind != 'test'", [0, 3]),
        ('kind in ["it\'s", "intro"] or 1 >= block', [0, 1, 3]),
        ("block not in (1, 3)", [0, 2]),
        ("1 < block <= 3", [2, 3]),
        ("ok", [1, 3]),
        ("not (ok or block > 1)", [0]),
        ("not ok", [0, 2]),
        ("ok == false", [2]),
        ("block is None", [0]),
        ("block != ''", [1, 2, 3]),
        ("`key resp.rt` < 0.65", [1, 2]),
        ("id == '007'", [0, 1]),
        ("n == block", [1, 2, 3]),
        ("file == 'rows' and n > -1", [0, 1, 2, 3]),
        ({"kind": "test", "block": [2, 3]}, [2]),
    ],
)
def test_conditions(rows, where, expected):
    table = (selection := select(rows, where)).whole
    assert table.numbers("n").values.tolist() == expected
    assert table.where(0).endswith(f"line {expected[0] + 2}")
    assert f"{4 - len(expected)} of 4 rows left out" in lines(selection.notes)[0]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("kind == 'tset'", "keeps none.*'intro', 'test'"),
        ("block > 9", "keeps none.*1, 2, 3"),
        ("kind == test", "no column 'test'.*quotes"),
        ("kind = 'test'", "cannot be read"),
        ("len(kind) > 1", "cannot be read"),
        ("", "cannot be read"),
        ("kind", "true or false"),
        ("kind > 'a'", "compare numbers"),
        ("not " * 30 + "ok", "nested"),
        ("ok or " * 2000 + "ok", "10,000 characters"),
    ],
)
def test_bad_conditions(rows, where, message):
    with pytest.raises(InputError, match=message):
        kept(rows, where)


def test_rows_left_out_are_not_checked(trials, tmp_path):
    extra = pd.DataFrame({"subject": "x", "rt": ["Welcome", "1,234"], "correct": "skip"})
    pd.concat([extra, trials]).to_csv(path := tmp_path / "all.csv", index=False)
    found = fit(path, by="subject", where="subject != 'x'")
    pd.testing.assert_frame_equal(found.table, fit(trials, by="subject").table)


def test_joined_columns_group_and_filter(folder, trials):
    people = {
        "subject": ["009", "007", "008", "010"],
        "group": list("abab"),
        "age": [20, 30, 40, 9],
    }
    found = fit(folder, by="group", join=people, where="age >= 30")
    own = trials[trials.subject != "009"]
    expected = fit(own.assign(group=np.where(own.subject == "007", "b", "a")), by="group")
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert any("1 row of the joined table matched none" in line for line in found.reading)


def test_ids_match_as_typed(folder):
    people = {"subject": ["7", "008", "009"], "group": list("aab")}
    with pytest.warns(CogsureWarning, match="150 rows with no match"):
        found = fit(folder, by=["subject", "group"], join=people)
    assert any("it has IDs like '007'" in line for line in found.reading)
    assert found.exclusions.query("subject == '007'").n.tolist() == [150]
    with pytest.raises(InputError, match=r"No row.*look alike"):
        fit(folder, join={"subject": [7, 8, 9], "group": list("aab")})
    with pytest.raises(InputError, match="both have '007'"):
        fit(folder, join={"subject": ["007", "007"], "group": list("ab")})
    with pytest.raises(InputError, match="one name in both"):
        fit(folder, join={"person": ["a"], "group": ["b"]})


@pytest.mark.parametrize(("column", "form"), [("file", "{}_task.csv"), ("participant_id", "{}")])
def test_join_on_the_names_of_files(folder, column, form):
    people = {column: [form.format(n) for n in ("009", "008", "007")], "age": [3, 2, 1]}
    assert kept(folder, join=people).numbers("age").values[::150].tolist() == [1, 2, 3]


def test_files_without_a_column_or_rows_are_named(folder, trials):
    (folder / "aborted.csv").write_text("subject,rt\nx,0.5\n")
    (folder / "empty.csv").write_text("")
    (folder / "header.csv").write_text("subject,rt,correct\n")
    with pytest.warns(CogsureWarning, match="no rows.*no 'correct'") as caught:
        found = fit(folder, by="subject")
    assert len(caught) == 1
    assert all(name in str(found.reading) for name in ("aborted.csv", "empty.csv", "header.csv"))
    pd.testing.assert_frame_equal(found.table, fit(trials, by="subject").table)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,0.5", "line 152 has 2"),
        ("x,oops,1", "line 152 has 'oops'"),
        ("Total,9,1", "line 152 looks"),
    ],
)
def test_a_fault_among_files_read_together_is_placed(folder, line, message):
    with (folder / "008_task.csv").open("a") as file:
        print(line, file=file)
    with pytest.raises(InputError, match=f"008_task.csv, {message}"):
        fit(folder, by="subject")


def test_files_read_together_keep_the_columns_in_their_names(tmp_path):
    for name, rows in (("a", 1), ("sub-01_run-1", 2), ("sub-02_run-3", 3)):
        (tmp_path / f"{name}.csv").write_text("rt,correct\n" + "0.5,1\n" * rows)
    table = read_table(tmp_path / "sub*")
    table.load(["run", "rt"], ["correct", "sub"])
    assert table.numbers("run").values.tolist() == [1, 1, 3, 3, 3]
    assert table.labels("sub").values == ("01", "02")
    assert len(kept(tmp_path / "sub*", "sub == '02'")) == 3
    assert "sub" in read_table(tmp_path).names
