"""`thyroview [PATH...]`: the viewer."""

import argparse
from pathlib import Path

from thyroview.ui.launch import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="files, folders, ZIPs or DICOMDIRs"
    )
    parser.add_argument("--modality", type=str.upper, choices=("US", "CT"), help="what plain pictures are")


def run(args: argparse.Namespace) -> int:
    return launch(lambda window: window.files.open(args.paths, args.modality))
