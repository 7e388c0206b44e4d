"""The estimator of a user's density, which checks it on the inputs that it is about to meet."""

from collections.abc import Sequence
from dataclasses import dataclass

from typing_extensions import Self

from cogsure.analysis.checks import ranks
from cogsure.analysis.checks.replicas import Replica
from cogsure.core.dataset import Dataset, Design
from cogsure.core.notes import Compared, Note
from cogsure.engines.experiment import Experiment
from cogsure.engines.likelihood.trials.groups import complete
from cogsure.engines.likelihood.trials.likelihood import TrialLikelihood
from cogsure.estimators.trials import TrialCells, TrialEstimator
from cogsure.models.custom.density import DensityModel


class DensityCells(TrialCells):
    model: DensityModel
    compared = Compared.RANKS

    def _planned(self, design: Design) -> TrialLikelihood:
        self.model.meet(design.stimuli)
        return super()._planned(design)

    def _checks(self, copies: Sequence[Replica]) -> list[Note]:
        inputs = [column.name for column in self.model.inputs]
        return [ranks.compare(copies, column.name, inputs) for column in self.model.outcomes]


@dataclass(frozen=True)
class DensityEstimator(TrialEstimator):
    model: DensityModel
    cells = DensityCells

    def adapted(self, data: Dataset) -> Self:
        self.model.meet(complete(self.model, data.rows).columns)
        return self

    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        self.model.meet(design.stimuli)
        return super().experiment(design, deadline, fitted)
