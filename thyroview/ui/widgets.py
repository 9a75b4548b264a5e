"""Small building blocks in the window's style. Text given to them is never read as markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from thyroview.ui.theme import COLOURS

Part = QWidget | QLayout | None
"""What a row or column holds; None is a stretch."""


def label(text: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    """Return a plain-text label. Roles: title, heading, caption, muted, warning, error."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    """Return a button that Tab reaches but a click does not focus. Roles: primary, link."""
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: clicked())
    return made


def tooltip(text: str) -> str:
    """Quote text for `setToolTip`, which would otherwise guess whether it is markup."""
    return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>"


def menu_text(text: str) -> str:
    """Quote text for a menu entry, tab or button, where & marks a key."""
    return text.replace("&", "&&")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(columns: tuple[str, ...], rows: tuple[tuple[str, ...], ...]) -> QLabel:
    """Return a table whose cells wrap, and stay plain text."""

    def line(cells: tuple[str, ...], shade: str) -> str:
        style = f"color: {COLOURS[shade]}; border-bottom: 1px solid {COLOURS['line']}"
        return "<tr>" + "".join(f'<td style="{style}">{html.escape(cell)}</td>' for cell in cells) + "</tr>"

    body = (line(columns, "muted") if columns else "") + "".join(line(cells, "text") for cells in rows)
    made = label(role="muted")
    made.setTextFormat(Qt.TextFormat.RichText)
    made.setText(f'<table width="100%" cellpadding="3" style="border-collapse: collapse">{body}</table>')
    return made


def titled(title: str, body: QWidget, caption: str = "") -> QWidget:
    made = QWidget()
    notes = [label(caption, "muted")] if caption else []
    made.setLayout(column(label(title, "caption"), body, *notes, spacing=3))
    return made


def rule() -> QFrame:
    line = QFrame()
    line.setProperty("role", "rule")
    return line


def scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(page)
    return area


def fit_to_screen(window: QWidget, width: int, height: int) -> None:
    """Give a window this size, or as much of it as a small screen holds."""
    room = window.screen().availableGeometry()
    window.resize(min(width, room.width() - 16), min(height, room.height() - 56))


def show_sheet(parent: QWidget, title: str, content: QWidget, width: int, height: int) -> QDialog:
    """Show something to read, over its window, until it is closed."""
    sheet = QDialog(parent)
    sheet.setWindowTitle(title)
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet.setLayout(column(content, row(None, button("Close", sheet.reject)), spacing=10, margin=14))
    fit_to_screen(sheet, width, height)
    sheet.open()
    return sheet


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the style sheet reads."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def row(*parts: Part, spacing: int = 6, margin: int = 0) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, parts, spacing, margin)
    return layout


def column(*parts: Part, spacing: int = 6, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, parts, spacing, margin)
    return layout


def clear(layout: QLayout) -> None:
    """Delete everything in a layout, safely even from a slot of one of its widgets."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            clear(inner)
            inner.deleteLater()


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margin: int) -> None:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
