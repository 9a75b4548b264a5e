"""Redraw one nodule's outline from a close-up. Training and inference share all of it.

The segmenter spends most of its effort on telling nodules from the rest of the neck. A small network that always
sees one nodule, centred and at one size, places the margin better.
"""

import math
from collections.abc import Callable

import numpy as np

from thyroview.geometry import Point, Points, area, bounding_box, mask_to_contours
from thyroview_plugins.nodule_ct.sections import Grey, Placement, Values

SIDE = 48
_DIAMETERS_ACROSS = 1.6
_SURROUNDINGS_MM = 8.0
_LEAST_KEPT, _MOST_GROWN = 0.25, 1.6

Tracer = Callable[[Values], Values]


def close_up(centre: Point, area_px: float, pixel_mm: float) -> Placement:
    """Place the close-up of a nodule on a section whose pixels are `pixel_mm` wide."""
    across = _DIAMETERS_ACROSS * 2 * math.sqrt(area_px / math.pi) + _SURROUNDINGS_MM / pixel_mm
    return Placement.around(centre, np.eye(2) * across / SIDE, SIDE)


def trace(slices: Grey, placement: Placement, tracer: Tracer) -> Points | None:
    """Outline the nodule in a close-up of H x W x 3 slices, from the view as it is and its mirror image."""
    seen = placement.cut(slices, 0)
    straight, mirrored = tracer(np.stack([seen, seen[:, ::-1, ::-1]]))[..., 0]
    parts = mask_to_contours((straight + mirrored[:, ::-1]) / 2 + 0.5)
    return placement.to_frame(parts[0]) if parts else None


def redrawn(outline: Points, slices: Grey, pixel_mm: float, tracer: Tracer) -> Points:
    """Return the tracer's outline, unless it is so unlike `outline` that the tracer has seen something else."""
    size = area(outline)
    traced = trace(slices, close_up(bounding_box(outline).centre, size, pixel_mm), tracer)
    return traced if traced is not None and _LEAST_KEPT <= area(traced) / size <= _MOST_GROWN else outline
