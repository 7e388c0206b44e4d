"""A result as titled tables and remarks, rendered for a terminal or a notebook."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
from typing_extensions import Self

MAX_ROWS = 60
_CUT = (
    "A long table shows only its two ends here. The result's own tables, such as .table or "
    ".effects, have every row, and so has the file that --out writes."
)


@dataclass(frozen=True)
class Grid:
    """A table of text. Rows are made on demand, since a long one shows only its two ends."""

    header: Sequence[str]
    length: int
    row: Callable[[int], Sequence[str]]
    caption: str = ""
    #: The columns that hold numbers, and so align right.
    numeric: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        caption: str,
        numeric: Sequence[int],
    ) -> Self:
        return cls(header, len(rows), rows.__getitem__, caption, numeric)

    def rows(self) -> list[Sequence[str]]:
        if self.length <= MAX_ROWS:
            return [self.row(index) for index in range(self.length)]
        head, tail = range(10), range(self.length - 10, self.length)
        gap = [f"({self.length - 20:,} more)", *["..."] * (len(self.header) - 1)]
        return [*map(self.row, head), gap, *map(self.row, tail)]

    def text(self) -> str:
        rows = [[_printable(cell) for cell in row] for row in (self.header, *self.rows())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        pads = [str.rjust if at in self.numeric else str.ljust for at in range(len(widths))]
        lines = [
            "  ".join(
                pad(cell, size) for pad, cell, size in zip(pads, row, widths, strict=True)
            ).rstrip()
            for row in rows
        ]
        return "\n".join([_printable(self.caption), *lines] if self.caption else lines)

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            sides = ("right" if at in self.numeric else "left" for at in range(len(cells)))
            inner = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>"

        caption = f"<caption>{escape(self.caption)}</caption>" if self.caption else ""
        body = "".join(line("td", row) for row in self.rows())
        return (
            f"<table>{caption}<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        )


@dataclass(frozen=True)
class Printout:
    title: str
    grids: Sequence[Grid]
    #: Lines under a heading each, such as "Units" or "Trust".
    remarks: Mapping[str, Sequence[str]]

    def text(self) -> str:
        width = max(map(len, self.remarks), default=0) + 2
        remarks = [
            fill(
                _printable(line),
                100,
                initial_indent=("" if index else f"{heading}:").ljust(width),
                subsequent_indent=" " * (width + 2),
                break_on_hyphens=False,
            )
            for heading, lines in self.remarks.items()
            for index, line in enumerate(lines)
        ]
        parts = [_printable(self.title), *(grid.text() for grid in self.grids), "\n".join(remarks)]
        return "\n\n".join(parts).rstrip()

    def html(self) -> str:
        remarks = "".join(
            f"<p><b>{escape(heading)}:</b> {'<br>'.join(map(escape, lines))}</p>"
            for heading, lines in self.remarks.items()
            if lines
        )
        grids = "".join(grid.html() for grid in self.grids)
        # The classes stop notebooks from typesetting a label that holds dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"{grids}{remarks}</div>"
        )


class Printable:
    """Gives a result its terminal and notebook forms from one `printout`."""

    def printout(self) -> Printout:
        raise NotImplementedError

    def state(self, assumed: Sequence[str]) -> None:
        """Record what was taken for granted in making this result."""
        if assumed:
            object.__setattr__(self, "_assumed", assumed)

    def shown(self) -> Printout:
        """The printout, with anything that was stated, and a word on any rows left out."""
        own = self.printout()
        cut = [_CUT] * any(grid.length > MAX_ROWS for grid in own.grids)
        added = {"Assumed": getattr(self, "_assumed", ()), "Rows": cut}
        return replace(own, remarks={**own.remarks, **{k: v for k, v in added.items() if v}})

    def __repr__(self) -> str:
        text = self.shown().text()
        # Output that Windows sends to a file has no minus sign, and printing one would raise.
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return text if "−".encode(encoding, "ignore") else text.replace("−", "-")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython and notebooks. In a list or a dict, a result takes one line."""
        if len(printer.stack) < 2:
            printer.text(repr(self))
            return
        own = self.printout()
        said = [own.title.removesuffix("."), *own.remarks.get("Trust", ())[:1]]
        printer.text(_printable(f"<{'. '.join(said)}>"))

    def _repr_html_(self) -> str:
        return self.shown().html()


def counted(count: float | np.integer, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def _printable(text: str) -> str:
    """Users' labels must not move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
