"""A model known only by its simulator, for `learn` to turn into an EZ model."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, NoReturn

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column
from cogsure.core.errors import InputError
from cogsure.models.custom.ez import read_bounds

_MOST_RUNS = 50


class SimulatorModel:
    """A model that can only be simulated. `learn` makes it work wherever an EZ model does.

    Parameters
    ----------
    simulate
        `simulate(rng, n, **parameters)` gives one data set of `n` trials, from one number a
        parameter. `fit` can read trials from tables if it is a row a trial: a dict or tuple of
        columns, a data frame or an array.
    summarize
        `summarize(data)` gives a 1-D array, or a dict of numbers, at least one a parameter.
    bounds
        The (lowest, highest) value of each parameter. Estimates are held to them.
    name, conventions
        What results call the model, and what a reader must know to compare its parameters.
    columns
        How `fit` reads the columns of trials, where their values do not show it.

    Notes
    -----
    The columns that `fit` reads follow from what `simulate` returns.

    - A dict, data frame or named tuple with `n` numbers in each column gives its own names.
    - A 1-D array is the column `x`. A tuple of them, or a 2-D array, is `x1`, `x2` and so on.
    - For anything else, such as totals or text, `fit` reads `n` and the summaries, with a row for
      each cell.

    If the summaries depend on the order of the trials, `fit` also needs a column `trial`. A column
    named `rt` is screened, unless the simulator itself gives missing or very quick RTs. Missing
    values that the simulator produces, such as time-outs, are kept.

    The summaries should change smoothly with the parameters. One that jumps, as a quantile does
    between two modes, can make intervals miss in places too small for the validation to show. If
    two distant sets of parameters give the same summaries, an interval may hold only one.

    Examples
    --------
    >>> SimulatorModel(
    ...     lambda rng, n, shape, scale: rng.gamma(shape, scale, n),
    ...     lambda waits: [waits.mean(), np.log(waits).mean()],
    ...     bounds={"shape": (1, 8), "scale": (0.1, 2)},
    ... )
    <simulator model: shape, scale; give it to cs.learn>
    """

    def __init__(
        self,
        simulate: Callable[..., Any],
        summarize: Callable[[Any], Any],
        bounds: Mapping[str, tuple[float, float]],
        *,
        name: str = "simulator model",
        conventions: str = "",
        columns: Sequence[Column] = (),
    ) -> None:
        for role, function in {"simulate": simulate, "summarize": summarize}.items():
            if not callable(function):
                raise InputError(f"{role} must be a function, not {function!r:.60}.")
        self.simulate, self.summarize, self.columns = simulate, summarize, tuple(columns)
        self.name, self.conventions = name, conventions or f"{name}, defined by the user"
        self.parameters = read_bounds(bounds)
        self.deadline: float | None = None
        self.bounds = {q.name: (q.lower, q.upper) for q in self.parameters}

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(self.bounds)}; give it to cs.learn>"

    @property
    def free(self) -> NoReturn:
        """Every verb asks for this or `layouts` first, so here is where to say what is lacking."""
        raise InputError(f"{self.name} must be learned first: use cs.learn(model, n=trials).")

    layouts = free

    def within(self, deadline: float) -> "SimulatorModel":
        """The model of the responses that come before a deadline, whatever became of the others."""

        def simulate(rng: np.random.Generator, n: int, **parameters: float) -> Any:
            parts: list[dict[str, Array]] = []
            count = 0
            while count < n and len(parts) < _MOST_RUNS:
                data = self.simulate(rng, n, **parameters)
                if "rt" not in getattr(data, "keys", tuple)():
                    raise InputError("A deadline needs a dict or data frame of trials with an rt.")
                timely = np.asarray(data["rt"]) < deadline
                parts.append({name: np.asarray(data[name])[timely] for name in data})
                count += timely.sum()
            # Where next to nothing comes in time, the few that did must stand for the rest.
            found = {key: np.resize(np.concatenate([p[key] for p in parts]), n) for key in parts[0]}
            return found if isinstance(data, Mapping) else type(data)(found)

        limited = copy(self)
        limited.simulate, limited.deadline = simulate, deadline
        limited.conventions = f"{self.conventions}; responses within {deadline:g} s"
        return limited

    def summary_values(self, data: Any) -> Array:
        """The summaries of one data set as a flat array, with NaN for any that overflowed."""
        found = self.summarize(data)
        values = np.asarray(list(found.values()) if isinstance(found, Mapping) else found, float)
        return np.where(np.abs(values) < 1e30, values, np.nan).ravel()
