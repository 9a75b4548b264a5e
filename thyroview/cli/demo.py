"""`thyroview demo`: the viewer, on a simulated patient's ultrasound and CT."""

import argparse

from thyroview.ui.platform_check import require_qt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(args: argparse.Namespace) -> int:
    require_qt()
    from thyroview.ui.app import launch

    return launch(lambda window: window.files.open_demo())
