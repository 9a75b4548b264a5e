"""Tabs whose content is built when first shown."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from thyroview.ui.widgets import column, menu_text
from thyroview.ui.workspace import Page


class Pages(QTabWidget):
    def __init__(self) -> None:
        super().__init__()
        self._unbuilt: dict[int, Page] = {}
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.currentChanged.connect(self._build)

    def add(self, page: Page) -> None:
        self._unbuilt[self.count()] = page
        self.addTab(QWidget(), menu_text(page.title))

    def _build(self, index: int) -> None:
        if (page := self._unbuilt.pop(index, None)) and (holder := self.widget(index)):
            holder.setLayout(column(page.build()))
