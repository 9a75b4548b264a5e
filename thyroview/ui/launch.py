"""The way in from the command line. It imports Qt only once it knows that Qt can start."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING

from thyroview.ui.platform_check import require_qt

if TYPE_CHECKING:
    from thyroview.ui.window import MainWindow


def launch(begin: Callable[[MainWindow], object]) -> int:
    # Start-up makes many objects and no garbage. The collector is back once the first image is up.
    gc.disable()
    require_qt()
    from thyroview.ui.app import run_window

    return run_window(begin)
