"""Outputs are exact, whole, and safe to open."""

import csv
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

from cogsure.core.errors import InputError
from cogsure.io.output.write import atomic, write_table

read_csv = partial(pd.read_csv, dtype=str)
READERS = {
    ".csv": read_csv,
    ".tsv": partial(read_csv, sep="\t"),
    ".json": lambda path: pd.DataFrame(json.loads(path.read_text(encoding="utf-8"))),
    ".parquet": pd.read_parquet,
}


@pytest.mark.parametrize("extension", READERS)
def test_tables_come_back_unrounded(tmp_path, extension):
    frame = pd.DataFrame({"id": ["007", 'é,"b', None], "x": [0.1 + 0.2, -1e-300, np.nan], "n": 3})
    path = tmp_path / f"it's{extension}"
    write_table(frame, path)
    written = READERS[extension](path).astype({"x": float, "n": "int64"})
    pd.testing.assert_frame_equal(written, frame, check_exact=True)
    assert list(tmp_path.iterdir()) == [path]


def test_only_formulas_are_escaped(tmp_path):
    formulas = ["=1+1", "+1+1", "-A1*2", "@SUM(A1)"]
    labels = ["-1", "-1e-3", "-ve", "+/+", "-", "a=b"]
    frame = pd.DataFrame({"=x": formulas + labels})
    write_table(frame, tmp_path / "a.csv")
    written = [row[0] for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert written == ["'=x"] + ["'" + formula for formula in formulas] + labels
    assert frame["=x"].tolist() == formulas + labels


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    path = save("old")

    def fail():
        with atomic(path) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        fail()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_permissions_are_those_of_any_new_file(save, tmp_path):
    write_table(pd.DataFrame({"x": [1]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").stat().st_mode == save("").stat().st_mode


@pytest.mark.parametrize("extension", [*READERS, ".xlsx"])
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_links(save, tmp_path, extension, mode):
    target, link = save("old", "target"), tmp_path / f"link{extension}"
    target.chmod(mode)
    link.symlink_to(target)
    write_table(pd.DataFrame({"x": [1]}), link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == mode
    assert target.read_bytes() != b"old"


def test_bad_outputs(save, tmp_path):
    save("old", "kept.csv").chmod(0o444)
    (tmp_path / "folder.csv").mkdir(0o555)
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    for name, message in [
        ("folder.csv", "is a folder"),
        ("none/a.csv", "does not exist"),
        ("kept.csv", "write-protected"),
        ("folder.csv/a.csv", "write-protected"),
        ("loop.csv", "not an ordinary file"),
        ("a.doc", r"end it in \.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            write_table(pd.DataFrame({"x": [1]}), tmp_path / name)
    assert (tmp_path / "kept.csv").read_text() == "old"
