"""Plane geometry of outlines.

Points are `(x, y)` in a frame's own pixels, and `(0, 0)` is the centre of the top-left pixel. A contour is
closed: its last point joins its first, and is not repeated. Where a contour crosses itself, every point it
winds around is inside. `spacing` is the size of a pixel as `(x, y)`.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point: TypeAlias = tuple[float, float]
Points: TypeAlias = NDArray[np.float64]
"""N x 2."""
Mask: TypeAlias = NDArray[np.bool_]
"""H x W."""


class Box(NamedTuple):
    """Left, top, right and bottom. As a set of pixels, both ends are included."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def centre(self) -> Point:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, so that `pixels[box.slices]` is the part of the box inside the image."""
        x0, y0, x1, y1 = (round(value) for value in self)
        return slice(max(y0, 0), max(y1 + 1, 0)), slice(max(x0, 0), max(x1 + 1, 0))

    def contains(self, point: Point) -> bool:
        return self.x0 <= point[0] <= self.x1 and self.y0 <= point[1] <= self.y1

    def grown(self, dx: float, dy: float) -> "Box":
        """Return the box with `dx` added left and right, and `dy` above and below."""
        return Box(self.x0 - dx, self.y0 - dy, self.x1 + dx, self.y1 + dy)

    def intersection(self, other: "Box") -> "Box | None":
        box = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return box if box.width >= 0 and box.height >= 0 else None


class Chord(NamedTuple):
    """A straight line across a contour: its ends in pixels, its length in the unit of the spacing."""

    start: Point
    end: Point
    length: float


def as_points(points: ArrayLike) -> Points:
    return np.asarray(points, dtype=np.float64).reshape(-1, 2)


def bounding_box(points: ArrayLike) -> Box:
    array = as_points(points)
    return Box(*array.min(axis=0).tolist(), *array.max(axis=0).tolist())


def nonzero_box(values: NDArray[np.generic]) -> Box | None:
    """Return the smallest box of pixels that holds every non-zero value of an H x W array."""
    filled = values != 0
    rows = np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        return None
    columns = np.flatnonzero(filled[rows[0] : rows[-1] + 1].any(axis=0))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1]))


def box_iou(a: Box, b: Box) -> float:
    """Return the boxes' intersection over their union, as continuous rectangles."""
    shared = a.intersection(b)
    overlap = shared.width * shared.height if shared else 0.0
    return overlap / (a.width * a.height + b.width * b.height - overlap) if overlap else 0.0


def box_points(box: Box) -> Points:
    """Return the four corners, clockwise on screen from the top left."""
    x0, y0, x1, y1 = box
    return as_points([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def ellipse_points(box: Box, count: int = 96) -> Points:
    """Return the ellipse that touches the box's four sides."""
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return as_points(circle * (box.width / 2, box.height / 2) + box.centre)


def _spans(contour: Points, levels: NDArray[np.float64]) -> tuple[NDArray[np.intp], Points]:
    """Cut the inside with horizontal lines at ascending `levels`: each piece's level and its two x."""
    start, end = contour, np.roll(contour, -1, axis=0)
    first = np.searchsorted(levels, np.minimum(start[:, 1], end[:, 1]))
    counts = np.searchsorted(levels, np.maximum(start[:, 1], end[:, 1])) - first
    edge = np.repeat(np.arange(len(contour)), counts)
    level = np.arange(len(edge)) - (np.cumsum(counts) - counts - first)[edge]
    a, step = start[edge], (end - start)[edge]
    x = a[:, 0] + (levels[level] - a[:, 1]) / step[:, 1] * step[:, 0]
    order = np.lexsort((x, level))
    inside = np.flatnonzero(np.cumsum(np.sign(step[order, 1])))
    return level[order][inside], np.column_stack([x[order][inside], x[order][inside + 1]])


def contains(contour: ArrayLike, point: Point) -> bool:
    _, spans = _spans(as_points(contour), np.array([point[1]], dtype=np.float64))
    return bool(((spans[:, 0] <= point[0]) & (point[0] <= spans[:, 1])).any())


def contour_to_mask(contour: ArrayLike, shape: tuple[int, ...]) -> Mask:
    """Mark the pixels whose centres lie inside. `shape` starts with height and width."""
    height, width = shape[:2]
    mask = np.zeros((height, width), dtype=np.bool_)
    rows, spans = _spans(as_points(contour), np.arange(height, dtype=np.float64))
    columns = np.clip(np.ceil(spans), 0, width).astype(np.intp)
    for row, (left, right) in zip(rows.tolist(), columns.tolist(), strict=True):
        mask[row, left:right] = True
    return mask


def mask_to_contours(mask: ArrayLike, level: float = 0.5) -> list[Points]:
    """Outline each part of a mask, or of a probability map above `level`: largest first, holes filled.

    The outline of a binary mask runs between pixel centres, so `contour_to_mask` gives the same pixels back.
    """
    import contourpy

    values = np.asarray(mask)
    rows, columns = np.nonzero(values > level)
    if not len(rows):
        return []
    top, left = max(rows.min() - 1, 0), max(columns.min() - 1, 0)
    crop = values[top : rows.max() + 2, left : columns.max() + 2].astype(np.float64)
    padded = np.pad(crop, 1, constant_values=min(0.0, 2 * level - 1))
    parts, offsets = contourpy.contour_generator(z=padded, fill_type="OuterOffset").filled(level, np.inf)[:2]
    contours = [
        as_points(np.asarray(part)[: np.asarray(ends)[1] - 1] + np.array([left - 1, top - 1]))
        for part, ends in zip(parts, offsets, strict=True)
    ]
    return sorted(contours, key=area, reverse=True)


def area(contour: ArrayLike, spacing: Point = (1.0, 1.0)) -> float:
    """Return the area inside, counting once what an overshooting stroke went around twice."""
    points = as_points(contour)
    heights = np.unique(points[:, 1])
    band, spans = _spans(points, (heights[:-1] + heights[1:]) / 2)
    return float((spans[:, 1] - spans[:, 0]) @ np.diff(heights)[band]) * spacing[0] * spacing[1]


def _distances_along(points: Points, closed: bool) -> tuple[Points, NDArray[np.float64]]:
    path = np.vstack([points, points[:1]]) if closed else points
    return path, np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(path, axis=0).T))])


