"""The strip under an exported picture. Its words stay off the image, so that they hide no anatomy."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QTextLayout

from thyroview.render.colours import MUTED, PLATE, TEXT, WARNING, Colour
from thyroview.render.margins import STAMP, legend_rows, paint_scale_bar, paint_swatch
from thyroview.render.pen import Pen, font, line_height, plate_size, qcolour
from thyroview.render.scene import NOTICE, Scene

_INSET = 10
_RIGHT_COLUMN = 116


@dataclass(frozen=True)
class _Row:
    text: str
    colour: Colour = TEXT
    indented: bool = False
    swatch: tuple[Colour | None, ...] = ()


class Footer:
    """The scene's legend, `notes`, the notice, the unreviewed stamp and the scale bar, wrapped to `width`."""

    def __init__(self, scene: Scene, notes: Sequence[str], width: float, scale: float) -> None:
        self._scene, self._width, self._scale = scene, width, scale
        room = width - (2 * _INSET + _RIGHT_COLUMN) * scale
        self._rows = [
            _Row(line, indented=True, swatch=() if number else (colour,))
            for colour, text in legend_rows(scene)
            for number, line in enumerate(_wrapped(text, room - 28 * scale, scale))
        ]
        self._rows += [_Row(line, MUTED) for note in (*notes, NOTICE) for line in _wrapped(note, room, scale)]
        rows = max(len(self._rows), 3.2 if scene.unreviewed else 1.6)
        self.height = round(rows * line_height(scale) + 14 * scale)

    def paint(self, painter: QPainter, area: QRectF, zoom: float) -> None:
        """Fill `area`. `zoom` is that of the picture that the scale bar is for."""
        pen, scale = Pen(painter, self._scale), self._scale
        painter.fillRect(area, qcolour(PLATE))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        left, top, right = area.left() + _INSET * scale, area.top() + 7 * scale, area.right() - _INSET * scale
        for number, row in enumerate(self._rows):
            y = top + number * line_height(scale)
            for colour in row.swatch:
                paint_swatch(pen, colour, left, y)
            pen.text(left + 28 * scale * row.indented, y, row.text, row.colour)
        if self._scene.unreviewed:
            pen.plate(QPointF(right - plate_size([STAMP], scale).width(), top), [STAMP], WARNING, framed=True)
        if mm := self._scene.mm_per_column:
            paint_scale_bar(pen, zoom / mm, (_RIGHT_COLUMN - 8) * scale, right, area.bottom() - 10 * scale)


def _wrapped(text: str, room: float, scale: float) -> list[str]:
    layout, units, lines = QTextLayout(text, font(scale)), text.encode("utf-16-le"), []
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(room)
        start = 2 * line.textStart()
        lines.append(units[start : start + 2 * line.textLength()].decode("utf-16-le"))
    layout.endLayout()
    return lines
