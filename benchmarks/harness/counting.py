"""How often intervals hold the truth, in percent, and many settings run at once."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import cogsure as cs


def holds(table, truth):
    """For each row, whether `lower` to `upper` holds the truth. A missing interval does not."""
    return (table.lower <= truth) & (truth <= table.upper)


def covered(table, truth, by="parameter"):
    """By parameter, for those that `truth` names."""
    table = table[table[by].isin(list(truth))]
    held = holds(table, table[by].map(truth))
    return (100 * held.groupby(table[by].to_numpy(), sort=False).mean()).to_dict()


def covered_by(distribution, truth, weights=None):
    """The same, for a distribution over many cells."""
    shares = {}
    for name, (lower, upper) in distribution.interval().items():
        # An angle's interval may run on past the seam.
        true = lower + (truth[name] - lower) % (2 * np.pi) if name == "angle" else truth[name]
        shares[name] = 100 * np.average((lower <= true) & (true <= upper), weights=weights)
    return shares


def span(values, digits=1):
    return f"{np.nanmin(values):.{digits}f}–{np.nanmax(values):.{digits}f}"


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.3f}"


def ranges(rows, by, columns=None, digits=1):
    """The least and greatest of each column, in each group of rows."""
    groups = pd.DataFrame(rows).groupby(by)
    return (groups[list(columns)] if columns else groups).agg(lambda values: span(values, digits))


def _quietly(work, *arguments):
    warnings.simplefilter("ignore", cs.CogsureWarning)
    return work(*arguments)


def in_parallel(work, settings):
    """`work(*setting)` for each setting, on all cores."""
    return Parallel(-1)(delayed(_quietly)(work, *setting) for setting in settings)


def each(work, settings):
    """A table of the rows `work(seed, *setting)`. The seed is the setting's place."""
    return pd.DataFrame(in_parallel(work, [(at, *one) for at, one in enumerate(settings)]))
