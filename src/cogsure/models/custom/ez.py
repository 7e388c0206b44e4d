"""A user's own EZ model, from a few plain functions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from inspect import signature
from math import inf
from operator import or_
from typing import Any

import numpy as np

from cogsure.core.arrays import Array, Values, generator
from cogsure.core.columns import Layout, binary_guesses
from cogsure.core.errors import InputError
from cogsure.core.trials import Trials
from cogsure.distribution import Flag, Flags, Quantity
from cogsure.models.base.ez import MISSING_SUMMARY, Law, Named, Split, any_missing, require
from cogsure.models.custom import ez_checks as checks
from cogsure.models.custom.summaries import (
    Declaration,
    MeanAndVariance,
    Proportion,
    Statistic,
    declare,
)
from cogsure.models.timing import measure as timing

_TOO_FEW = Flag("too few trials", f"An estimate needs at least {timing.MIN_TRIALS} trials.", True)
_FEW = Flag("few trials", f"Under {timing.FEW_TRIALS} trials, intervals are only approximate.")
_NO_SOLUTION = Flag("no solution", "inverse gives no finite value for these summaries.", True)
_OUTSIDE = Flag(
    "estimate outside bounds",
    "The model was checked only within its bounds. Check the data and their units, or widen them.",
)
_UNDEFINED = Flag(
    "inverse undefined nearby",
    "inverse gives NaN for summaries near these, and there is no interval if any draw lands "
    "there. Make inverse return the parameter's limit for such summaries, as with np.maximum.",
)
# Normal scores this far from the origin enclose the usual number of draws.
_REACH, _PROBES = 4.5, 64


class EZModel:
    """An EZ model of your own, which works wherever a built-in one does.

    The functions must work elementwise on NumPy arrays. They are checked against each other here,
    at points across the bounds.

    Parameters
    ----------
    forward
        `forward(**parameters)` gives a dict of the summaries. If it adds `skew_x` and (excess)
        `kurtosis_x` for a column `x`, they are used in place of the simulator's.
    inverse
        `inverse(**summaries)` gives a dict of the parameters. It gets the summaries that it names.
    simulate
        `simulate(rng, size, **parameters)` gives a dict of trial columns, each of shape `size`.
    bounds
        The (lowest, highest) plausible value of each parameter. Estimates are not held to them.
    summaries
        For each name, ("mean", column), ("variance", column) or ("proportion", column). With
        `law`, also any function of one cell's columns, such as `lambda rt: rt.min()`.
    law
        `law(normal, n, **summaries)` gives a dict of draws of the summaries, from a row of
        standard normal draws a summary. It gets `method` too, if it names it.

    Notes
    -----
    **Summaries.** Declare both the mean and the variance of a column, even if `inverse` needs only
    one. The variance has the divisor n − 1. A proportion of 0 or 1 is moved by half a trial, and
    noted. The intervals depend on a column's skewness and kurtosis, which are measured from your
    simulator. For `rt`, cells of 30 trials or more move that shape toward the data's.

    **Times.** A column named `rt` is converted to seconds, and screened for anticipations and
    lapses. The cut-off for lapses allows for the heaviest tail that your simulator gives within the
    bounds. Your model has no equations for time-outs, so `fit` stops if there are many.

    **Checks.** At 128 points across the bounds, each function must give finite values, and
    `inverse` must undo `forward` to within 0.1%. The summaries of 8,000 simulated trials must be
    those that `forward` gives. The columns must be independent of each other, unless you give a
    `law`. A failure raises an `InputError` that names the point. A cell can have these notes:

    - `no solution`: `inverse` gives no finite value, so there is no estimate.
    - `inverse undefined nearby`: it gives NaN for plausible summaries, and if any draw lands there,
      the interval is NaN. Return the parameter's limit instead, as with `np.maximum`.
    - `estimate outside bounds`: the estimate lies where the model was not checked.

    **Your own law** is needed for other summaries, and for columns that depend on each other. It
    gives draws of the true summaries, given the observed ones. For example, for the largest of n
    uniform values it is `lambda normal, n, most: {"most": most / ndtr(normal[0]) ** (1 / n)}`.
    Nothing checks a law for you, so run `calibrate`.

    A plan needs the reverse: draws of the observed summaries, given the true ones. If the law has
    an argument `method`, it gets "sampling" for that, and otherwise "calibrated" or "published".
    Without that argument, the one law serves for all three.

    Examples
    --------
    >>> import cogsure as cs
    >>> recall = EZModel(
    ...     forward=lambda known: {"accuracy": known + (1 - known) / 4},
    ...     inverse=lambda accuracy: {"known": (4 * accuracy - 1) / 3},
    ...     simulate=lambda rng, size, known: {"correct": rng.random(size) < (3 * known + 1) / 4},
    ...     bounds={"known": (0, 1)},
    ...     summaries={"accuracy": ("proportion", "correct")},
    ... )
    >>> round(cs.bootstrap(recall, n=100, accuracy=0.7).estimate["known"], 3)
    0.6
    """

    def __init__(
        self,
        forward: Callable[..., Named],
        inverse: Callable[..., Named],
        simulate: Callable[..., Named],
        *,
        bounds: Mapping[str, tuple[float, float]],
        summaries: Mapping[str, Declaration],
        law: Callable[..., Named] | None = None,
        name: str = "EZ model",
    ) -> None:
        self.name, self.conventions = name, f"{name}, defined by the user"
        self.forward, self.inverse, self._simulate, self._law = forward, inverse, simulate, law
        self.parameters = read_bounds(bounds)
        self.free = tuple(bounds)
        if not isinstance(summaries, Mapping) or not summaries or "n" in summaries:
            raise InputError(
                'summaries must be a dict such as {"accuracy": ("proportion", "correct")}, and '
                "none may be named n, which is the number of trials."
            )
        self._parts, columns = declare(summaries)
        self.citation = None
        self.additive = not any(isinstance(part, Statistic) for part in self._parts)
        self._names = [name for part in self._parts for name in part.names]
        self._ready = [part for part in self._parts if not isinstance(part, Statistic)]
        if law is None and (own := [name for name in summaries if callable(summaries[name])]):
            raise InputError(f"The summary {own[0]!r} is a function, so it needs a law: give law=.")
        self._inverse_takes = _takes(inverse, self._names)
        # A declared summary takes the place of an optional one of the same name.
        quantities = {q.name: q for part in self._parts[::-1] for q in part.quantities}
        n = Quantity("n", "the number of trials", lower=0, whole=True)
        self.summaries = (n, *quantities.values())
        self.layouts = (
            Layout("trials", columns),
            Layout("summaries", (timing.N, *(c for part in self._parts for c in part.columns))),
        )
        self._shapes: dict[str, checks.ShapeAt] = {}
        self._check(checks.Box({q.name: (q.lower, q.upper) for q in self.parameters}))

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(self.free)} from {', '.join(self._names)}>"

    def simulate(self, rng: np.random.Generator, n: int, parameters: Named) -> dict[str, Array]:
        cells = np.broadcast_shapes(*map(np.shape, parameters.values()))[:-1]
        trials = self._simulate(rng, (*cells, n), **parameters)
        return {
            column.name: np.asarray(trials[column.name], "i1" if column.kind == "binary" else float)
            for column in self.layouts[0].columns
        }

    def guess(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        return binary_guesses(self.layouts[0].columns, rng, size)

    def expect(self, like: Named, parameters: Named) -> dict[str, Values]:
        with np.errstate(all="ignore"):
            expected = self.forward(**parameters)
        return {"n": like["n"], **{name: expected[name] for name in self._names}}

    def summarize(self, trials: Trials) -> dict[str, Array]:
        found = (part.summarize(trials) for part in self._parts[::-1])
        return reduce(or_, found, {"n": trials.counts})

    def complete(self, given: Named) -> Named:
        require(self, given, self.layouts[1])
        return given

    def obstacles(self, observed: Named) -> Flags:
        n = observed["n"]
        few = n < timing.MIN_TRIALS
        missing = any_missing(n, *(observed[name] for name in self._names)) & ~few
        found = {flag: mask & ~few for flag, mask in self._flags(observed).items() if flag.fatal}
        explained = reduce(or_, found.values(), few | missing)
        unsolved = ~np.isfinite(sum(self.estimate(observed).values())) & ~explained
        return {_TOO_FEW: few, MISSING_SUMMARY: missing, **found, _NO_SOLUTION: unsolved}

    def estimate(self, observed: Named) -> dict[str, Values]:
        with np.errstate(all="ignore"):
            point = [value for part in self._parts for value in part.point(observed)]
            # An inverse with np.where or np.fmax could turn a cell without data into numbers.
            unknown = 0 * observed["n"]
            values = self._invert(dict(zip(self._names, point, strict=True)))
            return {name: value + unknown for name, value in zip(self.free, values, strict=True)}

    def splits(self, observed: Named) -> list[Split]:
        # A law of the user's own need not be binomial.
        parts = self._parts if self._law is None else ()
        return [part.split(observed) for part in parts if isinstance(part, Proportion)]

    def law(self, observed: Named, method: str) -> Law:
        law = self._summary_law(observed, method)

        def draw(normal: Array, n: Values, *constants: Values) -> list[Array]:
            with np.errstate(all="ignore"):
                found = self._invert(law.draw(normal, *constants))
                draws = [values.reshape(-1, normal.shape[1]) for values in found]
                # Sorting would push NaN draws to one end, and so shift the interval unseen.
                broken = np.isnan(sum((values.max(-1, keepdims=True) for values in draws), n))
            if broken.any():
                return [np.where(broken, np.nan, values) for values in draws]
            return draws

        return Law(law.dimensions, draw, (observed["n"], *law.constants))

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        law, cells = self.law(observed, "calibrated"), np.shape(estimate[self.free[0]])
        probes = generator(0).standard_normal((law.dimensions, _PROBES))
        probes *= _REACH / np.linalg.norm(probes, axis=0)
        constants = (np.broadcast_to(c, cells).astype("f4").reshape(-1, 1) for c in law.constants)
        undefined = np.isnan(law.draw(probes.astype("f4"), *constants)[0][:, 0]).reshape(cells)
        outside = [
            (estimate[q.name] < q.lower) | (estimate[q.name] > q.upper) for q in self.parameters
        ]
        return {
            **{flag: mask for flag, mask in self._flags(observed).items() if not flag.fatal},
            _FEW: observed["n"] < timing.FEW_TRIALS,
            _OUTSIDE: reduce(or_, outside),
            _UNDEFINED: undefined & ~any_missing(observed["n"]),
        }

    def _flags(self, observed: Named) -> Flags:
        flags: dict[Flag, Values] = {}
        for part in self._parts:
            for flag, mask in part.flags(observed).items():
                flags[flag] = mask | flags.get(flag, False)
        return flags

    def _invert(self, summaries: Named) -> list[Values]:
        parameters = self.inverse(**{name: summaries[name] for name in self._inverse_takes})
        return [parameters[name] for name in self.free]

    def _summary_law(self, observed: Named, method: str) -> Law:
        """A law whose draws are a dict of the summaries."""
        if (own := self._law) is not None:
            names = ["n", *self._names]
            takes = _takes(own, [*names, "method"])

            def draw_own(normal: Array, *constants: Values) -> Named:
                given = dict(zip(names, constants, strict=True), method=method)
                return own(normal, **{name: given[name] for name in takes})

            return Law(len(self._names), draw_own, [observed[name] for name in names])

        def shape(column: str) -> tuple[Values, Values]:
            return self._shapes[column](self.estimate(observed))

        laws = [part.law(observed, shape, method) for part in self._ready]

        def draw(normal: Array, *constants: Values) -> Named:
            draws: list[Array] = []
            for law in laws:
                count = len(law.constants)
                draws += law.draw(normal, *constants[:count])
                normal, constants = normal[law.dimensions :], constants[count:]
            return dict(zip(self._names, draws, strict=True))

        return Law(len(self._names), draw, [c for law in laws for c in law.constants])

    def _check(self, box: checks.Box) -> None:
        expected = checks.call("forward", self.forward, self._names, **box.points)
        checks.require_finite("forward", box, expected)
        given = {name: expected[name] for name in self._inverse_takes}
        checks.require_round_trip(box, checks.call("inverse", self.inverse, self.free, **given))

        batches = (checks.POINTS, checks.BATCHES, checks.BATCH_TRIALS)
        size, columns = (batches[0], batches[1] * batches[2]), self.layouts[0].columns
        names = [column.name for column in columns]
        trials = checks.call("simulate", self._simulate, names, generator(0), size, **box.points)
        checks.require_finite("simulate", box, trials)
        for column in columns:
            if column.kind == "binary" and not np.isin(trials[column.name], (0, 1)).all():
                raise InputError(f"simulate must give {column.name} as 0 and 1, or False and True.")
        if "rt" in trials:
            tail = checks.tail_reach(trials["rt"])
            timed = tuple(replace(column, tail=tail) for column in columns)
            self.layouts = (Layout("trials", timed), self.layouts[1])
        simulated = self.summarize(
            Trials.stacked({name: values.reshape(batches) for name, values in trials.items()})
        )
        slack: dict[str, Values] = {}
        for part in self._parts:
            for name in part.names:
                # A rare event may not occur at all, and a user's statistic may be biased.
                slack[name] = 0 if isinstance(part, MeanAndVariance) else 10 / size[1]
                if isinstance(part, Statistic):
                    slack[name] = 3 * simulated[name].std(1, keepdims=True)
        checks.require_agreement(box, expected, simulated, slack)

        if self._law is not None:
            named = {"n": np.full((checks.POINTS, 1), 100.0), **expected}
            law = self._summary_law(named, "calibrated")
            normal = np.zeros((law.dimensions, 1))
            checks.call("law", lambda **_: law.draw(normal, *law.constants), given, **named)
            return
        checks.require_independent(box, trials)
        for part in self._parts:
            if isinstance(part, MeanAndVariance):
                given_shape = checks.given_shape(box, self.forward, part.column)
                self._shapes[part.column] = given_shape or checks.fit_shape(
                    box, trials[part.column]
                )


def read_bounds(bounds: Any) -> tuple[Quantity, ...]:
    if not isinstance(bounds, Mapping) or not bounds:
        raise InputError('bounds must be a dict by parameter, such as {"drift": (0.5, 8)}.')
    parameters = []
    for name, ends in bounds.items():
        try:
            low, high = map(float, ends)
        except (TypeError, ValueError):
            low = high = np.nan
        if not -inf < low < high < inf:
            raise InputError(f"The bounds of {name} are {ends!r}; give finite (lowest, highest).")
        parameters.append(Quantity(name, lower=low, upper=high))
    return tuple(parameters)


def _takes(function: Callable[..., Any], names: list[str]) -> list[str]:
    """Those of `names` that `function` accepts."""
    if not callable(function):
        raise InputError(f"inverse and law must be functions, not {function!r:.60}.")
    arguments = signature(function).parameters
    anything = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
    return [name for name in names if anything or name in arguments]
