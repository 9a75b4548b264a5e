"""Runs every benchmark, each in a process of its own, and prints one Markdown table an area."""

import argparse
import multiprocessing
import os
import pkgutil
import tempfile
from pathlib import Path

from benchmarks.harness import print_rows

SIZES = ("small", "large")


def areas() -> list[str]:
    """Name the modules here that define `run`, without importing them."""
    folder = Path(__file__).parent
    names = [module.name for module in pkgutil.iter_modules([str(folder)]) if not module.name.startswith("_")]
    return [name for name in names if "\ndef run(" in (folder / f"{name}.py").read_text(encoding="utf-8")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"by default all of: {', '.join(areas())}")
    parser.add_argument("--size", choices=SIZES, help="by default both")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    failed = False
    for area in args.areas or areas():
        print(
            f"\n## {area}\n\n| What | Input | ThyroView | Baseline | Baseline / ours | Target |\n{'|---' * 6}|",
            flush=True,
        )
        for size in [args.size] if args.size else SIZES:
            with tempfile.TemporaryDirectory() as home:
                os.environ["THYROVIEW_HOME"] = home
                process = multiprocessing.get_context("spawn").Process(target=print_rows, args=(area, size))
                process.start()
                process.join()
                failed |= bool(process.exitcode)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
