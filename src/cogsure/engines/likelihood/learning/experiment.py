"""The `Experiment` of a learner: a task that answers its choices, trial by trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np
from typing_extensions import Self

from cogsure.core.arrays import Array
from cogsure.core.columns import BLOCK, ORDER
from cogsure.core.dataset import Design
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.engines.likelihood.groups import Group, Grouped
from cogsure.engines.likelihood.learning.likelihood import FIRST, LearnerLikelihood
from cogsure.engines.likelihood.learning.runs import Runs
from cogsure.engines.likelihood.learning.windows import counted, planned_window
from cogsure.engines.likelihood.mle import search_nodes
from cogsure.engines.likelihood.trials.experiment import TrialExperiment
from cogsure.engines.screening import Screening
from cogsure.models.learning.task import options_of


@dataclass(frozen=True)
class LearnerExperiment(TrialExperiment):
    likelihood: LearnerLikelihood
    deadline: float | None = None

    fewest_repetitions: ClassVar[int] = 20

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        model = self.likelihood.own
        if model.timed and (objection := model.timed.objection({**model.fixed, **at})):
            raise InputError(f"{model.name} cannot have these values: {objection}.")
        found = super().simulate(rng, at)
        missed = found["response"] < 0
        return {name: np.where(missed, np.nan, values) for name, values in found.items()}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        raise InputError(
            "A learner learns from its guesses too, so they cannot be put in afterwards. Give the "
            "model a lapse parameter, or with RTs contaminants."
        )

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        labels, index = options_of(self._shown)[1], columns["response"]
        known = self.likelihood.own.outcomes[0].levels
        if known and sorted(label.casefold() for label in known) != sorted(labels):
            raise InputError(
                f"The task's options are {', '.join(labels)}, but the model's are "
                f"{', '.join(known)}. Name them alike, or leave out options."
            )
        names = np.array([*labels, None], object)
        if all(map(str.isdigit, labels)):
            names = np.array([*map(int, labels), *[np.nan] * np.isnan(index).any().item()])
        response = names[np.nan_to_num(index, nan=-1).astype(int)]
        numbered = {ORDER: np.arange(1, self.trials + 1), **self._shown}
        return self._beside(numbered, {**columns, "response": response})

    def grouped(self, columns: Mapping[str, Array], screening: Screening) -> Grouped:
        known = {ORDER: np.arange(self.trials), BLOCK: self._inputs[FIRST].cumsum()}
        rows = Trials.stacked(self._beside(known, columns))
        screening = replace(screening, deadline=self.deadline or False)
        runs = Runs.of(counted(self.likelihood.own, rows, screening).rows)
        return runs.group(self.likelihood)

    @property
    def people_at_once(self) -> int:
        return 4 * super().people_at_once

    def data_sets(
        self, columns: Mapping[str, Array], screening: Screening | None = None
    ) -> tuple[Sequence[Group], Array]:
        """As one group, since each step for a search's last few people costs a whole loop."""
        groups, trials = super().data_sets(columns, screening)
        if len(groups) < 2:
            return groups, trials
        parts = [cast(LearnerLikelihood, one.likelihood).designs for one in groups]
        whole = self.likelihood.on({k: np.concatenate([own[k] for own in parts]) for k in parts[0]})
        cells, nodes = (
            np.concatenate([one.cells for one in groups]),
            search_nodes(whole, self.trials),
        )
        return [Group(whole, nodes, cells, whole.recorded(whole.n), whole.n)], trials

    def repeated(self, repetitions: int) -> Self:
        """So many trials: the task cut short, or run again. Any blocks are then new ones."""
        again, place = np.divmod(np.arange(repetitions), self.trials)
        columns = {name: values[place] for name, values in self._shown.items()}
        if BLOCK in columns:
            block = self._inputs[FIRST].cumsum()
            columns[BLOCK] = block[place] + again * block[-1]
        return replace(self, design=Design(columns, np.arange(repetitions), np.ones(repetitions)))

    def resampled(self, rng: np.random.Generator) -> Self:
        raise InputError("A learner's trials come in order, so they cannot be drawn at random.")

    @cached_property
    def _shown(self) -> dict[str, Array]:
        """Block by block, in the order of any trial numbers."""
        shown = {name: values[self.design.shown] for name, values in self.design.stimuli.items()}
        number = shown.pop(ORDER, np.arange(self.trials))
        _, first, block = np.unique(shown.get(BLOCK, 0 * number), True, True)
        if len(np.unique(block + 1j * number)) < self.trials:
            raise InputError("The task repeats a trial number. Give one run's trials, each once.")
        order = np.lexsort([number, first[block]])
        return {name: values[order] for name, values in shown.items()}

    @cached_property
    def _inputs(self) -> dict[str, Array]:
        shown, model = dict(self._shown), self.likelihood.own
        block = shown.pop(BLOCK, np.zeros(self.trials))
        window = planned_window(model, Screening(deadline=self.deadline)) if model.timed else {}
        known = {name: np.full(self.trials, value) for name, value in window.items()}
        return shown | known | {FIRST: np.append(True, block[1:] != block[:-1])}
