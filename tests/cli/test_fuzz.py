"""Whatever is typed, a command succeeds or gives one message and status 2."""

import io
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsure.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
DDM = "--at drift=1,boundary=1.2,ndt=0.3"
GCM = "gcm shapes.csv --features size,tilt"
FEW = "--n-resamples 200 --rng 1 --workers 1"
#: Small jobs that succeed, and between them use nearly every flag.
JOBS = [
    f"fit ddm trials.csv --by subject,condition --column rt=rt --coding correct=1 {FEW}",
    "fit ddm trials.csv --where 'rt > 0.2' --min-rt 0.1 --max-rt 3 --noise 1 --rt-unit s "
    "--confidence-level 0.9 --method calibrated --out table.csv",
    "fit ddm trials.csv --formula 'drift ~ condition' --participant subject --n-resamples 200",
    f"plan ddm 50 {DDM} --noise 1 --method auto {FEW}",
    f"plan {GCM} --at w=0.5 --fixed c=1 --bounds w=0.1:0.9 --method fisher {FEW}",
    f"plan sdt 60 --at d_prime=1,criterion=0 --correction half {FEW}",
    f"simulate cdm 9 {DDM},angle=1 --period 360 --rng 1 --out table.csv",
    "simulate tree.eqn old=9,new=9 --at a=0.5,g=0.5 --restrictions a=b --out table.csv",
    "simulate linear shapes.csv --at b1=1,b2=2 --noise 1 --column x1=size,x2=tilt --out table.csv",
    f"diagnose ddm 50 {DDM} {FEW}",
    "test ddm 50 --estimate drift=1,boundary=1.2,ndt=0.3 --null drift=0 --parameters drift "
    "--alternative drift=greater --n-resamples 1000",
    f"power ddm 50 {DDM} --null drift=0 --over drift=0.5,1 --significance-level 0.1 "
    "--alternative less --n-resamples 1000",
    f"power {GCM} --at w=0.7,c=0.5 --null w=0.5 --resample 1 --method fisher --n-resamples 1000",
    f"trials-needed ddm 50 {DDM} --width drift=1 --confidence-level 0.9 --n-resamples 1000",
    f"trials-needed ddm 50 {DDM} --null drift=0 --power 0.7 --n-resamples 1000",
    f"sweep ddm 50 --at boundary=1,ndt=0.3 --over drift=1:2:2 --trials 40 "
    f"--dependence kendall {FEW}",
    f"sample-size ddm 50 {DDM} --sd drift=0.3 --parameter drift --effect 0.4 --effect-sd 0.1 "
    "--participants 20,40 --trials 50 --power 0.8 --person-cost 9 --trial-cost 1 "
    "--significance-level 0.05",
    f"sample-size ddm 50 {DDM} --sd drift=0.3 --parameter drift --compare mean --null 0.5 "
    "--participants 20 --trials 50 --width 1 --reliability 0.5",
    "meta ddm studies.csv --by study,instruction --participants participants --percent "
    "--formula '~ age' --confidence-level 0.9 --rng 1",
    f"calibrate ddm 30 {DDM} --contaminants 0.1 --contaminant-rt 0.1:2 --variability drift=1 "
    f"--n-replicates 20 --confidence-level 0.9 {FEW}",
]
NUMBERS = ["nan", "inf", "-inf", "0", "-1", "1", "2", "0.5", "1e-300", "1e300", "1e-9", "9" * 30]
WORDS = ["", " ", "é", "٣", "²", "=", ",", ":", "~ ~", "'", "(", "*", "rt", "n", "drift", "model"]
WORDS += ["w", "parameter", "estimate", "subject", "x" * 300, "\udcff", "a\nb"]


def job(text):
    """Its words, cut at each separator, so that any name or value can be replaced."""
    return [re.split("([=,:])", word) for word in shlex.split(text)]


def places(words):
    return [
        (at, part)
        for at, word in enumerate(words)
        for part in range(0, len(word), 2)
        if at and not word[0].startswith("--")
    ]


def fill(folder):
    for name in ("shapes.csv", "studies.csv"):
        shutil.copy(EXAMPLES / name, folder)
    trials = pd.read_csv(EXAMPLES / "trials.csv").query("subject in ['p1', 'p2', 'p3', 'p4']")
    trials.groupby(["subject", "condition"]).head(40).to_csv(folder / "trials.csv", index=False)
    (folder / "tree.eqn").write_text(
        "old hit a\nold hit (1-a)*g\nold miss (1-a)*(1-g)\n"
        "new rejection b\nnew rejection (1-b)*(1-g)\nnew alarm (1-b)*g\n"
    )
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("fuzz"))


def run(folder, words):
    """The exit status and the message. Any other exception, or a warning, fails the test."""
    status, out, errors = 0, io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(errors):
        patch.chdir(folder)
        try:
            main(["".join(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    assert status in (0, 2)
    if status:
        assert errors.getvalue().startswith("cogsure: ")
        assert not out.getvalue()
    return status, errors.getvalue()


def test_each_job_succeeds_as_it_stands(folder):
    for text in JOBS:
        assert run(folder, job(text)) == (0, ""), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fit ddm trials.csv --participant ''", "empty"),
        ("fit ddm trials.csv --by ,", "empty"),
        ("fit ddm trials.csv --participant subject --no-participant", "not both"),
        ("fit ddm trials.csv --formula 'drift ~ 1' --formula 'drift ~ condition'", "drift twice"),
        ("fit ddm trials.csv --convention hddm", "is for --out"),
        ("fit ddm trials.csv --noise 1e300", "noise is"),
        # Before any work: the data are never looked for.
        ("fit ddm absent.csv --out table.cvs", "end its name in"),
        (f"power ddm 50 {DDM} --null drift=0 --alternative less --alternative greater", "one of"),
        (f"power ddm 50 {DDM} --null drift=0 --significance-level 1e-9", "cannot place"),
        (f"power ddm 50 {DDM} --null drift=0 --over drift=1,nan", "give numbers"),
        (f"plan {GCM} --at w=0.5,c=1 --bounds w=0:2", "within 0 and 1"),
        (f"design {GCM} --trials 6 --at w=0.5,c=1:inf", "both finite"),
        (f"design {GCM} --trials 6 --at w=0.5,c=2:1", "low:high"),
        (f"calibrate ddm 30 {DDM} --contaminants 0.1 --contaminant-rt 0:inf", "give a range"),
        ("reproduce kl --n-replicates -1", "n_replicates"),
        ("simulate cdm 9 --at drift=1e9,boundary=1e9,ndt=0,angle=0 --out table.csv", "too large"),
        ("simulate ddm 9 --at drift=1e30,boundary=1,ndt=0 --out table.csv", "past the limit"),
        (f"simulate tree.eqn old={'x' * 300} --at a=1,b=1,g=1 --out table.csv", "needs a number"),
    ],
    ids=lambda text: text[-24:],
)
def test_what_could_be_misread_is_refused(folder, text, message):
    status, error = run(folder, job(text))
    assert status == 2
    assert message in error


@given(st.sampled_from(JOBS), st.data())
def test_a_mistyped_job_succeeds_or_is_refused(folder, text, data):
    words = job(text)
    typed = st.sampled_from(NUMBERS + WORDS) | st.text("w=,:.-e1 é", max_size=3)
    for at, part in data.draw(st.lists(st.sampled_from(places(words)), min_size=1, max_size=2)):
        words[at][part] = data.draw(typed)
    run(folder, words)
