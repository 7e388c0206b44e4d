"""`Note`: one finding, as data. Only `results` puts notes into words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from cogsure.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Note:
    kind: Enum
    #: How many trials, rows, files or cells it is about.
    count: float = 0
    #: What else this kind of note holds, which `note[name]` looks up.
    values: Mapping[str, Any] = field(default_factory=dict)
    #: A mask of the cells that it holds in, if not all; and the parameters that it bends.
    cells: Array | None = None
    parameters: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Any:
        return self.values[name]


def only(notes: Iterable[Note], *kinds: Enum) -> list[Note]:
    return [note for note in notes if note.kind in kinds]


class Deadline(Enum):
    """How trials that came too late or too soon were treated. `at` is a span of deadlines."""

    #: Piled up at one RT; or with no response, though no deadline applied.
    PILED, RANDOM = auto(), auto()
    #: `at`; and for TRUNCATED the `share` beyond, for CENSORED how many were `late` and `cut`.
    NEGLIGIBLE, TRUNCATED, CENSORED = auto(), auto(), auto()
    #: A deadline was not known; `stood_in` says that a cell's slowest RT was used for it.
    UNKNOWN = auto()
    #: Trials under `min_rt` that may have been decisions.
    EARLY = auto()


class Compared(Enum):
    """Data beside the model's predictions, over `count` cells. `off` says that they differ."""

    RT_QUANTILES, ERROR_RTS, ANGLES, RESPONSES, COUNTS = auto(), auto(), auto(), auto(), auto()
    #: A learner's repeats of its last choice, along a `curve` and by `history`, which has `labels`.
    REPEATS = auto()
    #: Reports near non-targets; and any outcome's rank among simulated copies of its trial.
    SWAPS, RANKS = auto(), auto()
    #: What the EZ diffusions are tested for; `sides` says that a response bias could be seen.
    ASSUMPTIONS = auto()


class Unchecked(Enum):
    """Why the checks in `checks`, each a `Compared`, could not be made."""

    NO_TRIALS, NO_ESTIMATES, FEW_TRIALS, FEW_ERRORS = auto(), auto(), auto(), auto()
    UNEQUAL_BY_DESIGN, SATURATED, NOTHING_TO_SEE, SUMMARIES = auto(), auto(), auto(), auto()
    COVARIATES = auto()


class Fault(Enum):
    """A reason to read a fit with care, besides its cells' flags and comparisons that are off."""

    #: The RTs stop `at` a time before the `stated` deadline; or with none stated.
    ENDS_EARLY, ENDS_ABRUPTLY = auto(), auto()
    #: The fits `expected` so many trials a cell past its slowest RT.
    UNSTATED_END = auto()
    #: A diffusion's `finding`, with its cells' `typical` estimates and the `drift_unit`.
    DEPARTURE = auto()
    #: A formula misses the cells (`widened` says whether that was allowed for), or the conditions.
    CELLS_MISFIT, CONDITIONS_MISFIT = auto(), auto()
    #: The noise was `given`, but each cell's residuals have an `sd`, and together one `pooled`.
    NOISE = auto()
    #: A learner's trial numbers skip on this `share` of steps. Its choices are fitted better, by a
    #: `gain` in log-likelihood, if its values are carried over blocks, or restarted in conditions.
    SKIPPED_TRIALS, CARRIED, RESTARTED = auto(), auto(), auto()
    #: Or they are, by a `gain`, if its values start at another `value`.
    START = auto()
    #: Its rewards look like a running total.
    TOTAL = auto()
    #: These `terms` have no estimate.
    NO_EFFECT = auto()
    #: For a population's parameters: the data say nothing of some of their values; or put their
    #: mean at a bound, or leave it open toward one. And its search did not settle.
    UNINFORMED, AT_BOUND, UNSETTLED = auto(), auto(), auto()
