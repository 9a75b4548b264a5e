"""A heatmap as it is stored and painted: 256 levels, and only the box outside which all is zero."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, nonzero_box


@dataclass(frozen=True, eq=False)
class PackedHeatmap:
    """A fraction of the floats' size, so that a cine with heatmaps on every frame scrolls smoothly."""

    shape: tuple[int, int]
    box: Box
    levels: NDArray[np.uint8]

    @classmethod
    def of(cls, values: NDArray[np.floating]) -> "PackedHeatmap":
        clipped = np.fmin(np.fmax(values, 0, dtype=np.float32), 1)  # unlike clip, fmax turns NaN to 0
        levels = np.rint(clipped * 255).astype(np.uint8)
        box = nonzero_box(levels) or Box(0, 0, 0, 0)
        return cls((values.shape[0], values.shape[1]), box, levels[box.slices].copy())

    @property
    def values(self) -> NDArray[np.float32]:
        """H x W in 0..1, over the whole frame."""
        values = np.zeros(self.shape, np.float32)
        values[self.box.slices] = self.levels / 255
        return values
