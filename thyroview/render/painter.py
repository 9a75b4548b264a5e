"""The one painter: the viewport and every export draw a scene through it."""

from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter

from thyroview.geometry import Points, as_points, perimeter, resample
from thyroview.render.colours import BACKGROUND, MEASURE, TEXT, Colour
from thyroview.render.images import ensure_application, to_rgb
from thyroview.render.margins import paint_margins
from thyroview.render.pen import Pen, plate_size, polygon, qcolour, thinned
from thyroview.render.scene import (
    Caliper,
    Handles,
    Heatmap,
    HotRegion,
    Item,
    Line,
    Note,
    Picture,
    Pointer,
    Scene,
    Shape,
)
from thyroview.render.view import View

_MASK_OPACITY = 0.36
"""Of a mask at full overlay opacity: the tissue under it must stay readable."""


def paint(painter: QPainter, scene: Scene, view: View) -> None:
    """Paint everything, background included, into the rectangle from (0, 0) to the view's size."""
    paint_content(painter, scene, view)
    paint_over(painter, scene, view)


def paint_over(painter: QPainter, scene: Scene, view: View, extra: tuple[Item, ...] = ()) -> None:
    """Complete a painted `paint_content` with `extra` marks, then the corner text, legend and stamps."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    pen = Pen(painter, view.text_scale)
    _Marks(pen, replace(scene, items=extra), view).paint()
    paint_margins(pen, scene, view)
    painter.restore()


def paint_content(painter: QPainter, scene: Scene, view: View) -> None:
    """Paint the image and its marks, without the corner text, legend and stamps."""
    painter.save()
    bounds = QRectF(0, 0, view.width, view.height)
    painter.setClipRect(bounds.toAlignedRect(), Qt.ClipOperation.IntersectClip)
    painter.fillRect(bounds, qcolour(BACKGROUND))
    if scene.picture is not None:
        _image(painter, scene.picture, scene, view)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _Marks(Pen(painter, view.text_scale), scene, view).paint()
    painter.restore()


def render(scene: Scene, view: View) -> NDArray[np.uint8]:
    """Paint off screen into an RGB array of the view's size."""
    image = canvas(view.width, view.height)
    with QPainter(image) as painter:
        paint(painter, scene, view)
    return to_rgb(image)


def canvas(width: float, height: float) -> QImage:
    """Return a black image to paint on, whether or not the program has a window."""
    ensure_application()
    image = QImage(round(width), round(height), QImage.Format.Format_RGB32)
    image.fill(qcolour(BACKGROUND))
    return image


def note_rect(note: Note, view: View) -> QRectF:
    """Return where a note is painted."""
    size = plate_size(note.text.splitlines(), view.text_scale)
    return QRectF(QPointF(*view.to_device(note.position)), size)


def _image(painter: QPainter, picture: Picture, scene: Scene, view: View) -> None:
    image = picture.image
    heatmaps = [item for item in scene.items if isinstance(item, Heatmap)]
    if heatmaps and scene.opacity > 0:
        # Blending before enlarging touches a fraction of the pixels.
        image = image.copy()
        with QPainter(image) as blender:
            blender.setOpacity(scene.opacity)
            for heatmap in heatmaps:
                blender.drawImage(QPointF(heatmap.packed.box.x0, heatmap.packed.box.y0), heatmap.colours)
    across, down = view.scale
    target = QRectF(view.left, view.top, image.width() * across, image.height() * down)
    shown = target.size() * painter.device().devicePixelRatioF()
    if 1 <= shown.width() < image.width() / 2:  # bilinear sampling alone would alias speckle
        image = image.scaled(shown.toSize(), mode=Qt.TransformationMode.SmoothTransformation)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(target, image)


