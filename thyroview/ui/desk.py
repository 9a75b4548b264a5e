"""Everything around the viewports: the series list, cards, status bar, commands and analysis."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt, QTimer
from PySide6.QtWidgets import QWidget

from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.analysis.review import Review
from thyroview.ui.browser.series_list import SeriesList
from thyroview.ui.cards.card_list import CardList
from thyroview.ui.cards.overlay_bar import OverlayBar
from thyroview.ui.commands import guarded
from thyroview.ui.exports import wiring as exports
from thyroview.ui.focus import FocusKeys
from thyroview.ui.menus import window_commands
from thyroview.ui.pacs import wiring as pacs
from thyroview.ui.pages import Pages
from thyroview.ui.preferences import WindowSettings, remember
from thyroview.ui.reader_study import wiring as reader_study
from thyroview.ui.record import wiring as record
from thyroview.ui.record.fields import finish_typing
from thyroview.ui.status_bar import StatusBar
from thyroview.ui.welcome import Welcome
from thyroview.ui.widgets import column, rule, scrolling
from thyroview.ui.workspace import Menu, Page

if TYPE_CHECKING:
    from thyroview.ui.training.dialog import TrainingDialog
    from thyroview.ui.window import MainWindow

_OTHER_WINDOWS_MS = 1000


class Desk(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window = window
        self.workspace = workspace = window.workspace
        self.analyst = Analyst(workspace)
        self.review = Review(workspace, self.analyst)
        self.series_list = SeriesList(workspace)
        self.cards = CardList(self.review)
        self.side = Pages()
        self.status = StatusBar(workspace, window.opener, self.analyst.requests)
        self.welcome = Welcome(window.files)
        self.keys = FocusKeys(workspace)
        self.training: TrainingDialog | None = None
        self.listing = True
        self._polling = QTimer(self, interval=_OTHER_WINDOWS_MS)
        self._lay_out()
        self._connect()
        self._add_commands()
        self._polling.start()
        self.analyst.read_library()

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
        self.listing = not self.listing
        self._arrange()

    def toggle_full_screen(self) -> None:
        self.window.setWindowState(self.window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def may_close(self) -> bool:
        guarded(self.workspace, finish_typing)
        return self.training is None or self.training.may_quit()

    def _close(self) -> None:
        grid = self.workspace.grid
        remember(
            self.workspace,
            WindowSettings,
            overlay_opacity=grid.overlay_opacity,
            heatmaps=grid.heatmaps_visible,
            geometry=bytes(self.window.saveGeometry().data()).hex(),
        )
        self._polling.stop()
        self.analyst.close()
        self.series_list.shutdown()

    def _lay_out(self) -> None:
        self.side.add(Page("Nodules", self._nodules_page))
        self.window.left.setLayout(column(self.series_list))
        self.window.right.setLayout(column(self.side))
        self.window.centre.addWidget(self.welcome)
        self.window.setStatusBar(self.status)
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
        recent = self.window.commands.menu(Menu.FILE, "Open &recent")
        recent.aboutToShow.connect(partial(self.window.files.fill_recent, recent))
        one = self.window.commands.menu(Menu.ANALYSIS, "Run &one model")
        one.aboutToShow.connect(partial(self.review.fill_plugins, one))
        for extension in (exports, record, pacs, reader_study):
            extension.install(self.workspace)

    def _connect(self) -> None:
        workspace, grid = self.workspace, self.workspace.grid
        self._polling.timeout.connect(partial(guarded, workspace, workspace.casebook.refresh))
        workspace.closing.connect(self._close)
        workspace.side_page_added.connect(self.side.add)
        workspace.opened_changed.connect(self._arrange)
        workspace.active_changed.connect(self._arrange)
        self.series_list.customContextMenuRequested.connect(self._series_menu)
        grid.outline_drawn.connect(self.analyst.outline_drawn)
        grid.outline_wanted.connect(self.analyst.outline_wanted)
        grid.accept_requested.connect(lambda answer: guarded(workspace, partial(self.review.accept, answer)))
        grid.reject_requested.connect(lambda answer: guarded(workspace, partial(self.review.reject, answer)))
        for signal in (grid.tool_changed, grid.active_changed, grid.overlays_changed):
            signal.connect(self.window.commands.refresh)

    def _arrange(self) -> None:
        window, something = self.window, bool(self.workspace.opened)
        window.left.setVisible(something and self.listing)
        window.right.setVisible(something)
        window.commands.toolbar.setVisible(something)
        if something != (window.centre.currentWidget() is window.grid):
            window.centre.setCurrentWidget(window.grid if something else self.welcome)
            window.notices.raise_()
            if something:
                window.grid.active.setFocus()

    def _series_menu(self, position: QPoint) -> None:
        if series := self.series_list.series_at(self.series_list.indexAt(position)):
            self.window.files.show_menu(series, self.series_list.viewport().mapToGlobal(position))
