"""How pixels become millimetres, and where they do not."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.errors import ThyroViewError

Spacing = tuple[float, float]
"""Millimetres per pixel along x (between columns), then along y (between rows)."""


class RegionKind(StrEnum):
    """What a rectangle of an ultrasound screen shows."""

    TISSUE = "tissue"
    M_MODE = "m-mode"
    SPECTRAL = "spectral"
    WAVEFORM = "waveform"
    OTHER = "other"


@dataclass(frozen=True)
class Region:
    """An ultrasound region. Corners are inclusive pixels, and lie inside the image."""

    x0: int
    y0: int
    x1: int
    y1: int
    kind: RegionKind = RegionKind.TISSUE
    spacing_mm: Spacing | None = None

    @property
    def area(self) -> int:
        """The number of pixels covered."""
        return (self.x1 - self.x0 + 1) * (self.y1 - self.y0 + 1)

    @property
    def is_strip(self) -> bool:
        """Whether one axis is time, so that no distance exists here."""
        return self.kind in (RegionKind.M_MODE, RegionKind.SPECTRAL)

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Tell which of N x 2 points fall on this region's pixels."""
        x, y = points[:, 0], points[:, 1]
        return (x >= self.x0 - 0.5) & (x <= self.x1 + 0.5) & (y >= self.y0 - 0.5) & (y <= self.y1 + 0.5)


class CalibrationSource(StrEnum):
    """Where a frame's millimetres come from, in words fit for the status bar and exports."""

    NONE = "uncalibrated"
    REGIONS = "ultrasound regions"
    PIXEL_SPACING = "pixel spacing"
    MANUAL = "manual calibration"


@dataclass(frozen=True)
class Calibration:
    """A frame's scale: one spacing for the whole frame, or one for each ultrasound region.

    `note` says why a scale written in the file was not believed.
    """

    source: CalibrationSource = CalibrationSource.NONE
    spacing_mm: Spacing | None = None
    regions: tuple[Region, ...] = ()
    note: str = ""

    def __bool__(self) -> bool:
        return self.source is not CalibrationSource.NONE

    def __str__(self) -> str:
        scales = ", ".join(f"{x:.4g}" if math.isclose(x, y) else f"{x:.4g} × {y:.4g}" for x, y in self.scales)
        if scales:
            return f"{scales} mm/px ({self.source})"
        return f"{self.source}: {self.note}" if self.note else str(self.source)

    @classmethod
    def manual(cls, a: ArrayLike, b: ArrayLike, length_mm: float, pixel_aspect: float = 1.0) -> "Calibration":
        """Return the scale at which two clicked points lie `length_mm` apart."""
        dx, dy = np.subtract(b, a, dtype=float)
        pixels = math.hypot(dx, dy * pixel_aspect)
        if not (1 <= pixels < math.inf and 0 < length_mm < math.inf):
            raise ThyroViewError("A calibration needs two different points and a length above zero.")
        return cls(CalibrationSource.MANUAL, (length_mm / pixels, length_mm / pixels * pixel_aspect))

    @property
    def scales(self) -> tuple[Spacing, ...]:
        """Every distinct spacing on the frame, that of the largest region first."""
        if self.spacing_mm:
            return (self.spacing_mm,)
        largest_first = sorted(self.regions, key=lambda region: -region.area)
        return tuple(dict.fromkeys(region.spacing_mm for region in largest_first if region.spacing_mm))

    def spacing_for(self, points: ArrayLike) -> Spacing | None:
        """Return the one spacing that holds for all `(x, y)` points, or None where there is none.

        There is none across two regions, even of equal scale, nor in a Doppler or M-mode strip.
        """
        xy = np.asarray(points, dtype=float).reshape(-1, 2)
        if any(region.is_strip and region.holds(xy).any() for region in self.regions):
            return None
        if self.spacing_mm:
            return self.spacing_mm
        # Smallest first, because an inset such as a zoom box is drawn over the region around it.
        crossed: list[Spacing] = []
        for region in sorted(self.regions, key=lambda region: region.area):
            if region.spacing_mm is None:
                continue
            inside = region.holds(xy)
            if inside.all():
                agree = all(np.allclose(other, region.spacing_mm, rtol=1e-3, atol=0) for other in crossed)
                return region.spacing_mm if agree else None
            if inside.any():
                crossed.append(region.spacing_mm)
        return None
