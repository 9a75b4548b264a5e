"""Draws what a plugin describes as data: pictures, plots, tables and values along the outline."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from thyroview import geometry
from thyroview.analysis.panels import OutlinePanel, Panel, PicturePanel, PlotPanel, TablePanel, Tone
from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.imaging.frame import Frame
from thyroview.render.builders import finding_items
from thyroview.render.painter import paint_content
from thyroview.render.scene import Heatmap, HotRegion, Picture, Scene
from thyroview.render.view import View
from thyroview.ui.analysis.plot import Plot
from thyroview.ui.analysis.verdict import shade_of
from thyroview.ui.picture_view import PictureView
from thyroview.ui.theme import colour
from thyroview.ui.widgets import table, titled

_HEIGHT = 160
_PATCH = 84


def _thumbnail(scene: Scene, aspect: float = 1.0) -> PictureView:
    view = PictureView()
    view.setMinimumWidth(0)
    view.setFixedHeight(_HEIGHT)
    view.show_scene(scene, aspect)
    return view


def _heat_view(frame: Frame, finding: Finding) -> PictureView:
    """Show where the network looked, over the whole frame."""
    items = finding_items(frame, [replace(finding, frame_index=frame.index)])
    heat = tuple(item for item in items if isinstance(item, Heatmap | HotRegion))
    return _thumbnail(Scene(Picture(frame.display()), heat, opacity=0.7), frame.pixel_aspect)


class OutlineView(QWidget):
    """The outline coloured by its values, with the patch behind the point under the pointer."""

    def __init__(self, panel: OutlinePanel, frame: Frame, stamp: Stamp) -> None:
        super().__init__()
        self._panel = panel
        self._frame = frame
        self._stamp = stamp
        self._scene = Scene(Picture(frame.display()))
        self.hovered: int | None = None
        self.setFixedHeight(_HEIGHT + 40)
        self.setMouseTracking(True)

    def view(self) -> View:
        box, aspect = geometry.bounding_box(self._panel.points), self._frame.pixel_aspect
        zoom = 0.72 * min(self.width() / max(box.width, 8), self.height() / (max(box.height, 8) * aspect))
        view = View(self.width(), self.height(), zoom, aspect=aspect)
        x, y = view.to_device(box.centre)
        return view.panned(self.width() / 2 - x, self.height() / 2 - y)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        offsets = self.view().to_device(self._panel.points) - (event.position().x(), event.position().y())
        self.hovered = int(np.hypot(*offsets.T).argmin())
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        view, panel = self.view(), self._panel
        pens = [
            QPen(shade_of(self._stamp, band), 4, c=Qt.PenCapStyle.RoundCap) for band in (Band.LOW, Band.HIGH)
        ]
        points = view.to_device(panel.points)
        with QPainter(self) as painter:
            paint_content(painter, self._scene, view)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for positive, pen in enumerate(pens):
                painter.setPen(pen)
                painter.drawPoints(
                    [QPointF(*xy) for xy in points[(panel.values >= 0.5) == positive].tolist()]
                )
                line = QRect(4 + positive * self.width() // 2, self.height() - 20, self.width() // 2 - 8, 18)
                painter.fillRect(line, colour("base"))
                painter.drawText(line, Qt.AlignmentFlag.AlignCenter, self._stamp.classes[positive])
            if self.hovered is not None:
                self._paint_patch(painter, view, self.hovered)

    def _paint_patch(self, painter: QPainter, view: View, index: int) -> None:
        size = self._panel.patch_size or 0
        point = self._panel.points[index]
        centre = QPointF(*view.to_device(point))
        square = QRectF(0, 0, max(size * view.scale[0], 8), max(size * view.scale[1], 8))
        square.moveCenter(centre)
        painter.setPen(colour("text"))
        painter.drawRect(square)
        left = 4 if centre.x() > self.width() / 2 else self.width() - _PATCH - 4
        inset = QRect(QPoint(left, 4), QSize(_PATCH, _PATCH if size else 0))
        if size and self._scene.picture:
            x, y = (math.floor(value + 0.5) - size // 2 for value in point)
            painter.drawImage(inset, self._scene.picture.image.copy(x, y, size, size))
            painter.drawRect(inset)
        caption = QRect(inset.left(), inset.top() + inset.height() + 1, _PATCH, 18)
        painter.fillRect(caption, colour("base"))
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, f"score {self._panel.values[index]:.2f}")


def panel_view(panel: Panel, frame: Frame, stamp: Stamp) -> QWidget:
    body: QWidget
    match panel:
        case PicturePanel():
            body = _thumbnail(Scene(Picture(panel.image)))
        case PlotPanel():
            negative, positive = shade_of(stamp, Band.LOW), shade_of(stamp, Band.HIGH)
            body = Plot(
                panel, {Tone.NEUTRAL: colour("text"), Tone.NEGATIVE: negative, Tone.POSITIVE: positive}
            )
        case TablePanel():
            body = table(panel.columns, panel.rows)
        case OutlinePanel():
            body = OutlineView(panel, frame, stamp) if len(panel.points) else QWidget()
    return titled(panel.title, body, panel.caption)


def explanations(finding: Finding, frame: Frame, more: tuple[Panel, ...] = ()) -> list[QWidget]:
    """Return the crop that the model saw, its heatmap, and its own panels."""
    views = []
    if finding.seen is not None:
        views.append(titled("The crop that it saw", _thumbnail(Scene(Picture(finding.seen)))))
    if finding.has_heatmap or finding.hot_regions:
        views.append(titled("Where it looked (not the nodule’s border)", _heat_view(frame, finding)))
    return views + [panel_view(panel, frame, finding.stamp) for panel in (*finding.panels, *more)]
