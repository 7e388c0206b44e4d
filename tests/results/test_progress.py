import sys
from types import SimpleNamespace

import pytest

from cogsure.core import parallel
from cogsure.results.text import progress


@pytest.fixture
def work(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", -1)

    def run():
        with progress.progress("People of <b>{a}[/b]"):
            parallel.run(abs, range(400), 1)

    return run


def test_a_notebook_gets_a_bar_without_widgets_and_is_left_clean(work, monkeypatch):
    shown = []
    place = SimpleNamespace(update=lambda data, raw: shown.append(data))
    notebook = SimpleNamespace(display=lambda *_, **__: place)
    monkeypatch.setitem(sys.modules, "IPython.display", notebook)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    work()
    assert shown.pop() == {"text/plain": ""}
    assert shown[0]["text/html"].startswith("People of &lt;b&gt;{a}[/b] ")
    assert [one["text/html"].split()[-1] for one in shown] == [f"{n}%" for n in range(101)]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_terminal_gets_a_bar_and_a_log_file_none(terminal, work, monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
    monkeypatch.setenv("TERM", "xterm")
    work()
    out, errors = capsys.readouterr()
    assert not out
    assert ("100%" in errors and "<b>{a}[/b]" in errors) if terminal else not errors
