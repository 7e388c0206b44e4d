"""The `Experiment` of a timed model: kinds of trial, how often each comes, and any deadline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, ClassVar

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.columns import SIDE, Column
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.engines.likelihood.experiment import LikelihoodExperiment
from cogsure.engines.likelihood.groups import Grouped
from cogsure.engines.likelihood.likelihood import each
from cogsure.engines.likelihood.sampling import Case
from cogsure.engines.likelihood.timed.groups import group_timed
from cogsure.engines.likelihood.timed.likelihood import TimedLikelihood, respond
from cogsure.engines.likelihood.timed.packing import GUESSING, Kind, Late
from cogsure.engines.likelihood.timed.sampling import TimedCase
from cogsure.engines.likelihood.timed.windows import see
from cogsure.engines.screening import Screening
from cogsure.models.base.timed import SIGN


@dataclass(frozen=True)
class TimedExperiment(LikelihoodExperiment):
    likelihood: TimedLikelihood
    deadline: float | None = None

    fewest_repetitions: ClassVar[int] = 20

    @property
    def methods(self) -> tuple[str, ...]:  # type: ignore[override]
        regular = self.likelihood.timed.regular and self.likelihood.summable(self.bound()[1])
        return ("auto", *["kl"] * regular, "fisher", "refit")

    @property
    def stimuli(self) -> Mapping[str, Array]:
        return super().stimuli if self.design.stimuli else {}

    @property
    def outcomes(self) -> Sequence[Column]:
        return self.likelihood.timed.outcomes

    def bound(self) -> tuple[TimedLikelihood, Array]:
        model, counts = self.likelihood.timed, self.design.counts
        n = np.zeros((len(Kind), len(counts)))
        n[Kind.COUNT], n[Kind.LENGTH], n[Kind.SIGN] = counts, self.trials, self._sign
        n[Kind.HIGH], n[Kind.REACH] = self.deadline or np.inf, GUESSING
        n[Kind.LATE] = Late.CENSORED if model.fixed.get("contaminants") == 0 else Late.DROPPED
        inputs = (self.design.stimuli[column.name] for column in model.inputs)
        return self.likelihood, np.vstack([n, *inputs])[None]

    def case(self, at: Mapping[str, float]) -> Case:
        self._check(at)
        return (TimedCase if "kl" in self.methods else Case)(*self.bound(), at)

    def divergences(self, at: Mapping[str, float], nodes: Mapping[str, Array]) -> Array:
        if not isinstance(case := self.case(at), TimedCase):
            raise InputError(
                "Of the models of RTs, only Diffusion has a KL surface, and only with no more than "
                "drift, boundary, ndt, start and drift_sd."
            )
        likelihood, points = self.likelihood, case.space.points({**at, **nodes})
        y = likelihood.expect(case.truth[None], case.n)
        peak, found = (
            likelihood.loglik(case.truth[None], y, case.n),
            np.empty((2, len(points))),
        )
        for rows in parallel.spans(len(points), 1000):
            count = len(points[rows])
            found[0, rows] = peak - likelihood.loglik(
                points[rows], each(y, count), each(case.n, count)
            )
            found[1, rows] = case.divergence(points[rows])[0]
        return np.where(found < 1e90, found.clip(0), np.inf)

    def simulate(self, rng: np.random.Generator, at: Mapping[str, Array]) -> dict[str, Array]:
        self._check(at)
        model, shown = self.likelihood.timed, self.design.shown
        *cells, width = np.broadcast_shapes(*(values.shape for values in at.values()))
        inputs = {column.name: self.design.stimuli[column.name] for column in model.inputs}
        inputs[SIGN] = self._sign
        if width > 1:  # Every trial is of its own kind.
            inputs, shown = (
                {name: values[shown] for name, values in inputs.items()},
                np.arange(width),
            )
        every = {**{name: np.array([v]) for name, v in model.fixed.items()}, **at, **inputs}
        values = {
            name: np.broadcast_to(own, (*cells, own.shape[-1])).reshape(prod(cells), -1)
            for name, own in every.items()
        }
        kind = np.broadcast_to(shown, (prod(cells), self.trials))
        rt, response = respond(model, rng, kind, values, GUESSING)
        response = np.where(inputs[SIGN][shown] > 0, response, 1 - response)
        return {"rt": rt.reshape(*cells, -1), model.outcomes[1].name: response.reshape(*cells, -1)}

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        model = self.likelihood.timed
        return {model.outcomes[1].name: rng.choice(len(model.chances), size, p=model.chances)}

    def tabulate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        model, found = self.likelihood.timed, self._recorded(columns)
        outcome, side = model.outcomes[1], found.pop(SIDE)
        if outcome.levels:
            names = np.array([*outcome.levels, None], object)
            found[outcome.name] = names[np.nan_to_num(found[outcome.name], nan=-1).astype(int)]
        elif model.biased or "stimulus" in found:
            del found[outcome.name]
            found["response"] = side
        return found

    def grouped(self, columns: Mapping[str, Array], screening: Screening) -> Grouped:
        screening = replace(screening, deadline=self.deadline or False)
        found, wrong = self._recorded(columns), self._sign[self.design.shown] < 0
        found[SIDE] = np.where(np.isnan(found[SIDE]), wrong, found[SIDE])
        windows = see(self.likelihood.timed, Trials.stacked(found), screening)
        return group_timed(self.likelihood, windows)

    def _recorded(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """With the design's columns and `SIDE`, and with no RT or response past the deadline."""
        rt, shown = columns["rt"], self.design.shown
        answer = columns[self.likelihood.timed.outcomes[1].name]
        own = {**columns, SIDE: np.where(self._sign[shown] > 0, answer, 1 - answer)}
        if self.deadline:
            own = {
                name: np.where(rt < self.deadline, values, np.nan) for name, values in own.items()
            }
        known = {
            name: np.broadcast_to(v[shown], rt.shape) for name, v in self.design.stimuli.items()
        }
        return known | own

    def _check(self, at: Mapping[str, Any]) -> None:
        model = self.likelihood.timed
        if objection := model.objection({**model.fixed, **at}):
            raise InputError(f"{model.name} cannot have these values: {objection}.")

    @property
    def _sign(self) -> Array:
        return 2 * self.design.stimuli.get("stimulus", np.ones(len(self.design.counts))) - 1
