"""One image, with what is needed to show and measure it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.errors import ThyroViewError
from thyroview.imaging import identity
from thyroview.imaging.calibration import Calibration, CalibrationSource, Region, Spacing
from thyroview.imaging.plane import Plane
from thyroview.imaging.window import CT_PRESETS, EIGHT_BIT, Pixels, Window, apply_window


@dataclass(frozen=True)
class Acquisition:
    """What the header says of how an image was made. Text is upper case, and empty where it says nothing."""

    transducer: str = ""
    body_part: str = ""
    depth_mm: float | None = None
    image_type: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Frame:
    """An image. Points are `(x, y)` in its pixels, and (0, 0) is the centre of the top-left pixel.

    Attributes:
        pixels: H x W in rescaled values (HU for CT; MONOCHROME1 not inverted), or H x W x 3 uint8 RGB.
            Shared with the cache, so read-only: copy before drawing on it.
        key: This image's identity. It survives a move, and differs for images that share a name or a UID.
        index: The place in its series.
        pixel_aspect: A pixel's height over its width.
        stored_window: The window that the file asks for, if any. See `window`.
        inverted: Whether low values are shown white.
        plane: Where a CT or MR slice lies in the patient.
    """

    pixels: Pixels = field(repr=False)
    key: str
    modality: str = "US"
    index: int = 0
    calibration: Calibration = field(default_factory=Calibration)
    pixel_aspect: float = 1.0
    stored_window: Window | None = None
    inverted: bool = False
    plane: Plane | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)

    @classmethod
    def from_array(
        cls,
        pixels: ArrayLike,
        modality: str = "US",
        spacing_mm: float | Spacing | None = None,
        plane: Plane | None = None,
    ) -> "Frame":
        """Make a frame from H x W values or H x W x 3 uint8 RGB. A `plane` brings its own spacing."""
        array = np.ascontiguousarray(pixels)
        is_rgb = array.ndim == 3 and array.shape[2] == 3 and array.dtype == np.uint8
        if not array.size or array.dtype.kind not in "iuf" or not (array.ndim == 2 or is_rgb):
            raise ThyroViewError(f"An image is H x W or H x W x 3 uint8, not {array.shape} {array.dtype}.")
        label = identity.label_of(array.shape, array.dtype, plane.origin if plane else "")
        frame = cls(array, identity.frame_key(label, identity.content_of(array.data)), modality, plane=plane)
        if plane:
            spacing_mm = plane.spacing_mm
        if spacing_mm is None:
            return frame
        x, y = _checked(spacing_mm)
        calibration = Calibration(CalibrationSource.PIXEL_SPACING, (x, y))
        return replace(frame, calibration=calibration, pixel_aspect=y / x)

    @property
    def height(self) -> int:
        """The number of rows."""
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.pixels.shape[1])

    @property
    def is_colour(self) -> bool:
        """Whether `pixels` is RGB."""
        return bool(self.pixels.ndim == 3)

    @property
    def has_hounsfield_units(self) -> bool:
        """Whether `pixels` is in HU, which a CT exported as a picture no longer is."""
        return self.modality == "CT" and self.pixels.dtype.kind in "if"

    @property
    def regions(self) -> tuple[Region, ...]:
        """The ultrasound regions; none where the image was resized after they were written."""
        return self.calibration.regions

    @cached_property
    def window(self) -> Window:
        """The window to show first."""
        if self.stored_window:
            return self.stored_window
        if self.pixels.dtype == np.uint8:
            return EIGHT_BIT
        if self.has_hounsfield_units:
            return CT_PRESETS["Thyroid"]
        finite = self.pixels[np.isfinite(self.pixels)]
        return Window.spanning(float(finite.min()), float(finite.max())) if finite.size else EIGHT_BIT

    def display(self, window: Window | None = None) -> NDArray[np.uint8]:
        """Return the image as shown: H x W grey or H x W x 3 RGB. It may be `pixels` itself."""
        return apply_window(self.pixels, window or self.window, self.inverted)

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        """The image as first shown, as H x W brightness."""
        shown = self.display()
        if shown.ndim == 2:
            return shown
        import cv2

        return np.asarray(cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY), dtype=np.uint8)

    def spacing_for(self, points: ArrayLike) -> Spacing | None:
        """Return the spacing that holds for all N x 2 points, or None where the frame does not say."""
        return self.calibration.spacing_for(points)

    def spacing_at(self, point: ArrayLike) -> Spacing | None:
        """Return the spacing at one point, or None where the frame does not say."""
        return self.calibration.spacing_for(point)

    def distance_mm(self, a: ArrayLike, b: ArrayLike) -> float | None:
        """Return the distance between two points, or None where the frame does not say."""
        ends = np.array([a, b], dtype=float)
        spacing = self.spacing_for(ends)
        return None if spacing is None else math.hypot(*(ends[1] - ends[0]) * spacing)

    def with_calibration(self, scale: Calibration | Spacing | float) -> "Frame":
        """Return this image with a manual scale: `Calibration.manual(...)`, or millimetres per pixel.

        A single number is the spacing along x. Doppler and M-mode strips still give no distance.
        """
        if isinstance(scale, int | float):
            scale = (scale, scale * self.pixel_aspect)
        if not isinstance(scale, Calibration):
            scale = Calibration(CalibrationSource.MANUAL, _checked(scale))
        return replace(self, calibration=replace(scale, regions=self.regions))


def _checked(spacing_mm: float | Spacing) -> Spacing:
    x, y = np.broadcast_to(np.asarray(spacing_mm, dtype=float), 2).tolist()
    if not (0 < x < math.inf and 0 < y < math.inf):
        raise ThyroViewError(f"A pixel spacing must be above zero, not {spacing_mm}.")
    return x, y
