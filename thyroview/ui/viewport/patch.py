"""The patch behind one vote along an outline, shown enlarged while the pointer rests there."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from thyroview.analysis.panels import OutlinePanel
from thyroview.analysis.result import Band
from thyroview.geometry import Box, box_points
from thyroview.render.builders import band_colour
from thyroview.render.colours import Colour
from thyroview.render.painter import paint_content
from thyroview.render.pen import Pen
from thyroview.render.scene import Picture, Scene, Shape
from thyroview.render.view import View
from thyroview.ui.viewport.figures import distances
from thyroview.ui.viewport.gestures.base import At
from thyroview.ui.viewport.sheet import REACH, Sheet

_SIDE = 150


@dataclass(frozen=True, eq=False)
class Patch:
    box: Box
    picture: Picture
    colour: Colour
    caption: str

    @property
    def shape(self) -> Shape:
        return Shape(box_points(self.box.grown(0.5, 0.5)), self.colour)

    def paint(self, painter: QPainter, view: View) -> None:
        """Paint it beside its place on the frame, on the side that has room."""
        (left, top), (right, _) = view.to_device([self.box[:2], self.box[2:]]).tolist()
        x = right + 12 if right + 12 + _SIDE < view.width else left - 12 - _SIDE
        painter.save()
        painter.translate(round(max(x, 0)), round(max(min(top, view.height - _SIDE - 28), 0)))
        inset = View.fit(self.picture.pixels.shape, _SIDE, _SIDE)
        border = Shape(inset.to_frame(box_points(Box(1, 1, _SIDE - 1, _SIDE - 1))), self.colour)
        paint_content(painter, Scene(self.picture, (border,)), inset)
        Pen(painter, 1.0).plate(QPointF(0, _SIDE + 2), [self.caption], self.colour)
        painter.restore()


def patch_at(sheet: Sheet, at: At) -> Patch | None:
    for answer in sheet.stored.answers if sheet.state.overlays_visible else ():
        for panel in answer.finding.panels if not answer.stale else ():
            if not isinstance(panel, OutlinePanel) or not panel.patch_size or not len(panel.points):
                continue
            gaps = distances(sheet.view().to_device(panel.points), at.device)
            if gaps.min() > max(REACH, sheet.view().zoom):
                continue
            value, size, stamp = float(panel.values[gaps.argmin()]), panel.patch_size, answer.finding.stamp
            x0, y0 = (np.rint(panel.points[gaps.argmin()]).astype(int) - size // 2).tolist()
            padded = np.pad(sheet.frame.grey, size, mode="reflect")
            pixels = padded[y0 + size : y0 + 2 * size, x0 + size : x0 + 2 * size]
            colour = band_colour(stamp, Band.HIGH if value >= 0.5 else Band.LOW)
            caption = f"Votes {stamp.classes[value >= 0.5]}, {value:.2f}"
            return Patch(Box(x0, y0, x0 + size - 1, y0 + size - 1), Picture(pixels), colour, caption)
    return None
