"""The container of saved things: a zip of one JSON header and NumPy arrays, and never a pickle."""

import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.files import Name, note_found

Loaded = TypeVar("Loaded")

#: Raise it with any change to what is stored, and keep a way to read every earlier one.
VERSION = 2
_HEADER, _ARRAY = "header.json", "$array"


def write_archive(kind: str, content: Mapping[str, Any], path: Name) -> None:
    """`content` is JSON values, with numeric arrays anywhere among them."""
    with zipfile.ZipFile(path, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise TypeError(f"{type(value).__name__} cannot be saved")
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, value, allow_pickle=False)
            return {_ARRAY: name}

        header = {"format": "cogsure", "version": VERSION, "kind": kind, "content": content}
        header = json.loads(json.dumps(header, default=store))
        header["digest"] = _digest(header, archive)
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))


def read_archive(
    path: Name, builders: Mapping[str, Callable[[Any], Loaded]], examine: Callable[[Loaded], None]
) -> Loaded:
    """What the builder for the file's kind makes of its content. `examine` is given that if the
    file is too old to have a digest."""
    try:
        file = open(path, "rb")  # noqa: SIM115  Later errors of the system are signs of damage.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    note_found([path])
    with file, damage(path), zipfile.ZipFile(file) as archive:
        # Nothing is compressed, so a small file cannot ask for much memory.
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
            raise ValueError("it has compressed parts")
        header = json.loads(text := archive.read(_HEADER))
        if header["format"] != "cogsure" or header["version"] < 1:
            raise ValueError("it is of another format")
        if header["version"] > VERSION:
            raise InputError(
                f"{path} has format version {header['version']}, and this cogsure reads up to "
                f"{VERSION}. Upgrade cogsure."
            )
        digest = header.pop("digest", None)
        if (digest or header["version"] > 1) and digest != _digest(header, archive):
            raise ValueError("it was changed after it was saved")
        arrays: dict[str, Array] = {}

        def fetch(value: dict[str, Any]) -> Any:
            if value.keys() != {_ARRAY}:
                return value
            if (name := value[_ARRAY]) not in arrays:
                arrays[name] = _read_array(archive, name)
            return arrays[name]

        found = builders[header["kind"]](json.loads(text, object_hook=fetch)["content"])
        if not digest:
            examine(found)
        return found


@contextmanager
def damage(path: Name) -> Iterator[None]:
    """For work on a file's content, where any failure but our own means that it is damaged."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path} is too large for the memory that is free, or damaged.") from None
    except Exception as error:
        raise InputError(
            f"{path} is not a file that cogsure saved, or is damaged ({error!s:.200})."
        ) from None


def _digest(header: Mapping[str, Any], archive: zipfile.ZipFile) -> str:
    """A zip's own checksums miss a change by a program that writes the zip anew."""
    sums = sorted((e.filename, e.CRC) for e in archive.infolist() if e.filename != _HEADER)
    return sha256(json.dumps([header, sums]).encode()).hexdigest()


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as file:
        # The checksum is tested only at the end. Get there before trusting the array's shape.
        while file.read(1 << 20):
            pass
    with archive.open(name) as file:
        return np.lib.format.read_array(file, allow_pickle=False)
