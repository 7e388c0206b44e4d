import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogsure as cs
from cogsure.io.output.archive import VERSION

HERE = Path(__file__).parents[1]
EXAMPLE = HERE.parent / "examples" / "trials.csv"
NAMES = ["<b>x</b>", "=1+1", 'a"b', "50%_&", "{=1}", "007", "a|b"]


@pytest.fixture(scope="module")
def fit():
    return cs.fit(cs.DDM(), EXAMPLE, formula="~ condition", participant="subject")


@pytest.fixture
def table():
    return pd.DataFrame({"name": NAMES, "estimate": -1.23456, "se": 0.0456, "p": 1e-5})


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_names_stay_text_in_a_spreadsheet(table, tmp_path):
    cs.write_table(table, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    back = pd.read_excel(tmp_path / "t.xlsx", engine="calamine", dtype={"name": str})
    pd.testing.assert_frame_equal(back, table)


def test_names_stay_text_in_latex(table, tmp_path):
    cs.write_table(table, tmp_path / "t.tex")
    lines = (tmp_path / "t.tex").read_text().splitlines()
    assert lines[0] == r"\begin{tabular}{lrrr}"
    assert lines[4].startswith(r"\textless{}b\textgreater{}x\textless{}/b\textgreater{} & ")
    assert lines[4].endswith(r"& $-$1.235 & 0.046 & \textless{}.001 \\")
    assert lines[7].startswith(r"50\%\_\& & ")


def test_names_stay_text_in_markdown(table, tmp_path):
    from html import unescape

    from markdown_it import MarkdownIt

    table.loc[len(table)] = ["*a* [b](c) _d_ loss_aversion", 1, 1, 1]
    cs.write_table(table, tmp_path / "t.md")
    page = MarkdownIt().enable("table").render((tmp_path / "t.md").read_text())
    cells = [unescape(line[4:-5]) for line in page.splitlines() if line.startswith("<td>")]
    assert cells == list(table.name)
    assert "<b>" not in page


def test_conventions(fit):
    ours = fit.effects.set_index("parameter").estimate
    for convention, factors in {"hddm": (1, 1), "hssm": (1, 0.5), "noise-0.1": (0.1, 0.1)}.items():
        theirs = fit.convert(convention, fit.effects).set_index("parameter").estimate
        for old, new, factor in zip(
            ("drift", "boundary", "ndt"), "vat", (*factors, 1), strict=True
        ):
            assert list(theirs[new]) == pytest.approx(list(ours[old] * factor))
    classic = cs.fit(cs.DDM(noise=0.1), EXAMPLE, by=["subject", "condition"])
    assert list(classic.convert("hddm").estimate) == pytest.approx(list(fit.table.estimate))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_draws_go_to_arviz_and_back(fit):
    pytest.importorskip("arviz")
    assert fit.distribution.to_arviz().posterior["drift"].shape == (1, 1000, 12)
    cell = fit.distribution.cell(0)
    assert cs.posterior(cell.to_arviz()).sd() == pytest.approx(cell.sd(), 1e-3)


def test_a_saved_fit_keeps_its_tables_draws_and_printout(fit, tmp_path):
    cs.save(fit, tmp_path / "fit.cogsure")
    cs.save(cs.load(tmp_path / "fit.cogsure"), tmp_path / "again.cogsure")
    back = cs.load(tmp_path / "again.cogsure")
    for name in (
        "table",
        "effects",
        "exclusions",
        "summaries",
        "between",
        "shrunken",
        "constrained",
    ):
        pd.testing.assert_frame_equal(getattr(back, name), getattr(fit, name), check_exact=True)
    assert (str(back), back.reading, back.methods) == (str(fit), fit.reading, fit.methods)
    np.testing.assert_equal(back.distribution.interval(0.8), fit.distribution.interval(0.8))
    with pytest.raises(AttributeError, match="run again"):
        back.contrast  # noqa: B018


@given(
    st.lists(st.text(max_size=5) | st.none(), max_size=5).map(lambda rest: ["007", *rest]),
    st.floats(),
)
def test_any_labels_and_numbers_survive(tmp_path_factory, labels, number):
    table = pd.DataFrame({"label": labels, "value": number, "kind": pd.Categorical(labels)})
    path = tmp_path_factory.mktemp("saved") / "r.cogsure"
    cs.save(
        cs.Calibration(
            table.assign(
                coverage=0.9, coverage_se=0.1, bias_se=0.0, rmse_se=0.0, width_se=0.0, failed=0.0
            ),
            table,
            0.95,
            "t",
        ),
        path,
    )
    pd.testing.assert_frame_equal(cs.load(path).joint, table, check_exact=True)


def test_files_of_format_version_1_open():
    fit, plan = (cs.load(HERE / "stored" / f"{name}-1.cogsure") for name in ("fit", "plan"))
    assert list(fit.table.parameter[:3]) == ["drift", "boundary", "ndt"]
    assert fit.distribution.interval()["drift"][0] == pytest.approx(fit.table.lower[::3])
    assert "Effects in the population" in str(fit)
    assert plan.sd()["b1"] == pytest.approx(0.1, 0.05)


def test_bad_files_are_refused_and_never_unpickled(fit, tmp_path):
    path = tmp_path / "bad.cogsure"
    cs.save(fit, path)
    whole = path.read_bytes()
    for content in (
        b"",
        whole[: len(whole) // 2],
        pickle.dumps(fit.table),
        whole[:500] + b"x" + whole[501:],
    ):
        path.write_bytes(content)
        with pytest.raises(cs.InputError, match="not a file that cogsure saved"):
            cs.load(path)
    for version, message in ((1, "allow_pickle=False"), (VERSION + 1, "Upgrade")):
        with zipfile.ZipFile(path, "w") as archive:
            content = {"$array": "0.npy"} if version == 1 else {}
            archive.writestr(
                "header.json",
                json.dumps(
                    {"format": "cogsure", "version": version, "kind": "result", "content": content}
                ),
            )
            with archive.open("0.npy", "w") as file:
                np.save(file, np.array([{}]))
        with pytest.raises(cs.InputError, match=message):
            cs.load(path)


def test_the_command_writes_every_format(command):
    outputs = ["--out", "t.tex", "--exclusions", "e.xlsx", "--save", "f.cogsure", "--plot", "p.pdf"]
    assert (
        command(
            "fit", "ddm", EXAMPLE, "--by", "subject,condition", "--convention", "hssm", *outputs
        )[0]
        == 0
    )
    assert "p1 & accuracy & v & " in Path("t.tex").read_text()
    assert len(cs.load("f.cogsure").table) == 36
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")


def test_a_posterior_from_a_file_says_how_it_was_read(tmp_path):
    draws = "\n".join(f"{i},{i % 7}" for i in range(50))
    (tmp_path / "draws.csv").write_text(f"From the sampler\n\na,b\n{draws}\n")
    assert "lines above it were skipped" in " ".join(
        str(cs.posterior(tmp_path / "draws.csv")).split()
    )


@pytest.mark.parametrize("name", ["DDM", "Linear"])
def test_a_plan_that_was_saved_with_no_citation_cites_its_model(name, tmp_path):
    plan = cs.load(HERE / "stored" / "plan-1.cogsure")
    context = {key: value for key, value in plan.context.items() if key != "citation"}
    cs.save(replace(plan, context=context | {"model": name}), tmp_path / "plan.cogsure")
    cs.load(tmp_path / "plan.cogsure").report(tmp_path / "plan.html")
    assert ("Wagenmakers, E.-J." in (tmp_path / "plan.html").read_text("utf-8")) == (name == "DDM")


def test_only_a_table_can_be_written_as_one(tmp_path):
    result = cs.bootstrap(cs.DDM(), n=100, accuracy=0.85, mean_rt=0.6, var_rt=0.04)
    for other in (result, {"a": [1, 2]}):
        with pytest.raises(cs.InputError, match="Give one of a result's tables"):
            cs.write_table(other, tmp_path / "table.csv")
