"""Set up the locked development environment in .venv, and run every check.

Needs only Python: python scripts/check.py

With any option below, only the tests run, in an environment of their own. Other arguments go to
pytest: python scripts/check.py --python 3.10 --versions oldest tests/io
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
PYTEST = "pytest -q -n auto --maxprocesses 8"
CHECKS = (
    "ruff check",
    "ruff format --check",
    "mypy",
    "lint-imports",
    "mkdocs build -q --strict",
    PYTEST,
)
PROJECT = "-e . -r pyproject.toml --all-extras --group test"
INSTALL = {
    "locked": "sync --locked --all-extras --no-default-groups --group test",
    # With a later pyparsing the oldest Matplotlib warns, and a warning fails a test.
    "oldest": f"pip install {PROJECT} pyparsing==3.2.0 --resolution lowest-direct",
    "newest": f"pip install {PROJECT}",
}
# Builder's compiler and trial handlers need few of PsychoPy's own requirements.
PSYCHOPY = (
    "pip install --no-deps psychopy",
    "pip install astunparse esprima i18next json-tricks pyyaml",
)


def find_uv():
    if found := shutil.which("uv"):
        return found
    home = ROOT / ".venv-uv"
    programs = home / PROGRAMS
    if not shutil.which("uv", path=programs):
        venv.create(home, with_pip=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "-q", "uv"], check=True)
    return programs / "uv"


def check_all():
    run = [find_uv(), "run", "--locked", "--all-extras", "--python", sys.executable]
    failed = [
        check for check in CHECKS if subprocess.run([*run, *check.split()], cwd=ROOT).returncode
    ]
    return f"Failed: {', '.join(failed)}" if failed else 0


def run_tests(python, versions, psychopy, arguments):
    uv, home = find_uv(), ROOT / f".venv-{versions}"
    own = home / PROGRAMS / "python"
    steps = [INSTALL[versions], *(PSYCHOPY if psychopy else ())]
    commands = [
        [uv, "venv", "-q", "--clear", "--python", python, home],
        *([uv, *step.split(), "-q", "--python", own] for step in steps),
        [own, "-m", *PYTEST.split(), *arguments],
    ]
    settings = os.environ | {"UV_PROJECT_ENVIRONMENT": str(home)}
    for command in commands:
        if status := subprocess.run(command, cwd=ROOT, env=settings).returncode:
            return status
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--python", default=sys.executable, help="a version or a path")
    parser.add_argument("--versions", choices=INSTALL, default="locked", help="of dependencies")
    parser.add_argument("--psychopy", action="store_true", help="install it, to run its recipes")
    options, rest = parser.parse_known_args()
    sys.exit(run_tests(**vars(options), arguments=rest) if sys.argv[1:] else check_all())
