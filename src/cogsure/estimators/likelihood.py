"""What the estimators of all models that have a likelihood share."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

from cogsure.analysis.checks.forecasts import Forecast, Request, some_draws
from cogsure.analysis.comparison.validation import held_out_loglik
from cogsure.analysis.effects.matrices import ModelMatrix
from cogsure.analysis.effects.meanings import Meaning
from cogsure.analysis.population.latent import Latent
from cogsure.analysis.population.measurements import Measurements
from cogsure.analysis.population.unshrunken import Unshrunken
from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.core.dataset import Dataset
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.core.scales import Scale
from cogsure.core.works import KL_SAMPLING, Citation
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.items import ItemShifts
from cogsure.engines.likelihood.fit import fit_groups
from cogsure.engines.likelihood.groups import Group, Grouped, Placed
from cogsure.engines.likelihood.joint.fit import Alike, Grouper, fit_jointly
from cogsure.engines.likelihood.joint.sharing import Person, Sharing
from cogsure.engines.likelihood.observed import Observed
from cogsure.engines.likelihood.plausible import plausible
from cogsure.engines.likelihood.population.people import linked_slopes
from cogsure.engines.screening import Screening
from cogsure.estimators.estimator import Cells, Estimator, Method, thinned
from cogsure.models.base.ez import Named
from cogsure.models.base.likelihood import MAX_PARAMETERS, LikelihoodModel

# Of cells × parameters × weights, past which the cells' population has only one mean.
_MOST_ENTRIES = 5_000_000

_INTERVALS = {
    "calibrated": Citation(
        "were profile-likelihood intervals with a small-sample correction, and standard errors "
        "the SDs of draws that follow the profiles"
    ),
    "resampling": Citation(
        "were the central part of the sampling distribution at the estimate "
        f"({KL_SAMPLING.words}), found by refitting simulated data",
        KL_SAMPLING.references,
    ),
}


class Shared(NamedTuple):
    """What a joint fit needs: the formulas, each design row's trials, and how to group them."""

    sharing: Sharing
    trials: Array
    group: Grouper


class Drawn(NamedTuple):
    """Some of a group's data sets, by their rows there, with parameters to predict from."""

    group: Group
    rows: Array
    #: (rows, 1 + draws, P): the estimate, and any draws.
    points: Array
    part: Alike | None

    def cells(self) -> Iterator[tuple[int, int]]:
        """Each of their cells, with its data set's place among them."""
        for at, own in enumerate(self.group.cells[self.rows].tolist()):
            for cell in np.flatnonzero(self.part.unit == own).tolist() if self.part else [own]:
                yield cell, at

    def values(self, at: int, rows: Array) -> dict[str, Array]:
        """One data set's parameters at these rows of a formula's design, as (1 + draws, rows)."""
        space, points = self.group.likelihood.space, self.points[at]
        if not self.part:
            return space.named(points[:, None])
        with np.errstate(all="ignore"):
            return self.part.map.values(space.natural(points), self.part.weights[rows].T[None])[0]


