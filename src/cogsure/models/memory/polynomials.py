"""The formulas of a tree model: parsed into sums of products, which are computed in batches."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError

MAX_TERMS = 2000
MAX_FACTORS = 40
MAX_NESTING = 20
#: Values computed at a time, few enough to stay in the processor's cache.
_BLOCK = 1 << 16

#: A parameter's name, and whether the factor is one minus it. Keeping 1 − θ whole, rather than
#: multiplying it out, leaves nothing to cancel where θ is near 1.
Factor: TypeAlias = tuple[str, bool]
Product: TypeAlias = tuple[Factor, ...]
#: The coefficient of each product, whose factors are sorted.
Polynomial: TypeAlias = dict[Product, float]

NAME = re.compile(r"[^\W\d][\w.']*")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TOKEN = re.compile(rf"{NAME.pattern}|{_NUMBER.pattern}|\*\*|\S")


class Parser:
    """Reads the formulas of one model, which share a limit on the work of multiplying out."""

    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._allowance = MAX_TERMS * MAX_FACTORS

    def parse(self, formula: str) -> Polynomial:
        self._tokens = ["", *reversed(_TOKEN.findall(formula.replace("\N{MINUS SIGN}", "-")))]
        polynomial = self._sum(0)
        self._close("")
        return polynomial

    def _take(self, *options: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in options else ""

    def _close(self, end: str) -> None:
        token = self._tokens.pop()
        if token == end:
            return
        if token in ("", ")"):
            raise InputError("its brackets do not match")
        if token == "(" or token[-1].isalnum():
            raise InputError(f"a * is missing before {token[:30]!r}")
        raise InputError(f"it has {token[:30]!r}; use names, numbers such as 0.5, + - * / ^ and ()")

    def _sum(self, depth: int) -> Polynomial:
        if depth > MAX_NESTING:
            raise InputError(f"its brackets are nested more than {MAX_NESTING} deep")
        total = defaultdict(float, self._product(depth))
        while sign := self._take("+", "-"):
            for product, weight in self._product(depth).items():
                total[product] += weight if sign == "+" else -weight
        if len(total) == 2 and total.get(()) == 1 and len(last := max(total)) == 1:
            ((name, complement),) = last
            if total[last] == -1:
                return {((name, not complement),): 1.0}
        return dict(total)

    def _product(self, depth: int) -> Polynomial:
        result = self._power(depth)
        while sign := self._take("*", "/"):
            other = self._power(depth)
            if sign == "/":
                if set(other) != {()} or not other[()]:
                    raise InputError("it can be divided only by a number other than zero")
                other = {(): 1 / other[()]}
            result = self._times(result, other)
        return result

    def _power(self, depth: int) -> Polynomial:
        base = self._atom(depth)
        if not self._take("^", "**"):
            return base
        power = self._take(*map(str, range(1, MAX_FACTORS + 1)))
        if not power:
            raise InputError(f"a power must be a whole number from 1 to {MAX_FACTORS}")
        result = base
        for _ in range(int(power) - 1):
            result = self._times(result, base)
        return result

    def _atom(self, depth: int) -> Polynomial:
        token = self._tokens.pop()
        if token == "(":
            inner = self._sum(depth + 1)
            self._close(")")
            return inner
        if NAME.fullmatch(token):
            if self._tokens[-1] == "(":
                raise InputError(
                    f"a * is missing after {token[:30]!r}, or it is a function, which a tree "
                    "cannot have (MultinomialModel can)"
                )
            return {((token, False),): 1.0}
        if _NUMBER.fullmatch(token):
            return {(): float(token)}
        found = f"it has {token!r}" if token else "it ends"
        raise InputError(f"{found} where a parameter or a number is due")

    def _times(self, first: Polynomial, second: Polynomial) -> Polynomial:
        self._allowance -= len(first) * len(second)
        if self._allowance < 0 or len(first) * len(second) > MAX_TERMS:
            raise InputError(f"multiplied out, the model is past the limit of {MAX_TERMS:,} terms")
        if max(map(len, first)) + max(map(len, second)) > MAX_FACTORS:
            raise InputError(f"it multiplies more than {MAX_FACTORS} parameters together")
        result: Polynomial = defaultdict(float)
        for left, a in first.items():
            for right, b in second.items():
                result[tuple(sorted(left + right))] += a * b
        return dict(result)


def add(polynomials: Sequence[Polynomial], rename: Mapping[str, str]) -> Polynomial:
    """Their sum, with some parameters under other names."""
    total: Polynomial = defaultdict(float)
    for polynomial in polynomials:
        for product, weight in polynomial.items():
            total[tuple(sorted((rename.get(name, name), flip) for name, flip in product))] += weight
    return dict(total)


def derivative(polynomial: Polynomial, parameter: str) -> Polynomial:
    slope: Polynomial = defaultdict(float)
    for product, weight in polynomial.items():
        for i, (name, complement) in enumerate(product):
            if name == parameter:
                slope[product[:i] + product[i + 1 :]] += -weight if complement else weight
    return dict(slope)


class Batch:
    """Several lists of polynomials, all of one length, computed together.

    Each product is a shorter one times a factor, so products share their work. Sums go term by
    term, since a matrix product rounds differently with the number of rows.
    """

    def __init__(self, lists: Sequence[Sequence[Polynomial]], names: Sequence[str]) -> None:
        self._shape = len(lists), len(lists[0])
        flat = [sorted(polynomial.items()) for polynomials in lists for polynomial in polynomials]
        factors = [(name, complement) for complement in (False, True) for name in names]
        factor = {key: i for i, key in enumerate(factors)}
        levels: dict[int, set[Product]] = defaultdict(set)
        for product, _ in (term for terms in flat for term in terms):
            while product and product not in levels[len(product)]:
                levels[len(product)].add(product)
                product = product[:-1]
        slot: dict[Product, int] = {(): 0}
        self._steps = []
        for length in sorted(levels):
            products, start = sorted(levels[length]), len(slot)
            slot |= {product: start + i for i, product in enumerate(products)}
            shorter, last = np.array([(slot[p[:-1]], factor[p[-1]]) for p in products]).T
            self._steps.append((slice(start, len(slot)), shorter, last))
        self._slots = len(slot)
        # With the longest sums first, those that have an i-th term are always the leading ones.
        order = sorted((i for i, terms in enumerate(flat) if terms), key=lambda i: -len(flat[i]))
        self._places = np.unravel_index(order, self._shape)
        rounds = defaultdict(list)
        for place in order:
            for i, (product, weight) in enumerate(flat[place]):
                rounds[i].append((slot[product], weight))
        self._rounds = [
            (np.array([at for at, _ in terms]), np.array([[weight] for _, weight in terms]))
            for terms in rounds.values()
        ]

    def __call__(self, values: Array) -> Array:
        """(lists, N, length) from the (names, N) values of the parameters."""
        result = np.zeros((self._shape[0], values.shape[1], self._shape[1]))
        size = max(_BLOCK // self._slots, 64)
        for start in range(0, values.shape[1], size):
            rows = slice(start, start + size)
            result[self._places[0], rows, self._places[1]] = self._sums(values[:, rows])
        return result

    def _sums(self, values: Array) -> Array:
        factors = np.concatenate([values, 1 - values])
        products = np.empty((self._slots, values.shape[1]))
        products[0] = 1
        for slots, shorter, last in self._steps:
            np.multiply(products[shorter], factors[last], out=products[slots])
        sums = np.zeros((len(self._places[0]), values.shape[1]))
        for terms, weights in self._rounds:
            sums[: len(terms)] += products[terms] * weights
        return sums
