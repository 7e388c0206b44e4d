"""Several models in one command, each given with its own options."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from cyclopts import App, CycloptsError, Parameter

import cogsure as cs
from cogsure.cli.arguments import MODEL, ModelOptions, keywords
from cogsure.cli.models import build_model
from cogsure.cli.values import names_file, ranges

Rivals = Annotated[
    list[str],
    Parameter(
        group=MODEL,
        help="Each model, with any name and options of its own: --model cpt --model "
        "'EU=cpt --weighting none'.",
    ),
]


class Rival(NamedTuple):
    model: Any
    formula: list[str] | None
    at: list[str] | None


def _rival(
    model: str,
    /,
    *,
    formula: list[str] | None = None,
    at: list[str] | None = None,
    options: ModelOptions | None = None,
) -> Rival:
    return Rival(build_model(model, keywords(options)), formula, at)


def read_rivals(given: Sequence[str], planned: bool = False) -> dict[str, Rival]:
    """By name, which is the whole text unless that starts with one. Models that are
    `planned` may have an --at, and others a --formula."""
    parser, found = App(default_command=_rival, help_flags=(), version_flags=()), {}
    for text in given:
        named = re.fullmatch(r"\s*([^=\s]+)=(.*)", text, re.DOTALL)
        name, words = named.groups() if named else (text.strip(), text)
        if name in found:
            raise cs.InputError(f"Two models are called {name!r}. Name each, as in 'a={words}'.")
        # A backslash is part of a Windows path.
        split = shlex.shlex(words, posix=True)
        split.whitespace_split, split.escape, split.commenters = True, "", ""
        try:
            tokens = list(split)
            bound = parser.parse_args(tokens, exit_on_error=False, print_error=False)[1]
        except (CycloptsError, ValueError) as error:
            raise cs.InputError(f"In --model {text!r}: {error}") from None
        if (flag := "formula" if planned else "at") in bound.kwargs:
            raise cs.InputError(f"In --model {text!r}: --{flag} does not apply to this command.")
        found[name] = _rival(*bound.args, **bound.kwargs)
    return found


def true_people(rivals: Mapping[str, Rival], at: list[str] | None) -> dict[str, Any]:
    """Each model's own --at, or what it needs of the shared one: a file's name, or ranges."""

    def read(tokens: list[str]) -> Any:
        return tokens[0] if names_file(tokens) else ranges("--at", tokens)

    if lacking := [name for name, one in rivals.items() if not (one.at or at)]:
        raise cs.InputError(f"Give the true people of {lacking[0]} with --at: ranges, or a file.")
    shared = read(at) if at else {}
    sharing = {name: one.model for name, one in rivals.items() if not one.at}
    found = dict.fromkeys(sharing, shared)
    if isinstance(shared, dict) and len(rivals) > 1:
        from cogsure.api.people import people_by_model

        found = people_by_model(sharing, shared)
    return {name: read(one.at) if one.at else found[name] for name, one in rivals.items()}
