"""Text fields that save themselves, and leave alone what is being typed when the record changes."""

import datetime
import math
from collections.abc import Callable
from dataclasses import fields, replace

from PySide6.QtCore import QRegularExpression, QTimer
from PySide6.QtGui import QFocusEvent, QHideEvent, QRegularExpressionValidator
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit, QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings.exam import Axes
from thyroview.ui.widgets import button, column, label, row

LARGEST_MM = 300
NODULE_AXES = ("Transverse", "Across it", "Sagittal")
_PAUSE_MS = 700


def finish_typing() -> None:
    """Save the field that has the focus, before a command reads the record."""
    if isinstance(field := QApplication.focusWidget(), Line | Prose):
        field.save()


def parse_mm(text: str) -> float | None:
    """Read a size with a decimal point or comma. Empty is None."""
    if not text:
        return None
    try:
        size = float(text.replace(",", "."))
    except ValueError:
        size = math.nan
    if not 0.1 <= size <= LARGEST_MM:
        raise ThyroViewError(f"“{text}” is not a size in millimetres from 0.1 to {LARGEST_MM}.")
    return size


def parse_date(text: str) -> datetime.date | None:
    """Read year-month-day, the one order that no country takes for another. Empty is None."""
    try:
        date = datetime.datetime.strptime(text, "%Y-%m-%d").date() if text else None
    except ValueError:
        raise ThyroViewError(f"“{text}” is not a date. Write it as 2025-03-31.") from None
    if date and date > datetime.date.today():
        raise ThyroViewError(f"{date} lies in the future.")
    return date


def format_mm(size: float | None) -> str:
    return "" if size is None else f"{size:.1f}"


class Line(QLineEdit):
    """Saves on Enter, and on losing the focus or leaving the screen."""

    def __init__(self, name: str, saved: Callable[[str], object], hint: str = "", pattern: str = "") -> None:
        super().__init__()
        self._saved, self._shown = saved, ""
        self.setAccessibleName(name)
        self.setPlaceholderText(hint)
        self.setMinimumWidth(40)
        self.setMaxLength(300)
        if pattern:
            self.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), self))
        self.editingFinished.connect(self.save)

    def show_value(self, text: str) -> None:
        if self.text() == self._shown and text != self._shown:
            self.setText(text)
            self.setCursorPosition(0)
        self._shown = text

    def save(self) -> None:
        if self.text() != self._shown:
            self._shown = self.text()
            self._saved(self._shown.strip())

    def hideEvent(self, event: QHideEvent) -> None:
        self.save()


class AxesFields(QWidget):
    """Three sizes. `saved` gets a function from the stored axes to the new, which may refuse the text."""

    def __init__(
        self, name: str, captions: tuple[str, str, str], saved: Callable[[Callable[[Axes], Axes]], object]
    ) -> None:
        super().__init__()

        def line(axis: str, caption: str) -> Line:
            return Line(
                f"{name}: {caption}, mm",
                lambda text: saved(lambda axes: replace(axes, **{axis: parse_mm(text)})),
            )

        self.lines = [line(axis.name, caption) for axis, caption in zip(fields(Axes), captions, strict=True)]
        pairs = zip(captions, self.lines, strict=True)
        self.setLayout(
            row(*(column(label(f"{text}, mm", "muted", wrap=False), each, spacing=2) for text, each in pairs))
        )

    def show_value(self, typed: Axes, measured: Axes | None = None) -> None:
        """Show the typed sizes, and the measured ones faintly where none is typed."""
        for line, own, seen in zip(self.lines, typed.values, (measured or Axes()).values, strict=True):
            line.show_value(format_mm(own))
            line.setPlaceholderText(format_mm(seen))


class Prose(QPlainTextEdit):
    """Saves after a pause in typing, and on losing the focus or leaving the screen."""

    def __init__(self, name: str, saved: Callable[[str], object], lines: int) -> None:
        super().__init__()
        self._saved, self._shown = saved, ""
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 22)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._paused)
        self.textChanged.connect(self._pause.start)

    def show_value(self, text: str) -> None:
        if self.toPlainText() == self._shown and text != self._shown.strip():
            self._shown = text
            self.setPlainText(text)

    def save(self) -> None:
        if self.toPlainText() != self._shown:
            self._shown = self.toPlainText()
            self._saved(self._shown.strip())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.save()
        super().focusOutEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.save()

    def _paused(self) -> None:
        if self.toPlainText().strip():  # emptied to be rewritten: do not bring the generated text back yet
            self.save()


class OwnWords(QWidget):
    """Generated text that the clinician may rewrite. `saved` gets their text, or "", and what it replaces."""

    def __init__(self, name: str, saved: Callable[[str, str], object], lines: int) -> None:
        super().__init__()
        self._own, self._generated = "", ""
        self.editor = Prose(
            name, lambda text: saved("" if text == self._generated else text, self._generated), lines
        )
        self._warning = label(role="warning")
        self._keep = button("Keep my text", lambda: saved(self._own, self._generated), "link")
        self._reset = button("Use the generated text", lambda: saved("", ""), "link")
        self.setLayout(
            column(self.editor, self._warning, row(self._reset, self._keep, None, spacing=14), spacing=3)
        )

    def show_value(self, own: str, generated: str, outdated: bool) -> None:
        self._own, self._generated = own, generated
        self.editor.show_value(own or generated)
        self._warning.setText(f"The findings have changed since you wrote this. They now give: {generated}")
        self._warning.setVisible(outdated)
        self._keep.setVisible(outdated)
        self._reset.setVisible(bool(own))
