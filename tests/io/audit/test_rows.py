"""Every row counts once: as used, or as left out for a reason that the result gives."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogsure as cs
from cogsure import InputError
from cogsure.io.sources.rows import pieces
from tests.io.study import assert_same, by_person, fit, study

TRIALS = study()
COPIES = {
    "merged": TRIALS,
    "sorted": TRIALS.sort_values("rt"),
    "trimmed": TRIALS.query("rt < 1.5").assign(note="clean"),
    "one person": TRIALS.query("subject == 's2'"),
}


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("kind", COPIES)
def test_a_file_that_repeats_others_is_refused(tmp_path, monkeypatch, kind, large):
    if large:
        monkeypatch.setattr(pieces, "LARGE_ROWS", 100)
        monkeypatch.setattr(pieces, "PIECE_ROWS", 200)
    COPIES[kind].to_csv(by_person(TRIALS, tmp_path) / "z.csv", index=False)
    with pytest.raises(InputError, match=r"z\.csv repeats rows"):
        fit(tmp_path, by="subject")
    assert_same(fit(tmp_path, by="subject", where="file != 'z'"), fit(TRIALS, by="subject"))


def test_a_copy_is_found_without_ids_and_time_outs_are_no_copy(tmp_path):
    trials = TRIALS.assign(rt=TRIALS.rt.mask(np.arange(len(TRIALS)) % 120 < 15, 3.0))
    assert len(fit(by_person(trials, tmp_path, ["subject"]), by="file").summaries) == 4
    (tmp_path / "s1 (1).csv").write_bytes((tmp_path / "s1.csv").read_bytes())
    with pytest.raises(InputError, match="repeats rows"):
        fit(tmp_path, by="file")


def test_counts_repeat_only_if_every_column_does(tmp_path):
    counts = pd.DataFrame({"subject": ["a", "b"], "hits": 40, "misses": 10, "fa": 5, "cr": 45})
    by_person(counts.assign(session=1), tmp_path)
    counts.assign(session=2).to_csv(tmp_path / "retest.csv", index=False)
    assert set(fit(tmp_path, cs.SDT(), by="subject").table.n) == {200}
    counts.assign(session=1).to_csv(tmp_path / "retest.csv", index=False)
    with pytest.raises(InputError, match=r"retest\.csv repeats rows"):
        fit(tmp_path, cs.SDT(), by="subject")


def test_sheets_are_pooled_only_on_request(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for name, own in TRIALS.groupby("cond"):
            own.drop(columns="cond").to_excel(book, sheet_name=name, index=False)
        pd.DataFrame({"subject": ["s0"], "age": [20]}).to_excel(
            book, sheet_name="ages", index=False
        )
    with pytest.raises(InputError, match=r"sheets 'a' and 'b' .* same cell"):
        fit(path, by="subject")
    apart = fit(path, by=["subject", "sheet"])
    assert_same(apart, fit(TRIALS, by=["subject", "cond"]))
    assert "1 sheet left out" in str(apart)
    assert_same(fit(path, by="subject", where="sheet in ['a', 'b']"), fit(TRIALS, by="subject"))


@pytest.mark.parametrize("column", [0, 1, 3])
@pytest.mark.parametrize(("opening", "closing"), [('"a', 'b"'), ('"a', '"b'), ('"', '"')])
@pytest.mark.parametrize("gap", [1, 30])
def test_rows_between_stray_quotes_are_missed(save, column, opening, closing, gap):
    rows = [[*map(str, row)] for row in TRIALS[["rt", "correct", "cond"]].to_numpy()]
    for at, row in enumerate(rows):
        row.insert(column, {200: opening, 200 + gap: closing}.get(at, "word"))
    header = ["rt", "correct", "cond"]
    header.insert(column, "text")
    with pytest.raises(InputError, match="line 202 has a quote"):
        fit(save("\n".join(map(",".join, [header, *rows]))))


@pytest.mark.parametrize("at", [0, 200, len(TRIALS) - 1])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_very_long_line_is_a_row(save, at, end):
    gaze = np.where(np.arange(len(TRIALS)) == at, 1, 0).astype(object) * ("0.25;" * 700_000)
    text = TRIALS.assign(gaze=gaze).to_csv(index=False).rstrip() + end
    assert_same(fit(save(text), by="subject"), fit(TRIALS, by="subject"))


def test_rows_of_counts_are_not_single_trials():
    tally = {"signal": [1, 1, 0, 0], "response": [1, 0, 1, 0], "Freq": [40, 10, 5, 45]}
    with pytest.raises(InputError, match="'Freq' seems to count"):
        fit(tally, cs.SDT())


TEXTS = ["word", "", 'say "go", then stop', "Ready, steady,\ngo, now", "a;b\tc", "C:\\data\\", "é"]


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    files=st.integers(1, 4),
    title=st.booleans(),
    large=st.booleans(),
    by=st.sampled_from([None, "subject", ["subject", "cond"], "file", "age"]),
    where=st.sampled_from([None, "block > 0", "cond == 'a'", "age < 60"]),
    limits=st.sampled_from(
        [{}, {"min_rt": 0.4}, {"max_rt": 1.2}, {"deadline": 1.5}, {"screen": False}]
    ),
)
def test_rows_read_are_rows_used_and_rows_reported(
    tmp_path_factory, seed, separator, end, files, title, large, by, where, limits
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("rows")
    trials = study(4, 40, seed).astype(object)
    size = len(trials)
    trials = trials.assign(block=rng.integers(3, size=size), text=rng.choice(TEXTS, size))
    spoilt = {"rt": ["", "NA", 0, -999, 0.01, 12.5], "correct": ["", "none"], "cond": ["", "NA"]}
    for name, values in (spoilt | {"subject": [""]}).items():
        for row in rng.choice(size, 6):
            trials.loc[row, name] = values[rng.integers(len(values))]
    for i, own in enumerate(np.array_split(trials.to_numpy(), files)):
        with (folder / f"{i}.csv").open("w", encoding="utf-8", newline="") as file:
            file.write(f"My study{end}" * title)
            csv.writer(file, delimiter=separator, lineterminator=end).writerows(
                [trials.columns, *own]
            )
    ages = {"subject": ["s0", "s1", "s2"], "age": [20, -999, 70]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "LARGE_ROWS", 10 if large else 10**6)
        patch.setattr(pieces, "PIECE_ROWS", 100)
        found = fit(folder, by=by, where=where, join=ages, **limits)
    filtered = re.search(r"(\d+) of (\d+) rows left out", " ".join(found.reading))
    used = found.table.query("parameter == 'drift'").n.sum()
    assert used + found.exclusions.n.sum() + (int(filtered[1]) if where else 0) == size
