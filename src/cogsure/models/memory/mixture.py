"""Mixture models of continuous reports (Zhang & Luck, 2008; Bays, Catalao & Husain, 2009)."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from math import tau

import numpy as np
from scipy.special import i0e
from typing_extensions import Self

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Layout, Stimuli, read_period
from cogsure.core.errors import InputError, require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import numbers, refuse
from cogsure.models.base.trials import ByTrial, TrialModel
from cogsure.models.diffusion.von_mises import resultant

NON_TARGET, SET_SIZE = "non_target", "set_size"
_STEMS = ("nt", "col_nt", "lure", "col_lure", "distractor")
_ERRORS = ("response_error", "angular_error", "angle_error", "difference", "dev_rad")
_MOST_ITEMS = 100

_PARAMETERS = (
    # Toward 0 a report from memory is a guess, so nothing could tell the two apart.
    Quantity("kappa", "concentration of reports from memory", lower=0.5, upper=500, null=None),
    Quantity("guess", "share of trials that are guesses", lower=0, upper=1, null=None),
    Quantity("swap", "share of trials that report a non-target", lower=0, upper=1, null=None),
)
_TWO = Citation(
    "the two-component mixture model (Zhang & Luck, 2008)",
    (
        "Zhang, W., & Luck, S. J. (2008). Discrete fixed-resolution representations in visual "
        "working memory. Nature, 453, 233–235.",
    ),
)
_THREE = Citation(
    "the three-component mixture model (Bays, Catalao, & Husain, 2009)",
    (
        "Bays, P. M., Catalao, R. F. G., & Husain, M. (2009). The precision of visual working "
        "memory is set by allocation of a shared resource. Journal of Vision, 9(10), 7.",
    ),
)


class Mixture(TrialModel):
    """A report on a circle is a `guess`, a `swap` to any one non-target, or else of the target.

    A report of an item is von Mises around it, with concentration `kappa`. The data have the
    columns response, target and non_target_1, non_target_2, ..., which are empty where a trial
    had fewer; or else error, with any non-targets measured from the target.

    Parameters
    ----------
    components
        2 leaves out swaps. The default is 3, or 2 for data without non-targets.
    period
        A full turn in the data's unit: 360 for degrees, and 180 or π for orientations. None means
        radians, or degrees if the data clearly are.

    Notes
    -----
    By default `kappa` is from 0.5 to 500. For orientations it describes the doubled angles, as is
    usual. `guess` and `swap` never sum to more than 1. The log-likelihood is of angles in radians,
    whatever the data's unit.

    **Non-targets** are on the same wheel as `target` if there is such a column. `nt1`, `lure1` and
    `distractor1` are recognised as headers too. Columns that are padded with zeros are refused. If
    there is a column `set_size`, the non-targets are counted against it.

    **At set size 1,** `swap` is 0 with an interval from 0 to 1. A group's mean `swap` there is
    unknown, and so is any difference from it. Use `formula="~ 0 + C(set_size)"` for a mean at each
    set size, or `"~ log(set_size)"` for a trend.

    **The verdict** can raise these points, and the report draws the histograms behind them.

    - `angle shape`: the histogram of errors is not the model's. Reports may be biased to one side,
      or precision may vary.
    - `swaps`: more reports land on non-targets than the fit predicts. A two-component fit counts
      these as guesses.
    - `non-targets misread`: the non-targets seem to be measured in another way than they were read.

    **A design** is a table of `set_size` and `trials`, and each display's angles are then drawn at
    random. For your own displays, give a row for each, with `target` and its non-targets. A plain
    number of trials means set size 1. If the true values have no `swap`, the plan is for two
    components. In a live run, add each trial as `add(response=..., target=..., non_target_1=...)`,
    with up to 15 non-targets.

    Examples
    --------
    >>> Mixture()
    <Mixture: kappa, guess, swap>
    >>> round(float(Mixture(period=360).sd(10)), 1)
    18.6
    """

    name = "Mixture"
    exclusive = ("guess", "swap")
    assumed = {"swap": 0.0}  # noqa: RUF012
    vague = {"guess": 0.5, "swap": 0.5}  # noqa: RUF012

    def __init__(
        self,
        components: int | None = None,
        *,
        period: float | None = None,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("components", components, (2, 3, None))
        self.components, self.period = components, read_period(period)
        self.turn = self.period or tau
        self.outcomes, self.inputs = (self._angle("response"),), (self._angle("target"),)
        super().__init__(_PARAMETERS[: components or 3], bounds, fixed)
        for own, given in zip(_PARAMETERS, self._all.values(), strict=False):
            if given.lower < 0 or (own.upper == 1 and given.upper > 1):
                ends = "within 0 and 1" if own.upper == 1 else "from 0 up"
                raise InputError(f"{own.name} is the {own.meaning}: give bounds {ends}.")
        self._describe()

    def sd(self, kappa: Values) -> Values:
        """The circular SD of reports from memory, in the unit of `period`, or else in radians.

        It is √(−2 ln(I₁(kappa) / I₀(kappa))) radians. For its interval, use
        `fit.distribution.derive(sd=model.sd).interval()`.
        """
        return np.sqrt(-2 * np.log(resultant(kappa))) * self.turn / tau

    @property
    def parameters(self) -> tuple[Quantity, ...]:
        left = 1 - sum(self.fixed.get(name, 0) for name in self.exclusive)
        return tuple(
            replace(q, upper=min(q.upper, left)) if q.name in self.exclusive else q
            for q in super().parameters
        )

    @property
    def layouts(self) -> tuple[Layout, ...]:
        target, error = self._angle("target"), replace(self._angle("error"), aliases=_ERRORS)
        others = replace(self._non_target(NON_TARGET), aliases=_STEMS, numbered=True)
        forms = (self._angle("response"), target), (error, replace(target, optional=True))
        inputs = ("target", NON_TARGET)
        return tuple(Layout("trials", (*form, others), inputs=inputs) for form in forms)

    def having(self, columns: Collection[str]) -> Self:
        narrowed = copy(self)
        narrowed.outcomes = (self._angle("error" if "error" in columns else "response"),)
        others = [self._non_target(name) for name in columns if name.startswith(NON_TARGET)]
        narrowed.inputs = (*[self._angle("target")] * ("target" in columns), *others)
        if others and "target" not in columns:
            narrowed.conventions += "; non-targets are taken to be measured from the target"
        return narrowed

    def without_swaps(self) -> Self:
        """For data that have no non-targets."""
        if self.components == 3:
            raise InputError(
                "Three components need the non-targets, and the data have none. Head their columns "
                "non_target_1, non_target_2, ..., or name each, as in --column non_target_1=NAME."
            )
        narrowed = copy(self)
        narrowed._all = {name: q for name, q in self._all.items() if name != "swap"}
        narrowed.fixed = {name: value for name, value in self.fixed.items() if name != "swap"}
        narrowed._describe(", as the data have no non-targets" * (self.components is None))
        return narrowed

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """A design gives each trial's angles, or else only how many there are."""
        if "target" not in table:
            if SET_SIZE not in table and set(table) - {"trials"}:
                raise InputError(
                    f"The design needs a column {SET_SIZE!r}, or else 'target' and any "
                    f"non_target_1, non_target_2, ...; it has {', '.join(table)}."
                )
            if SET_SIZE not in table:
                return {}
            sizes = numbers(table, SET_SIZE)
            wrong = (sizes % 1 > 0) | (sizes < 1) | (sizes > _MOST_ITEMS)
            refuse(wrong, SET_SIZE, sizes, f"give a whole number from 1 to {_MOST_ITEMS}")
            return {SET_SIZE: sizes.astype(int)}
        headers = self.layouts[0].columns[-1].among(table)
        found = {"target": numbers(table, "target")}
        found |= {name: numbers(table, own, may_be_empty=True) for name, own in headers.items()}
        for name, angles in found.items():
            fix = "give angles in radians, or a full turn in their unit with period= (--period)"
            refuse(abs(angles) > 2.01 * self.turn, name, angles, fix)
        return found

    def errors(self, trials: ByTrial) -> tuple[Array, list[Array]]:
        """In the data's unit, each report less the target, and less each non-target."""
        target = trials.get("target", 0.0)
        report = trials["error"] + target if "error" in trials else trials["response"]
        return report - target, [report - trials[name] for name in self.non_targets]

    def log_density(
        self, trials: ByTrial, at: ByTrial, wanted: Collection[str]
    ) -> tuple[Array, ByTrial]:
        kappa, guess, swap = at["kappa"], at["guess"], at.get("swap", 0.0)
        error, others = self.errors(trials)
        # Von Mises densities over the uniform's, and those times cos − 1 for the slope in kappa.
        scale = 1 / i0e(kappa)
        fall = self._fall(error)
        target = np.exp(kappa * fall) * scale
        target_fall = target * fall
        other, other_fall, count = np.zeros((3, *target.shape))
        for error in others if "swap" in at else ():
            if (shown := ~np.isnan(error)).any():
                fall = self._fall(np.where(shown, error, 0))
                near = np.exp(kappa * fall) * shown
                other += near
                other_fall += near * fall
                count += shown
        # With nothing to swap to, those trials are reports of the target.
        swap, share = swap * (count > 0), scale / np.maximum(count, 1)
        other *= share
        # Past the simplex no report is of the target, and the density sums to less than 1. So no
        # maximum lies there, and a search that strays is led back.
        total = guess + swap
        recall, excess = np.maximum(1 - total, 0), np.maximum(total, 1)
        remembered = recall * target + swap * other
        density = remembered + guess
        terms = np.log(density / (tau * excess**2))
        if not wanted:
            return terms, {}
        inverse = 1 / density
        falls = recall * target_fall + swap * share * other_fall
        loss = np.where(total > 1, 2 / excess, target * inverse)
        slopes = {
            "kappa": (falls + (1 - resultant(kappa)) * remembered) * inverse,
            "guess": inverse - loss,
            "swap": (other * inverse - loss) * (count > 0),
        }
        return terms, {name: slopes[name] for name in wanted}

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, int], inputs: ByTrial, at: ByTrial
    ) -> dict[str, Array]:
        target = np.broadcast_to(inputs.get("target", 0.0), size)
        kind, pick = rng.random((2, *size))
        count = sum((~np.isnan(inputs[name]) for name in self.non_targets), np.zeros(size))
        guess, swap = at["guess"], at.get("swap", 0.0) * (count > 0)
        kind *= np.maximum(guess + swap, 1)
        # How many non-targets to pass over before the one that is reported.
        centre, ahead = target, np.where(kind < guess + swap, np.floor(pick * count), -1)
        for other in (inputs[name] for name in self.non_targets):
            centre = np.where((ahead == 0) & ~np.isnan(other), other, centre)
            ahead -= ~np.isnan(other)
        noise = rng.vonmises(0, np.where(kind < guess, 0, at["kappa"]), size)
        name = self.outcomes[0].name
        turns = (centre - target * (name == "error")) / self.turn + noise / tau
        return {name: (turns - np.round(turns)) * self.turn}

    @property
    def non_targets(self) -> list[str]:
        return [column.name for column in self.inputs if column.gaps]

    def _hold(self, values: Mapping[str, float]) -> None:
        super()._hold(values)
        taken = sum(self.fixed.get(name, 0) for name in self.exclusive)
        if taken > 1 or any(q.lower >= q.upper for q in self.parameters):
            raise InputError("guess and swap are shares of trials, so sum to 1 at most.")

    def _fall(self, error: Array) -> Array:
        """cos − 1. As a squared sine it keeps its digits in single precision, which is quicker."""
        sine = np.sin((error * (tau / 2 / self.turn)).astype(np.float32)).astype(float)
        return -2 * sine * sine

    def _angle(self, name: str) -> Column:
        return Column(name, "angle", period=self.period)

    def _non_target(self, name: str) -> Column:
        return replace(self._angle(name), gaps=True, optional=True)

    def _describe(self, reason: str = "") -> None:
        swaps = "swap" in self._all
        self.citation = _THREE if swaps else _TWO
        parts = (
            "three components: the target, any one non-target, and uniform guesses"
            if swaps
            else f"two components{reason}: the target, and uniform guesses"
        )
        self.conventions = (
            f"{parts}; angles with period {self.turn:g}, which kappa and the density take as 2π"
        )
