"""The thyroid seen from the front, so the patient's right is on the left. Paths are in `WIDTH` x `HEIGHT`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QTransform

from thyroview.findings.exam import Nodule, Pole, Side

WIDTH, HEIGHT = 132, 100
Site = tuple[Side, Pole | None]
_BANDS = {Pole.UPPER: (0, 37), Pole.MIDDLE: (37, 65), Pole.LOWER: (65, HEIGHT)}
_RIGHT_CENTRES = {Pole.UPPER: (34, 25), Pole.MIDDLE: (33, 51), Pole.LOWER: (37, 79), None: (33, 51)}
_MARKER = 7.0


@dataclass(frozen=True)
class DiagramColours:
    gland: QColor
    line: QColor
    text: QColor
    marker: QColor
    marker_text: QColor


@cache
def regions() -> dict[Site, QPainterPath]:
    """Return the seven parts that a nodule can be placed in."""
    lobe = QPainterPath(QPointF(33, 3))
    lobe.cubicTo(42, 3, 46, 24, 50, 42)
    lobe.cubicTo(51, 49, 53, 54, 55, 56)
    lobe.lineTo(55, 84)
    lobe.cubicTo(50, 88, 46, 97, 36, 97)
    lobe.cubicTo(20, 97, 13, 78, 14, 56)
    lobe.cubicTo(15, 34, 23, 3, 33, 3)
    isthmus = QPainterPath(QPointF(55, 56))
    isthmus.cubicTo(60, 61, WIDTH - 60, 61, WIDTH - 55, 56)
    isthmus.lineTo(WIDTH - 55, 84)
    isthmus.cubicTo(WIDTH - 61, 80, 61, 80, 55, 84)
    isthmus.closeSubpath()
    parts: dict[Site, QPainterPath] = {(Side.ISTHMUS, None): isthmus}
    # Qt flattens curves when it cuts a path, so the cut is made at a larger scale.
    large = QTransform.fromScale(10, 10).map(lobe)
    for pole, (top, bottom) in _BANDS.items():
        band = QPainterPath()
        band.addRect(0, top * 10, WIDTH * 10, (bottom - top) * 10)
        parts[Side.RIGHT, pole] = QTransform.fromScale(0.1, 0.1).map(large.intersected(band))
        parts[Side.LEFT, pole] = QTransform(-1, 0, 0, 1, WIDTH, 0).map(parts[Side.RIGHT, pole])
    return parts


def site_at(point: QPointF) -> Site | None:
    return next((site for site, path in regions().items() if path.contains(point)), None)


def paint_gland(painter: QPainter, colours: DiagramColours) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colours.line, 0.5))
    for top in range(22, 95, 9):  # the trachea's rings
        painter.drawRoundedRect(QRectF(WIDTH / 2 - 10, top, 20, 5), 2.5, 2.5)
    painter.setPen(QPen(colours.line, 0.8))
    painter.setBrush(colours.gland)
    for path in regions().values():
        painter.drawPath(path)
    _text(painter, QRectF(0, 0, 16, 16), "R", colours.text, 11)
    _text(painter, QRectF(WIDTH - 16, 0, 16, 16), "L", colours.text, 11)


def paint_nodules(painter: QPainter, nodules: Iterable[Nodule], colours: DiagramColours) -> None:
    """Number each nodule in its part: with no pole, beside its lobe, and with no side, not at all."""
    sites: dict[Site, list[Nodule]] = {}
    for nodule in nodules:
        if nodule.side:
            sites.setdefault((nodule.side, None if nodule.side is Side.ISTHMUS else nodule.pole), []).append(
                nodule
            )
    for (side, pole), group in sites.items():
        x, y = (WIDTH // 2, 70) if side is Side.ISTHMUS else _RIGHT_CENTRES[pole]
        beside = pole is None and side is not Side.ISTHMUS
        x = 7 if beside else x
        radius = min(_MARKER, 16 / len(group))
        for place, nodule in enumerate(group):
            offset = (2 * place + 1 - len(group)) * radius
            centre = QPointF(WIDTH - x if side is Side.LEFT else x, y)
            centre += QPointF(0, offset) if beside else QPointF(offset, 0)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colours.marker)
            painter.drawEllipse(centre, radius - 0.3, radius - 0.3)
            box = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
            _text(painter, box, str(nodule.number), colours.marker_text, max(round(radius * 1.25), 1))


def _text(painter: QPainter, box: QRectF, text: str, colour: QColor, size: int) -> None:
    font = QFont()
    font.setPixelSize(size)
    font.setBold(True)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.setFont(font)
    painter.setPen(colour)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)