@dataclass(frozen=True)
class LikelihoodCells(Cells):
    model: LikelihoodModel
    grouped: Grouped

    @classmethod
    def of(
        cls,
        grouped: Grouped,
        data: Dataset,
        settings: Settings,
        n: Array,
        excluded: Mapping[str, Array],
        allowed_for: Values = 0,
        shared: Shared | None = None,
        **own: Any,
    ) -> Self:
        """`grouped` has each cell as a data set of its own."""
        model, people, joint = grouped.model, list[Person](), None
        if shared:
            people = shared.sharing.people(model.free, shared.trials)
            joint = (
                fit_jointly(model, shared.sharing, people, shared.group, settings)
                if people
                else None
            )
        estimates = joint.estimates(n) if joint else fit_groups(grouped, settings)
        method = Method("by maximum likelihood", _INTERVALS[settings.method])
        account = {"n": 1.0 * n}, n.astype(int), excluded, thinned(n, excluded, allowed_for), ()
        return cls(
            model,
            data,
            settings,
            estimates,
            method,
            *account,
            grouped,
            people=people,
            joint=joint,
            **own,
        )

    @cached_property
    def apart(self) -> Estimates:
        return fit_groups(self.grouped, self.settings) if self.joint else self.estimates

    @cached_property
    def placed(self) -> list[Placed]:
        """The data sets that were fitted."""
        if not self.joint:
            return self.placed_apart
        found = []
        for part in self.joint.parts:
            names = list(map(part.map.owner, part.map.free))
            rows = [np.concatenate([a.rows for a in one.anchors.values()]) for one in part.people]
            estimate = part.fitted.distribution.estimate
            for group in part.grouped.groups:
                own = np.array([rows[at] for at in group.cells])
                found.append(Placed(group, _at(group, estimate), names, own))
        return found

    @cached_property
    def placed_apart(self) -> list[Placed]:
        """Each cell as a data set. With a `joint` fit, its values serve as theirs."""
        names, estimate = self.model.free, self.estimates.distribution.estimate
        return [
            Placed(group, _at(group, estimate), names, group.cells[:, None].repeat(len(names), 1))
            for group in self.grouped.groups
        ]

    @property
    def observed(self) -> Observed:
        raise NotImplementedError

    def thinned(self, count: Array, part: Alike | None) -> Sequence[Group]:
        """The data sets of a `joint` fit's part, or the cells', with only so many trials of each
        `observed` entry."""
        raise NotImplementedError

    @cached_property
    def homes(self) -> list[Array]:
        """For each of the `placed`, a cell that each data set holds."""
        if not self.joint:
            return [one.group.cells for one in self.placed]
        return [self.joint.sharing.cell[one.rows[:, 0]] for one in self.placed]

    def cross_validated(self, folds: Array, floor: Array) -> Array:
        """For each data set of the `placed`, its trials' log-likelihood under fits to the other
        folds. `folds` has each one's share of the `observed` counts, and `floor` is by cell."""
        first, found = 0, []
        for part in self.joint.parts if self.joint else [None]:
            own = slice(
                first, first := first + len((part.grouped if part else self.grouped).groups)
            )
            if whole := self.placed[own]:
                rests = [self.thinned(self.observed.count - fold, part) for fold in folds]
                least = [floor[cells] for cells in self.homes[own]]
                found += held_out_loglik(whole, rests, least, self.settings.workers)
        return np.concatenate(found)

    @cached_property
    def measurements(self) -> Measurements:
        if self.settings.method != "calibrated" or not self.grouped.groups:
            return super().measurements
        return self.measure({}, self.model.natural_scales, np.zeros(len(self.n), int))

    def measure(
        self, designs: Mapping[str, ModelMatrix], scales: Mapping[str, Scale], condition: Array
    ) -> Measurements:
        """From one population of all the cells, whose mean follows any `designs`."""
        size, parameters = len(self.n), self.model.parameters
        common = ModelMatrix(np.ones((size, 1)), ("Intercept",), meanings=(Meaning(),))
        if size * len(parameters) * sum(len(one.terms) for one in designs.values()) > _MOST_ENTRIES:
            designs = {}
        designs = {name: designs.get(name, common) for name in self.model.free}
        latent = Latent.of(parameters, scales, designs, np.arange(size))
        fit = latent.fit(self.placed_apart, self.settings.workers)
        # Cells of one condition and about one size are about equally informative.
        classes = condition + 1j * np.rint(np.log2(self.n.clip(1)))
        return self.measured(latent, Unshrunken.of(fit, classes), latent.loadings(), latent.person)

    def measured(
        self, latent: Latent, unshrunken: Unshrunken, loading: Array, person: Array
    ) -> Measurements:
        """With each cell's (cells, P, Q) weights on its person's coefficients."""
        raw = np.stack(list(self.estimates.distribution.estimate.values()), -1)
        lost = np.where(np.isnan(raw).any(1, keepdims=True), np.nan, 0)
        return Measurements(
            self.model.parameters,
            raw,
            np.matvec(loading, (unshrunken.mean + unshrunken.gaps)[person]) + lost,
            loading @ unshrunken.errors[person] @ loading.mT + lost[..., None],
            self.estimates.n,
            {name: layer.scale.name for name, layer in latent.layers.items()},
        )

    @cached_property
    def pulls(self) -> dict[str, tuple[Array, Array]]:
        """For a `joint` fit, by parameter: how far each cell's own trials would move its estimate,
        and the variance of that. A cell's mean covariates would not show its trials' true pull."""
        if not self.joint or self.joint.sharing.covariates:
            return {}
        gaps, variances = np.full((2, len(self.n), len(self.model.free)), np.nan)
        scales = [self.joint.sharing.scale(name) for name in self.model.free]
        for group, points, *_ in self.placed_apart:
            likelihood = group.likelihood
            covariance = likelihood.space.covariance(likelihood.information(points, group.n))
            step = np.matvec(covariance, likelihood.evaluate(points, group.y, group.n)[1])
            # On a bound the slope need not be 0, even if the formula is right.
            slope = linked_slopes(likelihood.space, scales, points)
            slope[slope == 0] = np.nan
            gaps[group.cells] = step / slope
            variances[group.cells] = covariance.diagonal(0, 1, 2) / slope**2
        return {
            name: (gaps[:, at], variances[:, at])
            for at, name in enumerate(self.model.free)
            if name not in self.model.vague
        }

    def item_shifts(self) -> ItemShifts:
        """Only cells that are too many for one joint population are asked for these."""
        raise InputError(
            f"The formulas and `by` columns let people differ in over {MAX_PARAMETERS} "
            "coefficients, which is the limit with item (--item). Use fewer terms or `by` columns."
        )

    def _forecast(
        self, request: Request, draws: int, work: Callable[[Drawn], list[Forecast]]
    ) -> list[Forecast]:
        """Gives `work` the data sets that hold the cells, with so many draws if any are wanted."""
        if request.design and self.joint and self.joint.sharing.covariates:
            raise InputError(
                "This fit's parameters change with a covariate of each trial, which a new design "
                "does not give. Leave out the design to predict the fitted trials, or fit again "
                "without the covariate."
            )

        def one(job: tuple[Alike | None, Group, Array]) -> list[Forecast]:
            part, group, rows = job
            points = self._draws(request, part, group, rows, draws * bool(request.level))
            return work(Drawn(group, rows, points, part))

        jobs = []
        for part in self.joint.parts if self.joint else [None]:
            wanted = part.unit[request.cells] if part else request.cells
            for group in (part.grouped if part else self.grouped).groups:
                rows = np.flatnonzero(np.isin(group.cells, wanted))
                spans = parallel.spans(len(rows), 1 if request.level else max(len(rows), 1))
                jobs += [(part, group, rows[span]) for span in spans]
        with parallel.one_blas_thread():
            return [own for all_ in parallel.run(one, jobs, self.settings.workers) for own in all_]

    def _draws(
        self, request: Request, part: Alike | None, group: Group, rows: Array, count: int
    ) -> Array:
        fitted, space = part.fitted if part else self.estimates, group.likelihood.space
        own, found = group.cells[rows], []
        for row, at in zip(rows.tolist(), own.tolist(), strict=True):
            values = np.array([[one[at]] for one in fitted.distribution.estimate.values()])
            if count:
                draws = fitted.distribution.block(slice(at, at + 1))[:, 0]
                values = np.hstack([values, some_draws(draws, count)])
            points = space.points(dict(zip(space.names, values, strict=True)))
            if count:
                spread = fitted.statistics.get("dispersion", np.ones(at + 1))[at]
                data = group.y[row, None], group.n[row, None]
                points = space.confined(plausible(group.likelihood, *data, points, spread))
            found.append(points)
        if part:
            return np.array(found)
        named = space.named(np.array(found))
        return space.points({name: request.centred(name, own, named[name]) for name in named})

    def _by_cell(self, drawn: Drawn) -> Iterator[tuple[int, dict[str, Array]]]:
        """Where there is no covariate: each cell that has trials, and its (1 + draws,) values."""
        for cell, at in drawn.cells():
            if self.joint and cell not in self.joint.cells:
                continue
            rows = np.flatnonzero(self.joint.sharing.cell == cell) if self.joint else np.empty(0)
            yield cell, {name: own[:, 0] for name, own in drawn.values(at, rows).items()}

    def _points(self, values: Named, cells: Array) -> Iterator[tuple[Group, int, Array]]:
        """For each of these cells in order: its group, its row there, and its (1, P) point."""
        homes = {cell: (g, row) for g in self.grouped.groups for row, cell in enumerate(g.cells)}
        for cell in cells:
            group, row = homes[cell]
            at = {name: values[name][cell] for name in self.model.free}
            yield group, row, group.likelihood.space.points(at)[None]


def _at(group: Group, values: Named) -> Array:
    space = group.likelihood.space
    return space.points({name: values[name][group.cells] for name in space.names})


class LikelihoodEstimator(Estimator):
    model: LikelihoodModel

    @property
    def natural_scales(self) -> Mapping[str, Scale]:
        return self.model.natural_scales

    @property
    def description(self) -> str:
        return self.model.description

    def assuming(self, named: Collection[str] = ()) -> tuple[Model, Mapping[str, float]]:
        model = self.model
        values = {k: v for k, v in model.assumed.items() if k in model.free and k not in named}
        return model.fix(**values), values

    def with_likelihood(self) -> Model:
        return self.model

    def _refuse_screening(self, screening: Screening) -> None:
        if replace(screening, deadline=screening.deadline or None) != Screening():
            raise InputError(
                f"deadline, screen, min_rt and max_rt apply to RTs that are screened, which "
                f"{self.model.name} has not."
            )
