"""Designs and responses for likelihood models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.io.columns import planned
from cogsure.io.columns.stimuli import Columns
from cogsure.io.sources.table import read_table
from cogsure.models.base.table import TableModel
from cogsure.models.choice.cpt import CPT
from cogsure.models.memory.mpt import MPT
from cogsure.models.perception.gcm import GCM
from tests.io.reader import read_rows


class Uses(TableModel):
    name = "the model"

    def __init__(self, *columns, kind="binary", categories=()):
        super().__init__([Quantity("a")])
        self.columns, self.response = columns, Column("response", kind, levels=categories)

    def stimuli(self, table):
        return {name: table[name] for name in self.columns}


X = Uses("x")
COLOURS = Uses("x", kind="category", categories=("red", "green"))
TREES = MPT("old hit d\nold miss 1-d\nnew fa g\nnew cr 1-g")
SHARED = MPT("old yes d\nold no 1-d\nnew yes g\nnew no 1-g")
CASES = MPT("t Aa d\nt AA 1-d")


def read_design(model, source, columns=None):
    return planned.read_design(model.layouts[0], model.name, source, columns)


def read_responses(model, source, columns=None, **options):
    return read_rows(source, model.layouts, columns=columns, **options)


def tally(model, source, **options):
    """Counts by (cell, the stimulus's values, response), with None for what is missing."""
    seen = read_responses(model, source, **options)
    totals = {}
    for cell, i, response, count in zip(seen.cell, *seen.values.values(), strict=True):
        shown = [None if i < 0 else values[i] for values in seen.stimuli.values()]
        key = (cell, *shown, None if np.isnan(response) else response)
        totals[key] = totals.get(key, 0) + count
    return {key: count for key, count in totals.items() if count}


def test_columns_are_numbers_or_text_and_load_only_when_used(save):
    path = save("A X1;Kind;Gain;junk;amt\n-999;none;TRUE;1;1\n;NA;false;2;2\n0,5; b ;;oops;3\n")
    view = Columns(read_table(path), {"amount": "AMT"})
    view.preload()
    assert list(view) == ["a_x1", "kind", "gain", "junk", "amount"]
    assert "junk" in view
    assert view.get("amt") is None
    np.testing.assert_array_equal(view["a_x1"], [-999, np.nan, 0.5])
    np.testing.assert_array_equal(view["gain"], [1, 0, np.nan])
    assert view["kind"].tolist() == ["none", "", "b"]
    assert view.get("amount").tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="line 4 has 'oops'"):
        view["junk"]
    with pytest.raises(InputError, match=r"Near matches: 'A X1'.*--column a_x2=NAME"):
        view["a_x2"]


def test_a_fault_in_an_unused_column_does_not_matter(save):
    path = save(b'x,note,note,cost\n1,caf\xe9,a,"1,234"\n2,b,c,0.5\n')
    assert read_design(X, path).stimuli["x"].tolist() == [1, 2]


def test_a_design_sums_the_trials_of_equal_stimuli():
    plan = read_design(X, {"x": [5, 2, 5, 7], "n": [1, 2, 3, 0]}, {"trials": "n"})
    assert plan.stimuli["x"].tolist() == [2, 5, 7]
    assert plan.counts.tolist() == [2, 4, 0]
    assert plan.rows.tolist() == [1, 0, 1, 2]
    assert plan.repeats.tolist() == [1, 2, 3, 0]
    assert read_design(X, {"x": [5, 2, 5]}).counts.tolist() == [1, 2]
    assert read_design(Uses(), 40).counts.tolist() == [40]


@pytest.mark.parametrize(
    ("design", "trials"),
    [
        (np.int64(30), [30, 30]),
        ({"Old": 10, "new": 20}, [20, 10]),
        ({"tree": ["old", "new", "old"], "trials": [4, 0, 6]}, [0, 10]),
    ],
)
def test_the_design_of_a_tree_model(design, trials):
    plan = read_design(TREES, design)
    assert plan.stimuli["tree"].tolist() == ["new", "old"]
    assert plan.counts.tolist() == trials


