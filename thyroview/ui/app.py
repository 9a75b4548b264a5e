"""The application around the window: its theme, its store, and what happens to an unexpected error."""

import gc
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from thyroview.errors import ThyroViewError
from thyroview.findings.backup import replace_damaged
from thyroview.findings.casebook import Casebook
from thyroview.findings.store import DamagedStoreError
from thyroview.home import user_folder
from thyroview.ui.theme import apply_theme
from thyroview.ui.widgets import tooltip
from thyroview.ui.window import MainWindow
from thyroview.ui.workspace import Level, Workspace


class _Application(QApplication):
    file_handed = Signal(list)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):  # macOS hands over a double-clicked file this way.
            self.file_handed.emit([Path(event.file())])
        return super().event(event)


def run_window(begin: Callable[[MainWindow], object]) -> int:
    """Open the window, let `begin` say what to show, and return the exit status once it is closed."""
    app = _Application(["thyroview"])
    app.setApplicationName("ThyroView")
    app.setDesktopFileName("thyroview")
    apply_theme(app)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Every change is already saved.
    try:
        casebook = _open_casebook()
    except (ThyroViewError, OSError) as error:
        # Started from a desktop, the program has no terminal to say this in.
        if app.platformName() != "offscreen":
            QMessageBox.critical(None, "ThyroView cannot start", tooltip(str(error)))
        raise
    with casebook:
        window = MainWindow(casebook)
        sys.excepthook = partial(report_exception, window.workspace)
        window.furnished.connect(gc.freeze)
        window.furnished.connect(gc.enable)
        app.file_handed.connect(window.files.open)
        begin(window)
        if not window.opener.busy:
            window.furnish()
        window.show()
        status = app.exec()
        window.close()
        sys.excepthook = sys.__excepthook__
    return status


def report_exception(
    workspace: Workspace, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Show what a slot raised. Only the window gets the message, which may hold a patient's name."""
    if isinstance(error, ThyroViewError | OSError):
        workspace.notify(str(error), Level.ERROR)
        return
    print("".join(traceback.format_tb(trace)) + kind.__name__, file=sys.stderr)
    details = "".join(traceback.format_exception(error))
    workspace.notify(
        f"That failed unexpectedly ({kind.__name__}). Your saved work is safe.", Level.ERROR, details
    )


def _open_casebook() -> Casebook:
    try:
        return Casebook()
    except DamagedStoreError as error:
        question = f"{error}\n\nSet it aside and continue from the newest backup?"
        if QMessageBox.question(None, "ThyroView", tooltip(question)) != QMessageBox.StandardButton.Yes:
            raise
    replace_damaged(user_folder())
    return Casebook()
