"""Window and level: from pixel values to the 256 greys of a screen."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]


class Window(NamedTuple):
    """Values from `level - width / 2` to `level + width / 2` run from black to white."""

    width: float
    level: float

    @classmethod
    def spanning(cls, low: float, high: float) -> "Window":
        """Return the window that shows `low` black and `high` white."""
        return cls(high - low or 1.0, (low + high) / 2)


EIGHT_BIT = Window.spanning(0, 255)
CT_PRESETS = {
    "Thyroid": Window(500, 60),
    "Soft tissue": Window(350, 40),
    "Lung": Window(1500, -600),
    "Bone": Window(2000, 400),
}


def apply_window(pixels: Pixels, window: Window, inverted: bool = False) -> NDArray[np.uint8]:
    """Return `pixels` as shown. Where that changes nothing, the answer is `pixels` itself."""
    if pixels.dtype == np.uint8 and window == EIGHT_BIT and not inverted:
        return pixels
    if pixels.dtype.kind in "iu" and pixels.itemsize <= 2:
        table = _table(pixels.dtype.str, window, inverted)
        if pixels.itemsize == 1:  # `take` would first widen every index to eight bytes
            return np.frombuffer(bytearray(pixels.data).translate(table.data), np.uint8).reshape(pixels.shape)
        return table.take(pixels.view(f"u{pixels.itemsize}"), mode="wrap")
    return _ramp(pixels, window, inverted)


@lru_cache(maxsize=16)
def _table(dtype: str, window: Window, inverted: bool) -> NDArray[np.uint8]:
    size = np.dtype(dtype).itemsize
    return _ramp(np.arange(256**size, dtype=f"u{size}").view(dtype), window, inverted)


def _ramp(values: Pixels, window: Window, inverted: bool) -> NDArray[np.uint8]:
    greys = values.astype(np.float32)
    greys -= window.level
    greys *= (-255 if inverted else 255) / max(window.width, 1e-6)
    greys += 128
    # Unlike clip, fmax also turns NaN black.
    return np.asarray(np.fmin(np.fmax(greys, 0, out=greys), 255, out=greys), dtype=np.uint8)
