"""Arrays as Qt images and back, and the application that painting needs."""

import os

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QGuiApplication, QImage


def ensure_application() -> None:
    """Start an offscreen application if there is none: Qt cannot shape text without one."""
    if QGuiApplication.instance() is None:
        from PySide6.QtWidgets import QApplication  # a plain QGuiApplication aborts a caller's later window

        # Qt's offscreen platform finds no system fonts on Windows, whose own platform needs no display.
        QApplication(["thyroview", "-platform", "windows" if os.name == "nt" else "offscreen"])


def to_qimage(pixels: NDArray[np.uint8], table: list[int] | None = None) -> QImage:
    """Copy grey or RGB pixels, or indices into a `table` of ARGB, into the format that Qt scales fastest."""
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    channels, formats = pixels.size // (rows * columns), QImage.Format
    plain = formats.Format_RGB888 if channels == 3 else formats.Format_Grayscale8
    shared = QImage(
        pixels.data, columns, rows, columns * channels, formats.Format_Indexed8 if table else plain
    )
    if table:
        shared.setColorTable(table)
    return shared.convertToFormat(formats.Format_ARGB32_Premultiplied if table else formats.Format_RGB32)


def to_rgb(image: QImage) -> NDArray[np.uint8]:
    """Copy an image into an H x W x 3 array."""
    packed = image.convertToFormat(QImage.Format.Format_RGB888)
    rows = np.frombuffer(packed.constBits(), np.uint8).reshape(packed.height(), packed.bytesPerLine())
    return rows[:, : packed.width() * 3].reshape(packed.height(), packed.width(), 3).copy()
