"""A user's own likelihood model, from one plain NumPy function and bounds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import InputError
from cogsure.distribution import Quantity
from cogsure.models.base.families import Binomial, Family, Gaussian, Multinomial
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.prediction_checks import BROADCASTING, Probe, count, probe_points
from cogsure.models.base.stimuli import column
from cogsure.models.base.table import Predictor, TableModel
from cogsure.models.custom.calling import UserFunction, frozen, name_of, parameter_names, read_only

_NOISE = Quantity("noise", "SD of a response about its mean", lower=0)


class _FunctionModel(TableModel):
    """Calls `function(design, **parameters)`, and checks it whenever it meets new stimuli."""

    #: Parameters that the family takes, and the function does not.
    _own: tuple[Quantity, ...] = ()

    def __init__(
        self,
        function: Callable[..., Values],
        bounds: Bounds,
        *,
        fixed: Mapping[str, float] | None = None,
        name: str | None = None,
    ) -> None:
        self.name = name or name_of(function)
        self.conventions = f"{self.name}, defined by the user"
        own = [quantity.name for quantity in self._own]
        names = [key for key in parameter_names(bounds, fixed) if key not in own]
        self.function = function
        self._call = UserFunction(function, self.name, ["design"], names, BROADCASTING)
        super().__init__([*map(Quantity, names), *self._own], bounds, fixed)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """The columns that the function looks up, which may be none."""
        design = _Recorder(table, self.name)
        self._call({name: values[:2] for name, values in self._points().items()}, design)
        return design.used

    def bind(self, stimuli: Stimuli) -> Predictor:
        Probe(self, self._evaluator, stimuli, self._points()).check()
        evaluate = self._evaluator(stimuli)

        def predict(parameters: Mapping[str, Array], slopes: bool, /) -> tuple[Array, None]:
            predicted = evaluate(parameters)
            return predicted.reshape(len(predicted), -1), None

        return predict

    def _points(self) -> dict[str, Array]:
        return probe_points(self.parameters, self.fixed)

    def _evaluator(self, stimuli: Stimuli) -> Callable[..., Array]:
        """Gives (N, stimuli), or (N, stimuli, categories), with NaN where that is not finite."""
        design, categories = frozen(stimuli), self.response.levels
        each = (count(stimuli), len(categories)) if categories else (count(stimuli),)

        def evaluate(parameters: Mapping[str, Array], overflow: str = "ignore") -> Array:
            shape = (len(next(iter(parameters.values()))), *each)
            predicted = self._shaped(self._call(parameters, design, overflow=overflow), shape)
            infinite = np.isinf(predicted)
            return np.where(infinite, np.nan, predicted) if infinite.any() else predicted

        return evaluate

    def _shaped(self, returned: Values, shape: tuple[int, ...]) -> Array:
        predicted = self._call.numbers(returned)
        if predicted.shape == shape:
            return predicted
        if predicted.squeeze().shape == tuple(size for size in shape if size != 1):
            return predicted.reshape(shape)
        raise self._wrong_shape(predicted.shape, shape)

    def _wrong_shape(self, found: tuple[int, ...], shape: tuple[int, ...]) -> InputError:
        axes = ", ".join(("parameter sets", "stimuli", "categories")[: len(shape)])
        return InputError(
            f"{self.name} returned shape {found}, but it must be {shape}: {axes}. Whatever "
            f"differs between stimuli must come from the design. {BROADCASTING}"
        )


class BinomialModel(_FunctionModel):
    """Your own model of a binary response, which works wherever a built-in one does.

    Parameters
    ----------
    function
        `function(design, **parameters)` gives the probability of response 1. `design` maps column
        names to 1-D arrays, with an entry a distinct stimulus. Each parameter has shape (N, 1),
        so NumPy's arithmetic gives the (N, stimuli) that is needed.
    bounds
        The (lowest, highest) value of each parameter. Estimates are held to them.
    fixed
        Values for parameters that are not to be estimated.

    Notes
    -----
    These rules hold for `GaussianModel` and `MultinomialModel` too.

    - The arrays in `design` are read-only. The columns that the function looks up define a
      stimulus. Use `design.get` or `in` for optional ones. The function cannot see `response`.
    - Each distinct stimulus appears once, in any order. So `design["x"].mean()` is not the mean
      over trials, and anything that depends on earlier trials needs a column of its own.
    - Write `np.exp` for `math.exp` and `np.where` for `if`, and sum with `axis=-1, keepdims=True`.
    - A parameter in `fixed` needs no bounds.

    The function is tried at about 50 points across the bounds, corners included. An `InputError`
    says what to change if it fails, returns the wrong shape, mixes up the N sets of values or
    depends on the order of the stimuli. So it does if probabilities lie outside 0 to 1, or do not
    sum to 1.

    Probabilities of exactly 0 or 1 are safe, and so are kinks. Parameter values that give NaN or
    infinity count as impossible. That is accepted on a bound, as with 0/0 at k = 0. Inside the
    bounds, it is accepted at up to 60% of the points if overflow is the cause, which `expit` and
    `softmax` avoid, and otherwise at up to 10%. At more of them, or at the centre, an `InputError`
    names the parameter values and the stimulus.

    Examples
    --------
    >>> def recall(design, start, decay):
    ...     return start * np.exp(-decay * design["lag"])
    >>> BinomialModel(recall, bounds={"start": (0, 1), "decay": (0.001, 10)})
    <recall: start, decay>
    """

    def family(self, stimuli: Stimuli) -> Family:
        return Binomial()


class GaussianModel(_FunctionModel):
    """Your own model of a continuous response: `function` gives its mean. See `BinomialModel`.

    `noise` is the SD about that mean. If it is None, it is estimated as the parameter "noise".
    """

    response = Column("response", "number")
    _own = (_NOISE,)

    def __init__(
        self,
        function: Callable[..., Values],
        bounds: Bounds,
        *,
        noise: float | None = None,
        fixed: Mapping[str, float] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(function, bounds, fixed=fixed, name=name)
        if noise is not None and "noise" not in self.fixed:
            self._hold({"noise": noise})
        if self.fixed.get("noise") == 0 or self._all["noise"].lower < 0:
            raise InputError("noise is an SD: fix it above 0, or give it bounds from 0 up.")

    def bind(self, stimuli: Stimuli) -> Predictor:
        mean = super().bind(stimuli)

        def predict(parameters: Mapping[str, Array], slopes: bool, /) -> tuple[Array, None]:
            return np.concatenate([mean(parameters, False)[0], parameters["noise"]], 1), None

        return predict

    def family(self, stimuli: Stimuli) -> Family:
        return Gaussian()


class MultinomialModel(_FunctionModel):
    """Your own model of a response that is one of several `categories`. See `BinomialModel`.

    `function` gives their probabilities: a list in the order of `categories`, a dict by category,
    or one array of shape (N, stimuli, categories).
    """

    def __init__(
        self,
        function: Callable[..., Values],
        bounds: Bounds,
        *,
        categories: Sequence[str | int],
        fixed: Mapping[str, float] | None = None,
        name: str | None = None,
    ) -> None:
        listed = np.iterable(categories) and not isinstance(categories, str | set)
        labels = tuple(map(str, categories)) if listed else ()
        if len(set(labels)) < max(len(labels), 2):
            raise InputError(
                f"categories is {categories!r:.60}; list two or more responses, each once, as in "
                '["old", "similar", "new"].'
            )
        self.response = Column("response", "category", levels=labels)
        super().__init__(function, bounds, fixed=fixed, name=name)

    def family(self, stimuli: Stimuli) -> Family:
        size = len(self.response.levels)
        return Multinomial(np.arange(count(stimuli) * size).reshape(-1, size))

    def _shaped(self, returned: Values, shape: tuple[int, ...]) -> Array:
        categories = self.response.levels
        if isinstance(returned, Mapping):
            by_label = {str(key): part for key, part in returned.items()}
            if by_label.keys() != set(categories):
                raise InputError(
                    f"{self.name} returned probabilities of {', '.join(by_label)}, but the "
                    f"categories are {', '.join(categories)}."
                )
            returned = [by_label[label] for label in categories]
        if not isinstance(returned, list | tuple):
            return super()._shaped(returned, shape)
        if len(returned) != len(categories):
            raise InputError(
                f"{self.name} returned {len(returned)} probabilities; it must return one for each "
                f"of {', '.join(categories)}."
            )
        predicted = np.empty(shape)
        for index, part in enumerate(map(self._call.numbers, returned)):
            try:
                predicted[..., index] = part
            except ValueError:
                raise self._wrong_shape(part.shape, shape[:2]) from None
        return predicted


class _Recorder(Mapping[str, Array]):
    """A table without its responses, which notes the columns that are asked for."""

    def __init__(self, table: Stimuli, model: str) -> None:
        self._table, self._model = table, model
        self.used: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name == "response":
            raise InputError(
                f"{self._model} looks up 'response', but it must predict responses from the "
                "stimuli alone. To use the previous response, give it a column of its own."
            )
        if name not in self.used:
            self.used[name] = read_only(column(self._table, name))
        return self.used[name]

    def __contains__(self, name: Any) -> bool:
        # A column that is found is kept, so that the function finds it on later calls too.
        return name != "response" and name in self._table and self[name] is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self.used[name] if name in self else default

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._table if name != "response")

    def __len__(self) -> int:
        return sum(1 for _ in self)
