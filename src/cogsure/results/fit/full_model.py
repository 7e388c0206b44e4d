"""Whether the effects of an EZ diffusion fit survive under the full diffusion model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogsure.core.errors import InputError
from cogsure.engines.estimates import Settings
from cogsure.estimators.kinds import estimator_of
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.results.fit.conclusions import conclusion
from cogsure.results.fit.tables import FitTables

_PARTS = ("estimate", "se", "lower", "upper", "p")


def has_effects(fit: FitTables) -> bool:
    """Whether this is an EZ fit with more than intercepts."""
    return isinstance(fit.model, DDM) and fit._has_formula and bool({*fit._terms} - {"Intercept"})


def refit(fit: FitTables) -> FitTables:
    """The same trials, formulas, deadline and cut-offs under `Diffusion()`."""
    data, own = fit._cells.data, fit._cells.settings
    if not (has_effects(fit) and fit._refit):
        raise InputError("Only a DDM fit with effects can be compared so; give fit a formula.")
    if not data.holds_trials:
        raise InputError(
            "This fit holds no trials. Give them to fit with cs.Diffusion() in place of cs.DDM()."
        )
    # The EZ fit's method may be one that a likelihood has not, and its generator is the user's.
    settings = Settings(
        workers=own.workers, screening=own.screening, confidence_level=own.confidence_level
    )
    return fit._refit(
        estimator_of(Diffusion()).adapted(data), settings=settings, plain=fit.model.free
    )


def side_by_side(fit: FitTables, full: FitTables) -> pd.DataFrame:
    """A row for each of the EZ fit's effects, with the full model's on the same scale."""
    assert isinstance(fit.model, DDM)
    ez = fit.effects
    other = ez[["parameter", "term"]].merge(full.effects, how="left")
    factor = np.where(ez.parameter != "ndt", fit.model.noise, 1)
    table = ez[["parameter", "term", *_PARTS]].assign(
        **{f"full_{part}": other[part] * (1 if part == "p" else factor) for part in _PARTS},
    )
    change = conclusion(other) - conclusion(ez)
    said = np.select(
        [ez.term == "Intercept", change.isna(), change != 0], ["-", "unknown", "changes"], "holds"
    )
    return table.assign(conclusion=said, term_label=ez.term_label)


def sentences(table: pd.DataFrame) -> Iterator[str]:
    """What the comparison comes to."""
    words = {1: "above zero", -1: "below zero", 0: "not clearly different from zero"}
    full = conclusion(table[["full_lower", "full_upper"]].set_axis(["lower", "upper"], axis=1))
    table = table.assign(ez=conclusion(table), full=full)
    changed, unknown = (table[table.conclusion == word] for word in ("changes", "unknown"))
    compared = len(changed) + (table.conclusion == "holds").sum()
    if len(changed):
        yield f"The conclusion changes for {len(changed):,} of {compared:,} effects."
        for row in changed.head(5).to_dict("records"):
            yield (
                f"For {row['parameter']}, “{row['term_label']}” is {words[row['ez']]} under DDM, "
                f"but {words[row['full']]} under Diffusion."
            )
    elif compared:
        yield (
            "No conclusion changes: each effect's interval is above, below or across zero under "
            "both models alike."
        )
    if len(unknown):
        yield f"{len(unknown):,} could not be compared, as one of the models gives no interval."
