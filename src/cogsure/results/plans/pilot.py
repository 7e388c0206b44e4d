"""What a pilot fit says of the population to plan for."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.core.scales import SCALES, Scale


@dataclass(frozen=True)
class Pilot:
    """Its means are on the parameters' own scales, and the rest on its `scales`."""

    mean: dict[str, float] = field(default_factory=dict)
    sd: dict[str, float] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)
    #: Any of compare, effect and effect_sd.
    found: dict[str, Any] = field(default_factory=dict)
    #: Of the parameters and then the effect, if it is known.
    correlation: Array | None = None
    #: Its effect's term, in words.
    term: str = ""


def read_pilot(
    model: Model, fit: Any, parameter: str, term: str | None, compare: str | None
) -> Pilot:
    """`fit` may be a saved one."""
    if not hasattr(fit, "between"):
        raise InputError("A pilot must tell how people differ; fit it with a participant.")
    joint = getattr(fit, "_spread", None)
    table, covariance = joint or _from_tables(fit)
    places = {key: at for at, key in enumerate(zip(table.parameter, table.term, strict=True))}
    means = dict(zip(places, table["mean"], strict=True))
    if lost := [name for name in model.free if np.isnan(means.get((name, ""), np.nan))]:
        raise InputError(
            f"The pilot has no population mean of {', '.join(lost)}. Give it a formula there, or "
            "fix it in the model."
        )
    rows = fit.effects[(fit.effects.parameter == parameter) & (fit.effects.term != "Intercept")]
    effects, found = dict(zip(rows.term, rows.estimate, strict=True)), dict[str, Any]()
    labels = dict(zip(rows.get("term_label", ()), rows.term, strict=False))
    mean = {name: means[name, ""] for name in model.free}
    # A row for each parameter in the first condition, and one for the effect.
    loading = np.eye(len(table) + 1, len(table))[[*(places[n, ""] for n in model.free), -1]]
    if compare != "mean" and (term is not None or effects):
        simple = [name for name in effects if ":" not in name]
        term = simple[0] if term is None and len(effects) == len(simple) == 1 else term
        term = labels.get(term, term)
        require_choice("term", term, simple)
        if re.search(r"\[(?![TD]\.)", str(term)):
            # Sum, Helmert and polynomial codings give a multiple of one, and cell means none.
            raise InputError(
                f"The pilot's term {term!r} is not a difference between two conditions or groups, "
                "as the plan's effect must be. Fit the pilot with a formula such as '~ condition'."
            )
        # The pilot's overall mean lies midway between the two conditions or groups.
        mean[parameter] -= effects[term] / 2
        within = (parameter, term) in places
        found = {"effect": effects[term], "compare": compare or ("within" if within else "between")}
        if within and found["compare"] == "within":
            loading[-1, places[parameter, term]] = 1
            loading[model.free.index(parameter), places[parameter, term]] = -0.5 * bool(joint)
    covariance = loading @ covariance @ loading.T
    sd = np.sqrt(covariance.diagonal().clip(0))
    found |= {"effect_sd": sd[-1]} if loading[-1].any() else {}
    # Short of ±1 by enough to have a root.
    correlation = (1 - 1e-9) * covariance / np.outer(sd, sd).clip(1e-300)
    np.fill_diagonal(correlation, 1)
    scales = {name: SCALES[table.scale[places[name, ""]]] for name in model.free}
    free = [q for q in model.parameters if q.name in model.free]
    own = {
        q.name: float(np.clip(scales[q.name].back(mean[q.name]), q.lower, q.upper)) for q in free
    }
    spreads = dict(zip(model.free, sd.tolist(), strict=False))
    words = {name: label for label, name in labels.items()}.get(term, term) if found else ""
    return Pilot(own, spreads, scales, found, correlation, str(words))


def pilots_deadline(deadline: float | None, *pilots: Any) -> float | None:
    """The stated one, or else that of those of the `pilots` that are fits."""
    if deadline is not None:
        return deadline
    known = {getattr(one, "_deadline", None) for one in pilots if hasattr(one, "printout")}
    if len(known := known - {None}) > 1:
        raise InputError("The pilots had different deadlines. Give the study's as deadline.")
    return known.pop() if known else None


def _from_tables(fit: Any) -> tuple[Any, Array]:
    """As `MarginalPopulation.spread`, for a fit that tells only each term's SD, and so only that of
    the first condition's level."""
    between = fit.between.assign(scale=fit.between.get("scale", "identity"))
    cell = dict(between.loc[between.term == "each cell", ["parameter", "sd"]].to_numpy())
    table = between[between.term != "each cell"].reset_index(drop=True)
    level, cells = (table.term == "Intercept").to_numpy(), fit.constrained.groupby("parameter")
    own = table.parameter.map(lambda name: cell.get(name, 0.0) ** 2).to_numpy()
    variance = table.sd.to_numpy() ** 2 + own * np.where(level, 1, 2)
    means = [
        np.nanmean(SCALES[scale].link(cells.get_group(name).estimate.to_numpy()))
        for name, scale in zip(table.parameter, table.scale, strict=True)
    ]
    table = table.assign(term=table.term.mask(level, ""), mean=means)
    return table, np.diag(variance)
