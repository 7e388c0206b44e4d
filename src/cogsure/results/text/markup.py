"""A grid as Markdown or LaTeX, whole, with users' text kept as text."""

import re
from collections.abc import Sequence
from textwrap import wrap

from cogsure.results.text.printout import Grid

#: The signs in cogsure's own labels, which pdfLaTeX cannot all set as text.
_MATH = {"−": "-", "×": r"\times", "²": "^2", "³": "^3", "′": "'", "χ": r"\chi"}
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        # At the start of a row, these would be read as options of the line break before.
        "[": "{[}",
        "*": "{*}",
    }
    | {char: f"${math}$" for char, math in _MATH.items()}
)


def markdown(grid: Grid) -> str:
    def escape(text: str) -> str:
        # Markdown has no emphasis inside a word, so loss_aversion stays as it is.
        return re.sub(r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)

    header, *rows = ([escape(cell) for cell in row] for row in _cells(grid))
    rule = ["---:" if at in grid.numeric else "---" for at in range(len(header))]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def latex(grid: Grid, notes: Sequence[str] = ()) -> str:
    """A tabular for the booktabs package."""

    def escape(text: str, numeric: bool) -> str:
        text = text.translate(_LATEX)
        return re.sub(r"^-(?=\d)", "$-$", text) if numeric else text

    header, *rows = (
        " & ".join(escape(cell, at in grid.numeric) for at, cell in enumerate(row)) + r" \\"
        for row in _cells(grid)
    )
    sides = "".join("r" if at in grid.numeric else "l" for at in range(len(grid.header)))
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *rows]
    # Wrapped to about the table's width, which a paragraph column would stretch.
    width = sum(max(map(len, column)) + 2 for column in zip(*_cells(grid), strict=True))
    foot = [
        rf"\multicolumn{{{len(sides)}}}{{l}}{{\footnotesize {escape(line, False)}}} \\"
        for note in notes
        for line in wrap(note, width)
    ]
    return "\n".join([*lines, r"\bottomrule", *foot, r"\end{tabular}", ""])


def _cells(grid: Grid) -> list[list[str]]:
    rows = (grid.header, *map(grid.row, range(grid.length)))
    return [[" ".join(cell.split()) for cell in row] for row in rows]