class _Marks:
    """Paints the items, then their labels where they hide least."""

    def __init__(self, pen: Pen, scene: Scene, view: View) -> None:
        self.pen, self.scene, self.view = pen, scene, view
        self.labels: list[tuple[QRectF, tuple[str, ...], Colour]] = []
        self.taken: list[QRectF] = []

    def paint(self) -> None:
        for item in self.scene.items:
            match item:
                case Shape() if len(item.points):
                    self._shape(item)
                case HotRegion():
                    self._hot_region(item)
                case Handles():
                    self._handles(item)
                case Line():
                    self.pen.use(item.colour, 1 / self.pen.scale, item.dashed, 0.85)
                    self.pen.painter.drawPolyline(polygon(self.view.to_device([item.start, item.end])))
                case Caliper():
                    self._caliper(item)
                case Pointer():
                    self._pointer(item)
                case Note():
                    area = note_rect(item, self.view)
                    self.pen.plate(area.topLeft(), item.text.splitlines(), item.colour, item.selected)
                    self.taken.append(area)
        for subject, lines, colour in self.labels:
            if place := self._place(subject, plate_size(lines, self.pen.scale)):
                self.pen.plate(place.topLeft(), lines, colour)
                self.taken.append(place)

    def _shape(self, shape: Shape) -> None:
        points = self.view.to_device(shape.points)
        path = np.vstack([points, points[:1]]) if shape.closed else points
        line, width = polygon(thinned(path)), 2.4 if shape.selected else 1.6
        if shape.filled and self.scene.opacity > 0:
            self.pen.fill(shape.colour, self.scene.opacity * _MASK_OPACITY)
            self.pen.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # the line hides its edge
            self.pen.painter.drawPolygon(line, Qt.FillRule.WindingFill)
            self.pen.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if shape.point_colours:
            start = 0
            for colour, run in groupby(shape.point_colours):
                end = start + len(list(run))
                self.pen.stroke(polygon(path[start : end + 1]), colour, width + 1)
                start = end
        else:
            self.pen.stroke(line, shape.colour, width, shape.dashed)
        self.taken.append(line.boundingRect())
        if shape.label:
            self.labels.append((line.boundingRect(), shape.label, shape.colour))

    def _hot_region(self, region: HotRegion) -> None:
        points, radius = self.view.to_device(region.points), 1.3 * self.pen.scale
        count = min(round(perimeter(points) / (11 * self.pen.scale)) + 3, 400)
        self.pen.fill(MEASURE, min(1.6 * self.scene.opacity, 1))
        for x, y in resample(points, count).tolist():
            self.pen.painter.drawEllipse(QPointF(x, y), radius, radius)

    def _handles(self, handles: Handles) -> None:
        self.pen.use(BACKGROUND, 1)
        for index, (x, y) in enumerate(self.view.to_device(as_points(handles.points)).tolist()):
            active = index == handles.active
            radius = (5 if active else 3.5) * self.pen.scale
            self.pen.painter.setBrush(qcolour(TEXT if active else handles.colour))
            self.pen.painter.drawEllipse(QPointF(x, y), radius, radius)

    def _axes(self, ends: Points) -> tuple[Points, Points]:
        """Return steps of one scaled unit along a segment and across it."""
        length = float(np.hypot(*(ends[1] - ends[0])))
        along = ((ends[1] - ends[0]) / length if length else np.array([1.0, 0.0])) * self.pen.scale
        return along, np.array([-along[1], along[0]])

    def _caliper(self, caliper: Caliper) -> None:
        ends, width = self.view.to_device([caliper.start, caliper.end]), 2.2 if caliper.selected else 1.4
        _, across = self._axes(ends)
        for segment in (ends, *(np.array([end - 5 * across, end + 5 * across]) for end in ends)):
            self.pen.stroke(polygon(segment), caliper.colour, width)
        if caliper.label:
            x, y = ends[ends[:, 0].argmax()].tolist()
            self.labels.append((QRectF(x - 1, y - 1, 2, 2), (caliper.label,), caliper.colour))

    def _pointer(self, pointer: Pointer) -> None:
        tail, tip = ends = self.view.to_device([pointer.tail, pointer.tip])
        along, across = self._axes(ends)
        shaft = polygon(np.array([tail, tip - 9 * along]))
        self.pen.stroke(shaft, pointer.colour, 2.6 if pointer.selected else 1.8)
        self.pen.fill(pointer.colour)
        base = tip - 13 * along
        self.pen.painter.drawPolygon(polygon(np.array([tip, base + 5 * across, base - 5 * across])))

    def _place(self, subject: QRectF, size: QSizeF) -> QRectF | None:
        """Choose the side of `subject` where a label covers least. A subject out of view gets none."""
        if not subject.adjusted(-1, -1, 1, 1).intersects(QRectF(0, 0, self.view.width, self.view.height)):
            return None
        gap, width, height = 8 * self.pen.scale, size.width(), size.height()
        x, y = subject.center().x() - width / 2, subject.center().y() - height / 2
        sides = [
            (subject.right() + gap, y),
            (x, subject.bottom() + gap),
            (subject.left() - gap - width, y),
            (x, subject.top() - gap - height),
        ]
        last_x, last_y = self.view.width - width - 2, self.view.height - height - 2
        areas = [QRectF(QPointF(max(min(x, last_x), 2), max(min(y, last_y), 2)), size) for x, y in sides]

        def covered(area: QRectF) -> float:
            return sum(part.width() * part.height() for part in map(area.intersected, self.taken))

        return next((area for area in areas if not covered(area)), None) or min(areas, key=covered)
