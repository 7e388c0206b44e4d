"""MPTinR's format: a line a category, and a gap between trees."""

from pathlib import Path

import pytest

import cogsure as cs

OLD, NEW = "o + (1-o) * g\n(1-o) * (1-g)\n", "(1-n)*g  # false alarms\nn + (1-n)*(1-g)\n"
COUNTS = {"1": [30], "2": [20], "3": [10], "4": [40]}


@pytest.mark.parametrize(
    "text",
    [
        f"{OLD}\n{NEW}",
        f"\n# Two thresholds\n{OLD} \t\n\n# new items\n{NEW}\n\n".replace("\n", "\r\n"),
        f"{OLD}# new items\n{NEW}",
        f"{OLD}\n{NEW}".replace("(1-o) * (", "# misses\n(1-o) * ("),
    ],
)
@pytest.mark.parametrize("name", ["two.model", "two.txt"])
def test_layouts(tmp_path, text, name):
    (tmp_path / name).write_bytes(text.encode())
    model = cs.MPT.from_eqn(tmp_path / name, "n = o")
    assert (model.response.levels, model.response.trees) == (tuple("1234"), tuple("1122"))
    assert cs.fit(model, COUNTS).distribution.estimate == pytest.approx({"n": 0.4, "g": 1 / 3})


def test_categories_past_nine_keep_their_order():
    model = cs.MPT("\n".join(f"p{tree}\n1-p{tree}\n" for tree in range(6)))
    data = {str(place): [place if place % 2 else 21 - place] for place in range(12, 0, -1)}
    assert list(cs.fit(model, data).table.estimate) == pytest.approx(
        [0.05, 0.15, 0.25, 0.35, 0.45, 0.55], abs=1e-5
    )


def test_the_command_with_a_file_of_restrictions(command):
    Path("two.MODEL").write_text(f"{OLD}\n{NEW}")
    Path("two.restr").write_text("# one threshold\nn = 0\n")
    Path("counts.csv").write_text("id,1,2,3,4\na,30,20,10,40\n")
    status, said, _ = command("fit", "two.MODEL", "counts.csv", "--restrictions", "two.restr")
    assert status == 0
    assert "0.500 [" in said
    Path("two.restr").write_text("# n = 0\n")
    error = command("fit", "two.MODEL", "counts.csv", "--restrictions", "two.restr")[2]
    assert "holds no restrictions" in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OLD + NEW, r"lines 1 to 4\) sums to 2 .* blank line between trees"),
        (OLD.replace("g\n", "g\n\n") + "\n" + NEW, r"line 1\) sums to 0.75 .* none within"),
        (f"{OLD}\n{NEW}".replace("n + ", "n + * "), "line 5: the formula"),
        ("pnorm(c)\n1-pnorm(c)", "line 1: .* a function"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(cs.InputError, match=message):
        cs.MPT(text, source="two.model")
