"""`Estimator`: what the verbs need of any model. `Cells`: what it gives for a data set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from typing_extensions import Self

from cogsure.analysis.checks.forecasts import Forecast, Request
from cogsure.analysis.checks.replicas import Replica
from cogsure.analysis.population.measurements import Measurements
from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Layout
from cogsure.core.dataset import Dataset, Design
from cogsure.core.errors import InputError
from cogsure.core.model import Model
from cogsure.core.notes import Note
from cogsure.core.scales import Scale
from cogsure.core.works import Citation
from cogsure.distribution import Flags
from cogsure.engines.estimates import Estimates, Settings
from cogsure.engines.experiment import Experiment
from cogsure.engines.items import ItemShifts
from cogsure.engines.likelihood.joint.fit import Joint
from cogsure.engines.likelihood.joint.sharing import Person, Sharing
from cogsure.engines.likelihood.tables.experiment import TableExperiment
from cogsure.engines.screening import MANY, THINNED, Screening
from cogsure.engines.tracker import Tracker
from cogsure.models.base.ez import Named


class Method(NamedTuple):
    """How a paper would describe the estimates and the intervals."""

    estimates: str
    intervals: Citation


class Rescreened(NamedTuple):
    """A fit under another rule for screening, and how many trials that moved in or out."""

    estimates: Estimates
    trials: int


@dataclass(frozen=True)
class Cells:
    """Each array has a value a cell."""

    model: Model
    data: Dataset
    settings: Settings
    estimates: Estimates
    method: Method
    summaries: Mapping[str, Array]
    #: The trials used, and by reason those that were not.
    n: Array
    excluded: Mapping[str, Array]
    #: Besides those of the distribution.
    flags: Flags
    #: What was done about deadlines and cut-offs, and any `Fault` that this found.
    notes: Sequence[Note]
    #: If formulas acted inside a likelihood, what they left free in each person; and the fit, if
    #: that linked any cells.
    people: Sequence[Person] = field(default=(), kw_only=True)
    joint: Joint | None = field(default=None, kw_only=True)

    @property
    def apart(self) -> Estimates:
        """Each cell's estimates from its own trials alone."""
        return self.estimates

    @cached_property
    def measurements(self) -> Measurements:
        return Measurements.of(self.estimates)

    def item_shifts(self) -> ItemShifts:
        """If the data have items, the part that each has in each cell's estimates."""
        raise NotImplementedError

    @property
    def screened(self) -> bool:
        """Whether RTs were screened by `settings.screening`."""
        return False

    def compare(self, values: Named, groups: Mapping[str, Array]) -> list[Note]:
        """The data beside what these values predict: each note a `Compared` or an `Unchecked`.

        `groups` are masks of cells whose misses should not be left to cancel.
        """
        raise NotImplementedError

    def replicate(self, values: Named, cells: Array, size: int = 0) -> Iterable[Replica]:
        """If RTs were `screened`: each of these cells' trials, beside about `size` trials simulated
        from the `values`, or what the checks need. A likelihood has its formulas inside it, and so
        keeps its own values."""
        raise NotImplementedError

    def forecast(self, request: Request) -> list[Forecast]:
        """What the fit predicts of these cells' own trials, or of a new design."""
        raise NotImplementedError

    def judge(self) -> list[Note]:
        """The tests of the model that decide the verdict."""
        return self.compare(self.estimates.distribution.estimate, {})

    def rescreen(self) -> tuple[Rescreened, Rescreened] | None:
        """With no screening and with a stricter rule, if the estimates are sensitive to that."""
        return None


class Estimator(ABC):
    model: Model
    #: Whether formulas can act on each trial, and not only on the cells' estimates.
    shares: ClassVar[bool] = False

    @property
    def nuisance(self) -> Collection[str]:
        """The parameters that one formula for all leaves common to a person's conditions."""
        return ()

    @property
    def natural_scales(self) -> Mapping[str, Scale]:
        """Each parameter's, if the model has a likelihood for a joint population."""
        return {}

    @property
    def description(self) -> str:
        """The model's conventions, with whatever else sets it apart from another of its name."""
        return self.model.conventions

    @property
    def plan(self) -> Layout:
        """What a design must give."""
        return self.model.layouts[0]

    @property
    def named_stimuli(self) -> Sequence[str]:
        """Those that the model itself lists, as a tree model its trees."""
        return ()

    def assuming(self, named: Collection[str] = ()) -> tuple[Model, Mapping[str, float]]:
        """The model for a plan that names only these parameters, and what it takes as known."""
        return self.model, {}

    def with_likelihood(self) -> Model:
        """The model, or the one that stands for it in a comparison by likelihood."""
        raise InputError(
            f"{self.model.name} has no likelihood to set beside another model's. Recover it alone, "
            "or give a likelihood model in its place, such as RatingSDT or a tree model."
        )

    def check(self, screening: Screening, options: Mapping[str, object]) -> None:
        """Before any reading, refuse cut-offs or `options` for RTs that cannot be honoured."""
        cut_offs = {"min_rt": screening.min_rt, "max_rt": screening.max_rt}
        given = {**options, **cut_offs} | ({"deadline": True} if screening.deadline else {})
        for name in (name for name, value in given.items() if value is not None):
            timed = any(column.kind == "time" for column in self.model.layouts[0].columns)
            if not timed or name not in ("rt_unit", "signed_rt"):
                lacks = "allows for no cut-off" if timed else "reads no response times"
                raise InputError(f"{name} does not apply to {self.model.name}, which {lacks}.")

    def adapted(self, data: Dataset) -> Self:
        """With any parameters that only these data call for."""
        return self

    def fit_shared(self, data: Dataset, sharing: Sharing, settings: Settings) -> Cells:
        """As `fit`, for an estimator that `shares`."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, data: Dataset, settings: Settings) -> Cells: ...

    @abstractmethod
    def experiment(self, design: Design, deadline: float | None, fitted: bool) -> Experiment:
        """`fitted` is False for one that will only make trials."""

    @abstractmethod
    def tracker(
        self, candidates: Any, parameters: Sequence[str] | None, screening: Screening, seed: int
    ) -> Tracker:
        """An empty one. `parameters` are those that a choice of stimulus should aim at."""

    def pool(self, design: Callable[[], Design]) -> TableExperiment:
        """The stimuli to choose a design from, which are read only if the model has any."""
        raise InputError(
            f"{self.model.name} has no stimuli to choose among. To find how many trials to run, "
            "use trials_needed."
        )

    def scales(self, convention: str) -> Mapping[str, tuple[str, float]]:
        """By parameter, its name under another program's convention, and the factor to it."""
        raise InputError("Only DDM has other conventions. Diffusion's parameters are as in HDDM.")

    def _refuse_candidates(self, candidates: Any) -> None:
        if candidates is not None:
            raise InputError(
                f"{self.model.name} takes no candidates; give conditions=[...] instead."
            )


def thinned(n: Array, excluded: Mapping[str, Array], allowed_for: Values = 0) -> Flags:
    """The flag of cells that lost many trials, other than those that the fit allows for."""
    lost = sum(excluded.values(), np.zeros(len(n)))
    many = lost - allowed_for > MANY * (n + lost)
    return {THINNED: many} if many.any() else {}
