from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from cogsure.cli import main
from cogsure.core.parallel import job

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `cogsure` in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def _short_reports(request, monkeypatch):
    """Every save makes a report. Only the tests of its slow parts wait for them."""
    if not request.node.get_closest_marker("whole_reports"):
        for limit in ("MAX_CONDITIONS", "MAX_TRIALS"):
            monkeypatch.setattr(f"cogsure.results.fit.rt_report.{limit}", 0)


@pytest.fixture
def elsewhere():
    """Inside `with elsewhere():`, workers do every piece that can be shared, however short the job.
    It fails unless they did some, and unless only with `failing` did they hand any back."""

    @contextmanager
    def forced(failing=False):
        jobs, usual = set(), job.Job._next

        def idly(self, reported):
            jobs.add(self)
            if self._waiting and not self._failed:
                return self._over.wait(0.002) or None
            return usual(self, reported)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(job.Job, "_next", idly)
            patch.setattr(job.Job, "_left", property(lambda self: 1.0 * bool(self._waiting)))
            yield
        assert {own._failed for own in jobs} == {failing}

    return forced
