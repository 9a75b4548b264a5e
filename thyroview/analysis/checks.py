"""What crosses between a caller and a plugin is checked here, in both directions."""

from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.analysis.errors import RequestError
from thyroview.analysis.panels import Panel
from thyroview.analysis.request import Request
from thyroview.analysis.result import Band, Finding, Result, Stamp, Value
from thyroview.geometry import Box, Points, bounding_box
from thyroview.imaging.frame import Frame

MAX_CONTOUR_POINTS = 1_000_000
MAX_OVERHANG = 10
"""How many frame sizes a shape may reach beyond the frame."""


def checked_request(
    request: Request, box: ArrayLike | None, point: ArrayLike | None, contour: ArrayLike | None
) -> Request:
    """Return the request with the caller's box, point or contour. A box is ordered and cut to the frame."""
    if sum(hint is not None for hint in (box, point, contour)) > 1:
        raise RequestError("give a box, a point or a contour, not several of them")
    frame = request.frame
    if box is not None:
        corners = _numbers(box, "a box is four numbers: x0, y0, x1, y1", (4,))
        inside = _part_inside(corners.reshape(2, 2), frame, "box")
        if min(inside.width, inside.height) <= 0:
            raise RequestError("the box has no width or no height")
        return replace(request, box=inside)
    if point is not None:
        inside = _part_inside(_numbers(point, "a point is two numbers: x, y", (2,))[None], frame, "point")
        return replace(request, point=inside.centre)
    if contour is not None:
        points = _numbers(contour, "a contour is N x 2 numbers: (x, y) for each point", (-1, 2))
        if not 0 < len(points) <= MAX_CONTOUR_POINTS:
            raise RequestError(f"a contour has from 1 to {MAX_CONTOUR_POINTS:,} points, not {len(points):,}")
        _part_inside(points, frame, "contour")
        if np.abs(points).max() > MAX_OVERHANG * max(frame.width, frame.height):
            raise RequestError("the contour reaches far outside the image")
        return replace(request, contour=points)
    return request


def _numbers(given: ArrayLike, rule: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    try:
        array = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise RequestError(rule) from None
    if array.ndim == 3 and array.shape[1] == 1:  # As OpenCV gives contours.
        array = array[:, 0]
    if array.ndim != len(shape) or array.shape[-1] != shape[-1] or not np.isfinite(array).all():
        raise RequestError(rule)
    return array


def _part_inside(points: Points, frame: Frame, what: str) -> Box:
    bounds = bounding_box(points)
    if bounds.intersection(Box(-0.5, -0.5, frame.width - 0.5, frame.height - 0.5)) is None:
        raise RequestError(f"the {what} lies outside the {frame.width} x {frame.height} image")
    return bounding_box(np.clip(points, 0, (frame.width - 1, frame.height - 1)))


def checked_result(result: object, request: Request) -> Result:
    """Return a result that the window can draw and store, or raise for what the plugin got wrong."""
    if not isinstance(result, Result):
        raise TypeError(f"analyze must return a Result, not {type(result).__name__}")
    if result.declined is not None:
        return Result(declined=str(result.declined) or "The plugin declined.", panels=_panels(result.panels))
    findings = [_checked_finding(finding, request) for finding in result.findings]
    return Result(findings, note=str(result.note), panels=_panels(result.panels))


def _checked_finding(finding: object, request: Request) -> Finding:
    if not isinstance(finding, Finding) or not isinstance(finding.stamp, Stamp):
        raise TypeError("each finding must be made by Model.finding")
    if not (0 <= finding.score <= 1 and np.isfinite(finding.confidence)):
        raise ValueError("a finding's score is not within 0..1, or its confidence is not a number")
    if not all(isinstance(value, Value) for value in finding.values):
        raise TypeError("a finding's values must each be a Value")
    frame, series = request.frame, request.series
    if series is not None:
        if not all(index in range(len(series)) for index in (finding.frame_index, *finding.sections)):
            raise ValueError("a finding names a frame that the series does not have")
        if finding.heatmap is not None:
            frame = series[finding.frame_index]
    heatmap = finding.heatmap
    if heatmap is not None:
        heatmap = np.asarray(heatmap, np.float32)
        if heatmap.shape != (frame.height, frame.width):
            raise ValueError(f"a heatmap is {heatmap.shape}, and its frame {(frame.height, frame.width)}")
        if not (heatmap.min() >= 0 and heatmap.max() <= 1):
            heatmap = np.clip(np.nan_to_num(heatmap), 0, 1)
    return replace(
        finding,
        score=float(finding.score),
        confidence=float(finding.confidence),
        band=Band(finding.band),
        frame_index=int(finding.frame_index),
        contour=None if finding.contour is None else _outline(finding.contour),
        sections={int(index): _outline(points) for index, points in finding.sections.items()},
        hot_regions=tuple(map(_outline, finding.hot_regions)),
        heatmap=heatmap,
        packed_heatmap=None,
        panels=_panels(finding.panels),
        values=tuple(finding.values),
    )


def _outline(given: ArrayLike) -> Points:
    points = np.asarray(given, np.float64)
    if points.shape[1:] != (2,) or not len(points) or not np.isfinite(points).all():
        raise ValueError("an outline must be N x 2 finite numbers")
    return points


def _panels(panels: tuple[Panel, ...]) -> tuple[Panel, ...]:
    if not all(type(panel) in get_args(Panel) for panel in panels):
        raise TypeError("a panel must be one of those in thyroview.analysis.panels")
    return tuple(panels)
