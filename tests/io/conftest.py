from functools import partial

import pytest

from cogsure.core.columns import Column, Derived, Layout
from tests.io.reader import read_rows

TRIALS = Layout(
    "trials",
    (
        Column("rt", "time", aliases=("response_time", "latency")),
        Column(
            "correct", "binary", ("accuracy", "acc"), Derived("equal", ("response", "stimulus"))
        ),
    ),
)
SUMMARIES = Layout(
    "summaries",
    (
        Column("n", "count"),
        Column("accuracy", "proportion"),
        Column("mean_rt", "time"),
        Column("var_rt", "time_variance", derived=Derived("square", ("sd_rt",))),
    ),
)


@pytest.fixture(scope="session")
def read():
    """`read_rows` for two-choice trials or their summaries."""
    return partial(read_rows, layouts=(TRIALS, SUMMARIES))


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, with line ends as given, and return its path."""

    def save(content, name="trials.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
