import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cogsure.core.errors import InputError
from cogsure.io.columns.request import Request
from cogsure.io.dataset import plan_reading, read_dataset
from cogsure.io.sources.rows.selection import select
from cogsure.models.memory.source_monitoring import SourceMonitoring
from cogsure.models.perception.sdt import SDT
from tests.io.reader import read_rows

COUNTS = "id,hits,misses,FA,CR\na,3,1,0,4\nb,2,2,1,3\na,4,0,2,2\n"


def test_rows_of_a_cell_are_summed_and_reported(save):
    found = read_rows(save(COUNTS), SDT.layouts, by=["id"])
    assert_array_equal(list(found.values.values()), [[7, 2], [1, 2], [2, 1], [6, 3]])
    assert_array_equal(found.cell, [0, 1])
    with read_dataset(plan_reading(select(save(COUNTS)), SDT.layouts, Request(["id"]))) as data:
        assert data.where(1).endswith("line 3")
    assert "summed: 2 rows into 1" in found.reading[-1]
    pooled = read_rows(save(COUNTS), SDT.layouts)
    assert_array_equal(pooled.values["hits"], [9])
    assert "all 3 rows were summed" in pooled.reading[-1]


def test_an_empty_count_is_not_taken_for_zero(save):
    found = read_rows(save(COUNTS.replace("4,0,2", "4,,2")), SDT.layouts, by=["id"])
    assert_array_equal(found.values["misses"], [np.nan, 2])
    assert "line 4" in found.reading[-1]


@pytest.mark.parametrize("value", ["-1", "0.75"])
def test_a_sum_does_not_hide_an_impossible_count(save, value):
    with pytest.raises(InputError, match=f"line 4 has {value} in column 'hits'"):
        read_rows(save(COUNTS.replace("a,4", f"a,{value}")), SDT.layouts)


@pytest.mark.parametrize(
    "pair", ["1/0", "Old/NEW", "present/absent", "signal/noise", "target/lure", "yes/no", "y/n"]
)
def test_the_words_of_detection(pair):
    yes, no = pair.split("/")
    found = read_rows({"signal": [yes, no, no], "response": [no, yes, "NA"]}, SDT.layouts)
    assert_array_equal(list(found.values.values()), [[1, 0, 0], [0, 1, np.nan]])


def test_words_of_detection_and_of_accuracy_stay_apart(read):
    with pytest.raises(InputError, match="which means correct"):
        read({"rt": [0.5, 0.6], "correct": ["old", "new"]})
    trials = {"signal": [1, 0], "response": ["wrong", "right"]}
    with pytest.raises(InputError, match="which means yes"):
        read_rows(trials, SDT.layouts)
    found = read_rows(trials, SDT.layouts, coding={"response": "wrong"})
    assert_array_equal(found.values["response"], [1, 0])


def test_categories_by_name_initial_or_coding():
    trials = {"source": ["A", "b ", "New", "n"], "response": [2, 1, 0, -999]}
    for coding in ("1,2,0", [1, 2, 0]):
        found = read_rows(trials, SourceMonitoring.layouts, coding={"response": coding})
        assert_array_equal(list(found.values.values()), [[0, 1, 2, 2], [1, 0, 2, np.nan]])
    assert found.reading[-1].endswith("1 = a; 2 = b; 0 = new; -999 = missing")
    with pytest.raises(InputError, match=r"has 2 .* --coding response=X,Y,Z"):
        read_rows(trials, SourceMonitoring.layouts)
    for coding in ("1,2", "1,1,0", 1):
        with pytest.raises(InputError, match="The coding for 'response'"):
            read_rows(trials, SourceMonitoring.layouts, coding={"response": coding})
