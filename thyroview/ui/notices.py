"""Messages laid over the bottom of the viewports. They never block, and never move the image."""

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QToolButton, QWidget

from thyroview.ui.theme import icon
from thyroview.ui.widgets import button, column, label, row, show_sheet
from thyroview.ui.workspace import Level

_FADE_MS = 5000
_MOST_SHOWN = 3
_LONGEST_TEXT = 400
_WIDTH = 560
_ABOVE_FRAME_SLIDER = 46


class Notice(QFrame):
    def __init__(self, text: str, level: Level, details: str) -> None:
        super().__init__()
        self.text = text
        self.level = level
        self.details = details or (text if len(text) > _LONGEST_TEXT else "")
        self.setProperty("role", "notice")
        self.setProperty("level", level.value)
        self.dismiss = QToolButton()
        self.dismiss.setIcon(icon("close"))
        self.dismiss.setAccessibleName("Dismiss")
        layout = row(spacing=10, margin=8)
        layout.addWidget(label(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"), 1)
        if self.details:
            layout.addWidget(button("Details", self._show_details, "link"))
        layout.addWidget(self.dismiss)
        self.setLayout(layout)

    def _show_details(self) -> None:
        show_sheet(self.window(), "Details", QPlainTextEdit(self.details, readOnly=True), 720, 380)


class Notices(QWidget):
    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self._stack = column()
        self.shown: list[Notice] = []
        self.setLayout(self._stack)
        self.hide()
        over.installEventFilter(self)

    def post(self, text: str, level: Level, details: str) -> None:
        self.withdraw(text)
        for passing in [notice for notice in self.shown if notice.level is Level.INFO and not notice.details]:
            self._remove(passing)
        if len(self.shown) == _MOST_SHOWN:
            self._remove(min(self.shown, key=lambda notice: notice.level is not Level.INFO))
        notice = Notice(text, level, details)
        notice.dismiss.clicked.connect(lambda: self._remove(notice))
        if level is Level.INFO:
            QTimer.singleShot(_FADE_MS, notice, notice.dismiss.click)
        self.shown.append(notice)
        self._stack.addWidget(notice)
        notice.show()
        self._place()

    def withdraw(self, text: str) -> None:
        for notice in [notice for notice in self.shown if notice.text == text]:
            self._remove(notice)

    def dismiss_all(self) -> None:
        for notice in list(self.shown):
            self._remove(notice)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _remove(self, notice: Notice) -> None:
        if notice in self.shown:
            self.shown.remove(notice)
            self._stack.removeWidget(notice)
            notice.hide()
            notice.deleteLater()
            self._place()

    def _place(self) -> None:
        self.setVisible(bool(self.shown))
        width = min(_WIDTH, self._over.width() - 24)
        height = self._stack.totalHeightForWidth(width)
        left = (self._over.width() - width) // 2
        self.setGeometry(left, self._over.height() - height - _ABOVE_FRAME_SLIDER, width, height)
        self.raise_()
