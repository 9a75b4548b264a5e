"""A nodule's size over time: its volume where every visit has one, or else its largest diameter."""

import datetime
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from thyroview.findings.followup import Visit
from thyroview.findings.sizes import describe_volume
from thyroview.ui.theme import colour


class GrowthPlot(QWidget):
    """The size axis starts at zero, so that a small change looks small."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[tuple[datetime.date, float]] = []
        self._volumes = False
        self.setFixedHeight(130)
        self.setAccessibleName("Growth plot")

    def show_visits(self, visits: Sequence[Visit]) -> None:
        sized = [
            (visit.exam.date, visit.sizes) for visit in visits if visit.exam.date and visit.sizes.largest_mm
        ]
        self._volumes = all(sizes.axes.volume_ml for _, sizes in sized)
        self.points = [
            (date, (sizes.axes.volume_ml if self._volumes else sizes.largest_mm) or 0)
            for date, sizes in sized
        ]
        self.setVisible(len({date for date, _ in self.points}) > 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        (first, base), (last, _) = self.points[0], self.points[-1]
        threshold = base * 1.5 if self._volumes else 0
        top = max(threshold, *(value for _, value in self.points))
        area = QRectF(self.rect()).adjusted(10, 36, -10, -20)

        def at(date: datetime.date, value: float) -> QPointF:
            return QPointF(
                area.left() + area.width() * ((date - first) / (last - first)),
                area.bottom() - area.height() * value / top,
            )

        align, whole = Qt.AlignmentFlag, QRectF(self.rect()).adjusted(4, 2, -4, -2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            painter.fillRect(self.rect(), colour("base"))
            painter.setPen(colour("muted"))
            painter.drawText(
                whole, align.AlignTop, "Volume, with +50% dashed" if self._volumes else "Largest diameter"
            )
            painter.drawText(whole, align.AlignBottom, str(first))
            painter.drawText(whole, align.AlignBottom | align.AlignRight, str(last))
            painter.drawLine(area.bottomLeft(), area.bottomRight())
            if threshold:
                painter.setPen(QPen(colour("warning"), 1, Qt.PenStyle.DashLine))
                painter.drawLine(at(first, threshold), at(last, threshold))
            dots = [at(*point) for point in self.points]
            painter.setPen(QPen(colour("accent"), 2))
            painter.setBrush(colour("accent"))
            painter.drawPolyline(dots)
            for dot in dots:
                painter.drawEllipse(dot, 2.5, 2.5)
            painter.setPen(colour("text"))
            for end, side, lift in ((0, align.AlignLeft, -4), (-1, align.AlignRight, 20)):
                value = self.points[end][1]
                line = QRectF(whole.left(), min(dots[end].y() - lift, area.bottom() - 16), whole.width(), 16)
                painter.drawText(line, side, describe_volume(value) if self._volumes else f"{value:.1f} mm")
