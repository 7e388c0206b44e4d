"""The estimators of the EZ diffusions, which allow for deadlines and test their assumptions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cogsure.analysis.checks.predictions import unchecked
from cogsure.core.dataset import Dataset
from cogsure.core.errors import InputError, require_choice
from cogsure.core.model import Model
from cogsure.core.notes import Compared, Fault, Note, Unchecked
from cogsure.core.trials import Trials
from cogsure.engines.estimates import Settings
from cogsure.engines.ez.assumptions.signs import read_signs
from cogsure.engines.ez.assumptions.study import Study
from cogsure.engines.ez.censoring import DiffusionSummarizer
from cogsure.estimators.estimator import Cells
from cogsure.estimators.ez import EZCells, EZEstimator
from cogsure.estimators.guessers import guessers
from cogsure.models.base.ez import Named
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.models.diffusion.ez_diffusion import EZDiffusion

# By convention: the noise SD, and the share of the separation that it calls the boundary.
_CONVENTIONS = {"hddm": (1.0, 1.0), "hssm": (1.0, 0.5), "noise-0.1": (0.1, 1.0)}


class DiffusionCells(EZCells):
    model: EZDiffusion

    def judge(self) -> list[Note]:
        model, estimate, timeouts = self.model, self.estimates.distribution.estimate, self.timeouts
        if not self.signs:
            return [unchecked(Unchecked.SUMMARIES, Compared.ASSUMPTIONS)]
        if not (self.signs["n"] * np.isfinite(estimate["ndt"])).any():
            return [unchecked(Unchecked.FEW_TRIALS, Compared.ASSUMPTIONS)]
        study = Study.of(model, self.signs, estimate, timeouts.window, timeouts.late)
        notes = [Note(Compared.ASSUMPTIONS, values={"off": False, "sides": "side" in self.signs})]
        for finding in study.findings(list(self.data.conditions.values())):
            bent = tuple(finding.harm.bends)
            values = {
                "finding": finding,
                "typical": {
                    name: np.nanmedian(abs(estimate[name][finding.cells])) for name in bent
                },
                "drift_unit": model.unscaled(1, finding.harm.area, 0)[0],
            }
            notes.append(Note(Fault.DEPARTURE, values=values, cells=finding.cells, parameters=bent))
        return notes


class DiffusionEstimator(EZEstimator):
    model: EZDiffusion
    _cells = DiffusionCells

    def __init__(self, model: EZDiffusion) -> None:
        self.model, self.summarizer = model, DiffusionSummarizer(model)

    def _signs(self, trials: Trials) -> Named:
        return read_signs(self.model.outcomes, trials)


class TwoChoiceEstimator(DiffusionEstimator):
    model: DDM

    def fit(self, data: Dataset, settings: Settings) -> Cells:
        cells = super().fit(data, settings)
        accuracy = self.model.complete(cells.summaries)["accuracy"]
        return replace(
            cells, flags={**cells.flags, **guessers(self.model, data, cells.n, accuracy)}
        )

    def with_likelihood(self) -> Model:
        if self.model.noise != 1:
            raise InputError("Beside other models a DDM needs noise=1, which is Diffusion's scale.")
        return Diffusion(free=self.model.free)

    def scales(self, convention: str) -> Mapping[str, tuple[str, float]]:
        require_choice("convention", convention, _CONVENTIONS)
        noise, share = _CONVENTIONS[convention]
        scale = noise / self.model.noise
        return {"drift": ("v", scale), "boundary": ("a", scale * share), "ndt": ("t", 1.0)}
