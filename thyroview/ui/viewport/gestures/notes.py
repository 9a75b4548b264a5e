"""Gestures for rulers, arrows, text and the manual calibration."""

import re
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings.marks import Arrow, Ruler, Text
from thyroview.findings.measure import ruler_label
from thyroview.geometry import Point
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.frame import Frame
from thyroview.render.colours import WARNING
from thyroview.render.scene import Caliper, Item, Note, Pointer
from thyroview.ui.viewport.gestures.base import At, Gesture
from thyroview.ui.viewport.sheet import Sheet
from thyroview.ui.viewport.tools import CLICK_TRAVEL

LONGEST_TEXT = 200
_LENGTH = re.compile(r"(\d+(?:[.,]\d{0,2})?|[.,]\d{1,2})\s*(mm|cm)?", re.IGNORECASE)


def note_item(note: Ruler | Arrow | Text, frame: Frame) -> Item:
    if isinstance(note, Ruler):
        return Caliper(note.start, note.end, ruler_label(frame, note.start, note.end))
    return Pointer(note.start, note.end) if isinstance(note, Arrow) else Note(note.position, note.text)


class _Segment(Gesture):
    """A drag, or a click at each end."""

    @property
    def has_length(self) -> bool:
        return not self.near(self.start.point, self.now.point, CLICK_TRAVEL)

    def release(self, at: At) -> bool:
        return self.has_length


class _Pointing(_Segment):
    kind: type[Ruler | Arrow]

    @property
    def note(self) -> Ruler | Arrow:
        return self.kind(self.sheet.frame.key, self.start.point, self.now.point)

    def finish(self) -> None:
        if self.has_length:
            self.sheet.save_note(self.note)

    def items(self) -> list[Item]:
        return [note_item(self.note, self.sheet.frame)]


class Measure(_Pointing):
    kind = Ruler


class PointOut(_Pointing):
    kind = Arrow


class _Entry(QLineEdit):
    """A field on the image. Enter and Esc pass through it to the canvas, which ends the gesture."""

    def __init__(self, canvas: QWidget, placeholder: str) -> None:
        super().__init__(canvas, placeholderText=placeholder, maxLength=LONGEST_TEXT)
        self.setAccessibleName(placeholder)
        self.resize(220, self.sizeHint().height())
        self._canvas = canvas

    def open_at(self, device: Point) -> None:
        x = min(max(round(device[0]), 0), self._canvas.width() - self.width())
        self.move(x, min(max(round(device[1]), 0), self._canvas.height() - self.height()))
        self.show()
        self.setFocus()

    def dismiss(self) -> None:
        if self.hasFocus():
            self._canvas.setFocus()
        self.hide()
        self.deleteLater()


class Write(Gesture):
    """Type a new text, or change one. A click elsewhere keeps it, as Enter does."""

    def __init__(self, sheet: Sheet, at: At, canvas: QWidget) -> None:
        super().__init__(sheet, at)
        under = sheet.target_at(at.point)
        self._old = self.replaces = under if isinstance(under, Text) else None
        self._note = self._old or Text(sheet.frame.key, at.point, "")
        self._entry = _Entry(canvas, "Type, then Enter")
        self._entry.setText(self._note.text)
        self._entry.open_at(tuple(sheet.view().to_device(self._note.position).tolist()))
        self._clicked_away = False

    def press(self, at: At) -> None:
        self._clicked_away = True

    def release(self, at: At) -> bool:
        return self._clicked_away

    @property
    def worth_keeping(self) -> bool:
        return True

    def finish(self) -> None:
        if text := self._entry.text().strip():
            self.sheet.save_note(replace(self._note, text=text))
        elif self._old:
            self.sheet.state.casebook.remove(self.sheet.series, self._old)

    def close(self) -> None:
        self._entry.dismiss()


class Calibrate(_Segment):
    """Two clicks, then their true distance. The field starts empty: no stray Enter may set a scale."""

    correctable = True

    def __init__(self, sheet: Sheet, at: At, canvas: QWidget) -> None:
        super().__init__(sheet, at)
        self._entry = _Entry(canvas, "Length in mm, then Enter")

    def move(self, at: At) -> None:
        if self._entry.isHidden():
            super().move(at)

    def release(self, at: At) -> bool:
        if self.has_length:
            x, y = self.sheet.view().to_device(self.now.point).tolist()
            self._entry.open_at((x + 12, y + 12))
        return False

    def finish(self) -> None:
        if (typed := _LENGTH.fullmatch(self._entry.text().strip())) is None:
            raise ThyroViewError("Click both ends, then type their distance, such as 10 or 1 cm.")
        millimetres = float(typed[1].replace(",", ".")) * (10 if (typed[2] or "").lower() == "cm" else 1)
        sheet = self.sheet
        scale = Calibration.manual(self.start.point, self.now.point, millimetres, sheet.frame.pixel_aspect)
        sheet.state.casebook.calibrate(sheet.series, sheet.frame, scale)

    def close(self) -> None:
        self._entry.dismiss()

    def items(self) -> list[Item]:
        return [Caliper(self.start.point, self.now.point, colour=WARNING)]
