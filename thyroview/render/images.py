"""Arrays as Qt images and back, and the application that painting needs."""

import os

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QGuiApplication, QImage

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def ensure_application() -> None:
    """Start an offscreen application if there is none: Qt cannot shape text without one."""
    if QGuiApplication.instance() is None:
        from PySide6.QtWidgets import QApplication  # a plain QGuiApplication aborts a caller's later window

        # Qt's offscreen platform finds no system fonts on Windows, whose own platform needs no display.
        QApplication(["thyroview", "-platform", "windows" if os.name == "nt" else "offscreen"])


def to_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """Copy grey, RGB or RGBA pixels into the format that Qt scales fastest."""
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    channels = pixels.size // (rows * columns)
    shared = QImage(pixels.data, columns, rows, columns * channels, _FORMATS[channels])
    fastest = QImage.Format.Format_ARGB32_Premultiplied if channels == 4 else QImage.Format.Format_RGB32
    return shared.convertToFormat(fastest)


def to_rgb(image: QImage) -> NDArray[np.uint8]:
    """Copy an image into an H x W x 3 array."""
    packed = image.convertToFormat(QImage.Format.Format_RGB888)
    rows = np.frombuffer(packed.constBits(), np.uint8).reshape(packed.height(), packed.bytesPerLine())
    return rows[:, : packed.width() * 3].reshape(packed.height(), packed.width(), 3).copy()
