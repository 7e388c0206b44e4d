"""A learned model on disk: its numbers only, since its functions are code."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from cogsure.core.errors import InputError
from cogsure.engines.learned.calibration import Calibration
from cogsure.engines.learned.law import Box, Steadying, SummaryLaw, Surface
from cogsure.engines.learned.learn import HeldOut, same_simulator
from cogsure.engines.learned.runs import pilot
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.models.diffusion.biased_ddm import BiasedDDM
from cogsure.models.diffusion.collapsing_ddm import CollapsingDDM
from cogsure.results.learned.model import LearnedModel

_BUILT_IN = {model.__name__: model for model in (BiasedDDM, CollapsingDDM)}


def pack_learned(model: LearnedModel) -> dict[str, Any]:
    kind = type(model.simulator)
    return {
        "built_in": kind.__name__ if kind in _BUILT_IN.values() else None,
        "bounds": model.simulator.bounds,
        "deadline": model.simulator.deadline,
        "trials": model.box.trials,
        "summaries": model.pilot.names,
        "law": asdict(model.summary_law),
        "calibration": asdict(model.calibration),
        "held_out": asdict(model.held_out),
    }


def unpack_learned(simulator: SimulatorModel | None, content: Mapping[str, Any]) -> LearnedModel:
    bounds = {name: (low, high) for name, (low, high) in content["bounds"].items()}
    if simulator is None and content["built_in"]:
        simulator = _BUILT_IN[content["built_in"]](bounds)
    if not isinstance(simulator, SimulatorModel):
        raise InputError(
            "A file cannot hold a learned model's functions. Give its SimulatorModel again: "
            "cs.load(path, model)."
        )
    if list(simulator.bounds.items()) != list(bounds.items()):
        raise InputError(
            f"This was learned with the bounds {bounds}, not {simulator.bounds}. Give the same "
            "model, or learn again."
        )
    if deadline := content.get("deadline"):
        simulator = simulator.within(deadline)
    lower, upper = np.array(list(bounds.values())).T
    box, law = Box(lower, upper, content["trials"]), _surfaces(content["law"])
    found = pilot(simulator, box)
    model = LearnedModel(
        simulator,
        replace(found, names=tuple(content["summaries"])),
        box,
        SummaryLaw(Steadying(**law.pop("steady")), **law),
        Calibration(**_surfaces(content["calibration"])),
        HeldOut(**content["held_out"]),
    )
    if found.names != model.pilot.names or not same_simulator(model, model.held_out):
        raise InputError(
            "simulate and summarize no longer give the summaries that this model was learned "
            "from. Give the same model, or learn again."
        )
    return model


def _surfaces(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: Surface(**value) if isinstance(value, dict) and "degree" in value else value
        for name, value in fields.items()
    }
