"""A sheet's error cells and merged ranges, from its XML.

The calamine of Python 3.10 gives an error as an empty cell, which could pass for a time-out.
"""

import re
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

#: A row and a column, from 0.
Place = tuple[int, int]

_CELL = rb"([A-Z]{1,3})(\d{1,9})"
# Each pattern starts with fixed text, which is found many times faster than a tag's attributes.
_ERROR = re.compile(rb"""t=["']e["'][^<>]*(?<!/)>""")
_CELL_TAG = re.compile(rb"<(?:\w+:)?c\s[^<>]*>")
_REFERENCE = re.compile(rb"""\sr=["']""" + _CELL)
_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]*)|</(?:\w+:)?c>")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']""" + _CELL + b":" + _CELL)


class Marks(NamedTuple):
    errors: dict[Place, str]
    #: The first and last cell of each range.
    merged: list[tuple[Place, Place]]


def place(letters: bytes, digits: bytes) -> Place:
    """Where a cell such as B7 is."""
    return int(digits) - 1, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) - 1


def read_marks(archive: ZipFile, sheet: str) -> Marks:
    xml, errors = _member(archive, _target(archive, sheet)), {}
    for found in _ERROR.finditer(xml):
        if tag := _CELL_TAG.match(xml, xml.rfind(b"<", 0, found.start())):
            cell, value = _REFERENCE.search(tag[0]), _VALUE.search(xml, tag.end())
            if not cell:
                raise BadZipFile("An error cell does not say where it is.")
            if value and value[1]:
                errors[place(*cell.groups())] = value[1].decode(errors="replace")
    return Marks(errors, [(place(*ends[:2]), place(*ends[2:])) for ends in _MERGED.findall(xml)])


def _target(archive: ZipFile, sheet: str) -> str:
    book, links = (
        ElementTree.fromstring(_member(archive, name))
        for name in ("workbook.xml", "workbook.xml.rels")
    )
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id") and value in targets:
                return targets[value]
    raise BadZipFile(f"The sheet {sheet} has no file.")


def _member(archive: ZipFile, ending: str) -> bytes:
    """Programs differ in the case of these paths, in their slashes and in where they start."""
    for name in archive.namelist():
        if f"/{name}".replace("\\", "/").lower().endswith("/" + ending.lstrip("./").lower()):
            return archive.read(name)
    raise BadZipFile(f"{ending} is missing.")
