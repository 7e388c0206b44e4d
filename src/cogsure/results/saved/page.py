"""A fit's report on disk, as its words, tables and pictures.

Its checks need the trials and the model's code, which a file does not hold, so they are made when
the fit is saved. The page is never stored as HTML, which could bring a script with it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cogsure.results.text.page import MAX_ROWS, Block, Page, Picture, Section
from cogsure.results.text.printout import Grid


def pack_page(page: Page) -> dict[str, Any]:
    return vars(page) | {"sections": list(map(_pack, page.sections))}


def unpack_page(content: Mapping[str, Any]) -> Page:
    fields: dict[str, Any] = {**content, "sections": list(map(_unpack, content["sections"]))}
    return Page(**fields)


def _pack(block: Block) -> Any:
    match block:
        case Section():
            return vars(block) | {"blocks": list(map(_pack, block.blocks))}
        case Picture():
            return vars(block) | {"png": np.frombuffer(block.png, np.uint8)}
        case Grid():
            rows = [list(map(str, block.row(at))) for at in range(min(block.length, MAX_ROWS))]
            lists = {"header": [*block.header], "numeric": [*block.numeric], "row": rows}
            return vars(block) | lists
    return block


def _unpack(block: Any) -> Block:
    match block:
        case {"blocks": blocks}:
            return Section(**block | {"blocks": list(map(_unpack, blocks))})
        case {"png": png}:
            return Picture(**block | {"png": png.tobytes()})
        case {"row": rows}:
            return Grid(**block | {"row": rows.__getitem__})
    return block