@pytest.mark.parametrize(
    ("model", "design", "message"),
    [
        (X, 100, "needs to know the stimuli"),
        (X, {"x": [1, 2], "trials": [1, 2.5]}, "row 1 has 2.5"),
        (X, {"x": [1, 2], "trials": [1, -1]}, "row 1 has -1"),
        (X, {"x": [1, 2], "trials": [1, None]}, "row 1 has no usable number"),
        (TREES, 0, "no trials"),
        (TREES, 2.5, "whole and not negative"),
        (TREES, float("nan"), "whole and not negative"),
        (TREES, {"old": 5}, "no trials for tree 'new'"),
        (TREES, {"old": 5, "lure": 5}, "names 'lure'"),
        (TREES, {"tree": ["old", "new", None]}, "row 2 names no tree"),
    ],
)
def test_bad_designs(model, design, message):
    with pytest.raises(InputError, match=message):
        read_design(model, design)


@pytest.mark.parametrize("reader", [read_design, read_responses])
def test_a_role_that_nothing_uses_is_refused(reader):
    with pytest.raises(InputError, match="names the role 'z'"):
        reader(X, {"x": [1], "y": [2], "response": [1]}, columns={"z": "y"})


@pytest.mark.parametrize(
    ("responses", "coding"),
    [
        ([1, 0, 1, None], None),
        ([True, False, True, None], None),
        (["Yes", "no", "yes", "timeout"], None),
        ([2, 1, 2, -999], {"response": 2}),
    ],
)
def test_binary_trials(responses, coding):
    data = {"x": [3, 3, 3, 4], "response": responses}
    assert tally(X, data, coding=coding) == {(0, 3, 1): 2, (0, 3, 0): 1, (0, 4, None): 1}


def test_binary_counts_and_their_gaps():
    data = {"x": [1, 1, 2, 3], "response": [5, 1, None, 2], "trials": [8, 2, 8, None]}
    assert tally(X, data) == {(0, 1, 1): 6, (0, 1, 0): 4, (0, 2, None): 8, (0, 3, None): 1}


def test_a_trial_number_does_not_pass_for_a_total():
    data = {"x": [1, 1, 1], "response": [1, 0, 1], "trials": [1, 2, 3]}
    with pytest.raises(InputError, match="never exceeds 1"):
        read_responses(X, data)
    assert tally(X, data, columns={"trials": "trials"}) == {(0, 1, 1): 2, (0, 1, 0): 4}


def test_instruction_screens_are_missing_and_errors_keep_their_line(save):
    rows = "x,category,response\n,,\n,,none\n1,A,\n2,B,\n3,,a\n"
    model = GCM(["x"])
    assert tally(model, save(rows)) == {
        (0, None, None, None): 1,
        (0, 1, "A", None): 1,
        (0, 2, "B", None): 1,
        (0, 3, "", 1): 1,
    }
    with pytest.raises(InputError, match=r"x is empty in .*trials.csv, line 7"):
        read_responses(model, save(rows + ",A,b\n"))


def test_numbers():
    model = Uses("x", kind="number")
    data = {"x": [1, 1, 2], "response": [0.5, -999, 3]}
    assert tally(model, data) == {(0, 1, 0.5): 1, (0, 1, None): 1, (0, 2, 3): 1}
    assert (0, 1, -999) in tally(model, data | {"response": [-1200, -999, 3]})


def test_labels_and_counts_of_categories_agree():
    expected = {(0, 1, 0): 2, (0, 2, 1): 1}
    assert tally(COLOURS, {"x": [1, 1, 2], "response": ["red", " RED", "green"]}) == expected
    assert tally(COLOURS, {"Green": [0, 1], "x": [1, 2], "red": [2, 0]}) == expected
    keys = {"x": [1, 2], "response": ["f", "j"], "n": [2, 1]}
    assert tally(COLOURS, keys, coding={"response": "f,j"}, columns={"trials": "n"}) == expected


def test_categories_that_differ_only_in_case():
    assert tally(CASES, {"AA": [1], "Aa": [2]}) == {(0, "t", 0): 2, (0, "t", 1): 1}
    assert tally(CASES, {"response": ["Aa", "AA", "Aa"]}) == {(0, "t", 0): 2, (0, "t", 1): 1}


def test_a_category_that_two_trees_share():
    expected = {(0, "old", 0): 1, (0, "new", 2): 1, (0, "new", None): 1}
    data = {"tree": ["old", "new", "new"], "response": ["yes", "Yes", None]}
    assert tally(SHARED, data) == expected


def test_numbered_trees_and_categories(save):
    model = MPT("1 1 a\n1 2 1-a\n2 3 b\n2 4 1-b")
    assert tally(model, save("id,4,3,2,1\n7,0,0,5,0\n")) == {(0, "1", 1): 5}
    assert tally(model, {"tree": [1.0, 2.0], "response": [2.0, 3.0]}) == {
        (0, "1", 1): 1,
        (0, "2", 2): 1,
    }
    assert read_design(model, {1: 5, 2: 6}).counts.tolist() == [5, 6]


