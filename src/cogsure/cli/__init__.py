"""The `cogsure` command: parses arguments, calls one verb, prints.

Commands reach the library through its lazy names, so `--help` loads nothing heavy.
"""

import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import is_dataclass
from itertools import pairwise
from pathlib import Path

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

import cogsure as cs
from cogsure.cli import (
    comparing,
    fit,
    meta,
    planning,
    recovering,
    sampling,
    simulating,
    telling,
    testing,
)
from cogsure.core.errors import enough_memory
from cogsure.core.files import fresh_record, note_found, record


def _refuse_blank(_: object, value: object) -> None:
    """An unset shell variable must not pass for a flag that was left out."""
    for name, own in vars(value).items() if is_dataclass(value) else ():
        try:
            _refuse_blank(_, own)
        except ValueError:
            flag = name.replace("_", "-")
            raise cs.InputError(
                f"--{flag} is empty. Give a value, or leave the flag out."
            ) from None
    for each in value if isinstance(value, list | tuple) else [value]:
        if isinstance(each, str) and not each.strip(", "):
            raise ValueError("It is empty. Give a value, or leave the flag out.")


app = App(
    name="cogsure",
    help="How far to trust a cognitive model's parameters.",
    version=cs.__version__,
    default_parameter=Parameter(negative_iterable="", validator=_refuse_blank),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for command in (
    *(fit.fit, comparing.compare, meta.meta),
    *(sampling.plan, sampling.diagnose, sampling.sweep),
    *(testing.power, testing.trials_needed),
    *(planning.design, planning.sample_size, recovering.recover, telling.tell_apart),
    *(simulating.simulate, simulating.calibrate, simulating.reproduce),
):
    app.command(command)
app.command(testing.run_test, name="test")


def _note_patterns(arguments: Sequence[str]) -> None:
    """The shell turns `--out data/*.csv` into a row of files, and the flag takes the first. So a
    file that has another straight after it counts as lying among the inputs."""
    for first, second in pairwise(arguments):
        if os.path.isfile(first) and os.path.isfile(second):
            record().following[Path(first)] = Path(second)
    note_found(record().following)


def _help_for(error: Exception) -> str:
    """What an argument that was left out should hold."""
    missing = error.argument if isinstance(error, MissingArgumentError) else None
    return f" {missing.parameter.help}" if missing and missing.parameter.help else ""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input gives one message and exit status 2."""
    # PyArrow's own allocator reserves 1 GB of address space, which a memory cap counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        with warnings.catch_warnings(), fresh_record():
            _note_patterns(sys.argv[1:] if arguments is None else arguments)
            # The printed result says the same, with advice.
            warnings.simplefilter("ignore", cs.CogsureWarning)
            enough_memory(app)(arguments, exit_on_error=False, print_error=False)
    except (cs.InputError, CycloptsError) as error:
        print(f"cogsure: {error}{_help_for(error)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("cogsure: interrupted", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Stop Python flushing to it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
