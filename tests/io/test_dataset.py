"""Files are chosen by their headers, and what is said of them is data."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cogsure as cs
from cogsure.core.columns import StimulusError
from cogsure.core.errors import InputError
from cogsure.core.notes import only
from cogsure.core.reading import Read
from cogsure.io.columns.request import Request
from cogsure.io.dataset import plan_reading, read_dataset
from cogsure.io.sources.rows import pieces
from cogsure.io.sources.rows.selection import select
from cogsure.io.sources.table import Table
from cogsure.models.choice.discounting import Discounting
from cogsure.models.memory.mpt import MPT
from cogsure.results.text import reading

CHOICES = "small,large,delay,response\n5,9,30,1\n5,7,90,0\n"


def read(source, model=None, where=None, **options):
    plan = plan_reading(select(source, where), (model or cs.DDM()).layouts, Request(**options))
    with read_dataset(plan) as data:
        return data


def left_out(data):
    lacking = only(data.notes, Read.LACKING_FILES)
    return {path: note["column"] for note in lacking for path in note["paths"]}


def test_files_are_left_out_before_any_row_is_read(save, tmp_path, monkeypatch):
    save("id,block,rt,correct\n1,1,0.5,1\n1,2,0.6,0\n", "a.csv")
    save("id,block,rt\n2,2,oops\n", "b.csv")
    save("block,rt,correct\n2,0.5,1\n", "c.csv")
    save("id,rt,correct\n4,0.5,1\n", "d.csv")
    with monkeypatch.context() as patch:
        patch.delattr(Table, "load")
        plan = plan_reading(
            select(tmp_path, "block > 1"), cs.DDM().layouts, Request(["id"], participant="id")
        )
    with read_dataset(plan) as data:
        assert left_out(data) == {"b.csv": "correct", "c.csv": "id", "d.csv": "block"}
        assert reading.filters(data.notes) == [("where block > 1", "1 of 2 rows left out")]


def test_a_file_that_is_left_out_does_not_choose_the_columns(save, tmp_path):
    save("rt,response,stimulus\n0.5,f,f\n0.6,f,j\n", "a.csv")
    save("name,accuracy\na,0.5\n", "scores.csv")
    data = read(tmp_path)
    assert data.rows["correct"].tolist() == [1, 0]
    assert left_out(data) == {"scores.csv": "rt"}


def test_a_file_is_kept_if_it_lacks_only_a_column_that_was_passed_over(save, tmp_path):
    save("key.rt,key.corr,bye.rt\n0.5,1,\n0.6,0,\n,,3\n", "a.csv")
    save("key.rt,key.corr\n0.7,1\n0.8,1\n", "b.csv")
    assert not left_out(read(tmp_path))


def test_files_without_a_column_that_the_model_looks_up(save, tmp_path):
    save(CHOICES, "a.csv")
    save("small,delay,response,x,y,z\n5,30,1,,,\n", "b.csv")
    save("name,trials\na,20\n", "c.csv")
    save(CHOICES.replace("\n", ",x\n"), "d.csv")
    data = read(tmp_path, Discounting())
    assert left_out(data) == {"b.csv": "large", "c.csv": "response"}
    assert data.rows["count"].sum() == 4


def test_a_fault_in_a_stimulus_keeps_its_row():
    with pytest.raises(StimulusError, match="delay is -1 in row 2 of the stimuli; a") as raised:
        Discounting().stimuli({"small": [1, 1], "large": [2, 2], "delay": [1, -1]})
    assert pickle.loads(pickle.dumps(raised.value)).row == 1


def test_counts_in_notes_add_up_over_pieces(tmp_path, monkeypatch):
    rt = np.tile(np.arange(400.0, 500), 30)
    rt[2500::50], rt[::100] = 0, 9999
    response = np.tile(["f", "j", "f", "space"], 750)
    trials = pd.DataFrame({"rt": rt, "response": response, "stimulus": ["f", "j"] * 1500})
    trials.to_csv(path := tmp_path / "a.csv", index=False)
    whole = read(path)
    monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 700)
    cut = read(path)
    assert cut.on_disk
    counts = {note.kind: note.count for note in cut.notes if note.count}
    assert counts == {Read.ROWS: 3000, Read.NOT_POSITIVE: 5, Read.NO_RESPONSE: 30, Read.EQUAL: 750}
    assert reading.lines(cut.notes) == reading.lines(whole.notes)


@pytest.mark.parametrize("where", [None, "rt > 0"])
def test_a_last_piece_with_only_a_closing_line(save, monkeypatch, where):
    path = save("rt,correct\n" + "0.5,1\n0.6,0\n" * 50 + "END OF FILE\n")
    monkeypatch.setattr(pieces, "LARGE_ROWS", 10)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 98)
    assert list(map(len, pieces.pieces(select(path).table))) == [100, 0]
    assert only(read(path, where=where).notes, Read.ROWS)[0].count == 100


def test_a_cell_of_counts_is_placed_at_its_first_row(save):
    path = save("id,hits,misses,FA,CR\n,1,1,1,1\na,3,1,0,4\nb,2,2,1,3\na,4,0,2,2\n")
    data = read(path, cs.SDT(), by=["id"])
    assert data.where(1).endswith("line 4")
    assert data.unlabelled.n.tolist() == [4]


def test_no_usable_count_names_the_cause():
    counts = {"id": [1], "hit": [None], "miss": [3]}
    with pytest.raises(InputError, match=r"No row .*an empty count"):
        read(counts, MPT("old hit d\nold miss 1-d"))
