"""The distinct rows of a table."""

import numpy as np

from cogsure.core.columns import distinct


def test_rows_that_differ_only_in_words_or_in_a_lost_digit_stay_apart():
    rng = np.random.default_rng(0)
    columns = {
        "huge": rng.choice([1e20, np.inf], 500),
        "small": rng.choice([0.0, 1.0], 500),
        "word": rng.choice(["a", "b", "c"], 500),
    }
    found, index = distinct(columns, 500)
    rows = sorted(set(zip(*columns.values(), strict=True)))
    assert list(zip(*found.values(), strict=True)) == rows
    for name, values in columns.items():
        assert (found[name][index] == values).all()
