"""What a result says must be enough to report it truthfully."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

AT = {"drift": 1.8, "boundary": 1.3, "ndt": 0.3}


def study(people=8, trials=60, **at):
    cells = {"subject": np.repeat(range(people), 2), "task": ["easy", "hard"] * people}
    return cs.simulate(cs.DDM(), trials, AT | cells | at, rng=3)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
class TestAccounts:
    def test_a_filter_is_in_the_methods_and_among_the_losses(self):
        fit = cs.fit(cs.DDM(), study(), participant="subject", where="subject != 7")
        assert "where subject != 7 (120 of 960 rows left out)" in fit.methods
        assert "No other trials were left out" in fit.methods
        assert "Left out: In reading, where subject != 7: 120 of 960" in words(fit)

    def test_a_file_left_out_does_not_pass_all_checks(self, tmp_path):
        for person, rows in study(4).groupby("subject"):
            rows = rows.drop(columns="rt") if person == 2 else rows
            rows.to_csv(tmp_path / f"{person}.csv", index=False)
        fit = cs.fit(cs.DDM(), tmp_path, by="subject")
        assert "Read with care: 1 point to weigh. 1 of 4 files left out" in words(fit)
        assert "We left out 1 of 4 files (no 'rt')" in fit.methods
        fit.report(tmp_path / "report.html")
        assert "1 of 4 files left out" in (tmp_path / "report.html").read_text("utf-8")

    def test_a_guesser_just_above_chance_is_flagged(self):
        trials = study(40).astype({"correct": bool})
        trials.loc[trials.subject == 20, "correct"] = np.arange(120) % 60 < 32
        fit = cs.fit(cs.DDM(), trials, formula="~ task", participant="subject")
        assert set(fit.table.subject[fit.table.notes.str.contains("person near chance")]) == {20}

    def test_a_long_table_names_the_flagged_cells_that_it_hides(self):
        trials = study(40, drift=0.9).astype({"correct": bool})
        trials.loc[trials.subject == 20, "correct"] = True
        fit = cs.fit(cs.DDM(), trials, by=["subject", "task"])
        assert "Flagged: perfect accuracy: subject/task 20/easy, 20/hard." in words(fit)

    @pytest.mark.parametrize("drift", [0.2, [1.5, -1.5] * 8])
    def test_nobody_is_called_a_guesser_where_most_are_near_chance(self, drift):
        fit = cs.fit(cs.DDM(), study(drift=drift), formula="~ task", participant="subject")
        assert "person near chance" not in words(fit)

    def test_terms_name_their_reference_and_warn_of_simple_effects(self):
        trials = study().assign(group=lambda rows: np.where(rows.subject < 4, "young", "old"))
        both, crossed = (
            words(cs.fit(cs.DDM(), trials, formula=f"~ task {sign} group")) for sign in "+*"
        )
        assert "drift task: hard − easy " in both
        assert "drift group: young − old " in both
        assert "drift task: hard − easy, at group = old " in crossed
        assert "not a main effect" in crossed
        assert "not a main effect" not in both


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
def test_a_guesser_is_found_in_summaries_of_counts():
    rows = {"subject": range(5), "n_trials": 100, "n_upper": [90, 88, 53, 92, 85]}
    fit = cs.fit(
        cs.DDM(), pd.DataFrame(rows).assign(mean_rt=0.6, var_rt=0.04), participant="subject"
    )
    assert set(fit.table.subject[fit.table.notes != ""]) == {2}


def test_truth_and_null_cannot_be_swapped_unseen():
    with pytest.raises(TypeError):
        cs.power(cs.DDM(), 80, AT, AT | {"drift": 1})
    assert "Truth: drift 1.8" in words(cs.power(cs.DDM(), 80, AT, null={"drift": 1}))


def test_the_figure_of_a_test_calls_the_null_the_null():
    (legend,) = cs.test(cs.DDM(), 80, AT, null={"drift": 1}).plot().legends
    labels = {text.get_text() for text in legend.get_texts()}
    assert "null" in labels
    assert "truth" not in labels


def test_a_small_sweep_prints_each_point():
    result = cs.sweep(cs.SDT(), 100, {"criterion": 0}, {"d_prime": [0.5, 2]})
    lines = [line.split() for line in str(result).splitlines()]
    assert ["measure", "parameter", "d_prime=0.5", "d_prime=2"] in lines
    (row,) = (line for line in lines if line[:2] == ["sd", "d_prime"])
    exact = result.table.query("measure == 'sd' and parameter == 'd_prime'").value
    assert list(map(float, row[2:])) == pytest.approx(list(exact), abs=0.001)


@pytest.mark.parametrize("verb", [["sweep"], ["calibrate", "--n-replicates", 50]])
def test_designs_are_separated_by_commas_or_spaces(command, verb):
    at = ["--at", "d_prime=1,criterion=0", *verb[1:]]
    commas = command(verb[0], "sdt", "40,80", *at)
    assert commas[0] == 0
    assert commas == command(verb[0], "sdt", 40, 80, *at)


def test_sweep_takes_a_significance_level(command):
    given = ("sweep", "sdt", 40, "--at", "d_prime=0,criterion=0", "--null", "d_prime=0")
    assert command(*given, "--significance-level", 0.5, "--out", "power.csv")[0] == 0
    power = pd.read_csv("power.csv").query("measure == 'power'").value.item()
    assert power == pytest.approx(0.5, abs=0.1)


def test_a_model_file_needs_its_variable(command):
    assert "models.py:model" in command("plan", "models.py", 40, "--at", "a=1")[2]
