"""What people read has terms in words, and a long result leads with what matters."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

ROOT = Path(__file__).parents[2]
DDM = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}
GCM, SHAPES = cs.GCM(["size", "tilt"]), ROOT / "examples" / "shapes.csv"


def study(people, cues=("a", "b"), model=None, design=60, at=DDM):
    subject = np.arange(people).repeat(len(cues))
    cells = {"subject": subject, "cue": [*cues] * people, "group": np.where(subject % 2, "y", "o")}
    return cs.simulate(model or cs.DDM(), design, at | cells, rng=0)


@pytest.fixture(scope="module")
def fit():
    return cs.fit(cs.DDM(), study(8, ["$5_&", "<b>*"]), formula="~ cue * group")


def test_nothing_for_reading_has_a_programs_names(fit, tmp_path):
    fit.report(tmp_path / "fit.html")
    for name in ("effects.md", "effects.tex", "effects.csv"):
        cs.write_table(fit.effects, tmp_path / name)
    files = {path.suffix: path.read_text("utf-8") for path in tmp_path.iterdir()}
    ticks = [tick.get_text() for tick in fit.plot("effects").axes[0].get_yticklabels()]
    assert ticks[0] == "cue: <b>* − $5_&, at group = o"
    assert "cue[T.<b>*]" in files.pop(".csv")
    for text in (str(fit), fit._repr_html_(), fit.methods, *files.values()):
        assert "group: y " in text
        assert not any(name in text for name in ("[T.", "T.y", "Intercept", "term_label"))
    assert "<b>*" not in files[".html"] + fit._repr_html_() + files[".md"] + files[".tex"]
    assert files[".md"].startswith("| Parameter | Term | Estimate | SE | Lower | Upper | p |")
    assert (
        "non-decision time & cue: \\textless{}b\\textgreater{}{*} $-$ \\$5\\_\\&" in files[".tex"]
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no LaTeX here")
def test_latex_tables_compile(fit, tmp_path):
    notes = "d_prime not identified (100% of 2 cells)"
    cs.write_table(fit.effects.assign(notes=notes, chi2=1.5), tmp_path / "effects.tex")
    packages = r"\usepackage[T1]{fontenc}\usepackage{booktabs}"
    paper = (
        rf"\documentclass{{article}}{packages}\begin{{document}}\input{{effects}}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-draftmode", "-halt-on-error", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)


def test_a_contrast_takes_labels_and_has_one(fit):
    terms, labels = (fit.effects[name][[1, 3]] for name in ("term", "term_label"))
    found = [
        fit.contrast("drift", dict(zip(own, [1, -0.5], strict=True))) for own in (terms, labels)
    ]
    pd.testing.assert_frame_equal(*found)
    assert found[0].term_label[0] == f"({labels[1]}) − 0.5 × ({labels[3]})"


def test_a_persons_coefficients_say_what_they_took_up():
    trials = study(4, "abc", GCM, SHAPES, {"w": 0.5, "c": 1})
    trials = trials[(trials.subject > 0) | (trials.cue != "a")]
    fit = cs.fit(GCM, trials, formula={"w": "~ cue + group", "c": "~ 1"}, participant="subject")
    labels = fit.coefficients.query("parameter == 'w'").groupby("subject").term_label.agg(list)
    assert labels[1] == ["mean at cue = a", "cue: b − a", "cue: c − a"]
    # Without the reference level, they are this person's c, and their b less their c.
    assert labels[0] == ["(mean at cue = a) + (cue: c − a)", "(cue: b − a) − (cue: c − a)"]


def test_a_fit_of_the_last_release_still_shows_its_terms(tmp_path):
    old = cs.load(ROOT / "tests" / "stored" / "fit-2.cogsure")
    cs.write_table(old.effects, tmp_path / "effects.md")
    assert "T." in (tmp_path / "effects.md").read_text("utf-8")


def test_a_long_fit_prints_its_effects_and_where_the_cells_are(command):
    trials = study(200)
    trials.loc[trials.subject == 77, "correct"] = 1
    trials.to_csv("trials.csv", index=False)
    options = "--formula", "~ cue", "--participant", "subject", "--cells", "cells.csv"
    status, printed, _ = command("fit", "ddm", "trials.csv", *options)
    lines = printed.splitlines()
    assert (status, len(pd.read_csv("cells.csv"))) == (0, 400 * 3)
    assert lines[2].startswith("Effects in the population")
    assert len(lines) < 50
    assert all(words in printed for words in ("Trust:", "--cells", "77/a"))


def test_many_cells_print_as_their_spread():
    fit = cs.fit(cs.DDM(), study(51, "a"), by=["subject"])
    assert str(fit).count("[") >= 51 * 3
    fit = cs.fit(cs.DDM(), study(101, "a"), by=["subject"])
    drift = fit.table.query("parameter == 'drift'").estimate
    for result in (fit, fit.distribution):
        row = next(line for line in str(result).splitlines() if line.startswith("drift"))
        expected = [101, *drift.quantile([0, 0.25, 0.5, 0.75, 1])]
        assert list(map(float, row.split()[1:7])) == pytest.approx(expected, abs=0.006)
        assert ".table" in result._repr_html_()


def test_the_spread_of_angles_crosses_the_seam():
    trials = study(70, "a", cs.CDM(), at=DDM | {"angle": np.pi})
    lines = str(cs.fit(cs.CDM(), trials, by="subject")).splitlines()
    row = next(line for line in lines if line.startswith("angle")).split()
    assert float(row[6]) - float(row[2]) < 1.5


def test_a_table_for_writing_must_be_one(fit, tmp_path):
    with pytest.raises(cs.InputError, match=r"such as fit\.effects"):
        cs.write_table(fit, tmp_path / "effects.csv")


def test_many_effects_are_shown_for_every_parameter():
    cues = [f"c{at:02}" for at in range(25)]
    printed = str(cs.fit(cs.DDM(), study(1, cues), formula="~ cue", participant=False))
    assert printed.count(" − c00 ") == 3 * 24
    assert "Rows:" not in printed
    printed = str(cs.fit(cs.DDM(), study(61, "a"), formula="~ C(subject)", participant=False))
    assert "Rows:" in printed


def test_a_pilots_effect_is_named_by_its_label_and_must_be_a_difference():
    def plan(formula, **options):
        pilot = cs.fit(cs.DDM(), study(8), formula=formula, participant="subject")
        return str(cs.sample_size(cs.DDM(), 50, pilot, parameter="drift", trials=[50], **options))

    assert plan("~ cue", term="cue: b − a") == plan("~ cue", term="cue[T.b]")
    # Its coefficient is half of the difference.
    with pytest.raises(cs.InputError, match="not a difference between two conditions"):
        plan("~ C(cue, Sum)")
