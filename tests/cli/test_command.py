from pathlib import Path

import pandas as pd
import pytest

import cogsure as cs

EXAMPLE = Path(__file__).parents[2] / "examples" / "trials.csv"


def test_fit_writes_the_table_of_the_library_call(command):
    pd.read_csv(EXAMPLE).rename(columns={"rt": "time, s"}).to_csv("in.csv", index=False)
    status, out, _ = command(
        *("fit", "ddm", "in.csv", "--by", "subject,condition", "--column", "rt=time, s"),
        *("--noise", 0.1, "--out", "out.csv", "--exclusions", "left.csv", "--plot", "plot.svg"),
    )
    assert status == 0
    assert "noise 0.1" in out
    expected = cs.fit(cs.DDM(noise=0.1), EXAMPLE, by=["subject", "condition"]).table
    pd.testing.assert_frame_equal(
        pd.read_csv("out.csv", na_filter=False), expected, check_dtype=False
    )
    assert pd.read_csv("left.csv").n.sum() == 3
    assert "<svg" in Path("plot.svg").read_text()


def test_simulate_writes_trials(command):
    at = "drift=-1,boundary=1.2,ndt=0.3"
    assert command("simulate", "ddm", 50, "--at", at, "--rng", 0, "--out", "t.csv")[0] == 0
    expected = cs.simulate(cs.DDM(), 50, {"drift": -1, "boundary": 1.2, "ndt": 0.3}, rng=0)
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("content", "extra", "cause"),
    [
        ("time,correct\n0.5,1\n", [], "'rt'"),
        ("rt,correct\n0.5,1\nslow,1\n", [], "'slow'"),
        ("", [], "empty"),
        ("n,accuracy,mean_rt,var_rt\n100,1.2,0.5,0.04\n", [], "accuracy is 1.2 at in.csv, line 2"),
        ("n,accuracy,mean_rt,var_rt\n100,0.8,0.5,-0.04\n", [], "var_rt is -0.04"),
        ("rt,correct\n0.5,1\n0.6,2\n", [], "--coding"),
        ("rt,correct\n0.5,1\n", ["--plot", "p.bmp"], ".png"),
        ("rt,correct\n0.5,1\n", ["--plot", "no/p.png"], "does not exist"),
        ("rt,correct\n0.5,1\n", ["--exclusions", "in.csv"], "overwrite an input"),
        ("rt,correct\n0.5,1\n", ["--column", "rt"], "NAME=VALUE"),
        ("rt,correct\n0.5,1\n", ["--rng", "-1"], "rng"),
        ("rt,correct\n0.5,1\n", ["--bye"], "--bye"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(command, content, extra, cause):
    Path("in.csv").write_text(content)
    status, out, error = command("fit", "ddm", "in.csv", "--out", "out.csv", *extra)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("study", "options", "cells"),
    [
        ("speed_acc", ["--by", "id,condition", "--column", "stimulus=stim_cat"], 34),
        ("cavanagh2011", ["--by", "subj_idx,stim"], 42),
    ],
)
def test_public_studies(command, public_data, study, options, cells):
    assert (
        command("fit", "ddm", public_data / study / "trials.csv", *options, "--out", "o.csv")[0]
        == 0
    )
    table = pd.read_csv("o.csv")
    assert len(table) == 3 * cells
    assert table.estimate.between(table.lower, table.upper).all()
