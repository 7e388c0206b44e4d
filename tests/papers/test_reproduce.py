from pathlib import Path

import pandas as pd

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_papers_studies(command):
    arguments = ["--out", "t.csv", "--plot", "p.png"]
    assert command("reproduce", "ez-bootstrap", *arguments)[0] == 0
    table = pd.read_csv("t.csv").query("parameter != 'all at once'")
    first = table[table.study.str.endswith("1")]
    assert (first["summaries, published"] - first.paper).abs().max() < 1.5
    assert table["trials, calibrated"].between(93, 97).all()
    assert table["trials, published"].min() < 75


def test_reproducing_the_kl_paper(command):
    arguments = [
        "--pairs",
        EXAMPLES / "gambles.csv",
        "--n-replicates",
        3,
        "--out",
        "t.csv",
        "--plot",
        "f.png",
    ]
    assert command("reproduce", "kl", *arguments)[0] == 0
    assert sorted(path.stem for path in Path().glob("*.png")) == [
        f"f-{n}" for n in (1, 2, 4, 5, 6, 7)
    ]
    table = pd.read_csv("t.csv").set_index("quantity")
    assert table.ours["share of points with rho of opposite sign"] == 1
    weakest = table[table["where"] == "Table 1"].ours.nsmallest(2).index
    assert set(weakest) == {
        "condition 1: power, type 2 against 3",
        "condition 2: power, type 1 against 3",
    }
