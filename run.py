"""Runs ThyroView from a clone, setting up `.venv` first.

python3 run.py demo             any `thyroview` command, with its arguments
python3 run.py test [ARGS]      the tests; ARGS go to pytest
python3 run.py lint             ruff, mypy and the import contracts
python3 run.py benchmark [ARGS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
DEVELOPMENT = "[train,test,lint]"


def install(extras: str) -> None:
    """Install the project with these extras, unless that is done and its requirements have not changed."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    marker = ENVIRONMENT / f"installed-{hashlib.sha256(requirements + extras.encode()).hexdigest()[:16]}"
    if marker.exists():
        return
    print(f"Setting up {ENVIRONMENT.name}, which takes a few minutes the first time.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    call("python", "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", f".{extras}", folder=ROOT)
    marker.touch()


def call(program: str, *arguments: str, folder: Path | None = None) -> None:
    if status := subprocess.call([str(PROGRAMS / program), *arguments], cwd=folder):
        sys.exit(status)


def main(words: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("ThyroView needs Python 3.11 or newer.")
    task = words[0] if words else ""
    install(DEVELOPMENT if task in ("test", "lint", "benchmark", "train") else "")
    if task == "test":
        call("pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile", *words[1:], folder=ROOT)
    elif task == "lint":
        for check in (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)):
            call(*check, folder=ROOT)
    elif task == "benchmark":
        call("python", "-m", "benchmarks", *words[1:], folder=ROOT)
    else:
        call("thyroview", *words)


if __name__ == "__main__":
    main(sys.argv[1:])
