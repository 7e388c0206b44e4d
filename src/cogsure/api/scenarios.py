"""The population that a study is planned for: as stated, or as a pilot found it."""

from collections.abc import Mapping
from math import sqrt
from numbers import Real
from typing import Any

from cogsure.analysis.planning.population import COMPARISONS, Scenario
from cogsure.api.inputs import read_point
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.engines.simulation import MAX_PARAMETER
from cogsure.results.fit.result import Fit


def read_number(
    name: str, value: Any, lower: float = -MAX_PARAMETER, upper: float = MAX_PARAMETER
) -> float:
    if not (isinstance(value, Real) and lower <= float(value) <= upper):
        raise InputError(f"{name} is {value!r}; give a finite number from {lower:g} to {upper:g}.")
    return float(value)


def read_scenario(
    model: Model,
    at: Mapping[str, float] | Fit,
    parameter: str,
    term: str | None,
    sd: Mapping[str, float] | None,
    **stated: Any,
) -> Scenario:
    """`stated` holds compare, effect, effect_sd and null. What is not None overrides a pilot."""
    require_choice("parameter", parameter, model.free)
    stated = {name: value for name, value in stated.items() if value is not None}
    if "null" in stated:
        stated.setdefault("compare", "mean")
    spreads: dict[str, float] = {}
    if isinstance(at, Fit):
        at, spreads, found = _pilot(model, at, parameter, term, stated.get("compare"))
        stated = found | stated
    elif term is not None:
        raise InputError("term names an effect in a pilot fit; with stated means, give effect.")
    mean = read_point(model, at)
    if not isinstance(sd, Mapping | None):
        raise InputError(f"sd is {sd!r}; give it by parameter, such as {{{parameter!r}: 0.5}}.")
    for name, value in (sd or {}).items():
        require_choice("A parameter in sd", name, model.free)
        spreads[name] = read_number(f"The sd of {name}", value, 0)
    if parameter not in spreads:
        raise InputError(f"Give sd for {parameter}: how much people truly differ in it.")

    compare = stated.get("compare", "within")
    require_choice("compare", compare, COMPARISONS)
    for name in sorted(
        stated.keys() & ({"effect", "effect_sd"} if compare == "mean" else {"null"})
    ):
        raise InputError(f"{name} does not apply when compare is {compare!r}.")
    if compare == "within" and "effect_sd" not in stated:
        raise InputError(
            "Within people, give effect_sd: how much the effect truly differs between them (0 is "
            "the most hopeful case). For two groups, give compare='between'."
        )
    free = {q.name: q for q in model.parameters if q.name in model.free}
    effect = read_number("effect", stated.get("effect", 0))
    if free[parameter].impossible(moved := free[parameter].read(mean[parameter]) + effect):
        raise InputError(free[parameter].objection(moved, " with the effect"))
    if compare == "mean":
        effect = free[parameter].wrap(mean[parameter] - read_number("null", stated.get("null", 0)))
    return Scenario(
        tuple(free.values()),
        mean,
        dict.fromkeys(free, 0.0) | spreads,
        parameter,
        compare,
        effect,
        read_number("effect_sd", stated.get("effect_sd", 0), 0),
    )


def _pilot(
    model: Model, fit: Fit, parameter: str, term: str | None, compare: str | None
) -> tuple[dict[str, float], dict[str, float], dict[str, Any]]:
    """The means, the SDs, and what the pilot says of the effect."""
    if not hasattr(fit, "between"):
        raise InputError("A pilot must tell how people differ; fit it with a participant.")
    variances = fit.between.set_index(["parameter", "term"]).sd.pow(2).to_dict()
    if any((name, "Intercept") not in variances for name in model.free):
        raise InputError(f"The pilot must have effects for all of {', '.join(model.free)}.")
    cells = fit.constrained.groupby("parameter").estimate.mean()
    mean = {name: float(cells[name]) for name in model.free}
    own = {name: variances.get((name, "each cell"), 0) for name in model.free}
    sd = {name: sqrt(variances[name, "Intercept"] + own[name]) for name in model.free}
    rows = fit.effects[(fit.effects.parameter == parameter) & (fit.effects.term != "Intercept")]
    effects = dict(zip(rows.term, rows.estimate, strict=True))
    if compare == "mean" or (term is None and not effects):
        return mean, sd, {}
    simple = [name for name in effects if ":" not in name]
    term = simple[0] if term is None and len(effects) == len(simple) == 1 else term
    require_choice("term", term, simple)
    # The pilot's overall mean lies midway between the two conditions or groups.
    mean[parameter] -= effects[term] / 2
    within = (parameter, term) in variances
    found = {"effect": effects[term], "compare": compare or ("within" if within else "between")}
    if within and found["compare"] == "within":
        found["effect_sd"] = sqrt(variances[parameter, term] + 2 * own[parameter])
    return mean, sd, found
