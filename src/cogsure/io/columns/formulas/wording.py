"""What the coefficient of each of a formula's columns estimates, given the other columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from cogsure.analysis.effects.meanings import Held, Meaning
from cogsure.core.arrays import Array
from cogsure.io.columns.formulas.expressions import columns_of
from cogsure.io.columns.formulas.syntax import Call, Name, Node
from cogsure.io.columns.formulas.terms import Term
from cogsure.io.columns.formulas.values import Basis, Factor

Variable: TypeAlias = Factor | Basis | Array
#: Some of a term's factors, each with whether it has a column for every level or one fewer.
Part: TypeAlias = dict[str, bool]

_CODERS = ("C", "factor", "as.factor", "ordered", "as.ordered", "relevel", "as.character", "I")
_BASES = ("poly", "bs", "ns")
_TRENDS = ("linear", "quadratic", "cubic")
_POWERS = {"1": "", "2": "²", "3": "³"}


class _Words(NamedTuple):
    #: What each of a variable's columns estimates, and where they are all 0.
    effects: list[str]
    zero: Held


def meanings(
    blocks: Sequence[tuple[Term, Part]], variables: Mapping[str, Variable]
) -> Iterator[Meaning]:
    """In the order of the blocks' columns.

    A block with a column for each level picks cells; its other variables make an effect. That
    effect holds where every block that contains it is 0, that is, at their other variables' zeros.
    """
    nodes = {node.text: node for term, _ in blocks for node in term}
    reads = {text: set(columns_of(node)) for text, node in nodes.items()}
    words = {
        text: _words(
            node,
            variables[text],
            [o for o in nodes.values() if o is not node and reads[o.text] & reads[text]],
        )
        for text, node in nodes.items()
    }
    used = [
        [n.text for n in term if n.text in part or not isinstance(variables[n.text], Factor)]
        for term, part in blocks
    ]
    cores = [
        [t for t in own if not part.get(t)] for own, (_, part) in zip(used, blocks, strict=True)
    ]
    spans = [set[str]().union(*(reads[text] for text in own)) for own in used]
    for own, core, span in zip(used, cores, spans, strict=True):
        needed = set[str]().union(*(reads[text] for text in core))
        further = dict.fromkeys(
            words[text].zero
            for other, reach in zip(cores, spans, strict=True)
            if needed <= reach
            for text in other
            if not reads[text] <= span
        )
        zeros = tuple(words[text].zero for text in core)
        choices = [
            words[text].effects if text in core else _levels(nodes[text], variables[text])
            for text in own
        ]
        # The first variable changes fastest.
        for last_first in product(*choices[::-1]):
            effects = tuple(one for one in last_first[::-1] if isinstance(one, str))
            cell = [one for one in last_first[::-1] if isinstance(one, Held)]
            yield Meaning(effects, (*cell, *further), zeros)


def _levels(node: Node, factor: Variable) -> list[Held]:
    assert isinstance(factor, Factor)
    return [_held(plain_name(node), level) for level in factor.levels]


def _words(node: Node, value: Variable, others: Sequence[Node]) -> _Words:
    """`others` are made from the same data, so this one's effect is not the whole of theirs."""
    name = plain_name(node)
    net = f" (net of {' and '.join(dict.fromkeys(o.text for o in others))})" * bool(others)
    if isinstance(value, Factor):
        reference = value.contrast.kind in ("treatment", "logical")
        zero = _held(name, value.levels[value.contrast.base]) if reference else Held(name)
        return _Words([f"{name}: {one}{net}" for one in _contrasts(value)], zero)
    if isinstance(value, Basis):
        steps = range(1, value.columns.shape[1] + 1)
        if value.kind == "powers":
            base = name if name.isidentifier() else f"({name})"
            effects = [f"coefficient of {_powered(f'{base}^{k}')}{net}" for k in steps]
            return _Words(effects, _held(name, 0))
        if value.kind == "trends":
            return _Words([f"{name}: {_trend(k)}{net}" for k in steps], Held(name))
        effects = [f"{name}: spline {k} of {len(steps)}{net}" for k in steps]
        return _Words(effects, Held(name, f"the lowest {name}"))
    zero, unit = _held(name, 0), ""
    match node:
        case Call(function="scale" | "center", arguments=(inner,), options=()) if not others:
            name, unit = plain_name(inner), " per SD" * (node.function == "scale")
            zero = Held(name, f"the mean {name}")
    if others:
        return _Words([f"coefficient of {name}"], zero)
    if isinstance(node, Name) and np.isin(value, (0, 1)).all():
        return _Words([f"{name}: 1 − 0"], zero)
    return _Words([f"slope of {name}{unit}"], zero)


def _contrasts(factor: Factor) -> list[str]:
    """What the columns of `contrast_matrix` estimate."""
    levels, base = list(map(str, factor.levels)), factor.contrast.base
    steps = range(1, len(levels))
    match factor.contrast.kind:
        case "sum" if len(levels) == 2:
            return [f"({levels[0]} − {levels[1]}) / 2"]
        case "sum":
            return [f"{level} − mean of all levels" for level in levels[:-1]]
        case "helmert":
            before = [levels[0], f"mean of {levels[0]} and {levels[1]}"]
            before += [f"mean of {levels[0]} to {level}" for level in levels[2:]]
            return [f"({levels[k]} − {before[k - 1]}) / {k + 1}" for k in steps]
        case "diff":
            return [f"{levels[k]} − {levels[k - 1]}" for k in steps]
        case "poly":
            return list(map(_trend, steps))
    return [f"{level} − {levels[base]}" for at, level in enumerate(levels) if at != base]


def _trend(degree: int) -> str:
    return f"{_TRENDS[degree - 1]} trend" if degree <= len(_TRENDS) else f"trend of degree {degree}"


def _held(name: str, value: object) -> Held:
    # Without brackets, "x > 2 = False" would be read the wrong way.
    shown = f"({name})" if re.search("[<>=!&|%]", name) else name
    return Held(name, f"{shown} = {value}")


def plain_name(node: Node) -> str:
    """Without the functions that only say how to code it."""
    if isinstance(node, Call) and node.function in (*_CODERS, *_BASES):
        return plain_name(dict(node.options).get("x") or node.arguments[0])
    return node.name if isinstance(node, Name) else _powered(node.text)


def _powered(text: str) -> str:
    return re.sub(r" ?(?:\^|\*\*) ?([123])$", lambda power: _POWERS[power[1]], text)
