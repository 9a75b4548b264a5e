"""Keeps the painted image and marks while a gesture moves over them, so that only the gesture is redrawn."""

from PySide6.QtGui import QImage, QPainter

from thyroview.render.painter import canvas, paint_content
from thyroview.render.scene import Scene
from thyroview.render.view import View


class Backdrop:
    def __init__(self) -> None:
        self._of: tuple[object, ...] = ()
        self._image: QImage | None = None

    def paint(self, painter: QPainter, scene: Scene, view: View, ratio: float) -> None:
        """Paint as `paint_content` does. A picture is kept only once it is asked for twice running."""
        if (wanted := (scene.picture, scene.items, scene.opacity, view, ratio)) != self._of:
            self._of, self._image = wanted, None
            paint_content(painter, scene, view)
            return
        if self._image is None:
            self._image = canvas(view.width * ratio, view.height * ratio)
            self._image.setDevicePixelRatio(ratio)
            with QPainter(self._image) as keeper:
                paint_content(keeper, scene, view)
        painter.drawImage(0, 0, self._image)

    def forget(self) -> None:
        self._of, self._image = (), None
