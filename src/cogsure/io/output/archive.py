"""The container of saved things: a zip of one JSON header and NumPy arrays, and never a pickle."""

import json
import zipfile
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.output.write import atomic

Loaded = TypeVar("Loaded")

#: Raise it with any change to what is stored, and keep a way to read every earlier one.
VERSION = 1
_HEADER, _ARRAY = "header.json", "$array"


def write_archive(kind: str, content: Mapping[str, Any], path: str | PathLike[str]) -> None:
    """`content` is JSON values, with numeric arrays anywhere among them."""
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:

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
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, default=store))


def read_archive(
    path: str | PathLike[str], builders: Mapping[str, Callable[[Any], Loaded]]
) -> Loaded:
    """What the builder for the file's kind makes of its content."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Nothing is compressed, so a small file cannot ask for much memory.
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
                raise ValueError("it has compressed parts")
            arrays: dict[str, Array] = {}

            def fetch(value: dict[str, Any]) -> Any:
                if value.keys() != {_ARRAY}:
                    return value
                if (name := value[_ARRAY]) not in arrays:
                    with archive.open(name) as file:
                        arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
                return arrays[name]

            header = json.loads(archive.read(_HEADER), object_hook=fetch)
        if header["format"] != "cogsure":
            raise ValueError("it is of another format")
        if header["version"] > VERSION:
            raise InputError(
                f"{path} has format version {header['version']}, and this cogsure reads up to "
                f"{VERSION}. Upgrade cogsure."
            )
        return builders[header["kind"]](header["content"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (
        zipfile.BadZipFile,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        MemoryError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is not a file that cogsure saved, or is damaged ({error})."
        ) from None
