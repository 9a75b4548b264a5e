"""What stands around the image: corner text, orientation, scale bar, legend and stamps."""

import math
from itertools import zip_longest

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QLinearGradient

from thyroview.geometry import as_points
from thyroview.render.colours import BACKGROUND, TEXT, WARNING, Colour, heat_colours
from thyroview.render.pen import Pen, elided, line_height, plate_size, polygon, qcolour, text_width
from thyroview.render.scene import Heatmap, HotRegion, LegendEntry, Scene
from thyroview.render.view import View

HEAT_LEGEND = "Where the model looked, not a border"
STAMP = "UNREVIEWED"
_INSET = 10


def paint_margins(pen: Pen, scene: Scene, view: View) -> None:
    inset, row = _INSET * pen.scale, line_height(pen.scale)
    corners, bottom, right = scene.corners, view.height - inset, view.width - inset
    for lefts, rights, top, step in (
        (corners.top_left, corners.top_right, inset, row),
        (corners.bottom_left[::-1], corners.bottom_right[::-1], bottom - row, -row),
    ):
        for number, lines in enumerate(zip_longest(lefts, rights, fillvalue="")):
            _line_pair(pen, lines, inset, right, top + number * step, bool(scene.letters) and not number)
    _letters(pen, scene, view)
    paint_legend(pen, scene, inset, right, bottom - row * (len(corners.bottom_left) + 0.3))
    if scene.mm_per_column:
        floor = bottom - row * (len(corners.bottom_right) + 0.5)
        paint_scale_bar(pen, view.zoom / scene.mm_per_column, view.width / 5, right, floor)
    if scene.unreviewed:
        left = right - plate_size([STAMP], pen.scale).width()
        pen.plate(QPointF(left, inset + row * len(corners.top_right)), [STAMP], WARNING, framed=True)


def _line_pair(
    pen: Pen, lines: tuple[str, str], left: float, right: float, top: float, lettered: bool
) -> None:
    """Paint a line in each corner. In a narrow view the left one, which names the patient, is the last to be cut."""
    unit, gap = pen.scale, _INSET * pen.scale
    room = (right - left) / 2 - gap if lettered else right - left
    first = elided(lines[0], room, unit)
    second = elided(lines[1], min(room, right - left - text_width(first, unit) - gap), unit)
    for line, x in ((first, left), (second, right - text_width(second, unit))):
        if line:
            area = QRectF(x - 3 * unit, top, text_width(line, unit) + 6 * unit, line_height(unit))
            pen.painter.fillRect(area, qcolour(BACKGROUND, 0.72))  # the scanner's own text may lie beneath
            pen.text(x, top, line, shadow=False)


def _letters(pen: Pen, scene: Scene, view: View) -> None:
    inset = _INSET * pen.scale
    if scene.letters:
        for letter, (across, down) in zip(
            scene.letters, [(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)], strict=True
        ):
            x = inset + across * (view.width - 2 * inset - text_width(letter, pen.scale, True))
            top = inset + down * (view.height - 2 * inset - line_height(pen.scale))
            pen.text(x, top, letter, bold=True)


def scale_bar_mm(units_per_mm: float, room: float) -> float:
    """Return the longest of 1, 2, 5, 10, 20... mm that fits in `room`."""
    longest = room / units_per_mm
    decade = 10.0 ** math.floor(math.log10(longest))
    return decade * max(step for step in (1, 2, 5) if step == 1 or step * decade <= longest)


def paint_scale_bar(pen: Pen, units_per_mm: float, room: float, right: float, floor: float) -> None:
    if room <= 0:
        return
    mm = scale_bar_mm(units_per_mm, min(room, 220 * pen.scale))
    left, tick = right - mm * units_per_mm, floor - 5 * pen.scale
    pen.stroke(polygon(as_points([(left, tick), (left, floor), (right, floor), (right, tick)])), TEXT, 1.2)
    label = f"{mm:g} mm"
    pen.text((left + right - text_width(label, pen.scale)) / 2, floor - 19 * pen.scale, label)


def legend_rows(scene: Scene) -> list[tuple[Colour | None, str]]:
    """Return each colour once with its words. None stands for the heatmap's range of colours."""
    entries = dict.fromkeys(item for item in scene.items if isinstance(item, LegendEntry))
    rows: list[tuple[Colour | None, str]] = [(entry.colour, entry.text) for entry in entries]
    if scene.opacity > 0 and any(isinstance(item, Heatmap | HotRegion) for item in scene.items):
        rows.append((None, HEAT_LEGEND))
    return rows


def paint_swatch(pen: Pen, colour: Colour | None, x: float, top: float) -> None:
    """Draw the key for one line of text, which follows it 28 units to the right."""
    swatch = QRectF(x, top + 4 * pen.scale, 22 * pen.scale, 8 * pen.scale)
    pen.fill(colour or TEXT)
    if colour is None:
        gradient, stops = QLinearGradient(swatch.topLeft(), swatch.topRight()), np.linspace(0, 1, 5)
        for stop, rgb in zip(stops.tolist(), heat_colours(stops).tolist(), strict=True):
            gradient.setColorAt(stop, qcolour(Colour(*rgb)))
        pen.painter.setBrush(gradient)
    pen.painter.drawRoundedRect(swatch, 2 * pen.scale, 2 * pen.scale)


def paint_legend(pen: Pen, scene: Scene, left: float, right: float, floor: float) -> None:
    unit, row = pen.scale, line_height(pen.scale)
    rows = [(colour, elided(text, right - left - 42 * unit, unit)) for colour, text in legend_rows(scene)]
    if not rows:
        return
    top = floor - len(rows) * row - 8 * unit
    pen.backing(QRectF(left, top, max(text_width(text, unit) for _, text in rows) + 42 * unit, floor - top))
    for index, (colour, text) in enumerate(rows):
        y = top + 4 * unit + index * row
        paint_swatch(pen, colour, left + 7 * unit, y)
        pen.text(left + 35 * unit, y, text, shadow=False)
