"""Run the manual's examples, and refresh the output and figures that its pages show.

    python scripts/manual.py [PAGE ...]

A page's `python` blocks, and the `cogsure` commands in its `sh` blocks, run in order in a scratch
folder beside a copy of examples/. A `python` block whose first line is `# NAME.py` is also saved
there under that name. A `text` block straight after a block holds what that block prints, and a
line of `...` stands for lines left out. A figure that is saved as NAME.png and shown on the page
is copied to docs/figures. A page's `r` blocks run in one session of $RSCRIPT, or of the Rscript on
the path. tests/test_docs.py checks the pages with the same functions.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from PIL import Image

import cogsure as cs
from cogsure.cli import main as cogsure

ROOT = Path(__file__).resolve().parents[1]
FIGURES = ROOT / "docs" / "figures"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COLUMNS, PIXELS, GAP = 100, 1000, "..."

_BODY = r"(?:(?!```).*\n)*"
BLOCK = re.compile(
    rf"^```(?P<language>\w*)\n(?P<code>{_BODY})```$(?:\n+```text\n(?P<shown>{_BODY})```$)?", re.M
)
COMMAND = re.compile(r"(?:^|&& )(?:\S*/)?cogsure (.*)", re.M)
DECIMAL = re.compile(r"(-?\d*\.\d+(?:e[-+]?\d+)?)")


def run(page: Path, folder: Path) -> list[tuple[re.Match[str], list[str]]]:
    """Run a page in an empty folder. Give each block that shows output, with the lines printed."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    text, names, outputs = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, []
    with _session(folder):
        if in_r := r_blocks(page):
            printed_in_r = run_r([block["code"] for block in in_r], folder)
            pairs = zip(in_r, map(_lines, printed_in_r), strict=True)
            return [(block, lines) for block, lines in pairs if block["shown"] is not None]
        for block in BLOCK.finditer(text):
            code = block["code"]
            with redirect_stdout(io.StringIO()) as printed:
                if block["language"] == "python":
                    if name := re.match(r"# (\w+\.py)\n", code):
                        Path(name[1]).write_text(code, encoding="utf-8")
                    # The padding makes a traceback give the page's own line numbers.
                    padding = "\n" * text.count("\n", 0, block.start("code"))
                    exec(compile(padding + code, str(page), "exec"), names)
                elif block["language"] == "sh":
                    for arguments in COMMAND.findall(code.replace("\\\n", "")):
                        _command(arguments, may_refuse="cogsure: " in (block["shown"] or ""))
                else:
                    continue
            if block["shown"] is not None:
                outputs.append((block, _lines(printed.getvalue())))
    return outputs


def r_blocks(page: Path) -> list[re.Match[str]]:
    return [b for b in BLOCK.finditer(page.read_text(encoding="utf-8")) if b["language"] == "r"]


@cache
def rscript() -> str | None:
    """One that has a recent reticulate. One that is named is taken on trust, so CI cannot skip."""
    if named := os.environ.get("RSCRIPT"):
        return named
    found, check = shutil.which("Rscript"), 'stopifnot(packageVersion("reticulate") >= "1.45")'
    works = found and not subprocess.run([found, "-e", check], capture_output=True).returncode
    return found if works else None


