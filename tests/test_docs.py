"""Runs each page's Python blocks and `cogsure` commands, in order, beside a copy of examples/."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import cogsure as cs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run_and_links_lead_somewhere(page, command):
    shutil.copytree(ROOT / "examples", "examples")
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for arguments in re.findall(r"\bcogsure (.*)", code.replace("\\\n", "")):
            status, _, error = command(*shlex.split(arguments, comments=True))
            assert status == 0, error
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / link).exists(), link


def test_the_reference_has_every_public_name():
    listed = re.findall(
        r"^::: .*\.(\w+)$", (ROOT / "docs" / "reference.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(cs.__all__)
