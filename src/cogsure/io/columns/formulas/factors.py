"""Functions that make factors, and the contrasts that turn a factor into columns."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.errors import InputError
from cogsure.io.columns.formulas.transforms import MAX_DEGREE, orthogonal_polynomials
from cogsure.io.columns.formulas.values import (
    Contrast,
    Factor,
    by_name,
    constant,
    constants,
    number,
    numbers,
    whole,
)
from cogsure.io.sources.fields import canonical, listing


def factor(x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = False) -> Factor:
    found = replace(Factor.of(x), text=False)
    order: list[int | None] = list(range(len(found.levels)))
    if levels is not None:
        order = found.find(constants(levels))
        present = [at for at in order if at is not None]
        # R would make those rows missing, and drop them.
        if lost := sorted(set(range(len(found.levels))) - set(present)):
            raise InputError(
                f"levels leaves out {listing(found.levels[at] for at in lost)}. Name every level, "
                "or leave those rows out with where (--where)"
            )
        if len(present) > len(found.levels):
            raise InputError("levels names a level twice")
        found = found.reordered(present)
    if labels is not None:
        names = [_label(name) for name in constants(labels)]
        if not len(names) == len(set(names)) == len(order):
            raise InputError(f"labels needs {len(order)} different names, one for each level")
        kept = (name for name, at in zip(names, order, strict=True) if at is not None)
        found = replace(found, levels=tuple(kept))
    return replace(found, contrast=Contrast("poly")) if number(ordered) else found


def ordered(x: Any, levels: Any = None, labels: Any = None) -> Factor:
    return factor(x, levels, labels, ordered=True)


def relevel(x: Any, ref: Any) -> Factor:
    found = Factor.of(x)
    first = _reference(found, ref)
    order = [first, *(at for at in range(len(found.levels)) if at != first)]
    return replace(found.reordered(order), contrast=Contrast())


def coded(x: Any, contr: Any = None, *, contrasts: Any = None, levels: Any = None) -> Factor:
    """`C`. Its contrast arrives as a function of the factor."""
    found, choose = factor(x, levels), contr if contrasts is None else contrasts
    if choose is not None and not isinstance(choose, partial):
        raise InputError("a contrast such as contr.sum is due; for your own, give design=")
    return replace(found, contrast=choose(found)) if choose else found


def as_character(x: Any) -> Factor:
    return Factor.of(x).as_text()


def as_numeric(x: Any) -> Array:
    """Text gives the numbers that it spells, and a factor its levels' positions."""
    if not isinstance(x, Factor):
        return numbers(x)
    spelt, positions = list(map(canonical, x.levels)), list(range(1, len(x.levels) + 1))
    words = [level for level, key in zip(x.levels, spelt, strict=True) if isinstance(key, str)]
    if x.text and words:
        raise InputError(
            f"the column has {listing(words)} where numbers are due. To number its levels, write "
            "as.numeric(factor(x, levels=c(...)))"
        )
    if not x.text and not words and spelt != positions:
        raise InputError(
            f"R would give the positions of the levels, not {listing(x.levels)}. For those "
            "numbers, write as.numeric(as.character(x))"
        )
    return np.array(spelt if x.text else positions, float)[x.codes]


def _label(name: bool | float | str) -> object:
    return int(name) if isinstance(name, float) and name.is_integer() else name


def _reference(x: Factor, level: Any) -> int:
    """As in R, a number is a position."""
    if isinstance(level := constant(level), str | bool):
        return x.position(level)
    if x.find([level])[0] not in (None, level - 1):
        raise InputError(
            f"R takes {level:g} for a position among the levels. For the level itself, write "
            f"'{level:g}' in quotes"
        )
    return whole(level, "the level's position", 1, len(x.levels)) - 1


def _plain(kind: str, x: Factor, n: Any = None) -> Contrast:
    if n is not None and number(n) != len(x.levels):
        raise InputError(f"the factor has {len(x.levels)} levels, not {number(n):g}")
    return Contrast(kind)


def _treatment(x: Factor, n: Any = None, base: Any = None) -> Contrast:
    n, base = (None, n) if isinstance(n, str) else (n, base)
    return replace(_plain("treatment", x, n), base=0 if base is None else _reference(x, base))


def _named_reference(x: Factor, reference: Any = None) -> Contrast:
    return Contrast(base=0 if reference is None else x.position(reference))


def _last_reference(x: Factor, n: Any = None) -> Contrast:
    return replace(_plain("treatment", x, n), base=len(x.levels) - 1)


def _poly(x: Factor, n: Any = None, scores: Any = ()) -> Contrast:
    at = tuple(map(number, constants(scores)))
    if at and not len(at) == len(set(at)) == len(x.levels):
        raise InputError(f"scores needs {len(x.levels)} different numbers, one for each level")
    return replace(_plain("poly", x, n), scores=at)


#: Each takes the factor, then its own arguments. R allows the short names, and patsy the capitals.
CONTRASTS = by_name(
    {
        "contr.treatment treatment": _treatment,
        "Treatment": _named_reference,
        "contr.SAS SAS": _last_reference,
        "contr.sum sum Sum": partial(_plain, "sum"),
        "contr.helmert helmert Helmert": partial(_plain, "helmert"),
        "contr.sdif contr.diff Diff": partial(_plain, "diff"),
        "contr.poly poly Poly": _poly,
    }
)


def contrast_matrix(x: Factor) -> tuple[Array, list[str]]:
    """(levels, levels − 1), and what each column adds to the factor's name."""
    count, contrast = len(x.levels), x.contrast
    level, step = np.ogrid[:count, 1:count]
    match contrast.kind:
        case "sum":
            matrix = (level == step - 1) * 1.0 - (level == count - 1)
            return matrix, [f"[S.{name}]" for name in x.levels[:-1]]
        case "helmert":
            matrix = (level == step) * step * 1.0 - (level < step)
            return matrix, [f"[H.{name}]" for name in x.levels[1:]]
        case "diff":
            return step / count - (level < step), [f"[D.{name}]" for name in x.levels[1:]]
        case "poly":
            if count > MAX_DEGREE + 1:
                raise InputError(
                    f"trends over {count} levels are over the limit of {MAX_DEGREE + 1}. Use "
                    "poly() on a column of numbers"
                )
            scores = np.array(contrast.scores or range(count), float)
            names = ["[.L]", "[.Q]", "[.C]", *(f"[^{k}]" for k in range(4, count))]
            return orthogonal_polynomials(np.ones(count), scores, count - 1), names[: count - 1]
    others = [at for at in range(count) if at != contrast.base]
    return np.eye(count)[:, others], [f"[T.{x.levels[at]}]" for at in others]
