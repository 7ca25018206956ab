#!/usr/bin/env python3
"""Work on kubectl olm with nothing installed but Python. The first run sets up .venv.

python3 dev.py olm ARGS...     run the plugin
python3 dev.py test [ARGS...]  run the tests; ARGS go to pytest
python3 dev.py lint            run ruff, mypy and the check of the import direction
python3 dev.py run ARGS...     run a script or module with the Python of .venv
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "requirements-dev.txt"


def run(program: str, *arguments: str | Path, cwd: Path | None = ROOT, to_stderr: bool = False) -> None:
    status = subprocess.call([BIN / program, *arguments], cwd=cwd, stdout=sys.stderr if to_stderr else None)
    if status:
        sys.exit(status)


def set_up() -> None:
    stamp = VENV / "installed"
    wanted = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Setting up .venv, once.", file=sys.stderr)
    venv.create(VENV, with_pip=True)
    install = ("python", "-m", "pip", "install", "--quiet")
    run(*install, "--upgrade", "pip", to_stderr=True)  # The pip that comes with 3.11 takes twice as long.
    run(*install, "--requirement", PINS, "--editable", ROOT, to_stderr=True)
    stamp.write_bytes(wanted)


def main(command: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  This file is what an older Python meets first.
        sys.exit("kubectl olm needs Python 3.11 or later.")
    if command not in ("olm", "test", "lint", "run"):
        sys.exit(__doc__)
    set_up()
    if command == "olm":
        run("kubectl-olm", *arguments, cwd=None)
    elif command == "run":
        run("python", *arguments, cwd=None)
    elif command == "test":
        # Four even on two cores, since cluster tests mostly wait.
        run("pytest", *(arguments or ["--numprocesses=4", "--dist=loadgroup"]))
    else:
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports")


if __name__ == "__main__":
    main(*sys.argv[1:])
