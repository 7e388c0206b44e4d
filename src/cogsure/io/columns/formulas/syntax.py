"""A formula's text as a tree, by R's grammar. The tree does not say what the operators mean."""

import re
from dataclasses import dataclass, replace

from cogsure.core.errors import InputError

MAX_LENGTH, MAX_DEPTH = 5_000, 40

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?(?![\w.])
    |(?P<name>{_NAME})|`(?P<quoted>[^`]+)`|(?P<text>'[^']*'|"[^"]*")
    |(?P<sign>\*\*|%in%|%/%|%%|[=!<>]=|\|\||[-+*/^:<>!&|~=,()\[\]])|(?P<other>\S+))""",
    re.VERBOSE,
)
_CONSTANTS: dict[str, bool | float] = {
    **{"TRUE": True, "True": True, "FALSE": False, "False": False},
    "np.pi": 3.141592653589793,
}
# How tightly each operator binds, as in R's ?Syntax.
_INFIX = {
    **{"|": 1, "||": 1, "&": 2},
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 4),
    **{"+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, "%%": 7, "%/%": 7, ":": 8, "^": 10, "**": 10},
}
_PREFIX = {"!": 3, "-": 9, "+": 9}


@dataclass(frozen=True)
class Node:
    #: With standard spacing and quotes. It names the term, and tells terms apart.
    text: str


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Constant(Node):
    value: bool | float | str


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...] = ()
    options: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Prefix(Node):
    """An operator before its operand, or "(" for brackets round it."""

    operator: str
    operand: Node


@dataclass(frozen=True)
class Chain(Node):
    """Operators to apply from left to right. A long sum is flat, and so is not deep."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


def parse(text: str) -> Node:
    """The right-hand side of a formula, with or without its `~`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH:,} characters, which is the limit")
    parser = _Parser(text)
    parser.accept("~")
    if ("sign", "~") in parser.tokens:
        raise InputError(
            "a formula has only a right-hand side, such as '~ condition'. Give a dict, or "
            "--formula 'drift ~ condition', for one parameter"
        )
    tree = parser.expression(0, 0)
    if parser.tokens[-1][0] != "end":
        raise parser.unexpected("an operator such as +")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        found = ((m.lastgroup or "", m) for m in _TOKEN.finditer(text.rstrip()))
        #: The kind and text of those not yet read, with the next one last.
        self.tokens = [*((kind, match[kind]) for kind, match in found), ("end", "")][::-1]

    def accept(self, sign: str) -> bool:
        return self.tokens[-1] == ("sign", sign) and bool(self.tokens.pop())

    def unexpected(self, due: str) -> InputError:
        kind, text = self.tokens[-1]
        if kind == "end":
            return InputError(f"it ends where {due} is due")
        return InputError(
            f"it has {text[:40]!r} where {due} is due. Put a header with spaces or signs in "
            "`backticks`, and arithmetic in I()"
        )

    def expression(self, least: int, depth: int) -> Node:
        """Read on while operators bind at least this tightly."""
        if depth > MAX_DEPTH:
            raise InputError(f"it is nested more than {MAX_DEPTH} deep, which is the limit")
        first, rest = self._operand(depth + 1), []
        while self.tokens[-1][0] == "sign" and _INFIX.get(self.tokens[-1][1], -1) >= least:
            sign = self.tokens.pop()[1]
            # Only a power groups from the right.
            rest.append(
                (sign, self.expression(_INFIX[sign] + (sign not in ("^", "**")), depth + 1))
            )
        text = "".join((s if s in ("^", ":") else f" {s} ") + node.text for s, node in rest)
        return Chain(first.text + text, first, tuple(rest)) if rest else first

    def _operand(self, depth: int) -> Node:
        kind, text = self.tokens[-1]
        if kind in ("end", "other") or (kind == "sign" and text not in (*_PREFIX, "(", "[")):
            raise self.unexpected("a column, a number or a function")
        self.tokens.pop()
        if kind == "number":
            return Constant(text, float(text))
        if kind == "text":
            return Constant(repr(text[1:-1]), text[1:-1])
        if kind == "quoted":
            plain = re.fullmatch(_NAME, text) and text not in (*_CONSTANTS, ".", "T", "F")
            return Name(text if plain else f"`{text}`", text)
        if kind == "name":
            if self.accept("("):
                call = self._call(text, ")", depth)
                return replace(call, text=f"{text}({call.text})")
            return Constant(text, _CONSTANTS[text]) if text in _CONSTANTS else Name(text, text)
        if text == "[":
            call = self._call("c", "]", depth)
            return replace(call, text=f"[{call.text}]")
        operand = self.expression(_PREFIX.get(text, 0), depth)
        if text == "(" and not self.accept(")"):
            raise self.unexpected("')'")
        return Prefix(text + operand.text + ")" * (text == "("), text, operand)

    def _call(self, function: str, closing: str, depth: int) -> Call:
        arguments: list[Node] = []
        options: list[tuple[str, Node]] = []
        texts: list[str] = []
        while not self.accept(closing):
            if texts and not self.accept(","):
                raise self.unexpected(f"',' or {closing!r}")
            key = ""
            if self.tokens[-1][0] == "name" and self.tokens[-2] == ("sign", "="):
                key = self.tokens.pop()[1]
                self.tokens.pop()
            node = self.expression(0, depth)
            texts.append(f"{key}={node.text}" if key else node.text)
            if not key:
                arguments.append(node)
            elif node.text in ("T", "F"):  # Anywhere else, these are columns.
                options.append((key, Constant(node.text, node.text == "T")))
            else:
                options.append((key, node))
        return Call(", ".join(texts), function, tuple(arguments), tuple(options))
