"""A look at the columns that nothing asked for, to see how they divide the rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.sources.fields import is_missing
from cogsure.io.sources.table import Table


def divisions(table: Table, headers: Sequence[str], most: int) -> Iterator[tuple[str, Array]]:
    """Those with 2 to `most` values, and each row's index among them, or -1. A column that cannot
    be read is passed over, since it is no fault in the data that are used."""
    headers = [name for name in headers if table.everywhere(name) or table.is_added(name)]
    # As numbers, since a column of measurements would cost a Python string a row.
    with suppress(InputError):
        table.load(numbers=headers)
    for header in headers:
        try:
            numbers = table.parsed(header)
        except InputError:
            continue
        codes, values = pd.factorize(numbers.values)
        if text := numbers.text:
            words = (-1 if is_missing(v) else len(values) + i for i, v in enumerate(text.values))
            codes = np.maximum(codes, text.spread(words, -1))
        occurs = np.bincount(codes + 1)[1:] > 0
        if 2 <= occurs.sum() <= most:
            yield header, np.append(occurs.cumsum() - 1, -1)[codes]
