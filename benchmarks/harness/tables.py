"""Results as Markdown, and the line that says where they were measured."""

import platform
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
from joblib import cpu_count

from benchmarks.harness.options import given


def hardware():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{names[0] if names else platform.processor()}, {cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}."
        + " A quick run: the figures mean nothing."
        * given.quick
    )


def rounded(value, figures=2):
    """So many significant figures, with no exponent."""
    value = float(f"{value:.{figures}g}")
    places = figures - 1 - int(np.floor(np.log10(abs(value) or 1)))
    return f"{value:,.{max(places, 0)}f}"


def duration(seconds):
    for unit, length in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= 0.995 * length or unit == "ns":
            return f"{rounded(seconds / length)} {unit}"
    return None


def times(ratio):
    return f"{rounded(ratio)}×"


def race(ours, theirs):
    return {"cogsure": duration(ours), "peer": duration(theirs), "ratio": times(theirs / ours)}


def text(value):
    if isinstance(value, dict | pd.Series):
        return ", ".join(f"{text(name)} {text(own)}" for name, own in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(text, value))
    if isinstance(value, float | np.floating):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


def show(results):
    """Prints each result as it comes. A string is a sentence and a data frame is a table. A dict
    is a row, which starts a new table when its keys are not those of the row before."""
    header = None
    for result in results:
        if isinstance(result, str):
            header = None
            print(f"\n{result}", flush=True)
            continue
        rows = [result]
        if isinstance(result, pd.DataFrame):
            header, rows = None, result.reset_index(drop=not any(result.index.names))
            rows = [dict(zip(rows, row, strict=True)) for row in rows.itertuples(index=False)]
        for row in rows:
            if list(row) != header:
                header = list(row)
                print("", _line(header), _line(["---"] * len(row)), sep="\n")
            print(_line(row.values()), flush=True)


def _line(cells):
    return f"| {' | '.join(map(text, cells))} |"
