"""The delta rule (Rescorla & Wagner, 1972): a value moves toward each of its option's rewards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.trials import ByTrial
from cogsure.models.learning.learner import Learner, State

_RATE = Quantity("learning_rate", "share of a prediction error that is learned", "", 0, 1)
_RATES = (
    Quantity("gain_rate", "learning rate for rewards better than expected", "", 0, 1),
    Quantity("loss_rate", "learning rate for rewards worse than expected", "", 0, 1),
)
_SENSITIVITY = Quantity("sensitivity", "log odds for a unit difference in value", "", 1e-5, 100)


class DeltaRule(Learner):
    """Learning by prediction errors, in a task with two or more options.

    The data have `trial`, `response` (the option chosen) and `reward`. If they have `block`, the
    values start afresh in each block.

    Parameters
    ----------
    options
        The responses that are offered on every trial. Any other is a missed trial. By default they
        are those in the data.
    choice
        "softmax"; or "diffusion", for two options and a column `rt`. The drift is then
        `sensitivity` times the difference in value, and the rest is as in `Diffusion`.
    free
        Exactly the parameters to estimate: learning_rate, or gain_rate and loss_rate; sensitivity;
        and any of stickiness and lapse, or of `Diffusion`'s.
    initial
        Every option's value before any reward. The verdict names a better one if it finds any.
    fixed, bounds
        Values to hold; and ranges in place of the defaults, as (lowest, highest).

    Notes
    -----
    The verdict tries starts from 0 to twice the median of the distinct rewards. It names the best
    if that fits clearly better than `initial`: by 2 standard errors over people, and by 5 in
    log-likelihood plus ¼ for each person. So wins and losses of one size are not checked.

    Values also start afresh in each cell of `by`. There may be up to 32 options. A missed trial
    teaches nothing, and nor does a choice with an empty reward.

    With `choice="diffusion"`, the drift follows the second option's value less the first's. The
    options are in sorted order, or in that of `options`. A trial whose RT is screened out is still
    learned from. Without `free`, the range of non-decision times and the guesses are estimated too.
    Deadlines and the checks of the RTs are as for `Diffusion`.

    In a live run, add each trial as `add(response=2, reward=1, block=1)`. Give `options` if they
    are words, or if there are more than two.

    Examples
    --------
    >>> import cogsure as cs
    >>> task = cs.bandit(100, [0.8, 0.2], reverse_every=25)
    >>> list(cs.simulate(cs.DeltaRule(), task, {"learning_rate": 0.3, "sensitivity": 5}, rng=0))
    ['trial', 'chance_1', 'chance_2', 'response', 'reward']
    """

    name = "Delta rule"
    citation = Citation(
        "the delta rule (Rescorla & Wagner, 1972)",
        (
            "Rescorla, R. A., & Wagner, A. R. (1972). A theory of Pavlovian conditioning: "
            "Variations in the effectiveness of reinforcement and nonreinforcement. In A. H. Black "
            "& W. F. Prokasy (Eds.), Classical conditioning II: Current research and theory "
            "(pp. 64–99). Appleton-Century-Crofts.",
        ),
    )
    learning = ("learning_rate", "gain_rate", "loss_rate")

    def __init__(
        self,
        *,
        options: Sequence[str | int] | None = None,
        choice: str = "softmax",
        free: Sequence[str] | None = None,
        initial: float = 0,
        fixed: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        if not (isinstance(initial, Real) and np.isfinite(initial)):
            raise InputError(f"initial is {initial!r:.60}; give a number, in the rewards' unit.")
        self.initial, named = float(initial), {*(free or ()), *(fixed or ())}
        self._split: bool = any(rate.name in named for rate in _RATES)
        if self._split and _RATE.name in named:
            raise InputError("gain_rate and loss_rate take the place of learning_rate; drop that.")
        self.conventions = (
            f"values start at {initial:g}, in each block; only the chosen option's value moves"
        )
        if "initial" in named:
            raise InputError("initial is one value for everyone; give initial=50 (--initial 50).")
        sensitivity = _SENSITIVITY
        if choice == "diffusion":
            sensitivity = replace(sensitivity, meaning="drift for a unit difference in value")
        own = [*(_RATES if self._split else [_RATE]), sensitivity]
        super().__init__(own, options, choice, free, fixed, bounds)

    def first(self, shape: tuple[int, ...], at: ByTrial) -> State:
        return {"value": np.full(shape, self.initial)}

    def predict(self, state: State, at: ByTrial) -> Array:
        return at["sensitivity"] * state["value"]

    def update(self, state: State, chosen: Array, reward: Array, at: ByTrial) -> State:
        error = chosen * (reward - state["value"])
        if self._split:
            rate = np.where(error > 0, at["gain_rate"], at["loss_rate"])
            return {"value": state["value"] + rate * error}
        return {"value": state["value"] + at["learning_rate"] * error}

    def starts(self, spread: Array) -> list[dict[str, Array | float]]:
        # A slow learner who is consistent can look much like a quick one who is not.
        rates = [(0.6, 0.6), (0.05, 0.05), *[(0.7, 0.05), (0.05, 0.7)] * self._split]
        return [
            dict(zip(self.learning, (gain, gain, loss), strict=True))
            | {"sensitivity": 1 / spread / max(gain, loss) ** 0.5}
            for gain, loss in rates
        ]
