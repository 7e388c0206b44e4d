"""What the operators mean outside a function: sums and crossings of variables, as in R."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TypeAlias

from cogsure.core.errors import InputError
from cogsure.io.columns.formulas.syntax import Call, Chain, Constant, Name, Node, Prefix

#: The variables that interact. The intercept has none.
Term: TypeAlias = tuple[Node, ...]

MAX_TERMS, MAX_ORDER = 500, 8
# Crossings that only repeat terms never reach `MAX_TERMS`, and still take time.
_MAX_PRODUCTS = 100 * MAX_TERMS
_RANDOM = (
    "random effects such as (1 | subject) are not written in the formula. Name the column of "
    "people with participant= (--participant), and each person gets their own intercept and slopes"
)


def expand(tree: Node) -> tuple[Term, ...]:
    """The intercept if there is one, then single variables, then pairs, and so on."""
    expansion = _Expansion()
    terms = expansion.terms(tree, True)
    return ((),) * expansion.intercept + tuple(sorted(terms, key=len))


class _Expansion:
    def __init__(self) -> None:
        self.intercept, self._products = True, 0

    def terms(self, node: Node, added: bool) -> list[Term]:
        match node:
            case Constant(value=float(number)) if number in (0, 1):
                self.intercept = bool(number) == added
                return []
            case Name(text="."):
                raise InputError("'.' does not stand for the other columns here; name each one")
            case Call(function="Error"):
                raise InputError(_RANDOM)
            case Name() | Call():
                return [(node,)]
            case Prefix(operator="(" | "+"):
                return self.terms(node.operand, added)
            case Prefix(operator="-"):
                return self._without([], node.operand, added)
            case Chain():
                if any(operator in ("|", "||") for operator, _ in node.rest):
                    raise InputError(_RANDOM)
                terms = self.terms(node.first, added)
                for operator, operand in node.rest:
                    terms = _distinct(self._joined(terms, operator, operand, added))
                return terms
        raise _arithmetic(node.text)

    def _joined(self, left: list[Term], operator: str, node: Node, added: bool) -> list[Term]:
        if operator == "+":
            return left + self.terms(node, added)
        if operator == "-":
            return self._without(left, node, added)
        if operator in ("^", "**"):
            return self._power(left, node)
        if operator not in ("*", ":", "/", "%in%"):
            raise _arithmetic(operator)
        if not left or not (right := self.terms(node, added)):
            raise InputError(f"{operator!r} needs a column on each side. Put arithmetic in I()")
        if operator == "/":
            return left + self._crossed([sum(left, ())], right)
        if operator == "%in%":
            return self._crossed(left, [sum(right, ())])
        return (left + right) * (operator == "*") + self._crossed(left, right)

    def _without(self, terms: list[Term], node: Node, added: bool) -> list[Term]:
        unwanted = set(map(_key, self.terms(node, not added)))
        kept = [term for term in terms if _key(term) not in unwanted]
        # R lets this pass, and `~ after - before` then quietly means `~ after`.
        if unwanted and len(kept) == len(terms):
            raise InputError(
                f"'- {node.text}' takes a term out, and there is no such term before it. For a "
                "difference, write I(a - b)"
            )
        return kept

    def _power(self, terms: list[Term], node: Node) -> list[Term]:
        order = node.value if isinstance(node, Constant) else None
        # R lets `~ dose^2` pass too, as `~ dose`.
        if len(terms) < 2 or not (isinstance(order, float) and order >= 1 and order.is_integer()):
            raise InputError(
                "outside I(), ^ crosses several terms up to a whole number, as in (a + b + c)^2. "
                "For a square, write I(x^2)"
            )
        crossed = terms
        for _ in range(min(int(order), len(terms)) - 1):
            crossed = self._crossed(terms, crossed)
        return crossed

    def _crossed(self, left: Sequence[Term], right: Sequence[Term]) -> list[Term]:
        self._products += len(left) * len(right)
        if self._products > _MAX_PRODUCTS:
            raise _too_many()
        return _distinct(
            tuple({v.text: v for v in a + b}.values()) for a, b in product(left, right)
        )


def _key(term: Term) -> frozenset[str]:
    return frozenset(variable.text for variable in term)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[str], Term] = {}
    for term in terms:
        found.setdefault(_key(term), term)
        if len(found) > MAX_TERMS or len(term) > MAX_ORDER:
            raise _too_many()
    return list(found.values())


def _too_many() -> InputError:
    return InputError(
        f"it crosses too much. The limits are {MAX_TERMS} terms, and {MAX_ORDER} variables in one "
        "interaction; (a + b + c)^2 keeps only the pairs"
    )


def _arithmetic(text: str) -> InputError:
    return InputError(
        f"{text} means nothing outside a function. Put arithmetic in I(), as in I(x / 10), and a "
        "header that is not a plain name in `backticks`"
    )
