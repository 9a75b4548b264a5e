"""The frame with what will be blanked tinted, on which the user drags boxes to blank or restore."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent

from thyroview.export.annotated import AnnotatedFrame
from thyroview.geometry import Box, Mask, bounding_box
from thyroview.render.colours import TEXT, WARNING
from thyroview.render.pen import Pen
from thyroview.render.scene import Picture, Scene
from thyroview.ui.picture_view import PictureView

_SMALLEST_DRAG = 3


class BlankingEditor(PictureView):
    dragged = Signal(Box)

    def __init__(self) -> None:
        super().__init__()
        self._start: QPointF | None = None
        self._end = QPointF()
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_mask(self, annotated: AnnotatedFrame, keep: Mask) -> None:
        shown = np.atleast_3d(annotated.frame.display(annotated.window))
        tinted = shown // 2 + np.array(WARNING, np.uint8) // 4
        self.show_scene(
            Scene(Picture(np.where(keep[..., None], shown, tinted))), annotated.frame.pixel_aspect
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = event.position() if event.button() is Qt.MouseButton.LeftButton else None
        self._end = event.position()
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._end = event.position()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        start, end, self._start = self._start, event.position(), None
        if start is not None and (end - start).manhattanLength() >= _SMALLEST_DRAG:
            self.dragged.emit(bounding_box(self.view.to_frame([(start.x(), start.y()), (end.x(), end.y())])))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._start is not None:
            with QPainter(self) as painter:
                Pen(painter, 1).use(TEXT, 1, dashed=True)
                painter.drawRect(QRectF(self._start, self._end).normalized())
