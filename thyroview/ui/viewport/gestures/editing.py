"""Gestures that change what is there: drag a handle, pull a line, move a mark."""

from dataclasses import replace

import numpy as np

from thyroview.findings.answer import Answer
from thyroview.findings.marks import Arrow, Form, Outline, Ruler, Text
from thyroview.geometry import Point, Points, as_points
from thyroview.render.scene import Item
from thyroview.ui.viewport.figures import Figure, distances, gaps_to_line
from thyroview.ui.viewport.gestures.base import At, Gesture
from thyroview.ui.viewport.gestures.notes import note_item
from thyroview.ui.viewport.sheet import REACH, Sheet, Target


def handle_at(sheet: Sheet, target: Target, at: At) -> int | None:
    gaps = distances(sheet.view().to_device(sheet.handles(target)), at.device)
    return int(gaps.argmin()) if len(gaps) and gaps.min() <= REACH else None


class _Drag(Gesture):
    """Works from the pointer's travel, so that what is grabbed a little off centre does not jump."""

    def __init__(self, sheet: Sheet, at: At, target: Target) -> None:
        super().__init__(sheet, at)
        self.target = target
        self.handle = handle_at(sheet, target, at)
        sheet.state.pick(target)

    def move(self, at: At) -> None:
        super().move(at)
        # A handle answers at once: a measurement is often corrected by a pixel or two.
        self.dragged = self.dragged or (
            self.handle is not None and not self.near(self.start.point, at.point, 1.5)
        )
        self.replaces = self.target if self.dragged else None

    def carried(self, point: Point | Points) -> Point:
        x, y = (np.asarray(point) + self.now.point - np.array(self.start.point)).tolist()
        return self.sheet.clamped((x, y))

    def shift_inside(self, points: Points) -> Points:
        """Return the pointer's travel, shortened to keep `points` on the frame."""
        last = np.array([self.sheet.frame.width - 1, self.sheet.frame.height - 1])
        least, most = np.minimum(-points.min(axis=0), 0), np.maximum(last - points.max(axis=0), 0)
        return as_points(np.clip(np.subtract(self.now.point, self.start.point), least, most))


class DragOutline(_Drag):
    """By a handle or its line it bends; from inside it moves. Pulling a curve's line adds a point."""

    def __init__(self, sheet: Sheet, at: At, target: Outline | Answer) -> None:
        super().__init__(sheet, at, target)
        self._outline, self._figure, self._zoom = target, sheet.figure(target), sheet.view().zoom
        rigid = self._figure.form in (Form.BOX, Form.ELLIPSE)
        self._on_line = not rigid and sheet.gap(target, at.point) <= REACH

    @property
    def figure(self) -> Figure:
        old, zoom = self._figure, self._zoom
        if self.handle is not None:
            to = self.carried(old.handles(zoom)[self.handle])
            return old.with_handle(self.handle, to, zoom, self.sheet.frame.pixel_aspect)
        if not self._on_line:
            return old.moved(self.shift_inside(old.points))
        if old.knots is None:
            return old.pulled(self.start.point, self.now.point, zoom)
        span = int(gaps_to_line(old.points, self.start.point).argmin()) * len(old.knots) // len(old.points)
        return Figure.curve(np.insert(old.knots, span + 1, self.now.point, axis=0))

    def finish(self) -> None:
        if self.dragged and not self.sheet.is_speck((figure := self.figure).points):
            self.sheet.save_outline(figure, self._outline)

    def items(self) -> list[Item]:
        return self.measured(self.figure) if self.dragged else []


class DragNote(_Drag):
    def __init__(self, sheet: Sheet, at: At, target: Ruler | Arrow | Text) -> None:
        super().__init__(sheet, at, target)
        self._note = target

    @property
    def note(self) -> Ruler | Arrow | Text:
        old = self._note
        if isinstance(old, Text):
            return replace(old, position=self.carried(old.position))
        if self.handle is None:
            ends = as_points([old.start, old.end])
            (x0, y0), (x1, y1) = (ends + self.shift_inside(ends)).tolist()
            return replace(old, start=(x0, y0), end=(x1, y1))
        if self.handle == 0:
            return replace(old, start=self.carried(old.start))
        return replace(old, end=self.carried(old.end))

    def finish(self) -> None:
        if self.dragged:
            self.sheet.save_note(self.note)

    def items(self) -> list[Item]:
        return [note_item(self.note, self.sheet.frame)] if self.dragged else []


def grab(sheet: Sheet, at: At, target: Target) -> Gesture:
    if isinstance(target, Outline | Answer):
        return DragOutline(sheet, at, target)
    return DragNote(sheet, at, target)
