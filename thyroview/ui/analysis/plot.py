"""Draws a plugin's plot with Qt, which is quick enough to follow a slider."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from thyroview.analysis.panels import Marker, Numbers, PlotPanel, Tone
from thyroview.ui.theme import colour

Values = NDArray[np.float64]
_CENTRED = Qt.AlignmentFlag.AlignCenter
_LINE = 15


def finite(numbers: Numbers) -> Values:
    values = np.asarray(numbers, dtype=float).ravel()
    return np.extract(np.isfinite(values), values)


def span(*groups: Numbers) -> tuple[float, float]:
    """Return a range a little wider than all the values."""
    values = np.concatenate([finite(group) for group in groups] or [np.zeros(0)])
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    margin = (high - low) * 0.06 or 0.5
    return float(low - margin), float(high + margin)


def ticks(low: float, high: float) -> list[float]:
    """Return at most six round values within the range."""
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= 5)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def violin_profile(samples: Values) -> tuple[Values, Values]:
    """Return heights, and a Gaussian density estimate at each with its peak at 1 (Scott's bandwidth)."""
    heights = np.linspace(samples.min(), samples.max(), 48)
    bandwidth = samples.std() * samples.size**-0.2 or 1.0
    density = np.exp(-0.5 * ((heights[:, None] - samples) / bandwidth) ** 2).sum(axis=1)
    return heights, density / density.max()


class Plot(QWidget):
    def __init__(self, panel: PlotPanel, tones: dict[Tone, QColor]) -> None:
        super().__init__()
        self._panel = panel
        self._tones = tones
        xs = [marker.x for marker in panel.markers if marker.x is not None]
        ys = [marker.y for marker in panel.markers if marker.y is not None]
        self._x = (
            (-0.5, len(panel.violins) - 0.5) if panel.violins else span(xs, *(c.x for c in panel.curves))
        )
        self._y = span(ys, *(c.y for c in panel.curves), *(violin.samples for violin in panel.violins))
        self._has_x = bool(xs or panel.curves)
        self._has_y = bool(ys or panel.curves or panel.violins)
        self._legend = [(part.label, part.tone) for part in panel.curves if part.label]
        self.setFixedHeight((170 if self._has_y else 100) + _LINE * len(self._legend))
        self.setMinimumWidth(200)
        self.setAccessibleName(panel.title)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            self._paint_axes(painter)
            for place, violin in enumerate(self._panel.violins):
                self._paint_violin(painter, place, finite(violin.samples), self._tones[violin.tone])
            for curve in self._panel.curves:
                painter.setPen(QPen(self._tones[curve.tone], 1.8))
                pairs = zip(curve.x, curve.y, strict=False)
                painter.drawPolyline([self._at(x, y) for x, y in pairs if math.isfinite(x + y)])
            for place, marker in enumerate(self._panel.markers):
                self._paint_marker(painter, place, marker)
            for place, (name, tone) in enumerate(self._legend, 1):
                painter.setPen(self._tones[tone])
                painter.drawText(QPointF(self._area().left(), place * _LINE - 4), f"— {name}")

    def _area(self) -> QRectF:
        left = (46 if self._panel.y_label else 34) if self._has_y else 8
        bottom = _LINE * (2 if self._panel.x_label else 1) + 4
        return QRectF(self.rect()).adjusted(left, 4 + _LINE * len(self._legend), -8, -bottom)

    def _at(self, x: float, y: float) -> QPointF:
        area = self._area()
        across = (x - self._x[0]) / (self._x[1] - self._x[0])
        up = (y - self._y[0]) / (self._y[1] - self._y[0])
        return QPointF(area.left() + across * area.width(), area.bottom() - up * area.height())

    def _paint_axes(self, painter: QPainter) -> None:
        area = self._area()
        painter.fillRect(area, colour("base"))
        painter.setPen(colour("muted"))
        for value in ticks(*self._y) if self._has_y else ():
            y = self._at(0, value).y()
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), colour("raised"))
            beside = QRectF(0, y - _LINE / 2, area.left() - 4, _LINE)
            painter.drawText(beside, Qt.AlignmentFlag.AlignRight, f"{value:.3g}")
        names: list[tuple[float, str]] = [(place, v.label) for place, v in enumerate(self._panel.violins)]
        for value, name in names or [(value, f"{value:.3g}") for value in ticks(*self._x) if self._has_x]:
            painter.drawText(
                QRectF(self._at(value, 0).x() - 70, area.bottom() + 2, 140, _LINE), _CENTRED, name
            )
        below = QRectF(area.left(), area.bottom() + _LINE + 2, area.width(), _LINE)
        painter.drawText(below, _CENTRED, self._panel.x_label)
        painter.rotate(-90)
        painter.drawText(QRectF(-self.height(), 0, self.height(), _LINE), _CENTRED, self._panel.y_label)
        painter.resetTransform()

    def _paint_violin(self, painter: QPainter, place: int, samples: Values, shade: QColor) -> None:
        if not samples.size:
            return
        profile = list(zip(*violin_profile(samples), strict=True))
        right = [self._at(place + 0.38 * width, height) for height, width in profile]
        left = [self._at(place - 0.38 * width, height) for height, width in reversed(profile)]
        painter.setPen(shade)
        painter.setBrush(QColor(shade.red(), shade.green(), shade.blue(), 80))
        painter.drawPolygon(QPolygonF(right + left))
        median = float(np.median(samples))
        painter.drawLine(self._at(place - 0.15, median), self._at(place + 0.15, median))

    def _paint_marker(self, painter: QPainter, place: int, marker: Marker) -> None:
        area, shade = self._area(), self._tones[marker.tone]
        anchor = self._at(marker.x or 0, marker.y or 0)
        painter.setPen(QPen(shade, 1.2, Qt.PenStyle.DashLine))
        if marker.y is None:
            painter.drawLine(QPointF(anchor.x(), area.top()), QPointF(anchor.x(), area.bottom()))
            anchor.setY(area.top() + _LINE * (place % 4 + 1))  # Staggered, so that close labels stay legible.
        elif marker.x is None:
            painter.drawLine(QPointF(area.left(), anchor.y()), QPointF(area.right(), anchor.y()))
            anchor.setX(area.left())
        else:
            painter.setPen(shade)
            painter.setBrush(shade)
            painter.drawEllipse(anchor, 3.5, 3.5)
        width = painter.fontMetrics().horizontalAdvance(marker.label)
        x = anchor.x() + 5 if anchor.x() + 5 + width < area.right() else anchor.x() - 5 - width
        y = anchor.y() - 4 if anchor.y() - _LINE >= area.top() else anchor.y() + 12
        painter.drawText(QPointF(max(x, area.left()), y), marker.label)
