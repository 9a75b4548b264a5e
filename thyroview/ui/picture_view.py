"""A still picture outside the viewports, as large as fits."""

import numpy as np
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from thyroview.render.painter import paint_content
from thyroview.render.scene import Picture, Scene
from thyroview.render.view import View


class PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(240, 180)
        self.show_scene(Scene(Picture(np.zeros((1, 1), np.uint8))))

    @property
    def view(self) -> View:
        assert self._scene.picture is not None
        return View.fit(self._scene.picture.pixels.shape, self.width(), self.height(), self._aspect)

    def show_scene(self, scene: Scene, aspect: float = 1.0) -> None:
        self._scene, self._aspect = scene, aspect
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_content(painter, self._scene, self.view)
