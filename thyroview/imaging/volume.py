"""A stack of slices at their true positions, and views through it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.errors import ThyroViewError
from thyroview.imaging import identity, limits
from thyroview.imaging.calibration import Calibration, CalibrationSource
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane, as_vector
from thyroview.imaging.series import Series
from thyroview.imaging.window import Pixels, Window

Floats = NDArray[np.float64]
_LONGEST_SIDE = 1024
_AIR_HU = -1024


class Axis(StrEnum):
    """One of the patient's three planes."""

    AXIAL = "axial"
    CORONAL = "coronal"
    SAGITTAL = "sagittal"


# Right and down on the screen, as radiologists view each plane.
_SCREEN_AXES = {
    Axis.AXIAL: ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0)),
    Axis.CORONAL: ((1.0, 0.0, 0.0), (0.0, 0.0, -1.0)),
    Axis.SAGITTAL: ((0.0, 1.0, 0.0), (0.0, 0.0, -1.0)),
}


def slab_thicknesses(planes: Sequence[Plane]) -> Floats:
    """Return the depth that each of some ordered slices stands for: half-way to each neighbour.

    An outline's area times this is its volume, whatever the tilt, overlap or spacing. A lone slice has its
    stated thickness, or NaN.
    """
    if len(planes) == 1:
        return np.array([planes[0].thickness_mm or np.nan])
    depths = np.array([plane.origin for plane in planes]) @ planes[0].normal
    return np.asarray(np.abs(np.gradient(depths)))


