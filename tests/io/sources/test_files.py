"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cogsure.core.errors import InputError
from cogsure.io.sources.table import read_table

CLEAN = "subject,rt,correct\np10,0.5,1\np2,1.25,0\np2,,1\np10,0.75,1\n"
SHARED = Path(__file__).parents[4] / "shared" / "data"


def r_table(separator):
    header, *rows = CLEAN.replace(",,", ",NA,").splitlines()
    lines = [header] + [f'"{i}",{row}' for i, row in enumerate(rows, 1)]
    return "\n".join(lines).replace(",", separator)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'subject,rt,correct\np10,"0,5",1\np2,"1,25",0\np2,,1\np10,"0,75",1',
    "bom": "\ufeff" + CLEAN,
    "cr": CLEAN.replace("\n", "\r"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "header case": CLEAN.replace("subject,rt,correct", " Subject, Response Time ,CORRECT"),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\np2", "\n\n,,\np2") + ",,\n\n",
    "rows of spaces": CLEAN.replace("\np2", "\n  \np2"),
    "titles": "Study 1\nExported by the lab, May\n\n" + CLEAN,
    "padded titles": "Study 1,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "write.csv": '"",' + r_table(","),
    "write.table": r_table(" "),
    "write.table with tabs": r_table("\t"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "#N/A", "None", ".", "-999")},
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_agree(read, save, form):
    data = read(save(SAVED[form]), by=["subject"])
    assert_array_equal(data.values["rt"], [0.5, 1.25, np.nan, 0.75])
    assert_array_equal(data.values["correct"], [1, 0, 1, 1])
    assert data.keys.to_dict("list") == {"subject": ["p2", "p10"]}
    assert_array_equal(data.cell, [1, 0, 0, 1])


