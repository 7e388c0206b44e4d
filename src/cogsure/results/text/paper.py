"""A result's table as a paper would print it: words in place of the names that programs use."""

from dataclasses import replace
from functools import partial

import pandas as pd

from cogsure.results.text import markup
from cogsure.results.text.frames import footnoted, frame_grid
from cogsure.results.text.printout import Grid
from cogsure.results.text.rounding import number

#: The built-in parameters whose names are not already words. Users' own names are left alone.
_PARAMETERS = {
    "ndt": "non-decision time",
    "ndt_range": "non-decision time range",
    "start": "starting point",
    "start_range": "starting point range",
    "drift_sd": "drift SD",
    "drift_error": "error drift",
    "d_prime": "d′",
    "sd_ratio": "SD ratio",
    **{
        name: name.replace("_", " ")
        for name in ("learning_rate", "gain_rate", "loss_rate", "loss_aversion", "fast_guesses")
    },
}
_PARAMETER_COLUMNS = ("parameter", "first", "second")
_PLAIN = (
    *(
        "parameter",
        "term",
        "estimate",
        "lower",
        "upper",
        "scale",
        "notes",
        "truth",
        "bias",
        "model",
    ),
    *("parameters", "frequency", "exceedance", "protected_exceedance", "condition", "reliability"),
    *("observed", "artefact", "corrected", "first", "second", "first_condition", "coverage"),
    *("second_condition", "correlation", "rank_correlation", "power", "trials", "people", "width"),
    *("failed", "recovery", "method", "measure", "value", "design", "reason", "predicted", "best"),
    *("retest", "retest_lower", "retest_upper", "conclusion", "probability", "dispersion", "tau"),
    *(
        "smaller",
        "larger",
        "chance",
        "convention",
        "on_bound",
        "effect",
        "true",
        "participants",
        "cost",
        "power_error",
        "difference_reliability",
        "enough",
    ),
)
_HEADINGS = {
    **{name: name.replace("_", " ").capitalize() for name in _PLAIN},
    **{name: name.upper() for name in ("se", "sd", "aic", "bic", "rmse")},
    **{"loglik": "Log-likelihood", "cv_loglik": "Cross-validated log-likelihood"},
    **{"chi2": "χ²", "g2": "G²", "i2": "I²", "q": "Q", "null": "Tested against"},
    **{"on_lower": "On lower bound", "on_upper": "On upper bound"},
    **{"new_lower": "New study, lower", "new_upper": "New study, upper"},
    **{f"full_{name}": f"Diffusion {name}" for name in ("estimate", "lower", "upper", "p")},
    **{f"{name}_sd": f"{name.capitalize()} SD" for name in ("observed", "true", "error")},
    "full_se": "Diffusion SE",
    "that_is": "Back-transformed",
}
#: Likelihoods are read by their differences, so even large ones keep a decimal.
_PLACES = {
    **dict.fromkeys(("loglik", "cv_loglik", "aic", "bic", "g2"), 1),
    **dict.fromkeys(("retest", "retest_lower", "retest_upper", "artefact"), 2),
    **dict.fromkeys(("difference_reliability", "cost"), 2),
}


def markdown_table(table: pd.DataFrame) -> str:
    return markup.markdown(_grid(_worded(table)))


def latex_table(table: pd.DataFrame) -> str:
    """Long notes go beneath it, since a tabular's rows do not wrap."""
    marked, key = footnoted(_worded(table))
    return markup.latex(_grid(marked), [f"{mark} {note}" for mark, note in key])


def _worded(table: pd.DataFrame) -> pd.DataFrame:
    """With its parameters in words, and without the columns that say nothing."""
    if "parameter" in table:
        idle = {"notes": [""], "scale": ["identity"], "null": [0.0], "that_is": [""]}
        empty = [k for k, v in idle.items() if k in table and table[k].dropna().isin(v).all()]
        table = table.drop(columns=empty)
    words = {k: table[k].map(_parameter) for k in _PARAMETER_COLUMNS if _is(table, k, "O")}
    if _is(table, "notes", "O") and "parameter" in table:
        words["notes"] = table.notes.str.replace(
            r"\w+", lambda w: _PARAMETERS.get(w[0], w[0]), regex=True
        )
    return table.assign(**words)


def _grid(table: pd.DataFrame) -> Grid:
    places = {name: own for name, own in _PLACES.items() if _is(table, name, "f")}
    if "reliability" in table or "artefact" in table:
        coefficients = ("reliability", "observed", "corrected", "lower", "upper")
        places |= {name: 2 for name in coefficients if _is(table, name, "f")}
    texts = {name: table[name].map(partial(number, places=own)) for name, own in places.items()}
    error = next((name for name in ("se", "sd") if name in table), None)
    rounded = ("estimate", "truth", "bias", "lower", "upper", error)
    errors = {name: error for name in rounded if name and error}
    grid = frame_grid(table.assign(**texts), errors=errors)
    return replace(grid, header=list(map(_heading, grid.header)), numeric=frame_grid(table).numeric)


def _is(table: pd.DataFrame, column: str, kind: str) -> bool:
    return column in table and table[column].dtype.kind == kind


def _parameter(name: object) -> object:
    if isinstance(name, str) and name.startswith("criterion_"):
        return name.replace("_", " ")
    return _PARAMETERS.get(name, name) if isinstance(name, str) else name


def _heading(name: str) -> str:
    if name not in _HEADINGS and (stem := name.removesuffix("_se")) in _HEADINGS:
        return f"{_HEADINGS[stem]} SE"
    return _HEADINGS.get(name) or _PARAMETERS.get(name, name)
