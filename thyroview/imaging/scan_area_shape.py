"""The outline of the scan: a linear probe's rectangles, or the fan of a curved one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, Mask
from thyroview.imaging.scan_area_echoes import Echoes
from thyroview.imaging.scan_area_panels import find_panels

_REACH = 15
"""In samples: how far from the tissue a faint echo is still taken to belong to it."""


def scan_shape(grey: NDArray[np.uint8], echoes: Echoes) -> Mask:
    """Mark the scan, dark parts included, in a mask of `grey`'s size."""
    area, step = np.zeros(grey.shape, np.uint8), echoes.step
    x0, y0, x1, y1 = (value * step for value in echoes.limit)
    limit = Box(x0, y0, x1 + step - 1, y1 + step - 1)
    if np.count_nonzero(echoes.tissue) < 0.002 * echoes.tissue.size:
        area[limit.slices] = 1
        return area.view(np.bool_)
    panels = find_panels(grey, echoes)
    if np.count_nonzero(echoes.tissue) >= 0.02 * echoes.tissue.size and all(
        _is_linear(echoes, p) for p in panels
    ):
        for panel in panels:
            area[panel.slices] = 1
        return area.view(np.bool_)
    hull = cv2.convexHull(cv2.findNonZero(_with_faint_echoes(echoes))) * step
    fan = np.zeros_like(area)
    cv2.fillConvexPoly(fan, hull, 1)
    cv2.polylines(fan, [hull], True, 1, 4 * step)
    area[limit.slices] = fan[limit.slices]
    return area.view(np.bool_)


def _is_linear(echoes: Echoes, panel: Box) -> bool:
    """A linear probe's image is as wide just under the skin as anywhere, and nothing lies below its box."""
    rows, columns = Box(*(value / echoes.step for value in panel)).slices
    tissue = echoes.tissue[rows, columns]
    near_field = tissue[: max(len(tissue) // 10, 4)]
    left_out = np.count_nonzero(echoes.lit[rows.stop :, columns]) / max(tissue.size, 1)
    return bool(near_field.any(axis=0).mean() > 0.9 and left_out < 0.5)


def _near_field(echoes: Echoes) -> Mask:
    """Mark banded echoes over the middle of the fan, which a dark gap may part from the rest."""
    square = np.ones((4, 4), np.uint8)
    joined = cv2.morphologyEx(echoes.lit.view(np.uint8), cv2.MORPH_CLOSE, square)
    _, labels, stats, centres = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(joined, cv2.MORPH_OPEN, square)
    )
    left, top, width, _ = cv2.boundingRect(echoes.tissue.view(np.uint8))
    keep = (np.abs(centres[:, 0] - left - width / 2) < width / 6) & (centres[:, 1] < top)
    keep &= (stats[:, cv2.CC_STAT_AREA] > 0.001 * labels.size) & (stats[:, cv2.CC_STAT_WIDTH] < width)
    keep[0] = False
    return np.asarray(keep.take(labels), np.bool_)


def _with_faint_echoes(echoes: Echoes) -> NDArray[np.uint8]:
    """Add nearby specks, which a heart's chambers and a fan's edges leave unconnected."""
    specks = cv2.morphologyEx(echoes.lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    # Text is near white or vivid, whereas an echo that stands alone is dim.
    specks[cv2.dilate(echoes.grey, np.ones((5, 5), np.uint8)) > 150] = 0
    grown = (echoes.tissue | _near_field(echoes)).astype(np.uint8)
    for _ in range(6):
        grown[(specks > 0) & (cv2.dilate(grown, np.ones((_REACH, _REACH), np.uint8)) > 0)] = 1
    return grown
