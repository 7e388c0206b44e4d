"""How far a fit's estimates and effects move under other rules for screening RTs."""

import numpy as np
import pandas as pd

from cogsure.analysis.population.measurements import Measurements
from cogsure.core.errors import InputError
from cogsure.engines.estimates import Estimates
from cogsure.estimators.estimator import Rescreened
from cogsure.estimators.ez import STRICT_SDS
from cogsure.results.fit.conclusions import conclusion
from cogsure.results.fit.mixed import MixedPopulation
from cogsure.results.fit.pooled import Regressed
from cogsure.results.fit.population import Population
from cogsure.results.fit.tables import FitTables
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.page import Block, Section
from cogsure.results.text.printout import counted

HEADING = "Sensitivity to screening"
_RULES = {"no screening": "no screening", "stricter": "the stricter rule"}


def sensitivity(fit: FitTables, loose: Rescreened, strict: Rescreened) -> Section:
    """This is no test of the model, and so no part of the verdict."""
    fits = dict(zip(_RULES, (loose.estimates, strict.estimates), strict=True))
    moves = pd.DataFrame(row for rule in fits for row in _moves(fit, rule, fits[rule]))
    blocks: list[Block] = [
        f"The model was fitted twice more: with no screening, which restores "
        f"{counted(loose.trials, 'trial')}, and with a stricter rule, which treats as time-outs a "
        f"further {strict.trials:,} that lie over {STRICT_SDS} SDs above their cell's mean. "
        "What matters is whether the conclusions hold."
    ]
    if len(moves):
        worst = moves.loc[moves.groupby("rule", sort=False)["median"].idxmax()]
        typical = (
            f"{size:.2f} SEs ({name}) with {_RULES[rule]}"
            for rule, name, size, *_ in worst.to_numpy()
        )
        blocks += [
            f"The median cell moves by up to {', and '.join(typical)}.",
            frame_grid(moves.round(2), "How far cells' estimates move, in their SEs"),
        ]
    if fit._constraints is None:
        return Section(HEADING, blocks)

    base, changed = fit.effects, []
    table = base[["parameter", "term", "p", "term_label"]].copy()
    for rule, fitted in fits.items():
        try:
            other = _effects(fit, fitted)
        except InputError as error:
            blocks.append(f"There are no effects with {_RULES[rule]}. {error}")
            continue
        wrap = {quantity.name: quantity.wrap for quantity in fit.model.parameters}
        gaps = zip(base.parameter, other.estimate - base.estimate, strict=True)
        table[f"{rule}: move"] = ([wrap[name](gap) for name, gap in gaps] / base.se).round(2)
        flipped = (conclusion(other) - conclusion(base)).abs().gt(0) & (base.term != "Intercept")
        table[f"{rule}: conclusion"] = np.where(flipped, "changes", "holds")
        table.loc[
            (base.term == "Intercept") | (other.se + base.se).isna(), f"{rule}: conclusion"
        ] = "-"
        changed += [
            f"“{row.term_label}” on {row.parameter} ({rule})" for row in base[flipped].itertuples()
        ]
    more = f" and {len(changed) - 5:,} more" * (len(changed) > 5)
    concern = (
        f"Whether an effect's interval excludes zero depends on screening for "
        f"{', '.join(changed[:5])}{more}."
    )
    blocks += [
        concern if changed else "No rule changes whether an effect's interval excludes zero.",
        frame_grid(table, "How far effects move, in their SEs"),
    ]
    return Section(HEADING, blocks)


def _moves(fit: FitTables, rule: str, fitted: Estimates) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for quantity in fit.model.parameters:
        name, se = quantity.name, fit._summary["se"][quantity.name]
        gap = quantity.wrap(fitted.distribution.estimate[name] - fit.distribution.estimate[name])
        usable = np.isfinite(gap) & (se > 0)
        if len(move := abs(gap[usable]) / se[usable]):
            sizes = {"median": np.median(move), "largest": move.max()}
            rows.append(
                {"rule": rule, "parameter": name, **sizes, "cells over 1 SE": (move > 1).sum()}
            )
    return rows


def _effects(fit: FitTables, fitted: Estimates) -> pd.DataFrame:
    """The fit's own design, on other cells."""
    own, level = fit._constraints, fit.confidence_level
    assert own is not None
    if isinstance(own, Population):
        measured = Measurements.of(fitted)
        other = MixedPopulation.of(measured, own.designs, own.keys, own.participant, level)
        # What an item's trials have in common does not turn on a few outliers.
        return (other.with_items(fit._cells) if own.items else other).effects
    return Regressed.of(fitted, own.designs, own.keys, level).effects
