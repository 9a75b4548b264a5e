"""The blinded window. It is given the study's blanked pictures, and never the true classes."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QDialog, QProgressBar, QRadioButton, QWidget

from thyroview.errors import ThyroViewError
from thyroview.export.screenshot import model_notes
from thyroview.geometry import box_points
from thyroview.imaging.frame import Frame
from thyroview.reader_study.sitting import Sitting
from thyroview.reader_study.study import BlindCase
from thyroview.render.builders import finding_colour, finding_items, finding_words
from thyroview.render.colours import MUTED
from thyroview.render.scene import Item, LegendEntry, Scene, Shape
from thyroview.ui.viewport.canvas import Canvas
from thyroview.ui.widgets import button, column, label, menu_text, row, rule

_HINTS = "Drag: window/level\nRight drag, Ctrl+wheel: zoom\nMiddle or Shift drag: pan\nF: fit"


class BlindCanvas(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.items: tuple[Item, ...] = ()
        self.mm_per_column: float | None = None

    def scene(self) -> Scene:
        if self.frame is None:
            return Scene()
        return replace(super().scene(), items=self.items, mm_per_column=self.mm_per_column)


class ReadingWindow(QDialog):
    """A class is chosen and then confirmed, so that no key pressed twice answers a picture unseen."""

    leaving = Signal()
    """Sent while it is still open, so that another window can show before this last one closes."""

    def __init__(self, sitting: Sitting) -> None:
        super().__init__()
        self.sitting = sitting
        self._case: BlindCase | None = None
        self._asked_at = 0.0
        self.canvas = BlindCanvas()
        self.place, self.prompt = label(role="title"), label()
        self.verdict, self.caveat, self.problem = (
            label(role="title"),
            label(role="muted"),
            label(role="error"),
        )
        self.progress = QProgressBar(maximum=sitting.study.design.count, textVisible=False)
        self.overlays = QCheckBox("Overlays  (H)")
        self.overlays.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.overlays.toggled.connect(self._lay_overlays)
        self.choices = QButtonGroup(self)
        for number, name in enumerate(sitting.study.design.model.classes):
            choice = QRadioButton(f"{menu_text(name[:1].upper() + name[1:])}  ({number + 1})")
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choice.setStyleSheet("font-size: 15px; padding: 6px 0")
            self.choices.addButton(choice, number)
        self.choices.idToggled.connect(self._enable)
        self.confirm = button("Confirm  (Enter)", self._confirm, "primary")
        side = QWidget()
        side.setFixedWidth(290)
        question = (
            self.place,
            self.progress,
            self.prompt,
            *self.choices.buttons(),
            self.confirm,
            self.problem,
        )
        rest = (self.overlays, label(_HINTS, "muted"), button("Leave  (Esc)", self.reject))
        side.setLayout(
            column(*question, rule(), self.verdict, self.caveat, None, *rest, spacing=10, margin=16)
        )
        self.setLayout(row(self.canvas, side, spacing=0))
        commands: dict[str, Callable[[], object]] = {
            "1": partial(self._choose, 0),
            "2": partial(self._choose, 1),
            "Return": self._confirm,
            "Enter": self._confirm,
            "H": self.overlays.toggle,
            "F": self.canvas.fit,
        }
        for keys, run in commands.items():
            QShortcut(QKeySequence(keys), self, run).setAutoRepeat(False)
        self.setWindowTitle("Reader study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._next_case()

    def done(self, result: int) -> None:
        self.leaving.emit()
        super().done(result)

    def _next_case(self) -> None:
        reading = self.sitting.reading
        self.canvas.reset()
        self._case = None
        self.progress.setValue(reading.cases_done)
        if reading.finished:
            self.place.setText("Finished")
            self.canvas.show_message(f"All {len(reading.order)} cases are read, and the answers are saved.")
        else:
            self.place.setText(f"Case {reading.cases_done + 1} of {len(reading.order)}")
            try:
                self._case = case = self.sitting.study.case(self.sitting.case_index)
            except ThyroViewError as error:
                self.canvas.show_message(f"This case cannot be shown.\n{error}")
            else:
                self.canvas.mm_per_column = case.mm_per_column
                self.canvas.show_frame(replace(Frame.from_array(case.pixels), pixel_aspect=case.pixel_aspect))
        self._ask()

    def _ask(self) -> None:
        case, aided = self._case, self.sitting.aided
        self.choices.setExclusive(False)
        for choice in self.choices.buttons():
            choice.setChecked(False)
            choice.setEnabled(case is not None)
        self.choices.setExclusive(True)
        what = "the nodule in the box" if case and case.subject else "this image"
        prompt = f"Now with the model’s help: {what} is" if aided else f"On your own: {what} is"
        self.prompt.setText(prompt if case else "")
        finding = case.finding if case and aided else None
        self.verdict.setText(
            finding_words(finding) if finding else "The model found no nodule" if case and aided else ""
        )
        self.verdict.setStyleSheet(f"color: {finding_colour(finding).hex}" if finding else "")
        toward = (
            f"The score runs from 0, {finding.stamp.classes[0]}, to 1, {finding.stamp.classes[1]}."
            if finding
            else ""
        )
        self.caveat.setText(" ".join([toward, *model_notes([finding] if finding else [])]))
        self.problem.setText("")
        self.overlays.setChecked(True)
        self._lay_overlays()
        self._enable()
        self._asked_at = time.monotonic()

    def _lay_overlays(self) -> None:
        case, frame, items = self._case, self.canvas.frame, list[Item]()
        if case and frame and self.overlays.isChecked():
            if case.subject:
                items.append(Shape(box_points(case.subject), MUTED, dashed=True))
            for item in finding_items(frame, [case.finding] if case.finding and self.sitting.aided else []):
                if not isinstance(item, LegendEntry):
                    items.append(replace(item, label=(), filled=False) if isinstance(item, Shape) else item)
        self.canvas.items = tuple(items)
        self.canvas.update()

    def _choose(self, number: int) -> None:
        self.choices.button(number).click()

    def _enable(self) -> None:
        self.confirm.setEnabled(self.choices.checkedId() >= 0)

    def _confirm(self) -> None:
        if self.choices.checkedId() < 0:
            return
        try:
            self.sitting.answer(self.choices.checkedId() == 1, time.monotonic() - self._asked_at)
        except ThyroViewError as error:
            self.problem.setText(f"This answer is not saved. {error}")
            return
        if self.sitting.aided:
            self._ask()
        else:
            self._next_case()