def test_every_cell_lists_every_tree():
    seen = read_responses(TREES, {"id": [1, 2], "response": ["hit", "cr"]}, by=["id"])
    assert set(zip(seen.cell, seen.values["stimulus"], strict=True)) == {
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    }
    assert seen.values["count"].sum() == 2


def test_an_empty_count_is_never_zero():
    data = {"id": [1, 2], "hit": [7, 7], "miss": [None, 3], "fa": [2, None], "cr": [8, None]}
    assert tally(TREES, data, by=["id"]) == {
        (0, "old", None): 8,
        (0, "new", None): 10,
        (1, "old", 0): 7,
        (1, "old", 1): 3,
        (1, "new", None): 2,
    }
    assert "an empty count" in " ".join(read_responses(TREES, data).reading)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (X, {"x": [1, 2], "response": [1, 2]}, {}, "--coding response=VALUE"),
        (X, {"x": [1], "response": [1]}, {"coding": {"x": 1}}, "applies to 'response'"),
        (X, {"x": [1], "choice": [1]}, {}, "--column response=NAME"),
        (X, {"x": [1], "response": [9], "trials": [8]}, {}, "9 out of 8"),
        (X, {"x": [1], "response": [1], "trials": [0]}, {}, "1 out of 0"),
        (X, {"x": [1], "response": [0.75], "trials": [8]}, {}, "not a rate"),
        (X, {"x": [1], "response": ["yes"], "trials": [8]}, {}, "holds words"),
        (COLOURS, {"x": [1], "red": [3], "green": [4], "trials": [8]}, {}, "add up to 7"),
        (COLOURS, {"x": [1], "response": ["blue"]}, {}, "row 0 has 'blue'"),
        (CASES, {"AA": [1], "aa": [2]}, {}, "no column 'Aa'"),
        (CASES, {"n": [1]}, {"columns": {"Aa": "n", "AA": "n"}}, "to both"),
        (CASES, {"response": ["aa"]}, {}, "has 'aa'"),
        (SHARED, {"response": ["yes"]}, {}, "'old_yes'"),
        (TREES, {"tree": ["new"], "response": ["hit"]}, {}, "put it in tree 'old'"),
        (TREES, {"hit": [1], "miss": [1], "fa": [1]}, {}, "no column 'cr'"),
        (TREES, {"response": [None]}, {}, "No row"),
    ],
)
def test_bad_responses(model, data, options, message):
    with pytest.raises(InputError, match=message):
        read_responses(model, data, **options)


@given(st.permutations(range(12)))
def test_row_order_does_not_matter(order):
    data = pd.DataFrame(
        {"id": [2, 1, 3] * 4, "x": [0.0, 5, -0.0, 1] * 3, "response": [1, 0, None, 1, 1, 0] * 2}
    )
    assert tally(X, data.iloc[order], by=["id"]) == tally(X, data, by=["id"])


def test_public_choices(public_data):
    path = public_data / "glockner_pachur2012" / "choices.csv"
    read = read_responses(CPT(), path, by=["participant"], columns={"response": "chose_a"})
    seen, frame = read, pd.read_csv(path)
    assert (
        np.bincount(seen.cell, seen.values["response"]).tolist()
        == frame.groupby("participant").chose_a.sum().tolist()
    )
    np.testing.assert_array_equal(seen.stimuli["b_x2"][seen.values["stimulus"]], frame.b_x2)


def test_public_counts(public_data):
    folder = public_data / "kruschke1993"
    frame = pd.read_csv(folder / "condition4_counts.csv").merge(pd.read_csv(folder / "stimuli.csv"))
    columns = {"response": "n_A", "trials": "n_trials", "category": "cond4"}
    seen = read_responses(GCM(["position", "height"]), frame, columns=columns)
    assert (seen.values["response"] @ seen.values["count"], seen.values["count"].sum()) == (
        frame.n_A.sum(),
        40 * 64,
    )


def test_a_point_that_may_mark_thousands_is_refused(save):
    with pytest.raises(InputError, match=r"line 3: the point in -1\.000"):
        read_design(X, save("x;p\n470;0,5\n-1.000;0,5\n"))
    for other in ("0.470", "0", "-999", "470.500"):
        assert 1.25 in read_design(X, save(f"x;p\n{other};1\n1.250;1\n")).stimuli["x"]
