"""The text of a flag as numbers, lists, ranges, designs and formulas."""

import os
import re
from collections.abc import Sequence
from math import isfinite
from typing import Any, Literal

import cogsure as cs

MAX_STEPS = 100_000
_LEFT_SIDE = re.compile(r"""([^~`'"]*)~""")


def items(tokens: Sequence[str] | None) -> list[str]:
    """A repeatable, comma-separated flag as one list."""
    return [item.strip() for token in tokens or () for item in token.split(",") if item.strip()]


def pairs(flag: str, tokens: Sequence[str] | None) -> dict[str, str]:
    """A repeatable flag of comma-separated NAME=VALUE pairs. A value may itself hold commas."""
    found: dict[str, str] = {}
    for token in tokens or ():
        last = None
        for part in token.split(","):
            name, equals, value = part.partition("=")
            if equals and name.strip():
                last = name.strip()
                if last in found:
                    raise cs.InputError(f"{flag} gives {last} twice.")
                found[last] = value
            elif last is None:
                raise cs.InputError(f"{flag} takes NAME=VALUE, not {token!r}.")
            else:
                found[last] += f",{part}"
    return found


def numbers(flag: str, tokens: Sequence[str] | None) -> dict[str, float]:
    """`pairs` whose values are numbers."""
    return {name: number(f"{flag} {name}", value) for name, value in pairs(flag, tokens).items()}


def ends(flag: str, text: str) -> Any:
    """A number, or a range low:high as a tuple."""
    values = tuple(number(flag, end) for end in text.split(":"))
    if len(values) > 2 or (values[1:] and not values[0] <= values[1]):
        raise cs.InputError(f"{flag} is {text!r}; give a range as low:high, such as 0.1:2.")
    return values if values[1:] else values[0]


def ranges(flag: str, tokens: Sequence[str] | None) -> dict[str, Any]:
    """`pairs` whose values are `ends`."""
    return {name: ends(f"{flag} {name}", text) for name, text in pairs(flag, tokens).items()}


def names_file(tokens: Sequence[str]) -> bool:
    """Whether a flag holds a file's name, in place of NAME=VALUE pairs."""
    return len(tokens) == 1 and ("=" not in tokens[0] or os.path.exists(tokens[0]))


def design_of(text: str) -> Any:
    """A number of trials, trials by tree such as old=40,new=20, or else a file."""
    if os.path.isfile(text) and not text.isdecimal():
        return text
    if "=" in text:
        return numbers("DESIGN", [text])
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def design_names(tokens: Sequence[str]) -> list[str]:
    """Several designs, apart or separated by commas."""
    parts = ([text] if "=" in text or os.path.exists(text) else items([text]) for text in tokens)
    return [name for names in parts for name in names]


def grid(tokens: Sequence[str] | None) -> dict[str, list[float]]:
    return {name: series(f"--over {name}", text) for name, text in pairs("--over", tokens).items()}


def series(flag: str, text: str) -> list[float]:
    try:
        if ":" not in text:
            values = [float(value) for value in text.split(",")]
            if all(map(isfinite, values)):
                return values
        first, last, count = map(float, text.split(":"))
        if isfinite(last - first) and count.is_integer() and 2 <= count <= MAX_STEPS:
            steps = (at / (count - 1) for at in range(int(count)))
            return [float(f"{first * (1 - step) + last * step:.15g}") for step in steps]
    except ValueError:
        pass
    raise cs.InputError(
        f"{flag} is {text!r}; give numbers, as 0.5,1,2, or first:last:count, as 0.2:0.8:20."
    )


def formulas(tokens: Sequence[str] | None) -> str | dict[str, str] | None:
    """One "~ terms" for every parameter, or "parameter ~ terms" for each."""
    # A later ~, or one in a header or in quotes, is the formula's own.
    sides = [
        (left[1], token[left.end() :]) if (left := _LEFT_SIDE.match(token)) else ("", token)
        for token in tokens or ()
    ]
    if len(sides) > 1 and not all(items([names]) for names, _ in sides):
        raise cs.InputError(
            "With several --formula, name each one's parameter: 'drift ~ condition'."
        )
    named: dict[str, str] = {}
    for names, terms in sides:
        for name in items([names]):
            if name in named:
                raise cs.InputError(f"--formula gives {name} twice; join its terms with +.")
            named[name] = terms
    return named or (sides[0][1] if sides else None)


def seconds_or_column(text: str | Literal[False] | None) -> float | str | Literal[False] | None:
    try:
        return float(text) if text else text
    except ValueError:
        return text


def column_or_none(flag: str, column: str | None, none: bool) -> str | Literal[False] | None:
    """--flag COLUMN, or False for --no-flag."""
    if none and column is not None:
        raise cs.InputError(f"Give --{flag} or --no-{flag}, not both.")
    return False if none else column


def number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise cs.InputError(f"{option} needs a number, not {text!r}.") from None
