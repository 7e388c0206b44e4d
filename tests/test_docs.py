"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re

import pytest

import cogsure as cs
from scripts import manual
from scripts.manual import BLOCK, FIGURES, PAGES, ROOT


def name(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r"^::: (.*)", prose(page), re.MULTILINE))


# The marker keeps reports as a reader gets them.
@pytest.mark.whole_reports
@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_print_what_is_shown(page, tmp_path):
    if manual.r_blocks(page) and not manual.rscript():
        pytest.skip("needs R with reticulate")
    for block, printed in manual.run(page, tmp_path):
        shown = block["shown"].splitlines()
        if not manual.agrees(shown, printed):
            advice = f"Run: python scripts/manual.py {name(page)}"
            assert shown == manual.refreshed(shown, printed), advice
            pytest.fail(advice)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_figure_is_shown():
    shown = set().union(*map(manual.figures, PAGES))
    assert {figure.name for figure in FIGURES.iterdir()} == shown


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)$", prose(ROOT / "docs" / "reference.md"), re.MULTILINE)
    assert set(cs.__all__) <= set(listed)


PRINTED = ["Effects", "drift  1.52  20 people", "ndt  -0.30  20 people", "", "Trust  No concerns"]


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        (PRINTED, True),
        (["...", "drift 1.53 20 people", "..."], True),
        (["Effects", "...", "Trust  No concerns"], True),
        (["...", "drift 1.54 20 people", "..."], False),
        (["...", "drift 1.52 21 people", "..."], False),
        (["...", "ndt 0.30 20 people", "..."], False),
        (["...", "Trust  Two concerns"], False),
        (["...", "Trust  No concerns", "...", "Effects", "..."], False),
        (["Effects", "Trust  No concerns"], False),
        (PRINTED[:-1], False),
        (PRINTED[1:], False),
        ([], False),
    ],
)
def test_only_a_last_digit_or_a_marked_gap_may_differ(shown, agrees):
    assert manual.agrees(shown, PRINTED) == agrees


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ([], PRINTED),
        (["old"], PRINTED),
        (["...", "Trust"], ["...", PRINTED[4]]),
        (["...", "drift", "ndt", "..."], ["...", *PRINTED[1:3], "..."]),
        (["Effects", "drift 9.99 20 people", "...", "Trust"], [*PRINTED[:2], "...", PRINTED[4]]),
    ],
)
def test_a_refresh_keeps_the_gaps(shown, expected):
    assert manual.refreshed(shown, PRINTED) == expected
