"""Other people's programs. Each raises `Absent` if it is not on this machine."""

import os
import shutil
import subprocess
from importlib import import_module
from importlib.util import find_spec
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness.options import Absent, given
from benchmarks.harness.timing import run

#: The exit status of peers.R when it lacks the package.
NO_PACKAGE = 3


def module(name):
    if not find_spec(package := name.partition(".")[0]):
        raise Absent(package)
    return import_module(name)


def in_r(package, job, table):
    """The table that a job of peers.R makes of this one."""
    if not shutil.which("Rscript"):
        raise Absent(package)
    libraries = {"R_LIBS": str(given.r_libs)} if given.r_libs else {}
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "rows.csv", index=False)
        words = "Rscript", Path(__file__).with_suffix(".R"), package, job, path
        try:
            return pd.read_csv(StringIO(run(*words, env=os.environ | libraries)))
        except subprocess.CalledProcessError as failure:
            raise Absent(package) if failure.returncode == NO_PACKAGE else failure from None


def ez_program(name, replicates):
    """Runs a C program of the EZ paper: 100 trials, 1,000 draws, intervals included."""
    if not (given.ez_bootstrap and (path := given.ez_bootstrap / "src" / name).exists()):
        raise Absent("The EZ paper's C program")
    run(path, "--simulation", replicates, 100, 1000, "--seed", 1)
