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
    QWidget,
)

from thyroview.ui.cards.cards import Card

_ENTER = {Qt.Key.Key_Return, Qt.Key.Key_Enter}
_MOVES = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End}
_EDITORS = QLineEdit | QPlainTextEdit | QTextEdit | QAbstractSpinBox


def keeps_key(focused: QWidget | None, event: QKeyEvent) -> bool:
    """Whether the focused control needs this key. Leaving a field must never decide on a proposal."""
    if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
        return False
    key = event.key()
    if isinstance(focused, _EDITORS | QComboBox):
        return key in {*_ENTER, *_MOVES, Qt.Key.Key_Escape, Qt.Key.Key_Space, Qt.Key.Key_Delete}
    if isinstance(focused, QAbstractButton | Card):
        return key in {*_ENTER, Qt.Key.Key_Space, Qt.Key.Key_Escape}
    return isinstance(focused, QAbstractSlider | QAbstractItemView) and key in {
        *_ENTER,
        *_MOVES,
        Qt.Key.Key_Escape,
    }


def finish_key(focused: QWidget | None, event: QKeyEvent, viewport: QWidget) -> None:
    """Handle a key that the focused control left: Enter presses a button, and Esc returns to the image."""
    if event.key() in _ENTER and isinstance(focused, QPushButton | QToolButton):
        focused.click()
    elif event.key() in {*_ENTER, Qt.Key.Key_Escape}:
        viewport.setFocus()
    else:
        event.ignore()