def perimeter(contour: ArrayLike, closed: bool = True) -> float:
    return float(_distances_along(as_points(contour), closed)[1][-1])


def resample(contour: ArrayLike, count: int, closed: bool = True) -> Points:
    """Return `count` points evenly spaced along the line, starting at its first point."""
    path, along = _distances_along(as_points(contour), closed)
    stops = np.linspace(0, along[-1], count, endpoint=not closed)
    return np.column_stack([np.interp(stops, along, path[:, 0]), np.interp(stops, along, path[:, 1])])


def smooth(contour: ArrayLike, sigma: float = 1.5) -> Points:
    """Remove wiggles shorter than about `sigma` points from an evenly sampled contour.

    The filter is flat at low frequencies: a plain Gaussian would shrink a small nodule.
    """
    points = as_points(contour)
    gaussian = np.exp(-2 * (math.pi * sigma * np.fft.rfftfreq(len(points))) ** 2)
    gain = gaussian * (2 - gaussian)
    return as_points(np.fft.irfft(np.fft.rfft(points, axis=0) * gain[:, None], len(points), axis=0))


def spline(knots: ArrayLike, closed: bool = True, steps: int = 12) -> Points:
    """Return a smooth curve through `knots`, with `steps` points from each knot to the next.

    It passes each knot in the direction of a centripetal Catmull-Rom spline, at the speed of a circular arc:
    four clicks round a circle give that circle, where the plain spline would lose an eighth of its area.
    """
    points = as_points(knots)
    if len(points) < 3:
        return points
    if closed:
        padded = np.vstack([points[-1:], points, points[:2]])
    else:
        padded = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
    chords = np.diff(padded, axis=0)
    times = np.maximum(np.sqrt(np.hypot(*chords.T)), 1e-6)[:, None]
    speeds = chords / times
    tangents = (speeds[:-1] * times[1:] + speeds[1:] * times[:-1]) / (times[:-1] + times[1:])
    directions = tangents / np.maximum(np.hypot(*tangents.T), 1e-12)[:, None]
    spans, lengths = chords[1:-1], times[1:-1] ** 2
    leaving, arriving = (
        each * 2 * lengths / (1 + ((each * spans).sum(axis=1, keepdims=True) / lengths).clip(0, 1))
        for each in (directions[:-1], directions[1:])
    )
    t = np.linspace(0, 1, steps, endpoint=False)[:, None, None]
    curve = padded[1:-2] + t * t * (3 - 2 * t) * spans + t * (t - 1) * ((t - 1) * leaving + t * arriving)
    line = as_points(curve.transpose(1, 0, 2))
    return line if closed else np.vstack([line, points[-1:]])


def axes(contour: ArrayLike, spacing: Point = (1.0, 1.0)) -> tuple[Chord, Chord]:
    """Return the longest diameter and the longest one at right angles to it, both in true proportions."""
    points = as_points(contour) * spacing
    tips = points
    if len(points) > 128:  # only points that are outermost in some direction can end the long axis
        reach = ellipse_points(Box(-1, -1, 1, 1), 360) @ points.T
        tips = points[np.unique(reach.argmax(axis=1))]
    gaps = np.hypot(tips[:, None, 0] - tips[:, 0], tips[:, None, 1] - tips[:, 1])
    start, end = tips[list(np.unravel_index(gaps.argmax(), gaps.shape))]

    def chord(a: Points, b: Points) -> Chord:
        (x0, y0), (x1, y1) = (np.array([a, b]) / spacing).tolist()
        return Chord((x0, y0), (x1, y1), math.dist(a, b))

    long = chord(start, end)
    if long.length == 0:
        return long, long
    along = (end - start) / long.length
    basis = np.array([[along[1], -along[0]], along])
    turned = (points - start) @ basis.T
    # The width changes linearly between corners, so it is greatest just beside one.
    nudge = long.length * 1e-9
    levels = np.unique(np.concatenate([turned[:, 1] - nudge, turned[:, 1] + nudge]))
    level, spans = _spans(turned, levels)
    if not len(level):
        return long, chord(start, start)
    left, right = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
    np.minimum.at(left, level, spans[:, 0])
    np.maximum.at(right, level, spans[:, 1])
    widest = (right - left).argmax()
    a, b = np.array([[left[widest], levels[widest]], [right[widest], levels[widest]]]) @ basis + start
    return long, chord(a, b)


def signed_area(contour: ArrayLike) -> float:
    """Return the shoelace area: positive for a contour that runs clockwise on screen."""
    x, y = as_points(contour).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def interpolate_contours(a: ArrayLike, b: ArrayLike, fraction: float, count: int = 128) -> Points:
    """Return the shape `fraction` of the way from `a` to `b`, wherever and whichever way each was drawn."""
    first, second = (resample(as_points(c)[:: 1 if signed_area(c) >= 0 else -1], count) for c in (a, b))
    spectra = [np.fft.fft((c - c.mean(axis=0)) @ (1, 1j)) for c in (first, second)]
    shift = np.fft.ifft(spectra[0] * spectra[1].conj()).real.argmax()
    return as_points((1 - fraction) * first + fraction * np.roll(second, shift, axis=0))
