"""Where a frame lies on the screen or in an exported picture."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.geometry import Box

MIN_ZOOM = 0.02
MAX_ZOOM = 64.0


@dataclass(frozen=True)
class View:
    """Maps frame points, where (0, 0) is the centre of the top-left pixel, to the painter's coordinates."""

    width: float
    height: float
    zoom: float = 1.0
    """Painter units across one frame column."""
    left: float = 0.0
    top: float = 0.0
    """With `left`, where the frame's outer top-left corner lies."""
    aspect: float = 1.0
    """A frame pixel's height over its width."""
    text_scale: float = 1.0
    """Enlarges text and lines, for pictures larger than a screen."""

    @classmethod
    def fit(cls, shape: tuple[int, ...], width: float, height: float, aspect: float = 1.0) -> Self:
        """Centre a frame of `shape` (rows, columns, ...) as large as it fits."""
        rows, columns = shape[:2]
        zoom = max(min(width / columns, height / (rows * aspect)), 1e-6)
        left, top = (width - columns * zoom) / 2, (height - rows * zoom * aspect) / 2
        return cls(width, height, zoom, left, top, aspect)

    @classmethod
    def fit_box(cls, box: Box, width: float, height: float, aspect: float = 1.0) -> Self:
        """Centre an inclusive box of a frame's pixels as large as it fits."""
        view = cls.fit((round(box.height) + 1, round(box.width) + 1), width, height, aspect)
        return view.panned(-box.x0 * view.scale[0], -box.y0 * view.scale[1])

    @property
    def scale(self) -> tuple[float, float]:
        """Painter units across one column, and down one row."""
        return self.zoom, self.zoom * self.aspect

    def to_device(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map one frame point, or N x 2 of them."""
        return np.asarray((np.asarray(points, np.float64) + 0.5) * self.scale + (self.left, self.top))

    def to_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map one painter point, or N x 2 of them."""
        return np.asarray((np.asarray(points, np.float64) - (self.left, self.top)) / self.scale - 0.5)

    def panned(self, dx: float, dy: float) -> Self:
        return replace(self, left=self.left + dx, top=self.top + dy)

    def zoomed(self, factor: float, about: tuple[float, float]) -> Self:
        """Zoom, keeping what lies under the painter point `about` in place."""
        zoom = min(max(self.zoom * factor, MIN_ZOOM), MAX_ZOOM)
        factor, (x, y) = zoom / self.zoom, about
        return replace(self, zoom=zoom, left=x - (x - self.left) * factor, top=y - (y - self.top) * factor)

    def resized(self, width: float, height: float) -> Self:
        """Change the size, keeping the zoom and what lies at the centre."""
        moved = self.panned((width - self.width) / 2, (height - self.height) / 2)
        return replace(moved, width=width, height=height)