def run_r(blocks: list[str], folder: Path) -> list[str]:
    """What each block prints, warnings included, with this Python behind reticulate."""
    if not (program := rscript()):
        sys.exit("R examples need R with reticulate 1.45 or newer. Set RSCRIPT to its Rscript.")
    script = folder / "page.R"
    code = f"options(warn = 1, width = {COLUMNS})\n" + 'cat("\\f")\n'.join(blocks)
    script.write_text(code, encoding="utf-8")
    done = subprocess.run(
        [program, "--vanilla", script],
        cwd=folder,
        env=os.environ | {"RETICULATE_PYTHON": sys.executable, "LC_ALL": "C.UTF-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    if done.returncode:
        raise RuntimeError(done.stdout[-3000:])
    return done.stdout.split("\f")


@contextmanager
def _session(folder: Path) -> Iterator[None]:
    """The same settings in any terminal, and any warning but cogsure's own is an error."""
    home = Path.cwd()
    os.chdir(folder)
    try:
        with (
            patch.dict(os.environ, COLUMNS=str(COLUMNS), MPLBACKEND="Agg"),
            pd.option_context("display.width", COLUMNS, "display.max_columns", None),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", cs.CogsureWarning)
            yield
    finally:
        os.chdir(home)


def _command(arguments: str, may_refuse: bool) -> None:
    try:
        with redirect_stderr(io.StringIO()) as errors:
            cogsure(shlex.split(arguments, comments=True))
    except SystemExit as stop:
        if stop.code and not may_refuse:
            raise RuntimeError(f"cogsure {arguments}\n{errors.getvalue()}") from None
        print(errors.getvalue(), end="")


def _lines(printed: str) -> list[str]:
    """Long sentences are wrapped, as a terminal would wrap them. The rows of tables are not."""
    lines = []
    for line in map(str.rstrip, printed.strip("\n").splitlines()):
        is_prose = len(line) > COLUMNS and not re.search(r"  |^\||\\\\$", line)
        lines += textwrap.wrap(line, COLUMNS, break_on_hyphens=False) if is_prose else [line]
    return lines


def agrees(shown: list[str], printed: list[str]) -> bool:
    """Whether the lines shown were printed, in order, with nothing left out but at a `...`."""
    reached = {0}
    for line in shown:
        if line.strip() == GAP:
            reached = set(range(min(reached), len(printed) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(printed) and _same(line, printed[i])}
        if not reached:
            return False
    return len(printed) in reached


def _same(shown: str, printed: str) -> bool:
    """Spacing may differ, and a decimal by one in its last digit, as between library versions."""
    ours, theirs = (DECIMAL.split(re.sub("-{4,}|─+", "─", line)) for line in (shown, printed))
    if [words.split() for words in ours[::2]] != [words.split() for words in theirs[::2]]:
        return False
    for a, b in zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True):
        last_digit = Decimal(10) ** min(int(a.as_tuple().exponent), int(b.as_tuple().exponent))
        if abs(a - b) > last_digit:
            return False
    return True


def refreshed(shown: list[str], printed: list[str]) -> list[str]:
    """Each passage between gaps becomes the printed lines from the one most like its first line
    to the one most like its last. So the first words of those two are enough to ask for it."""
    passages = [part.splitlines() for part in re.split(r"(?m)^ *\.\.\.$\n?", "\n".join(shown))]
    lines, done = [], 0
    for number, passage in enumerate(passages):
        is_first, is_last = number == 0, number == len(passages) - 1
        if done == len(printed) or (not passage and len(passages) > 1):
            continue
        start = 0 if is_first else _most_like(passage[0], printed, done, done)
        end = len(printed) - 1
        if not is_last:
            end = _most_like(passage[-1], printed, start, start + len(passage) - 1)
        lines += [GAP] * (start > done) + printed[start : end + 1]
        done = end + 1
    return lines + [GAP] * (done < len(printed))


def _most_like(line: str, printed: list[str], start: int, expected: int) -> int:
    def likeness(i: int) -> tuple[float, int]:
        # Without digits, so that a row is found again when its numbers have changed.
        ours, theirs = (" ".join(DECIMAL.sub("#", each).split()) for each in (line, printed[i]))
        begins = bool(ours) and theirs.startswith(ours)
        return 1.0 if begins else SequenceMatcher(None, ours, theirs).ratio(), -abs(i - expected)

    return max(range(start, len(printed)), key=likeness)


def figures(page: Path) -> set[str]:
    """The names of the files in docs/figures that a page shows."""
    return set(re.findall(r"\]\((?:\S*/)?figures/([^)/]+)\)", page.read_text(encoding="utf-8")))


def refresh(page: Path) -> None:
    """Rewrite a page's output blocks and figures from a run of its examples."""
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        outputs = run(page, Path(folder))
        for name in figures(page) & set(os.listdir(folder)):
            with Image.open(Path(folder, name)) as image:
                small = image.convert("RGB")
            small.thumbnail((PIXELS, 2 * PIXELS), Image.Resampling.LANCZOS)
            small.quantize(128, Image.Quantize.MAXCOVERAGE).save(FIGURES / name, optimize=True)
    if text != page.read_text(encoding="utf-8"):
        sys.exit(f"{page} was edited while its examples ran, so it is left as it is.")
    for block, printed in reversed(outputs):
        lines = "".join(f"{line}\n" for line in refreshed(block["shown"].splitlines(), printed))
        text = text[: block.start("shown")] + lines + text[block.end("shown") :]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(each)
        print(f"Refreshed {os.path.relpath(each)}")
