"""A user's own model of any trial, from its log density and its simulator."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Kind, Stimuli
from cogsure.core.errors import InputError, require_choice
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import column, numbers
from cogsure.models.base.trials import ByTrial, TrialModel
from cogsure.models.custom.calling import UserFunction, frozen, name_of, parameter_names
from cogsure.models.custom.density_checks import BROADCASTING, check_density

Declared: TypeAlias = str | Sequence[str] | Mapping[str, str | Sequence[str]]

_KINDS = ("number", "time", "binary", "count", "angle")


class DensityModel(TrialModel):
    """Your own model of independent trials, which works wherever a built-in one does.

    Parameters
    ----------
    log_density
        `log_density(trials, **parameters)` gives each trial's log density or log probability.
        `trials` maps the outcomes and inputs to arrays. They and the parameters broadcast to
        (data sets, trials), so NumPy's arithmetic gives the shape that is needed.
    simulate
        `simulate(rng, size, trials, **parameters)` draws the outcome with shape `size`, or a dict
        of several outcomes. Here `trials` has only the inputs.
    bounds
        The (lowest, highest) value of each parameter. Estimates are held to them.
    outcomes, inputs
        The columns that a trial yields, and those that describe it. Each is read as a number, and
        `rt` as a time in seconds. A dict gives other kinds: "time", "binary", "count", "angle" (in
        radians), or a list of labels, which the functions see as 0, 1, 2, ...

    Notes
    -----
    Return a value for each trial, and not their sum. With several outcomes, give their joint log
    density. Without `inputs`, a design is just a number of trials. A trial with an empty cell is
    left out and counted. Nothing is screened, and no deadline is allowed for.

    **Before the fit,** both functions are tried at 8 points within the bounds. That happens when
    you make the model or, if it has `inputs`, when it meets data or a design. A live run does not
    check a model with inputs, so simulate it first. The functions are found to disagree if
    simulated trials do not, on average, favour the values that made them. With several outcomes, a
    missing constant goes unseen. It would change only AIC and BIC.

    A density with a sharp edge that moves with a parameter is refused, such as a shifted
    exponential or a uniform with a free end. Its estimate would rest on the single most extreme
    trial, and the usual intervals would not hold. A density that falls smoothly to 0 is accepted,
    such as the shifted Wald or lognormal.

    **After the fit,** the verdict ranks each outcome among simulated copies of its trial. It says
    `rt off the model`, for example, if the ranks are uneven, or if they rise or fall with an input.
    A cell with a trial that the model rules out, such as a negative count, gets no estimate and the
    note `impossible trials`.

    Examples
    --------
    >>> def waiting(trials, rate):
    ...     return np.log(rate) - rate * trials["wait"]
    >>> def wait(rng, size, trials, rate):
    ...     return rng.exponential(1 / rate, size)
    >>> DensityModel(waiting, wait, bounds={"rate": (0.01, 10)}, outcomes="wait")
    <waiting: rate>
    """

    rules_out = True

    def __init__(
        self,
        log_density: Callable[..., Values],
        simulate: Callable[..., Any],
        bounds: Bounds,
        *,
        outcomes: Declared = "response",
        inputs: Declared = (),
        fixed: Mapping[str, float] | None = None,
        name: str | None = None,
    ) -> None:
        self.name = name or name_of(log_density)
        self.conventions = f"{self.name}, defined by the user"
        self.outcomes, self.inputs = _columns("outcomes", outcomes), _columns("inputs", inputs)
        names = parameter_names(bounds, fixed)
        every = [*(column.name for column in (*self.outcomes, *self.inputs)), *names]
        if not self.outcomes or len(set(every)) < len(every):
            raise InputError(
                "Name at least one outcome, and give each outcome, input and parameter a name of "
                f"its own; they are {', '.join(every)}."
            )
        self._density = UserFunction(log_density, self.name, ["trials"], names, BROADCASTING)
        simulator = name_of(simulate) if name_of(simulate) != "model" else "simulate"
        leading = ["rng", "size", "trials"]
        self._draw = UserFunction(simulate, simulator, leading, names, BROADCASTING)
        super().__init__([*map(Quantity, names)], bounds, fixed)
        if not self.inputs:
            check_density(self, {})

    def meet(self, columns: Mapping[str, Array]) -> None:
        """Check the functions on these trials' inputs. Without inputs, that is already done."""
        inputs = {own.name: columns[own.name] for own in self.inputs}
        if any(map(len, inputs.values())):
            check_density(self, inputs)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        return {
            own.name: _codes(table, own) if own.levels else numbers(table, own.name)
            for own in self.inputs
        }

    def log_density(
        self, trials: ByTrial, at: ByTrial, wanted: Collection[str] = ()
    ) -> tuple[Array, None]:
        size = np.broadcast_shapes(*(own.shape for own in (*trials.values(), *at.values())))
        returned = self._density(at, _Declared(frozen(trials), self.name))
        terms = _shaped(self._density, returned, size)
        # An infinite density would win any search, and is never what was meant.
        return np.where(terms == np.inf, np.nan, terms), None

    def simulate(
        self, rng: np.random.Generator, size: tuple[int, int], inputs: ByTrial, at: ByTrial
    ) -> dict[str, Array]:
        names, draw = [own.name for own in self.outcomes], self._draw
        drawn = draw(at, rng, size, _Declared(frozen(inputs), draw.name))
        if len(names) == 1 and not isinstance(drawn, Mapping):
            drawn = {names[0]: drawn}
        if not isinstance(drawn, Mapping) or set(drawn) != set(names):
            found = ", ".join(map(str, drawn)) if isinstance(drawn, Mapping) else "no dict"
            raise InputError(
                f"{draw.name} returned {found}, but it must return a dict of the outcomes, which "
                f"are {', '.join(names)}."
            )
        return {name: _shaped(draw, drawn[name], size) for name in names}


