"""Sizes of outlines and rulers: in millimetres where the frame gives one scale for them, else in pixels."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from thyroview import geometry
from thyroview.geometry import Chord, Point
from thyroview.imaging.calibration import CalibrationSource
from thyroview.imaging.frame import Frame


@dataclass(frozen=True)
class Measurement:
    """Lengths are in `unit`, the chords' ends in pixels. `height` is along the beam and `width` across it."""

    long: Chord
    short: Chord
    area: float
    width: float
    height: float
    in_mm: bool
    manual: bool = False
    """Whether the millimetres come from a manual calibration."""

    @property
    def unit(self) -> str:
        return "mm" if self.in_mm else "px"

    @property
    def label(self) -> str:
        """Long by short axis, such as "14.2 × 9.0 mm"."""
        digits = int(self.in_mm)
        return f"{self.long.length:.{digits}f} × {self.short.length:.{digits}f} {self.unit}"

    @property
    def lines(self) -> tuple[str, str, str]:
        """The axes, the area, and height against width."""
        ratio = f"{self.height / self.width:.2f}" if self.width else "–"
        return self.label, f"Area {self.area:.{int(self.in_mm)}f} {self.unit}²", f"Height/width {ratio}"


@dataclass(frozen=True)
class Density:
    """Statistics of the Hounsfield units inside an outline."""

    mean: float
    deviation: float
    minimum: float
    maximum: float

    def describe(self) -> str:
        return f"{self.mean:.0f} ± {self.deviation:.0f} HU ({self.minimum:.0f} to {self.maximum:.0f})"


@dataclass(frozen=True)
class Slab:
    """A section's share of a volume. `position_mm` is along the slices' normal."""

    series_key: str
    position_mm: float
    thickness_mm: float
    density: Density | None = None


def measure(frame: Frame, points: ArrayLike, *, is_box: bool = False) -> Measurement:
    """Measure an outline. A box stands for the ellipse inside it: its diagonal is no nodule's diameter."""
    box = geometry.bounding_box(points)
    contour = geometry.ellipse_points(box) if is_box else geometry.as_points(points)
    scale = frame.spacing_for(contour)
    spacing = scale or (1.0, frame.pixel_aspect)
    return Measurement(
        *geometry.axes(contour, spacing),
        area=geometry.area(contour, spacing),
        width=box.width * spacing[0],
        height=box.height * spacing[1],
        in_mm=scale is not None,
        manual=scale is not None and frame.calibration.source is CalibrationSource.MANUAL,
    )


def ruler_length(frame: Frame, start: Point, end: Point) -> tuple[float, str]:
    """Return the length and its unit, "mm" or "px". Where pixels are not square, a px is a pixel's width."""
    if (millimetres := frame.distance_mm(start, end)) is not None:
        return millimetres, "mm"
    return math.hypot(end[0] - start[0], (end[1] - start[1]) * frame.pixel_aspect), "px"


def ruler_label(frame: Frame, start: Point, end: Point) -> str:
    length, unit = ruler_length(frame, start, end)
    return f"{length:.{int(unit == 'mm')}f} {unit}"


def density(frame: Frame, points: ArrayLike) -> Density | None:
    """Return the statistics of the pixels whose centres lie inside, where the frame holds HU."""
    if not frame.has_hounsfield_units:
        return None
    values = frame.pixels[geometry.contour_to_mask(points, frame.pixels.shape)].astype(float)
    if not values.size:
        return None
    return Density(float(values.mean()), float(values.std()), float(values.min()), float(values.max()))
