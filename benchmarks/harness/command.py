"""The command line. A part is a generator under `@part`, in any file of a subject's folder.

The part's name is the function's, its line in the list is the docstring's first, and its own
options are its arguments. What it yields is printed: see `tables.show`.
"""

import sys
import warnings
from functools import wraps
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

from cyclopts import App, Group, Parameter
from threadpoolctl import threadpool_limits

import benchmarks
import cogsure as cs
from benchmarks.harness import options, tables

PARTS = {}


def part(function):
    PARTS[function.__name__.replace("_", "-")] = function
    return function


def subjects():
    """Imports every part, and gives each folder's heading."""
    headings = {}
    for folder in iter_modules(benchmarks.__path__, "benchmarks."):
        if folder.ispkg:
            package = import_module(folder.name)
            for file in iter_modules(package.__path__, f"{folder.name}."):
                import_module(file.name)
            headings[folder.name] = package.__doc__
    return headings


def printing(function):
    @wraps(function)
    def run(*arguments, **keywords):
        warnings.simplefilter("ignore", cs.CogsureWarning)
        print(tables.hardware(), flush=True)
        try:
            # BLAS threads only slow the baselines' small problems, which would flatter cogsure.
            with threadpool_limits(1):
                tables.show(function(*arguments, **keywords))
        except options.Absent as absent:
            sys.exit(f"{absent} is absent: see python -m benchmarks --help.")

    return run


def build():
    app = App(
        name="python -m benchmarks",
        help="Measure cogsure. docs/measurements.md has the results.",
        usage="python -m benchmarks PART [OPTIONS]",
        version_flags=[],
        default_parameter=Parameter(negative=(), consume_multiple=True),
    )
    app.meta.group_parameters = Group("Options of every part")
    headings = subjects()
    for name, function in PARTS.items():
        app.command(
            printing(function), name=name, group=headings[function.__module__.rpartition(".")[0]]
        )

    @app.meta.default
    def launch(
        *words: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        shared: Annotated[options.Options | None, Parameter(name="*")] = None,
    ):
        vars(options.given).update(vars(shared or options.Options()))
        app(words)

    return app
