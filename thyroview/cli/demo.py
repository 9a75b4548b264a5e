"""`thyroview demo`: the viewer, on a simulated patient's ultrasound and CT."""

import argparse

from thyroview.ui.launch import launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(args: argparse.Namespace) -> int:
    return launch(lambda window: window.files.open_demo())