REFUSED = [
    ("", "is empty"),
    ("\n,,\n", "is empty"),
    ("rt,correct\n\n", "header but no rows"),
    ("0.5,1\n0.6,0\n", "no header"),
    (bytes(range(256)), "not UTF-8"),
    (CLEAN.replace("1.25", "\xe9").encode("latin-1"), "not UTF-8"),
    (CLEAN.replace("1.25", "slow"), "line 3 has 'slow' in column 'rt'"),
    (CLEAN.replace("1.25", "1_2"), "line 3 has '1_2'"),
    (CLEAN.replace("1.25", "inf"), "line 3 has inf in column 'rt'"),
    (CLEAN.replace("1.25", "1,25"), "line 3 has 4 field"),
    (CLEAN.replace(".", ","), "line 2 has 4 field"),
    (CLEAN + "p3,0.5\n", "line 6 has 2 field"),
    (CLEAN + CLEAN, "line 6 repeats the header"),
    (CLEAN + "Total,2.5,1\n", "line 6 looks like a totals row"),
    (CLEAN + "Mean,0.8,1\nSD,0.3,0\n", "line 6 looks like a totals row .'Mean'"),
    ("rt;correct\n1.234;1\n1.567;0\n950;1\n", "line 2: the point in 1.234 .* thousands"),
    (CLEAN + ",0.83,0.75\n", "line 6 has '0.75'"),
    ('rt,correct,note\n0.5,1,"a\n0.6,0,b\n0.7,1,c\n', "line 2 has a quote"),
    ("rt,correct,rt\n0.5,1,0.6\n", "Columns 1 and 3 .* each called 'rt'"),
    ('rt,correct\n"1,234",1\n567,0\n', "line 2.*decimals .* or thousands"),
    ("rt;correct\n1.234;1\n567;0\n600;1\n", "line 2: .* thousands, or else .* units differ"),
    ("key.rt,correct\n0.5,1\n", r"no column 'rt'.*Near matches: 'key.rt'.*--column rt=NAME"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[m for _, m in REFUSED])
def test_bad_files_are_named_with_the_cause(read, save, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(save(content))
    assert "trials.csv" in str(raised.value)


def test_lines_are_counted_as_an_editor_shows_them(read, save):
    data = read(save('Title\n\nrt,correct,note\n0.5,1,"two\nlines"\n\n,,\n0.6,0,\n'))
    assert [data.where(row).split(", ")[-1] for row in (0, 1)] == ["line 4", "line 8"]
    assert any("header is on line 3" in sentence for sentence in data.reading)


def test_a_missed_trial_is_a_row_but_a_blank_line_is_not(read, save):
    data = read(save("trial,rt,correct\n1,0.5,1\n2,,\n,,\n"))
    assert_array_equal(data.values["rt"], [0.5, np.nan])


def test_a_condition_may_be_called_average(read, save):
    data = read(save("load,rt,correct\naverage,0.5,1\nlow,0.6,0\naverage,0.7,1\n"), by=["load"])
    assert len(data.cell) == 3


def test_files_are_joined_by_name_whatever_their_format(read, save, tmp_path):
    save("rt,correct\n0.5,1\n", "p10.csv")
    save(gzip.compress(b"Correct\textra\tRT\nwrong\tx\t0.6\n"), "p2.tsv.gz")
    pd.DataFrame({"correct": [True], "rt": [0.7]}).to_parquet(tmp_path / "p3.parquet")
    save("", "notes.docx")
    for source in (tmp_path, str(tmp_path / "p*"), sorted(tmp_path.glob("p*"))):
        data = read(source, by=["file"])
        assert_array_equal(data.values["rt"], [0.5, 0.6, 0.7])
        assert_array_equal(data.values["correct"], [1, 0, 1])
        assert data.keys["file"][data.cell].tolist() == ["p10", "p2", "p3"]
    assert data.where(2).endswith("p3.parquet, row 1")
    assert "not read: 'notes.docx'" in read(tmp_path).reading[1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.csv", "rt,correct\n500,1\n600,0\n", "b.csv looks like milliseconds"),
        ("b.csv.gz", CLEAN, "b.csv.gz cannot be read"),
        ("b.parquet", CLEAN, "b.parquet cannot be read as Parquet"),
    ],
)
def test_the_bad_file_in_a_folder_is_named(read, save, tmp_path, name, content, message):
    save(CLEAN, "a.csv")
    save(content, name)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_column_is_not_read_from_only_some_files(save, tmp_path):
    save(CLEAN, "a.csv")
    save("rt\n0.5\n", "b.csv")
    with pytest.raises(InputError, match=r"no column 'correct' in .*b.csv"):
        read_table(tmp_path).labels("correct")


def test_sources_that_name_no_table(read, save, tmp_path):
    for source, message in [
        (tmp_path / "none.csv", "does not exist"),
        (str(tmp_path / "*.csv"), "matches no file"),
        (tmp_path, "holds no .csv"),
        ([], "list of files is empty"),
        (7, "of type int"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source)
    with pytest.raises(InputError, match="given twice"):
        read([save(CLEAN)] * 2)


def test_odd_names_stay_text(read, save):
    save(CLEAN, "it's 1.csv")
    path = save('"a""b\'",rt,correct\nx,0.4,1\n', "it's [1].csv")
    assert read(path, by=["a\"b'"]).keys.to_dict("list") == {"a\"b'": ["x"]}


def test_a_table_gives_any_column_as_numbers_or_labels(save):
    table = read_table(save("id;width\n007;-999\n008;1,5\n"))
    assert (table.names, len(table)) == (("id", "width"), 2)
    assert_array_equal(table.numbers("Width").values, [-999, 1.5])
    assert table.labels("id").values == ("007", "008")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data sets")
def test_public_data(read):
    data = read(SHARED / "speed_acc", by=["id", "condition"], columns={"stimulus": "stim_cat"})
    correct = data.values["correct"]
    assert (len(data.keys), np.nansum(correct), np.isnan(correct).sum()) == (34, 28_059, 6)
    path = SHARED / "cavanagh2011" / "trials.csv"
    assert_array_equal(read(path).values["correct"], pd.read_csv(path)["response"])
