"""Rows of small toggle buttons, on which an answer takes one click and none is ticked beforehand."""

from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from thyroview.ui.widgets import column, row, tooltip

T = TypeVar("T")
_ROW_LETTERS = 39
"""About how many letters, padding included, fit across a card."""


class Chip(QPushButton):
    def __init__(self, text: str, meaning: str) -> None:
        super().__init__(text)
        self.setCheckable(True)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setProperty("role", "chip")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setToolTip(tooltip(meaning))
        self.setAccessibleName(meaning)


class Chips(QWidget, Generic[T]):
    """Reports the value of a chip that was clicked; what is ticked is set from outside by `show_ticked`."""

    def __init__(self, name: str, options: Mapping[T, str], clicked: Callable[[T], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.chips: dict[T, Chip] = {}
        rows, letters = [row(spacing=3)], 0
        for value, text in options.items():
            meaning = value if isinstance(value, str) else text
            self.chips[value] = chip = Chip(text, f"{name}: {meaning}")
            chip.clicked.connect(lambda _=False, value=value: clicked(value))
            if (letters := letters + len(text) + 2) > _ROW_LETTERS:
                rows.append(row(spacing=3))
                letters = len(text) + 2
            rows[-1].addWidget(chip, len(text) + 3)
        self.setLayout(column(*rows, spacing=3))

    def show_ticked(self, values: Collection[T | None]) -> None:
        for value, chip in self.chips.items():
            chip.setChecked(value in values)


class Choice(Chips[T]):
    """One answer or none. A second click takes the answer back."""

    def __init__(self, name: str, options: Mapping[T, str], chosen: Callable[[T | None], object]) -> None:
        super().__init__(
            name, options, lambda value: chosen(value if self.chips[value].isChecked() else None)
        )

    def show_value(self, value: T | None) -> None:
        self.show_ticked([value])


def yes_or_no(name: str, chosen: Callable[[bool | None], object]) -> Choice[bool]:
    return Choice(name, {False: "No", True: "Yes"}, chosen)
