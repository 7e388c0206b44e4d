"""Pickling between this process and its own workers, so that they compute just what it would."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import IO, Any

import cloudpickle
import numpy as np


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, obj: object) -> Any:
        """A view stays a view. Packed flat, a broadcast array would swell, and another's sums would
        be taken in a different order."""
        if type(obj) is np.ndarray and not obj.flags.forc and not obj.dtype.hasobject:
            base: Any = obj
            while getattr(base, "base", None) is not None:
                base = base.base
            if type(base) is np.ndarray and base.flags.forc:
                offset = obj.ctypes.data - base.ctypes.data
                return np.ndarray, (obj.shape, obj.dtype, base, offset, obj.strides)
        return super().reducer_override(obj)


class Line:
    """One end of the pipes for one job. What its messages share is sent only once."""

    def __init__(self, packer: _Packer, unpacker: pickle.Unpickler, outgoing: IO[bytes]) -> None:
        self._packer, self._unpacker, self._outgoing = packer, unpacker, outgoing

    def send(self, message: object) -> None:
        self._packer.dump(message)
        self._outgoing.flush()

    def receive(self) -> Any:
        return self._unpacker.load()

    def received(self) -> list[object]:
        """Every object that has come so far, however deep in a message."""
        memo: Any = self._unpacker.memo
        return list(memo.copy().values())


def to_worker(incoming: IO[bytes], outgoing: IO[bytes]) -> Line:
    packer = _Packer(outgoing)
    sent: dict[int, object] = {}

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            if place not in sent:
                sent.update(packer.memo.copy().values())
            return sent[place]

    return Line(packer, Unpacker(incoming), outgoing)


def to_caller(incoming: IO[bytes], outgoing: IO[bytes]) -> Line:
    """The caller's classes and functions go back as references. Unpickling a copy of a class from a
    script or notebook would replace the methods of the original."""
    unpacker = pickle.Unpickler(incoming)
    received: dict[int, int] = {}

    class Packer(_Packer):
        def dump(self, obj: object) -> None:
            memo: Any = unpacker.memo
            received.update((id(own), place) for place, own in memo.copy().items())
            super().dump(obj)

        def persistent_id(self, obj: object) -> int | None:
            return received.get(id(obj)) if isinstance(obj, type | FunctionType) else None

    return Line(Packer(outgoing), unpacker, outgoing)


@contextmanager
def users_code_by_value() -> Iterator[None]:
    """Send the user's own modules as they are now. A worker that imported one would run it again,
    and miss whatever was reloaded or set in it since."""
    names = set(users_modules()) - set(cloudpickle.list_registry_pickle_by_value())
    modules = [sys.modules[name] for name in names]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def users_modules() -> Iterator[str]:
    """The top-level ones that were imported from a folder where nothing is installed."""
    for name, module in sys.modules.copy().items():
        if "." in name or name in ("__main__", "cogsure") or name in sys.stdlib_module_names:
            continue
        own = getattr(module, "__dict__", {})
        place = next(iter(own.get("__path__", ())), own.get("__file__"))
        if own.get("__name__") == name and place and not _has_installs(Path(place).parent):
            yield name


@cache
def _has_installs(folder: Path) -> bool:
    return any(folder.glob("*.dist-info")) or folder.name in ("site-packages", "dist-packages")
