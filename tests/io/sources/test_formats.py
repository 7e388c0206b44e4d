"""JSON, workbooks and UTF-16 give a clean CSV's result, or a message that names the cause."""

import gzip
import json

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from cogsure.core.errors import InputError
from cogsure.io.sources.formats import records, workbook
from cogsure.io.sources.table import read_table

HEADER = ["subject", "rt", "correct"]
ROWS = [["007", 0.5, True], ["008", 1.25, False], ["008", None, True], ["007", 0.75, True]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "\r\n".join(map(json.dumps, OBJECTS)) + "\r\n\r\n"
TABS = "subject\trt\tcorrect\r\n007\t0,5\t1\r\n008\t1,25\t0\r\n008\t\t1\r\n007\t0,75\t1\r\n"


def assert_clean(data):
    assert_array_equal(data.values["rt"], [0.5, 1.25, np.nan, 0.75])
    assert_array_equal(data.values["correct"], [1, 0, 1, 1])
    assert data.keys["subject"][data.cell].tolist() == ["007", "008", "008", "007"]


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        with xlsxwriter.Workbook(tmp_path / "trials.xlsx") as file:
            for name, rows in sheets.items():
                sheet = file.add_worksheet(name)
                for i, row in enumerate(rows):
                    sheet.write_row(i, 0, row)
        return tmp_path / "trials.xlsx"

    return book


SAVED = {
    "array.json": json.dumps(OBJECTS, indent=1),
    "bom.json": "\ufeff" + json.dumps(OBJECTS),
    "wide.json": json.dumps(OBJECTS).encode("utf-16"),
    "wrapped.json": json.dumps({"version": 7, "trials": OBJECTS}),
    "jatos.json": json.dumps(OBJECTS[:2]) + "\n" + json.dumps(OBJECTS[2:]),
    "text.json": json.dumps([{key: str(value) for key, value in o.items()} for o in OBJECTS]),
    "lines.jsonl": LINES,
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "excel.txt": TABS.encode("utf-16"),
    "big-endian.txt": ("\ufeff" + TABS).encode("utf-16-be"),
    "unmarked.txt": TABS.encode("utf-16-le"),
    "utf-32.txt": TABS.encode("utf-32"),
    "excel.txt.gz": gzip.compress(TABS.encode("utf-16")),
    "edataaid.txt": ("C:\\study\\merged.emrg2\r\n" + TABS).encode("utf-16"),
    "eprime.txt": "STRING\tSTRING\tSTRING\rEXPNAME\tVARIABLE\tVARIABLE\r1\t2\t2\r" + TABS,
    "gorilla.csv": TABS.replace(",", ".").replace("\t", ",") + "END OF FILE\r\n",
    "inquisit.iqdat": TABS.replace("rt", "latency"),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_agree(read, save, name):
    assert_clean(read(save(SAVED[name], name).parent, by=["subject"]))


REFUSED = [
    ("a.json", "[]", "is empty"),
    ("a.json", '[{"rt": 1},\n{"rt": ', "line 2, column 8 is not valid JSON"),
    ("a.json", "[1, 2]", "row 1 is 1, not an object"),
    ("a.json", '{"rt": {"0": 0.5}, "correct": {"0": 1}}', "not one array of objects"),
    ("a.json", '[{"rt": 1, "rt": 2}]', "gives 'rt' two values"),
    ("a.json", '[{"rt": [1, 2], "correct": 1}]', r"row 1 has '\[1, 2\]' in column 'rt'"),
    ("a.json", '[{"rt": true, "correct": 1}]', "row 1 has 'true'"),
    ("a.json", '[{"rt": "\xe9"}]'.encode("latin-1"), "another encoding"),
    ("a.json", "[" * 51 + "]" * 51, "more than 50 levels"),
    ("a.json", "[" * 10**5, "more than 50 levels"),
    ("a.txt", TABS.replace("1,25", "slow").encode("utf-16"), "line 3 has 'slow'"),
    ("a.txt", TABS.encode("utf-16")[:-1], "another encoding"),
    ("a.xlsx", TABS, "cannot be read as a workbook"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_bad_files_are_named_with_the_cause(read, save, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(save(content, name))


def test_nested_values_stay_text_and_absent_keys_are_empty(save):
    table = read_table(save('[{"a": {"Q0": [1]}}, {"b": 2}]', "a.json"))
    assert table.labels("a").values == ('{"Q0": [1]}',)
    assert_array_equal(table.numbers("b").values, [np.nan, 2])


def test_an_id_is_the_same_as_a_number_or_as_text(read, save):
    text = '[{"id": 7, "rt": 1, "correct": 1}, {"id": "7", "rt": 2, "correct": 0}]'
    assert read(save(text, "a.json"), by=["id"]).keys["id"].tolist() == [7]


def test_the_first_sheet_with_a_table_is_read_and_named(read, book):
    as_text = [[subject, rt and str(rt), int(correct)] for subject, rt, correct in ROWS]
    trials = [[], ["Study 1"], HEADER, *ROWS[:2], [], *as_text[2:]]
    data = read(book(Empty=[], Notes=[["a"], ["b"]], Trials=trials), by=["subject"])
    assert_clean(data)
    assert data.reading[1].endswith("sheet 'Trials' was read, not 'Notes'")
    assert data.where(2).endswith("trials.xlsx, row 7")


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as file:
        sheet = file.add_worksheet()
        sheet.write("A1", "subject")
        sheet.merge_range("A2:A3", "p1")
        sheet.write_column("B1", ["rt", 1, 2])
    assert read_table(tmp_path / "a.xlsx").labels("subject").codes.tolist() == [0, 0]


def test_an_error_cell_is_not_taken_for_an_empty_one(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as file:
        file.add_worksheet("Notes").write_formula("B2", "=NA()", value="#N/A")
        sheet = file.add_worksheet("Times & keys")
        for place, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(place, 26, row)
        sheet.write_formula("AB3", "=1/0", value="#DIV/0!")
    with pytest.raises(InputError, match="row 3 has '#DIV/0!'"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("row", "message"),
    [(["Mean", 0.8, 1], "row 6 looks like a totals row"), (["9", "slow", 1], "row 6 has 'slow'")],
)
def test_a_sheet_is_checked_as_text_is(read, book, row, message):
    with pytest.raises(InputError, match=f"trials.xlsx, {message}"):
        read(book(Trials=[HEADER, *ROWS, row]))


def test_size_limits(book, save, monkeypatch):
    with pytest.raises(InputError, match="reaches cell ALL30001"):
        read_table(book(Trials=[HEADER, *[[]] * 29_999, [None] * 999 + [1]]))
    monkeypatch.setattr(workbook, "MAX_UNZIPPED_BYTES", 100)
    monkeypatch.setattr(records, "MAX_CHARACTERS", 100)
    for path in (book(Trials=[HEADER, *ROWS]), save(LINES, "a.jsonl")):
        with pytest.raises(InputError, match="over the limit"):
            read_table(path)


def test_a_file_saved_twice_in_a_folder_is_refused(save, book):
    book(Trials=[HEADER, *ROWS])
    with pytest.raises(InputError, match="same data saved twice"):
        read_table(save(TABS).parent)
