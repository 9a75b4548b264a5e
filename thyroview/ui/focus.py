"""Enter, Space and the arrows belong to a focused control before they belong to the window's commands."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QTextEdit,
    QToolButton,
)

from thyroview.ui.cards.cards import Card
from thyroview.ui.workspace import Workspace

_ENTER = {Qt.Key.Key_Return, Qt.Key.Key_Enter}
_LEAVING = {*_ENTER, Qt.Key.Key_Escape}
_MOVES = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End}
_EDITORS = QLineEdit | QPlainTextEdit | QTextEdit | QAbstractSpinBox


class FocusKeys:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def keeps(self, event: QKeyEvent) -> bool:
        """Whether the focused control needs this key. Leaving a field must never decide on a proposal."""
        if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        focused, key = self._workspace.window.focusWidget(), event.key()
        if isinstance(focused, _EDITORS | QComboBox):
            return key in {*_LEAVING, *_MOVES, Qt.Key.Key_Space, Qt.Key.Key_Delete}
        if isinstance(focused, QAbstractButton | Card):
            return key in {*_LEAVING, Qt.Key.Key_Space}
        return isinstance(focused, QAbstractSlider | QAbstractItemView) and key in {*_LEAVING, *_MOVES}

    def finish(self, event: QKeyEvent) -> None:
        """Handle a key that the focused control left: Enter presses a button, or else returns to the image."""
        focused = self._workspace.window.focusWidget()
        if event.key() in _ENTER and isinstance(focused, QPushButton | QToolButton):
            focused.click()
        elif event.key() in _LEAVING:
            self._workspace.grid.active.setFocus()
        else:
            event.ignore()
