"""The main window: series on the left, viewports in the middle, cards on the right."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from thyroview.findings.casebook import Casebook
from thyroview.ui.browser.files import Files
from thyroview.ui.browser.opener import Opener
from thyroview.ui.commands import Commands
from thyroview.ui.notices import Notices
from thyroview.ui.preferences import WindowSettings, remembered
from thyroview.ui.stage import Stage
from thyroview.ui.theme import icon
from thyroview.ui.viewport.grid import ViewportGrid
from thyroview.ui.widgets import fit_to_screen
from thyroview.ui.workspace import Workspace

if TYPE_CHECKING:
    from thyroview.ui.desk import Desk

_LEAST_LIST_WIDTH, _LIST_WIDTH, _SIDE_WIDTH = 108, 236, 340
_ROOMY_WIDTH = 1200
_PAINTED_MS = 20
_LONGEST_BARE_MS = 2000


class MainWindow(QMainWindow):
    """It starts with only what the first image needs; `furnish` adds the rest once that is up."""

    furnished = Signal()

    def __init__(self, casebook: Casebook) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self, casebook)
        self.grid = workspace.grid = ViewportGrid(casebook)
        self.left, self.centre, self.right = QWidget(), QStackedWidget(), QWidget()
        self.notices = Notices(self.centre)
        workspace.noticed.connect(self.notices.post)
        workspace.withdrawn.connect(self.notices.withdraw)
        self.opener = Opener(workspace)
        self.files = Files(workspace, self.opener)
        self.stage = Stage(workspace, self.opener)
        self.commands = Commands(self, workspace)
        self.desk: Desk | None = None
        self._lay_out()
        self._due = QTimer(self, singleShot=True)
        self._due.timeout.connect(self.furnish)
        self._due.start(_LONGEST_BARE_MS)
        workspace.open_requested.connect(self.files.open)
        workspace.close_requested.connect(self.files.close)
        workspace.active_changed.connect(self._furnish_soon)
        self.opener.idle.connect(self._furnish_soon)

    def furnish(self) -> Desk:
        if self.desk is None:
            from thyroview.ui.desk import Desk

            self._due.stop()
            self.desk = Desk(self)
            self.furnished.emit()
        return self.desk

    def event(self, event: QEvent) -> bool:
        overriding = event.type() == QEvent.Type.ShortcutOverride
        if overriding and isinstance(event, QKeyEvent) and self.desk and self.desk.keys.keeps(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.desk:
            self.desk.keys.finish(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.commands.label_buttons(self.width() >= _ROOMY_WIDTH)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            # Always a copy: a file manager deletes what it believes was moved.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        self.workspace.open(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.desk and not self.desk.may_close():
            event.ignore()
            return
        self._due.stop()
        self.workspace.closing.emit()
        self.opener.close()
        self.grid.shutdown()
        event.accept()

    def _lay_out(self) -> None:
        self.setWindowTitle("ThyroView")
        self.setWindowIcon(icon("thyroview"))
        self.setAcceptDrops(True)
        self.grid.active.clear("Opening…")
        self.centre.addWidget(self.grid)
        self.left.setMinimumWidth(_LEAST_LIST_WIDTH)
        self.right.setMinimumWidth(_SIDE_WIDTH)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part in (self.left, self.centre, self.right):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        roomy = self.screen().availableGeometry().width() >= _ROOMY_WIDTH
        splitter.setSizes([_LIST_WIDTH if roomy else _LEAST_LIST_WIDTH, 1, _SIDE_WIDTH])
        self.setCentralWidget(splitter)
        self.statusBar().setSizeGripEnabled(False)
        if not self.restoreGeometry(
            QByteArray.fromHex(remembered(self.workspace, WindowSettings).geometry.encode())
        ):
            fit_to_screen(self, 1600, 1000)
        self.grid.active.setFocus()

    def _furnish_soon(self) -> None:
        if self.desk is None and (self.workspace.frame is not None or not self.opener.busy):
            self._due.start(_PAINTED_MS)
