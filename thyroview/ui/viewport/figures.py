"""How outlines are made from strokes and bent by their handles. Points are in the frame's pixels."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview import geometry
from thyroview.findings.marks import Form
from thyroview.geometry import Box, Point, Points, as_points

_MOST_POINTS = 400


@dataclass(frozen=True, eq=False)
class Figure:
    """An outline's shape, whether stored, proposed or still being drawn."""

    points: Points
    form: Form = Form.FREEHAND
    knots: Points | None = None

    @classmethod
    def curve(cls, knots: ArrayLike) -> "Figure":
        return cls(geometry.spline(knots), Form.CURVE, as_points(knots))

    def handles(self, zoom: float) -> Points:
        """Return the points that can be dragged. A free outline gets more as it grows on the screen."""
        if self.knots is not None:
            return self.knots
        if self.form is Form.BOX:
            return self.points
        if self.form is Form.ELLIPSE:
            return self.points[np.arange(4) * len(self.points) // 4]
        return geometry.resample(
            self.points, min(max(round(geometry.perimeter(self.points) * zoom / 56), 6), 32)
        )

    def moved(self, offset: ArrayLike) -> "Figure":
        step = as_points(offset)
        return replace(
            self, points=self.points + step, knots=None if self.knots is None else self.knots + step
        )

    def with_handle(self, index: int, to: Point, zoom: float, aspect: float) -> "Figure":
        """Return the figure with one of its `handles` dragged."""
        handles = self.handles(zoom).copy()
        if self.knots is not None:
            handles[index] = to
            return Figure.curve(handles)
        if self.form is Form.BOX:
            return Figure(geometry.box_points(geometry.bounding_box([handles[index - 2], to])), Form.BOX)
        if self.form is Form.ELLIPSE:
            return Figure(_ellipse(handles, index, to, aspect), Form.ELLIPSE)
        return self.pulled(handles[index], to, zoom)

    def pulled(self, grip: ArrayLike, to: Point, zoom: float) -> "Figure":
        """Drag the line at `grip`; its neighbourhood follows less and less. Zooming in narrows that."""
        points = _even(self.points)
        length, nearest = geometry.perimeter(points), distances(points, grip).argmin()
        steps = np.abs(np.arange(len(points)) - nearest)
        along = np.minimum(steps, len(points) - steps) * length / len(points)
        offset = as_points(to) - as_points(grip)
        reach = min(max(64 / zoom, 1.5 * float(np.hypot(*offset[0]))), length / 4)
        weights = np.cos(np.minimum(along / reach, 1) * math.pi / 2) ** 2
        return Figure(points + weights[:, None] * offset)


def _ellipse(ends: Points, index: int, to: Point, aspect: float) -> Points:
    """Stretch and turn an ellipse by one end of an axis; the other end and the other axis' length stay."""
    true = np.array([1.0, aspect])
    fixed, free = ends[index - 2] * true, np.array(to) * true
    along = (free - fixed) / 2
    breadth = math.dist(ends[index - 1] * true, ends[index - 3] * true) / 2
    across = np.array([-along[1], along[0]]) * breadth / max(math.hypot(*along), 1e-9)
    circle = geometry.ellipse_points(Box(-1, -1, 1, 1))
    return as_points((circle @ np.array([along, across]) + (free + fixed) / 2) / true)


def distances(points: Points, to: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.hypot(*(points - as_points(to)).T))


def gaps_to_line(line: Points, point: ArrayLike, closed: bool = True) -> NDArray[np.float64]:
    """Return the distance from `point` to each segment of `line`."""
    starts = line if closed else line[:-1]
    steps = np.roll(line, -1, axis=0)[: len(starts)] - starts
    share = ((as_points(point) - starts) * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-12)
    return distances(starts + share.clip(0, 1)[:, None] * steps, point)


def _even(points: Points, pitch: float = 1.0) -> Points:
    return geometry.resample(points, min(max(round(geometry.perimeter(points) / pitch), 32), _MOST_POINTS))


def traced(stroke: Points, zoom: float) -> Figure:
    """Close a freehand stroke: cut off where it ran past its start, and smooth the hand's tremor."""
    line = geometry.resample(stroke, _MOST_POINTS, closed=False)
    third = len(line) // 3
    gaps = np.hypot(*(line[:third, None] - line[None, -third:]).transpose(2, 0, 1))
    start, end = np.unravel_index(gaps.argmin(), gaps.shape)
    if gaps[start, end] * zoom < 8:
        line = line[start : len(line) - third + end + 1]
    return Figure(geometry.smooth(_even(line, 2 / zoom)))


def redrawn(outline: Points, stroke: Points, zoom: float) -> Figure | None:
    """Return `outline` with part replaced by a stroke that starts and ends on it; None for another stroke."""
    ring, line = geometry.resample(outline, _MOST_POINTS), geometry.resample(stroke, 200, closed=False)
    gaps = np.hypot(*(line[:, None] - ring[None]).transpose(2, 0, 1))
    nearness, quarter = gaps.min(axis=1), len(line) // 4
    reach = max(10 / zoom, geometry.perimeter(ring) / len(ring))
    if nearness[:quarter].min() > reach or nearness[-quarter:].min() > reach:
        return None
    first, last = _landing(nearness, reach), len(line) - 1 - _landing(nearness[::-1], reach)
    line = line[first : last + 1]
    if len(line) < 2 or math.dist(line[0], line[-1]) < 0.12 * geometry.perimeter(line, closed=False):
        # A closed loop retraces the outline, or else goes round a neighbour that touches it.
        whole = traced(stroke, zoom)
        same = geometry.box_iou(geometry.bounding_box(ring), geometry.bounding_box(whole.points)) > 0.5
        return whole if same else None
    ring = np.roll(ring, -int(gaps[last].argmin()), axis=0)
    joint = int(distances(ring, line[0]).argmin())
    choices = np.vstack([line, ring[1:joint]]), np.vstack([line, ring[:joint:-1]])
    return Figure(geometry.smooth(_even(max(choices, key=geometry.area), 2 / zoom)))


def _landing(nearness: NDArray[np.float64], reach: float) -> int:
    """Return where a stroke first touches an outline: the first low of its distance within reach."""
    index = int((nearness <= reach).argmax())
    while (
        index < len(nearness) // 4 and nearness[index] > reach / 5 and nearness[index + 1] < nearness[index]
    ):
        index += 1
    return index
