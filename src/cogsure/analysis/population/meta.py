"""How far studies differ, given a mixed model in which they take the place of people."""

import numpy as np
from scipy.special import chdtrc, stdtrit

from cogsure.analysis.population.mixed import Mixed
from cogsure.analysis.population.panel import Panel
from cogsure.core.arrays import Array
from cogsure.distribution.core import tails


def cochran(matrix: Array, values: Array, variances: Array) -> dict[str, float]:
    """Cochran's test that (cells,) values differ from a (cells, terms) design by error alone, and
    I², the share of their scatter that is not error (Higgins & Thompson, 2002)."""
    known = np.isfinite(values + variances) & (variances > 0)
    scale = variances[known] ** -0.5
    x, y = matrix[known] * scale[:, None], values[known] * scale
    weights, _, rank, _ = np.linalg.lstsq(x, y)
    q, df = float(np.sum((y - x @ weights) ** 2)), len(y) - int(rank)
    if df < 1:
        return {"i2": np.nan, "q": np.nan, "df": 0, "p": np.nan}
    return {"i2": 1 - df / max(q, df), "q": q, "df": df, "p": float(chdtrc(df, q))}


def true_variance(panel: Panel, model: Mixed) -> Array:
    """(cells,): τ², the variance between studies of the true value at each cell's design."""
    return panel.flatten(np.vecdot(panel.z @ model.between, panel.z) + model.residual).clip(0)


def prediction_margin(tau: Array, se: Array, df: Array, confidence_level: float) -> Array:
    """How far a new study's true value may lie from the pooled one (Higgins, Thompson &
    Spiegelhalter, 2009). Their k − 2 degrees of freedom are one fewer than the pooled value's."""
    return stdtrit(np.maximum(df - 1, 1), tails(confidence_level)[1]) * np.hypot(tau, se)
