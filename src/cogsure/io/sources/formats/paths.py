"""Which files a path, a pattern, a folder or a list of them stands for."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from cogsure.core.errors import InputError
from cogsure.core.files import note_found
from cogsure.core.notes import Note
from cogsure.core.reading import Read
from cogsure.io.sources.formats.text import Text

TEXT_FORMATS = (".csv", ".tsv", ".txt", ".iqdat")
JSON_FORMATS = (".json", ".jsonl", ".ndjson")
WORKBOOK_FORMATS = (".xlsx", ".xlsm")
PARQUET_FORMATS = (".parquet", ".pq")
SPSS_FORMATS, R_FORMATS, TREE_FORMATS = (".sav", ".zsav"), (".rds", ".rda", ".rdata"), (".mdt",)
#: Formats that hold tables but are not read. Any other extension is tried as text.
OTHER_FORMATS = (".xls", ".ods", ".mat", ".psydat", ".edat2", ".edat3")


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def extension(path: Path) -> str:
    """The extension that tells the format: ".csv" for "a.CSV.gz"."""
    return _unzipped(path).suffix.lower()


def stem(path: Path) -> str:
    """The name without extensions: "p01" for "p01.csv.gz"."""
    return _unzipped(path).stem


def find_files(sources: Sequence[str | os.PathLike[str]]) -> tuple[list[Path], list[Note]]:
    """The files to read, and a note for each folder that holds others."""
    files: list[Path] = []
    notes = []
    for source in sources:
        name = os.path.expanduser(source)
        if "://" in name:
            raise InputError(f"{name} is a web address. Download the file and give its path.")
        if os.path.isdir(name):
            tables, others = _in_folder(Path(name))
            files += tables
            if others:
                notes.append(Read.NOT_READ.note(len(others), folder=name, names=others))
        elif os.path.exists(name):
            files.append(Path(name))
        elif matches := sorted(filter(os.path.isfile, glob.glob(name, recursive=True))):
            files += map(Path, matches)
        else:
            problem = "matches no file" if glob.has_magic(name) else "does not exist"
            raise InputError(f"{name or repr(name)} {problem} (looking from {Path.cwd()}).")
    note_found(files)
    seen = set()
    for path in files:
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice, which would count its rows twice.")
        seen.add(path.resolve())
        if extension(path) in OTHER_FORMATS:
            raise InputError(f"{path}: {extension(path)} files are not read. Save it as CSV UTF-8.")
    return files, notes


def _is_sidecar(path: Path) -> bool:
    """Whether a file is a JSON object, as BIDS puts beside a table to describe it."""
    if extension(path) != ".json":
        return False
    with Text.of(path).open() as file:
        return file.read(100).lstrip().startswith("{")


def _in_folder(folder: Path) -> tuple[list[Path], list[str]]:
    try:
        # Hidden files and Office's lock files are never data.
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    note_found(entries)
    readable = TEXT_FORMATS + JSON_FORMATS + WORKBOOK_FORMATS + PARQUET_FORMATS
    # Beside the raw files, these are likelier an analysis of them than more data.
    derived = (".dat", *TREE_FORMATS, *SPSS_FORMATS, *R_FORMATS)
    raw, saved = (
        [path for path in entries if extension(path) in formats and not path.is_dir()]
        for formats in (readable, derived)
    )
    tables = raw or saved
    if not tables:
        raise InputError(
            f"The folder {folder} holds no {', '.join(readable + derived)} file. For files in its "
            f"subfolders give a pattern, such as '{folder / '**' / '*.csv'}'."
        )
    if any(extension(path) != ".json" for path in tables):
        tables = [path for path in tables if not _is_sidecar(path)]
    stems: dict[str, Path] = {}
    for path in tables:
        if (first := stems.setdefault(stem(path), path)) != path:
            raise InputError(
                f"{first} and {path} may be the same data saved twice. Give a pattern, such as "
                f"'{folder / ('*' + first.suffix)}', or list the files."
            )
    chosen = set(tables)
    return tables, [path.name for path in entries if path not in chosen]
