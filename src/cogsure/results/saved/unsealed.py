"""Files of version 1 have no digest, so damage is looked for on loading, before their first use."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cogsure.distribution import Distribution
from cogsure.engines.ez.bootstrap import bootstrap
from cogsure.results.learned.model import LearnedModel
from cogsure.results.saved.result import Saved


def examine(found: Any) -> None:
    """Raises some error unless what was loaded is sound."""
    if isinstance(found, Distribution):
        _distribution(found)
    elif isinstance(found, pd.DataFrame):
        found.nunique()  # Fails if a label is a list or a dict.
    elif isinstance(found, Saved | LearnedModel):
        found.printout().text(), found.printout().html()
    if isinstance(found, LearnedModel):
        # A few held-out runs pass through every part of what was learned.
        runs = dict(zip(found.pilot.names, found.held_out.summaries[:4].T, strict=True))
        for method in ("calibrated", "published"):
            given = runs | {"n": found.held_out.n[:4]}
            _distribution(bootstrap(found, given, method=method, workers=1))
    elif isinstance(found, Saved | Mapping):
        for part in getattr(found, "contents", found).values():
            examine(part)


def _distribution(d: Distribution) -> None:
    words = [d.method, d.conventions, *d.remarks]
    for q in d.parameters:
        words += [q.name, q.meaning, q.unit]
        _require(q.lower <= q.upper and (q.period is None or q.period > 0), "bounds")
    for flag, mask in d.check().items():
        words += [flag.name, flag.advice]
        _require(np.shape(mask) in ((), d.shape) and np.asarray(mask).dtype == bool, "flags")
    for values in (*d.estimate.values(), *({} if d.truth is None else d.truth).values()):
        _require(np.shape(values) == d.shape and np.asarray(values).dtype.kind in "fi", "values")
    _require(d.n_draws and d.block(slice(0, 1)).dtype.kind == "f", "draws")
    if d.weights is not None:
        _require(d.weights.shape == (d.n_draws,) and np.isclose(d.weights.sum(), 1), "weights")
    if plan := d.context:
        cited, references = plan.get("citation") or ("", [])
        design = plan.get("design", [[]])
        words += [plan["model"], plan.get("method", ""), cited, *references]
        words += [cell for row in design for cell in row]
        stimuli = 0 if plan["stimuli"] is None and not design[0] else plan["stimuli"]
        numbers = plan["trials"], stimuli, plan.get("deadline", 0)
        _require(all(isinstance(number, Real) for number in numbers), "counts")
        _require(len(set(map(len, design))) == 1, "stimuli")
    _require(all(isinstance(word, str) for word in words), "labels")


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} are wrong")
