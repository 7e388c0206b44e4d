"""No input is overwritten, and a command can still be run again over its own results."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

EXAMPLES = Path(__file__).parents[3] / "examples"
AT = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}
FIT = "fit ddm data --by subject"
GCM = "gcm shapes.csv --features size,tilt --at w=0.5,c=1"
TREE = "tree.eqn 50 --at d=0.5 --restrictions rules.txt"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def lab(command):
    """`command`, in a folder with an input of each kind."""
    Path("data").mkdir(), Path("joins").mkdir()
    for name in ("p1", "p2"):
        trials = cs.simulate(cs.DDM(), 60, AT | {"subject": name}, rng=len(contents()))
        trials.to_csv(f"data/{name}.csv", index=False)
    for name, text in {
        "data/ages.csv": "subject,reason\np1,tired\n",
        "data/empty.csv": "subject,rt,correct\n",
        "data/notes.md": "| Analysed with cogsure |\n",
        "data/screen.png": "a picture",
        "joins/people.csv": "subject,age\np1,20\np2,30\n",
        "tree.eqn": "old hit d+(1-d)*g\nold miss (1-d)*(1-g)\nnew fa g\nnew cr 1-g\n",
        "rules.txt": "g = 0.5\n",
        "own.py": "import cogsure as cs\nmodel = cs.DDM()\n",
    }.items():
        Path(name).write_text(text)
    shutil.copy(EXAMPLES / "shapes.csv", ".")
    Path("link.csv").symlink_to("data/p1.csv")
    cs.Live(cs.DDM(), log="log.csv").add(rt=0.5, correct=1)
    return lambda line: command(*line.split())


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --out data/ages.csv",
        f"{FIT} --exclusions data/ages.csv --out new.csv --report new.html",
        f"{FIT} --out data/empty.csv",
        f"{FIT} --out data/notes.md",
        f"{FIT} --save data/notes.md",
        f"{FIT} --plot data/screen.png",
        "fit ddm --out data/ages.csv data/empty.csv data/p1.csv data/p2.csv",
        f"design {GCM} --trials 8 --out shapes.csv",
    ],
)
def test_a_command_spares_what_lies_among_its_inputs(lab, line):
    before = contents()
    status, _, error = lab(line)
    assert (status, contents()) == (2, before)
    assert "overwrite an input" in error


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --out data/p2.csv",
        f"{FIT} --reliability link.csv",
        f"{FIT} --out log.csv",
        f"{FIT} --join joins --out joins/people.csv",
        f"{FIT} --join joins/*.csv --report joins/people.csv",
        f"{FIT} --outside joins/people.csv --correlations joins/people.csv",
        "fit ddm --out data/p1.csv data/p2.csv",
        "fit own.py:model data --save own.py",
        f"plan {TREE} --report tree.eqn",
        f"plan {TREE} --save rules.txt",
        f"simulate {GCM} --out shapes.csv",
    ],
)
def test_a_command_refuses_before_the_work(lab, line, monkeypatch):
    for work in ("fit.Fit.of", "simulate.generator", "sampling_distribution.progress"):
        monkeypatch.setattr(f"cogsure.api.{work}", None)
    before = contents()
    status, _, error = lab(line)
    assert (status, contents()) == (2, before)
    assert "overwrite an input" in error


def test_two_outputs_need_two_files(lab):
    assert "two outputs" in lab(f"{FIT} --save a.csv --exclusions ./data/../a.csv")[2]


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --out data/r.csv --exclusions data/x.csv --plot data/f.pdf",
        f"{FIT} --out data/r.xlsx --report data/r.html --save data/r.cogsure",
        f"{FIT} --out data/r.tex --where subject=='p1' --join joins",
        "fit ddm --out r.csv data/p1.csv data/p2.csv",
        "simulate gcm --out t.csv shapes.csv --features size,tilt --at w=0.5,c=1",
    ],
)
def test_a_command_replaces_its_own_earlier_results(lab, line):
    assert lab(f"{line} --rng 1")[::2] == (0, "")
    before = contents()
    assert lab(f"{line} --rng 2")[::2] == (0, "")
    assert contents() != before


@pytest.mark.usefixtures("lab")
def test_python_spares_them_too():
    fit = cs.fit(cs.DDM(), "data", by="subject", join="joins")
    plan = cs.sampling_distribution(cs.MPT.from_eqn("tree.eqn", "rules.txt"), 50, {"d": 0.5})
    cs.save(plan, "plan.cogsure")
    before = contents()
    for name in ("link.csv", "data/ages.csv", "data/empty.csv", "joins/people.csv", "log.csv"):
        with pytest.raises(cs.InputError, match="overwrite an input"):
            cs.write_table(fit.table, name)
    for write, name in [
        (fit.report, "data/p1.csv"),
        (plan.report, "tree.eqn"),
        (lambda path: cs.save(plan, path), "rules.txt"),
        (lambda path: cs.save(plan, path), "data/notes.md"),
        (cs.load("plan.cogsure").report, "plan.cogsure"),
    ]:
        with pytest.raises(cs.InputError, match="overwrite an input"):
            write(name)
    assert contents() == before


def test_a_loop_may_write_and_fit_one_file_but_not_put_the_result_there(tmp_path):
    path = tmp_path / "simulated.csv"
    for trials in (50, 60):
        cs.write_table(cs.simulate(cs.DDM(), trials, AT, rng=0), path)
        fit = cs.fit(cs.DDM(), path)
    with pytest.raises(cs.InputError, match="overwrite an input"):
        cs.write_table(fit.table, path)
    assert len(pd.read_csv(path)) == 60