@dataclass(frozen=True, eq=False)
class Volume:
    """`values[index, y, x]` holds the series' own slices, not resampled; `planes[index]` places each."""

    values: Pixels
    planes: tuple[Plane, ...]
    modality: str = "CT"
    stored_window: Window | None = None
    inverted: bool = False
    key: str = ""

    @classmethod
    def from_series(cls, series: Series, progress: Callable[[float], object] | None = None) -> "Volume":
        """Decode every slice. `progress` hears the fraction done, and may raise to cancel."""
        planes = tuple(plane for index in range(len(series)) if (plane := series.plane(index)))
        first = series[0]
        if len(planes) < len(series) or first.is_colour:
            raise ThyroViewError(
                "This series is not a volume: its images are not grey slices with positions."
            )
        parallel = np.ptp([(*plane.x_axis, *plane.y_axis) for plane in planes], axis=0).max() < 3e-3
        if not parallel or (np.diff([plane.position_mm for plane in planes]) <= 0).any():
            raise ThyroViewError("This series is not a volume: its slices are not parallel and in order.")
        if first.pixels.nbytes * len(series) > limits.MAX_UNPACKED_BYTES:
            raise ThyroViewError(
                f"This series is over the limit of {limits.MAX_UNPACKED_BYTES >> 30} GB a volume."
            )
        values = np.empty((len(series), *first.pixels.shape), first.pixels.dtype)
        for index, frame in enumerate(series):
            if frame.pixels.shape != first.pixels.shape:
                raise ThyroViewError("This series is not a volume: its slices differ in size.")
            if not np.can_cast(frame.pixels.dtype, values.dtype):  # Each slice has its own rescale.
                values = values.astype(np.result_type(values, frame.pixels))
            values[index] = frame.pixels
            if progress:
                progress((index + 1) / len(series))
        return cls(values, planes, series.modality, first.stored_window, first.inverted, series.key)

    @cached_property
    def positions_mm(self) -> Floats:
        """Each slice's distance along the normal, rising."""
        return np.asarray(self._origins @ self.planes[0].normal)

    @cached_property
    def slab_mm(self) -> Floats:
        """The depth that each slice stands for."""
        return slab_thicknesses(self.planes)

    @property
    def centre(self) -> Floats:
        """The patient coordinates of the middle of the middle slice."""
        count, height, width = self.values.shape
        return self.to_patient(count // 2, ((width - 1) / 2, (height - 1) / 2))

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest patient coordinates of any voxel's centre, as 2 x 3."""
        _, height, width = self.values.shape
        corners = self.to_patient(0, [(0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)])
        offsets = corners - self._origins[0]
        return np.array([self._origins.min(0) + offsets.min(0), self._origins.max(0) + offsets.max(0)])

    def to_patient(self, index: int, points: ArrayLike) -> Floats:
        """Map pixels of one slice (... x 2) to patient coordinates (... x 3)."""
        return self.planes[index].to_patient(points)

    def locate(self, point: ArrayLike) -> tuple[float, float, float]:
        """Return `(index, x, y)` for patient coordinates. The index is fractional, and stops at the ends."""
        depth = np.dot(np.asarray(point, dtype=float), self.planes[0].normal)
        index = float(np.interp(depth, self.positions_mm, range(len(self.planes))))
        x, y = self.planes[round(index)].to_pixels(point).tolist()
        return index, x, y

    def step_mm(self, axis: Axis) -> float:
        """Return how far apart neighbouring reformats along `axis` should lie."""
        across = np.cross(*_SCREEN_AXES[axis])
        if len(self.planes) > 1 and abs(np.dot(across, self.planes[0].normal)) > 0.7:
            return float(np.median(np.diff(self.positions_mm)))
        return min(self.planes[0].spacing_mm)

    def reformat(self, axis: Axis, through: ArrayLike) -> Frame:
        """Return the true axial, coronal or sagittal view through a point, with square pixels.

        Every view along one axis has the same size and the same place on screen.
        """
        right, down = _SCREEN_AXES[axis]
        across = np.abs(np.cross(right, down))
        extents = np.abs(np.array([right, down]) @ (self.bounds[1] - self.bounds[0]))
        spacing = max(min(self.planes[0].spacing_mm), float(extents.max()) / (_LONGEST_SIDE - 1))
        width, height = (np.floor(extents / spacing + 1e-6).astype(int) + 1).tolist()
        corner = np.where(np.add(right, down) < 0, self.bounds[1], self.bounds[0])
        origin = corner * (1 - across) + np.asarray(through, dtype=float) * across
        plane = Plane(as_vector(origin), (spacing, spacing), right, down)
        return Frame(
            self.sample(plane, width, height),
            identity.frame_key(identity.label_of(self.key, plane), axis),
            self.modality,
            calibration=Calibration(CalibrationSource.PIXEL_SPACING, plane.spacing_mm),
            stored_window=self.stored_window,
            inverted=self.inverted,
            plane=plane,
        )

    def sample(self, plane: Plane, width: int, height: int) -> Pixels:
        """Interpolate an image on any plane, between the two slices on either side of each pixel.

        What lies outside the scan is air.
        """
        own = replace(self.planes[0], origin=(0.0, 0.0, 0.0))
        corner = plane.to_patient([(0, 0), (1, 0), (0, 1)])
        start, right, down = np.column_stack([own.to_pixels(corner), corner @ own.normal])
        right, down = right - start, down - start
        # Where the depth is the same all along a row, as in a coronal view, each row needs one look-up.
        if abs(right[2]) * width < 1e-4:
            return self._sample_rows(start, right, down, width, height)
        if abs(down[2]) * height < 1e-4:
            return np.ascontiguousarray(self._sample_rows(start, down, right, height, width).T)
        grid = start + np.arange(width)[:, None] * right + np.arange(height)[:, None, None] * down
        return self._interpolate(grid[..., 0], grid[..., 1], grid[..., 2])

    def _sample_rows(self, start: Floats, right: Floats, down: Floats, width: int, height: int) -> Pixels:
        rows = start + np.arange(height)[:, None] * down
        columns = np.arange(width)
        x, y = (
            rows[:, [axis]] + (columns * right[axis] if abs(right[axis]) > 1e-9 else 0) for axis in (0, 1)
        )
        return np.broadcast_to(self._interpolate(x, y, rows[:, [2]]), (height, width)).copy()

    def _interpolate(self, x: Floats, y: Floats, depth: Floats) -> Pixels:
        count, height, width = self.values.shape
        index = np.interp(depth, self.positions_mm, np.arange(count))
        below = index.astype(np.intp)
        above, share = np.minimum(below + 1, count - 1), (index - below).astype(np.float32)
        # A tilted gantry shifts each slice's origin within its own plane.
        shifts = replace(self.planes[0], origin=(0.0, 0.0, 0.0)).to_pixels(self._origins)
        outside = _AIR_HU if self.modality == "CT" and self.values.dtype.kind != "u" else 0
        flat = self.values.reshape(-1)

        def within(slices: NDArray[np.intp]) -> NDArray[np.float32]:
            x0, x1, dx, in_x = _neighbours(x - shifts[slices, 0], width)
            y0, y1, dy, in_y = _neighbours(y - shifts[slices, 1], height)
            top, bottom = (slices * height + y0) * width, (slices * height + y1) * width
            upper = _blend(flat.take(top + x0), flat.take(top + x1), dx)
            lower = _blend(flat.take(bottom + x0), flat.take(bottom + x1), dx)
            return np.where(in_x & in_y, _blend(upper, lower, dy), np.float32(outside))

        reach = np.nan_to_num(self.slab_mm[[0, -1]], nan=1.0) / 2
        scanned = (depth >= self.positions_mm[0] - reach[0]) & (depth <= self.positions_mm[-1] + reach[1])
        image = np.where(scanned, _blend(within(below), within(above), share), np.float32(outside))
        return (image if self.values.dtype.kind == "f" else np.rint(image)).astype(self.values.dtype)

    @cached_property
    def _origins(self) -> Floats:
        return np.array([plane.origin for plane in self.planes])


def _neighbours(
    place: Floats, size: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32], NDArray[np.bool_]]:
    """Return the pixels on either side of each place, the second's share, and whether it is in the image."""
    held = np.clip(place, 0, size - 1)
    before = held.astype(np.intp)
    return (
        before,
        np.minimum(before + 1, size - 1),
        (held - before).astype(np.float32),
        np.abs(held - place) <= 0.5,
    )


def _blend(a: Pixels, b: Pixels, share: NDArray[np.float32]) -> NDArray[np.float32]:
    first = a.astype(np.float32, copy=False)
    return np.asarray(first + (b - first) * share, dtype=np.float32)
