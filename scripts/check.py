"""Set up the locked development environment in .venv, and run every check.

Needs only Python: python scripts/check.py
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
CHECKS = (
    "ruff check",
    "ruff format --check",
    "mypy",
    "lint-imports",
    "mkdocs build -q --strict",
    "pytest -q -n auto --maxprocesses 8",
)


def find_uv():
    if found := shutil.which("uv"):
        return found
    home = ROOT / ".venv-uv"
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("uv", path=programs):
        venv.create(home, with_pip=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "-q", "uv"], check=True)
    return programs / "uv"


if __name__ == "__main__":
    run = [find_uv(), "run", "--locked", "--all-extras", "--python", sys.executable]
    failed = [
        check for check in CHECKS if subprocess.run([*run, *check.split()], cwd=ROOT).returncode
    ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
