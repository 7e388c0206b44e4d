"""Standard errors that come from how people differ.

This is the bias-reduced cluster estimator of Bell & McCaffrey (2002), with Satterthwaite's degrees
of freedom. It holds whatever weights the people got, and gives the t test in a balanced study.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from cogsure.analysis.population.items import ItemVariance
from cogsure.core import parallel
from cogsure.core.arrays import Array, Values
from cogsure.distribution.core import tails
from cogsure.engines.items import ItemShifts

_HELD = 500_000


@dataclass(frozen=True)
class Sandwich:
    #: (terms,), and which of their combinations the people with data settle, as a projection.
    weights: Array
    settled: Array
    #: (terms, terms): times its transpose, the weights' covariance under the model.
    _root: Array
    #: (people, rows, terms): the whitened design times `_root`, and its adjusted copy.
    _x: Array
    _adjusted: Array
    #: (people, terms): the adjusted design times the whitened residuals.
    _scores: Array
    _items: ItemVariance | None = None

    @classmethod
    def of(
        cls, weights: Array, settled: Array, root: Array, white: Array, residuals: Array
    ) -> "Sandwich":
        """`white` is the whitened design times `root`, and `residuals` are (people, rows, 1)."""
        if white.shape[1] > white.shape[2]:
            # A person's cells act only through the space that their rows of the design span.
            span, white = np.linalg.qr(white)
            residuals = span.mT @ residuals
        leverage, axes = np.linalg.eigh(white @ white.mT)
        inflate = np.where(leverage < 1 - 1e-8, (1 - leverage).clip(1e-8) ** -0.5, 0)
        adjusted = (axes * inflate[:, None]) @ axes.mT @ white
        return cls(weights, settled, root, white, adjusted, (residuals.mT @ adjusted)[:, 0])

    def with_items(self, shifts: ItemShifts, gains: Array, person: Array) -> "Sandwich":
        """For a sample of items as well as of people. `gains` are (terms, units, P): how far each
        weight moves for each unit of `shifts`. `person` has each unit's place among the people."""
        # Scaled first, so that a covariate's units cannot make its weight look unsettled.
        size = np.linalg.norm(self._root, axis=1).clip(1e-300)
        back = np.linalg.pinv(self._root / size[:, None], 1e-10) / size
        gains = np.tensordot(gains, back, (0, 1))
        return replace(self, _items=ItemVariance.of(shifts, gains, person, self._x, self._adjusted))

    @property
    def influence(self) -> Array:
        """(people, terms): what each person adds to the weights."""
        return self._scores @ self._root.T

    def with_influence(self, influence: Array) -> "Sandwich":
        """With errors from these (any, terms) rows, and the same degrees of freedom."""
        return replace(self, _scores=np.linalg.solve(self._root, influence.T).T)

    def linear(self, matrix: Array, confidence_level: float, null: Values = 0) -> dict[str, Array]:
        """Estimate, se, lower, upper, p and df of each row's combination of the weights."""
        estimate, se, df = matrix @ self.weights, *np.empty((2, len(matrix)))
        people, _, terms = self._x.shape
        for span in parallel.spans(len(matrix), max(_HELD // (people * terms), 1)):
            directions = matrix[span] @ self._root
            se[span] = np.linalg.norm(self._scores @ directions.T, axis=0)
            # The variance estimate is a quadratic form in the people, diag(own) − pulled·pulledᵀ.
            loading = product(self._adjusted, directions.T)
            own = np.einsum("psr,psr->rp", loading, loading)
            pulled = np.ascontiguousarray((loading.mT @ self._x).swapaxes(0, 1))
            explained = np.einsum("rpt,rpt->rp", pulled, pulled)
            gram = pulled.mT @ pulled if terms < people else pulled @ pulled.mT
            square = np.vecdot(own, own - 2 * explained) + np.einsum("rij,rij->r", gram, gram)
            trace, modelled = (own - explained).sum(1), np.vecdot(directions, directions)
            # Short of the model's variance, the effect rests on a person whom no other can check.
            whole = (trace > 0.999 * modelled) & (modelled > 0) & (square > 0)
            df[span] = trace**2 / np.where(whole, square, np.nan)
            if self._items:
                variance, df[span] = self._items.widen(directions, se[span] ** 2, df[span])
                se[span] = np.sqrt(variance)
        lost = unsettled(matrix, self.settled)
        estimate[lost] = np.nan
        se[lost | np.isnan(df)] = np.nan
        margin = stdtrit(df, tails(confidence_level)[1]) * se
        p = 2 * stdtr(df, -abs(estimate - null) / np.maximum(se, 1e-300))
        return {
            "estimate": estimate,
            "se": se,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p": p,
            "df": df,
        }


def unsettled(rows: Array, settled: Array) -> Array:
    """Which of these combinations of the weights rest on cells that have no estimate."""
    return abs(rows @ settled - rows).max(1) > 1e-6 * abs(rows).max(1)


def product(stack: Array, matrix: Array) -> Array:
    """`stack @ matrix` as one product, which is much faster than one a person."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