class _Declared(dict[str, Array]):
    def __init__(self, columns: Mapping[str, Array], function: str) -> None:
        super().__init__(columns)
        self._function = function

    def __missing__(self, name: str) -> Array:
        raise InputError(
            f"{self._function} looks up {name!r}, but is given {', '.join(self) or 'no column'}. "
            "List what a trial yields in outcomes=, and what describes it in inputs=."
        )


def _shaped(function: UserFunction, returned: Values, size: tuple[int, ...]) -> Array:
    if (found := function.numbers(returned)).shape != size:
        raise InputError(
            f"{function.name} returned shape {found.shape}, but it must be {size}: a value for "
            "each data set and trial. Do not sum over trials, and pass size to each draw from rng."
        )
    return found


def _columns(option: str, declared: Declared) -> tuple[Column, ...]:
    names = [declared] if isinstance(declared, str) else declared
    if not np.iterable(names) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{option} is {declared!r:.60}; list column names, as in ["rt"].')
    columns = []
    for name in names:
        kind = declared[name] if isinstance(declared, Mapping) else None
        if isinstance(kind, list | tuple):
            columns.append(Column(name, "category", levels=tuple(map(str, kind))))
            continue
        kind = kind or ("time" if name == "rt" else "number")
        require_choice(f"The kind of {name}", kind, _KINDS)
        columns.append(Column(name, cast(Kind, kind)))
    return tuple(columns)


def _codes(table: Stimuli, declared: Column) -> Array:
    labels = [
        f"{value:g}" if isinstance(value, float) else str(value)
        for value in column(table, declared.name).tolist()
    ]
    for label in sorted(set(labels) - set(declared.levels))[:1]:
        raise InputError(
            f"{declared.name} holds {label!r}, but its labels are {', '.join(declared.levels)}."
        )
    return np.array([declared.levels.index(label) for label in labels], float)
