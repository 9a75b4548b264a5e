"""The main window: series on the left, viewports in the middle, cards on the right."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from thyroview.findings.casebook import Casebook
from thyroview.imaging.series import Series
from thyroview.ui import focus
from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.analysis.review import Review
from thyroview.ui.browser.files import Files
from thyroview.ui.browser.opener import Opener
from thyroview.ui.browser.series_list import SeriesList
from thyroview.ui.cards.card_list import CardList
from thyroview.ui.cards.overlay_bar import OverlayBar
from thyroview.ui.commands import Commands, guarded
from thyroview.ui.extensions import install_extensions
from thyroview.ui.menus import window_commands
from thyroview.ui.notices import Notices
from thyroview.ui.pages import Pages
from thyroview.ui.preferences import WindowSettings, remember, remembered
from thyroview.ui.stage import Stage
from thyroview.ui.status_bar import StatusBar
from thyroview.ui.theme import icon
from thyroview.ui.viewport.grid import ViewportGrid
from thyroview.ui.welcome import Welcome
from thyroview.ui.widgets import column, fit_to_screen, rule, scrolling
from thyroview.ui.workspace import Menu, Page, Workspace

if TYPE_CHECKING:
    from thyroview.ui.training.dialog import TrainingDialog

_SIDE_WIDTH = 340
_OTHER_WINDOWS_MS = 1000
_SETTLE_MS = 30


class MainWindow(QMainWindow):
    """What the first image does not need is loaded once that is up, or once it is clear that none comes."""

    def __init__(self, casebook: Casebook) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self, casebook)
        self.grid = workspace.grid = ViewportGrid(casebook)
        self._centre = QStackedWidget()
        self.notices = Notices(self._centre)
        workspace.noticed.connect(self.notices.post)
        self.opener = Opener(workspace)
        self.files = Files(workspace, self.opener)
        self.stage = Stage(workspace, self.opener)
        self.analyst = Analyst(workspace)
        self.review = Review(workspace, self.analyst)
        self.series_list = SeriesList(workspace)
        self.cards = CardList(self.review)
        self.status = StatusBar(workspace, self.opener, self.analyst.requests)
        self.welcome = Welcome(
            workspace, self.files.choose_files, self.files.choose_folder, self.files.open_demo
        )
        self.commands = Commands(self, workspace)
        self.settled = False
        self.training: TrainingDialog | None = None
        self._listed = True
        self._restore()
        self._lay_out()
        self._add_commands()
        self._connect()
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._settle)
        self._settling.start()
        self._polling = QTimer(self, interval=_OTHER_WINDOWS_MS)
        self._polling.timeout.connect(partial(guarded, workspace, casebook.refresh))

    def show_settings(self, page: str = "") -> None:
        from thyroview.ui.settings_dialog import show_settings

        show_settings(self.workspace, self.analyst, page)

    def show_training(self, recipe: str = "") -> None:
        from thyroview.ui.training.dialog import TrainingDialog

        self.training = self.training or TrainingDialog(self.workspace, self.analyst)
        self.training.present(recipe)

    def step_series(self, steps: int) -> None:
        if series := self.series_list.neighbour(steps):
            self.workspace.show(series)

    def toggle_series_list(self) -> None:
        self._listed = not self._listed
        self._arrange()

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def event(self, event: QEvent) -> bool:
        overriding = event.type() == QEvent.Type.ShortcutOverride
        if overriding and isinstance(event, QKeyEvent) and focus.keeps_key(self.focusWidget(), event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focus.finish_key(self.focusWidget(), event, self.grid.active)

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
        from thyroview.ui.record.fields import finish_typing

        if self.training and not self.training.may_quit():
            event.ignore()
            return
        guarded(self.workspace, finish_typing)
        self._settling.stop()
        self._polling.stop()
        shown = {"overlay_opacity": self.grid.overlay_opacity, "heatmaps": self.grid.heatmaps_visible}
        remember(self.workspace, WindowSettings, **shown)
        self.workspace.closing.emit()
        self.opener.close()
        self.analyst.close()
        self.series_list.shutdown()
        self.grid.shutdown()
        event.accept()

    def _restore(self) -> None:
        settings = remembered(self.workspace, WindowSettings)
        self.grid.set_buttons(settings.buttons)
        self.grid.set_overlay_opacity(settings.overlay_opacity)
        self.grid.set_heatmaps_visible(settings.heatmaps)
        self.welcome.list_recent([Path(path) for path in settings.recent])

    def _lay_out(self) -> None:
        self.setWindowTitle("ThyroView")
        self.setWindowIcon(icon("thyroview"))
        self.setAcceptDrops(True)
        self.setStatusBar(self.status)
        self._centre.addWidget(self.welcome)
        self._centre.addWidget(self.grid)
        self.side = Pages()
        self.side.add(Page("Nodules", self._nodules_page))
        self.side.setMinimumWidth(_SIDE_WIDTH)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part in (self.series_list, self._centre, self.side):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([236, 1, _SIDE_WIDTH])
        self.setCentralWidget(splitter)
        fit_to_screen(self, 1600, 1000)
        self._arrange()

    def _nodules_page(self) -> QWidget:
        page, area = QWidget(), scrolling(self.cards)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.cards.attention_moved.connect(area.verticalScrollBar().setValue)
        page.setLayout(column(area, rule(), OverlayBar(self.workspace), spacing=0))
        return page

    def _add_commands(self) -> None:
        for command in window_commands(self):
            self.workspace.add_command(command)
        recent = self.commands.menu(Menu.FILE, "Open &recent")
        recent.aboutToShow.connect(partial(self.files.fill_recent, recent))
        one = self.commands.menu(Menu.ANALYSIS, "Run &one model")
        one.aboutToShow.connect(partial(self.review.fill_plugins, one))

    def _connect(self) -> None:
        workspace, grid = self.workspace, self.grid
        workspace.open_requested.connect(self.files.open)
        workspace.side_page_added.connect(self.side.add)
        workspace.opened_changed.connect(self._arrange)
        workspace.active_changed.connect(self._follow)
        self.opener.idle.connect(self._follow)
        self.files.recent_changed.connect(self.welcome.list_recent)
        self.series_list.customContextMenuRequested.connect(self._series_menu)
        grid.outline_drawn.connect(self.analyst.outline_drawn)
        grid.outline_wanted.connect(self.analyst.outline_wanted)
        grid.accept_requested.connect(lambda answer: guarded(workspace, partial(self.review.accept, answer)))
        grid.reject_requested.connect(lambda answer: guarded(workspace, partial(self.review.reject, answer)))
        grid.pointer_text.connect(self.status.pointer.setText)
        grid.tool_changed.connect(lambda: self.status.pointer.setText(grid.tool.hint))
        for signal in (grid.tool_changed, grid.active_changed, grid.overlays_changed):
            signal.connect(self.commands.refresh)

    def _arrange(self) -> None:
        something = bool(self.workspace.opened)
        self.series_list.setVisible(something and self._listed)
        self.side.setVisible(something)
        if something != (self._centre.currentWidget() is self.grid):
            self._centre.setCurrentWidget(self.grid if something else self.welcome)
            self.notices.raise_()
            if something:
                self.grid.active.setFocus()

    def _follow(self) -> None:
        self._arrange()
        if not self.settled and not self._settling.isActive():
            self._settling.start()

    def _settle(self) -> None:
        if self.settled or (self.opener.busy and self.workspace.frame is None):
            return
        self.settled = True
        self.analyst.read_library()
        install_extensions(self.workspace)
        self.cards.refresh_soon()
        self._polling.start()

    def _series_menu(self, position: QPoint) -> None:
        series: Series | None = self.series_list.series_at(self.series_list.indexAt(position))
        if series:
            self.files.show_menu(series, self.series_list.viewport().mapToGlobal(position))
