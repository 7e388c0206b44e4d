"""One set of trials, as other programs write it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyreadstat
import pytest

import cogsure as cs
from cogsure import InputError
from cogsure.io.sources.rows import pieces
from tests.io.study import assert_same, by_person, fit, study

CASES = Path(__file__).parents[2] / "cases"
TRIALS = study(2, 100)
CLEAN = fit(TRIALS, by="subject")
ROWS = TRIALS[["subject", "correct", "rt"]].to_numpy().tolist()
TREE = "old 1 d\nold 1 (1-d)*g\nold 2 (1-d)*(1-g)\nnew 3 (1-d)*g\nnew 4 d\nnew 4 (1-d)*(1-g)\n"


def text(header, row):
    return header + "".join(row.format(*values) for values in ROWS)


FORMS = {
    "numpy lists": text("subject,k.corr,k.rt\n", "{},{},[np.float64({})]\n"),
    "lists with semicolons": text("subject;correct;rt\n", "{};[{}];[{}]\n"),
    "loops": text("subject,k.corr,k.rt,main.k.corr,main.k.rt\n", "{0},{1},{2},{1},{2}\n"),
    "late escapes": text("subject,correct,rt,word\n", '{},{},{},"C:\\x\\"\n')
    + ',,,"5\\" tall, \\"or so\\""\n',
    "numpy header": text("# subject correct rt\n", "{}\t{}  {}\n"),
    "comments": text("# Study 2\n# subject,correct,rt\n", "{},{},{}\n"),
    "json lines": "\n".join(map(json.dumps, TRIALS.to_dict("records"))),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(save, form):
    assert_same(fit(save(FORMS[form], "results.txt"), by="subject"), CLEAN)


def test_a_list_of_two_times_is_not_one(save):
    with pytest.raises(InputError, match=r"line 402 has '\[370,520\]'"):
        fit(save(FORMS["lists with semicolons"] + "s0;1;[370,520]\n"))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("top", ["", "# Study 2\n", "who ok time\n"])
@pytest.mark.parametrize("separator", " ,\t")
def test_files_without_a_header(tmp_path, monkeypatch, top, separator, large):
    if large:
        monkeypatch.setattr(pieces, "LARGE_ROWS", 10)
        monkeypatch.setattr(pieces, "PIECE_ROWS", 70)
    for name in ("s0", "s1"):
        lines = (separator.join(map(str, row)) + "\n" for row in ROWS if row[0] == name)
        first = top.replace(" ", separator) if "ok" in top else top
        (tmp_path / f"{name}.dat").write_text(first + "".join(lines))
    assert_same(fit(tmp_path, by="subject", header=["subject", "correct", "rt"]), CLEAN)
    with pytest.raises(InputError, match="no column 'rt'" if "ok" in top else "no header"):
        fit(tmp_path)
    with pytest.raises(InputError, match=r"has 3 field.* has 2"):
        fit(tmp_path, header=["correct", "rt"])


def test_a_file_without_a_header_is_not_left_out_of_a_folder(tmp_path):
    TRIALS.to_csv(by_person(TRIALS, tmp_path) / "s1.csv", header=False, index=False)
    with pytest.raises(InputError, match=r"s1\.csv .* no header"):
        fit(tmp_path)


def test_spss_and_r(tmp_path):
    coded = TRIALS.assign(cond=1.0 + (TRIALS.cond == "b"), subject=1.0 + (TRIALS.subject == "s1"))
    coded.loc[0, "rt"] = 77.0
    labels = {"cond": {1: "easy", 2: "hard"}, "correct": {0: "falsch", 1: "richtig"}}
    sav, rds = tmp_path / "a.sav", tmp_path / "a.rds"
    pyreadstat.write_sav(coded, str(sav), variable_value_labels=labels, missing_ranges={"rt": [77]})
    found = fit(sav, by=["subject", "cond"])
    assert_same(
        found, fit(TRIALS.assign(rt=TRIALS.rt.mask(TRIALS.index == 0)), by=["subject", "cond"])
    )
    assert found.summaries[["subject", "cond"]].to_numpy().tolist()[1] == [1, "hard"]
    # R itself wrote these. The .RData file holds a number too.
    expected = fit(CASES / "r_trials.csv", by=["subject", "cond"])
    for name in ("r_trials.rds", "r_trials.RData"):
        assert_same(fit(CASES / name, by=["subject", "cond"]), expected)
    with pytest.raises(InputError, match="data frames 'raw', 'clean'"):
        fit(CASES / "r_two_frames.RData")
    rds.write_bytes((CASES / "r_trials.rds").read_bytes())
    for path in (sav, rds):
        path.write_bytes(path.read_bytes()[:300])
        with pytest.raises(InputError, match="damaged"):
            fit(path)


def test_categories_that_are_numbers(save):
    model = cs.MPT.from_eqn(save("title\n" + TREE, "a.eqn"))
    expected = fit(
        {"id": [1, 2], "1": [30, 40], "2": [20, 10], "3": [10, 5], "4": [40, 45]}, model, by="id"
    )
    table = save("Counts\nid;4;3;2;1\n1;40;10;20;30\n2;45;5;10;40\n")
    assert_same(fit(table, model, by="id"), expected)
    sets = "First 1\r\n1 30\r\n2\t20\r\n3 10\r\n4 40\r\n===\r\n\r\n"
    sets += "Second\r\n1 40\n2 10\n3 5\n4 45\n===\n"
    assert_same(fit(save(sets, "a.mdt"), model, by="dataset"), expected)
    with pytest.raises(InputError, match=r"'Second' differs .* '4'"):
        fit(save(sets.replace("4 45\n", ""), "a.mdt"), model)
    with pytest.raises(InputError, match="no header"):
        fit(save("30,20,10,40\n40,10,5,45\n"), model)


def test_a_result_names_no_folder_and_no_stranger(tmp_path):
    (tmp_path / "private").mkdir()
    folder = by_person(TRIALS, tmp_path / "private" / "data")
    (folder / "notes.docx").touch()
    (folder / "empty.csv").touch()
    (folder / "other.csv").write_text("a,b\n1,2\n")
    (people := tmp_path / "private" / "people.csv").write_text(
        "subject,age\ns0,20\nS1,30\nMia,40\n"
    )
    found = fit(folder, by="subject", join=people)
    found.report(report := tmp_path / "report.html")
    cs.save(found, saved := tmp_path / "fit.cogsure")
    for path in (report, saved):
        content = re.sub(rb"base64,[^\"']*", b"", path.read_bytes())
        assert b"people.csv" in content
        assert not re.search(rb"private|Mia|'S1'|&#39;S1", content)


STOPPED = """
import os, signal, sys
import cogsure as cs
from cogsure.io import stores
from cogsure.io.sources.rows import pieces

def stop(self, rows):
    print(len(os.listdir(os.environ["TMPDIR"])), flush=True)
    signal.raise_signal(signal.SIGTERM)

pieces.LARGE_ROWS, pieces.PIECE_ROWS, stores.Spill.add = 10, 100, stop
cs.fit(cs.DDM(), sys.argv[1:], by="subject")
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_a_stopped_job_leaves_no_trials_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    TRIALS[:200].to_csv(plain := tmp_path / "a.csv")
    TRIALS[200:].to_csv(copied := tmp_path / "b.csv", encoding="utf-16")
    command, env = (
        [sys.executable, "-c", STOPPED, plain, copied],
        os.environ | {"TMPDIR": str(scratch)},
    )
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, int(done.stdout)) == (-signal.SIGTERM, 2)
    assert not list(scratch.iterdir())
