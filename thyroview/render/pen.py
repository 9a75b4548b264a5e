"""Lines and text that stay legible on bright and dark tissue alike."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QPolygonF
from shiboken6 import VoidPtr

from thyroview.geometry import Points
from thyroview.render.colours import BACKGROUND, PLATE, TEXT, Colour

TEXT_PIXELS = 12
_FAMILIES = ["Inter", "Segoe UI", "Helvetica Neue", "Noto Sans", "DejaVu Sans"]


@lru_cache(maxsize=256)
def qcolour(colour: Colour, opacity: float = 1.0) -> QColor:
    return QColor(*colour, round(255 * opacity))


def polygon(points: Points) -> QPolygonF:
    """Copy points straight into a polygon's memory, which holds two doubles for each."""
    made = QPolygonF()
    if len(points):
        made.resize(len(points))
        memory: Any = VoidPtr(made.data(), points.size * 8, True)  # type: ignore[call-arg, arg-type]
        np.frombuffer(memory, np.float64)[:] = points.ravel()
    return made


def thinned(line: Points, tolerance: float = 0.12) -> Points:
    """Drop the points of a dense line that move it by less than about `tolerance`: each costs a joint."""
    if len(line) < 32:
        return line
    steps = np.diff(line, axis=0) @ np.array([1, 1j])
    turns, lengths = np.abs(np.angle(steps[1:] * steps[:-1].conj())), np.abs(steps)
    # A chord of length s, over which the line turns by an angle a, misses it by s * a / 8.
    needed = np.sqrt(turns * (lengths[1:] + lengths[:-1]) / (16 * tolerance))
    keep = np.diff(np.cumsum(needed).astype(int), prepend=0) > 0
    keep |= (turns > 0.3) | (np.minimum(lengths[1:], lengths[:-1]) == 0) | (np.arange(len(keep)) % 8 == 0)
    return np.asarray(line[np.concatenate([[True], keep, [True]])])


@lru_cache(maxsize=32)
def font(scale: float, bold: bool = False) -> QFont:
    """Return the font sized in pixels, so that no display's resolution changes an export."""
    face = QFont(_FAMILIES)
    face.setPixelSize(max(round(TEXT_PIXELS * scale), 1))
    face.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    face.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return face


@lru_cache(maxsize=1024)
def text_width(text: str, scale: float, bold: bool = False) -> float:
    return QFontMetricsF(font(scale, bold)).horizontalAdvance(text)


def line_height(scale: float) -> float:
    return 16 * scale


def plate_size(lines: Sequence[str], scale: float) -> QSizeF:
    """Return the size of `Pen.plate`, for placing it or finding it under the pointer."""
    width = max((text_width(line, scale, row == 0) for row, line in enumerate(lines)), default=0)
    return QSizeF(width + 12 * scale, len(lines) * line_height(scale) + 6 * scale)


class Pen:
    """Draws in the painter's own coordinates, with every size multiplied by `scale`."""

    def __init__(self, painter: QPainter, scale: float) -> None:
        self.painter = painter
        self.scale = scale

    def use(self, colour: Colour, width: float, dashed: bool = False, opacity: float = 1.0) -> None:
        pen = QPen(qcolour(colour, opacity), width * self.scale)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        if dashed:
            pen.setDashPattern([7 / width, 4 / width])
        self.painter.setPen(pen)
        self.painter.setBrush(Qt.BrushStyle.NoBrush)

    def stroke(self, line: QPolygonF, colour: Colour, width: float = 1.6, dashed: bool = False) -> None:
        self.use(BACKGROUND, width + 1.6, opacity=0.45)
        self.painter.drawPolyline(line)
        self.use(colour, width, dashed)
        self.painter.drawPolyline(line)

    def fill(self, colour: Colour, opacity: float = 1.0) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(qcolour(colour, opacity))

    def text(
        self, x: float, top: float, text: str, colour: Colour = TEXT, bold: bool = False, shadow: bool = True
    ) -> None:
        """Draw one line of plain text. On a backing it needs no shadow."""
        baseline = QPointF(round(x), round(top + TEXT_PIXELS * self.scale))
        self.painter.setFont(font(self.scale, bold))
        if shadow:
            self.painter.setPen(qcolour(BACKGROUND, 0.9))
            self.painter.drawText(baseline + QPointF(1, 1), text)
        self.painter.setPen(qcolour(colour))
        self.painter.drawText(baseline, text)

    def backing(self, area: QRectF, border: Colour | None = None) -> None:
        self.fill(PLATE, 0.78)
        if border:
            self.painter.setPen(QPen(qcolour(border), self.scale))
        self.painter.drawRoundedRect(area, 4 * self.scale, 4 * self.scale)

    def plate(self, corner: QPointF, lines: Sequence[str], colour: Colour, framed: bool = False) -> None:
        """Draw lines on a dark backing, the first as a title in `colour`."""
        self.backing(QRectF(corner, plate_size(lines, self.scale)), colour if framed else None)
        for row, line in enumerate(lines):
            top = corner.y() + 3 * self.scale + row * line_height(self.scale)
            self.text(
                corner.x() + 6 * self.scale, top, line, TEXT if row else colour, bold=row == 0, shadow=False
            )


def elided(text: str, room: float, scale: float, bold: bool = False) -> str:
    """Shorten a line to fit `room`."""
    if text_width(text, scale, bold) <= room:
        return text
    return QFontMetricsF(font(scale, bold)).elidedText(text, Qt.TextElideMode.ElideRight, room)
