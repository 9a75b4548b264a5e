"""The command line. Each command is a module with `add_arguments` and `run`, imported only when called."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from thyroview import __version__
from thyroview.errors import ThyroViewError

COMMANDS = {
    "view": "open the viewer (the default: thyroview [PATH...])",
    "demo": "open the viewer on a simulated study",
    "info": "list series, calibration and skipped files",
    "analyze": "run a plugin without a window",
    "export": "write stored findings, or a fresh result",
    "train": "train a model folder",
    "evaluate": "score a model, with plots",
    "wrap": "make a model folder from a Keras or ONNX network",
    "study": "prepare a blinded reader study, or report on one",
    "plugins": "list plugins and models",
    "doctor": "check decoders, models and the GPU",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _overview() -> str:
    commands = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
    return f"usage: thyroview [COMMAND] ...\n\nResearch software, not a medical device.\n\n{commands}"


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words in (["-h"], ["--help"], ["--version"]):
        print(f"thyroview {__version__}" if words == ["--version"] else _overview())
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Redirected on Windows, it lacks most scripts.
    name = words.pop(0) if words and words[0] in COMMANDS else "view"
    try:
        command = import_module(f"thyroview.cli.{name}")
        parser = _Parser(prog=f"thyroview {name}", description=COMMANDS[name])
        command.add_arguments(parser)
        return int(command.run(parser.parse_args(words)))
    except (ThyroViewError, OSError) as error:
        print(f"thyroview: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
