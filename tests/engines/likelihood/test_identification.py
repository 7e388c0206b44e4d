"""Parameters that no responses could tell apart."""

from pathlib import Path

import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

CASES = Path(__file__).parents[2] / "cases"
# Only a·b shows, though there are more free categories than parameters.
PRODUCT = "a*b\n1-a*b\n\na*b*c\n1-a*b*c\n\nc\n1-c\n\nc\n1-c"


def counts(*values):
    return {str(place): [value] for place, value in enumerate(values, 1)}


def test_more_parameters_than_free_categories(command):
    said = command("fit", CASES / "unidentified.eqn", CASES / "unidentified.csv")[1]
    assert all(f"{name} not identified" in said for name in ("Do", "Dn", "g"))
    assert "df 0" in said
    assert "on a bound" not in said


@pytest.mark.parametrize(
    ("data", "others"),
    [
        (counts(40, 60, 12, 88, 30, 70, 30, 70), ()),
        (counts(40, 60, 40, 60, 9, 0, 9, 0), ("c on a bound",)),
    ],
)
def test_a_ridge_with_degrees_of_freedom_to_spare(data, others):
    fit, sound = (cs.fit(cs.MPT(PRODUCT, fixed=fixed), data) for fixed in ({}, {"b": 1}))
    assert fit.verdict.names == ("a not identified", "b not identified", *others)
    ends = ["estimate", "lower", "upper"]
    assert list(fit.table[ends].iloc[2]) == pytest.approx(list(sound.table[ends].iloc[1]), abs=0.01)
    assert list(fit.statistics.iloc[0]) == pytest.approx(list(sound.statistics.iloc[0]), abs=1e-4)
    assert fit.statistics.df[0] == 2
    assert fit.compare(sound).df[0] == 0


def test_a_sound_model_on_a_bound_is_not_accused():
    model = cs.MPT.from_eqn(CASES / "unidentified.eqn", "Do = Dn")
    fit = cs.fit(model, {"hit": [50], "miss": [0], "fa": [10], "cr": [40]})
    assert fit.verdict.names == ("g on a bound",)


def test_each_cell_is_judged_by_the_trees_that_it_saw():
    model = cs.MPT("d + (1-d)*g\n(1-d)*(1-g)\n\ng\n1-g")
    data = {"id": [1, 2], "1": [40, 40], "2": [10, 10], "3": [10, 0], "4": [40, 0]}
    fit = cs.fit(model, data, by="id")
    assert ["d not identified" in note for note in fit.table.notes[::2]] == [False, True]
    assert list(fit.statistics.df) == [0, 0]
