"""The data files of SPSS, R and multiTree."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pandas as pd

from cogsure.core.errors import InputError, NoRowsError
from cogsure.core.reading import Read
from cogsure.io.sources.fields import listing
from cogsure.io.sources.formats.paths import extension
from cogsure.io.sources.formats.text import Text
from cogsure.io.sources.formats.typed import Typed, from_memory

#: They are held whole.
MAX_BYTES = 200_000_000


def from_spss(path: Path) -> Typed:
    """A variable whose values all have labels is a factor of those, unless it is 0 and 1."""
    with _library(path, "SPSS"):
        import pyreadstat

        frame, meta = pyreadstat.read_sav(str(path))
    labelled = []
    for name, labels in meta.variable_value_labels.items():
        values = set(frame[name].dropna())
        if values <= labels.keys() and not values <= {0, 1}:
            levels = dict.fromkeys(labels[value] for value in sorted(values))
            frame[name] = pd.Categorical(frame[name].map(labels), list(levels))
            labelled.append(name)
    notes = [Read.VALUE_LABELS.note(path=path, columns=labelled)] if labelled else []
    return replace(_part(frame, path), notes=tuple(notes))


def from_r(path: Path) -> Typed:
    """The file's one data frame. Nothing in it is run."""
    with _library(path, "R"):
        import rdata

        single = extension(path) == ".rds"
        objects = {"": rdata.read_rds(path)} if single else rdata.read_rda(path)
    frames = {str(name): one for name, one in objects.items() if isinstance(one, pd.DataFrame)}
    if len(frames) != 1:
        held = f"the data frames {listing(frames)}" if frames else "no data frame"
        raise InputError(f"{path} holds {held}. Save the trials alone, with saveRDS().")
    return _part(frames.popitem()[1], path)


def _part(frame: pd.DataFrame, path: Path) -> Typed:
    if frame.empty:
        raise NoRowsError(f"{path} has no rows.")
    # These programs hold whole numbers as floats, and an ID must not come back as 7.0.
    return replace(from_memory(frame.convert_dtypes()), path=path)


@contextmanager
def _library(path: Path, program: str) -> Iterator[None]:
    _refuse_large(path)
    try:
        # They warn of each class that they do not know, such as a tibble's.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except ImportError:
        raise InputError(
            f"Reading {path} needs an extra: pip install 'cogsure[formats]'."
        ) from None
    except Exception:  # Neither library has one type of error for a bad file.
        raise InputError(
            f"{path} cannot be read as a data file of {program}: it is damaged or another "
            "format. Save it again, or as CSV UTF-8."
        ) from None


def _refuse_large(path: Path) -> None:
    if os.path.isfile(path) and path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_BYTES // 10**6} MB for its format. Save it as CSV "
            "or Parquet."
        )


def from_multitree(path: Path) -> Typed:
    """A row for each data set: a title, a line for each category and its count, and then ===."""
    _refuse_large(path)
    sets: list[dict[str, str]] = []
    with (text := Text.of(path)).open("replace") as file:
        lines = [(at, line.strip(" \t\r\n\x1a")) for at, line in enumerate(file, 1)]
    for closing, own in groupby((one for one in lines if one[1]), lambda one: one[1][:2] == "=="):
        if closing:
            continue
        (_, title), *counts = own
        sets.append(row := {"dataset": str(len(sets) + 1), "title": title})
        for at, line in counts:
            if len(fields := line.split()) != 2 or fields[0] in row:
                raise InputError(
                    f"{text.place(at)} is {line[:30]!r}, where a new category and its count are "
                    "due. End each data set with a line of ===."
                )
            row[fields[0]] = fields[1]
        if row.keys() != sets[0].keys():
            raise InputError(
                f"{path}: the data set {title!r} differs from the first in the categories "
                f"{listing(sorted(row.keys() ^ sets[0].keys()))}. Begin each data set with a "
                "title, and give every category its count."
            )
    if not sets:
        raise NoRowsError(f"{path} is empty.")
    return replace(from_memory(pd.DataFrame(sets)), path=path, untyped=True)
