"""The heatmap's hot region, and the paper's three measures of its shape."""

from typing import NamedTuple

import cv2
import numpy as np

from thyroview.geometry import Points, area, as_points, mask_to_contours, perimeter
from thyroview_plugins.whole_frame.views import Map

HOT_LEVEL = 0.8
"""Where the jet colours of the paper's heatmaps turn red: a hue within 20 degrees of it."""
MEASURE_TITLES = ("Form parameter", "Area convexity", "Perimeter convexity")


class Shape(NamedTuple):
    form_parameter: float
    """Area over the squared perimeter: 1 / (4 pi) for a circle, and less for anything else."""
    area_convexity: float
    """Area over the convex hull's: at most 1."""
    perimeter_convexity: float
    """Perimeter over the convex hull's: at least 1."""


def hot_regions(heatmap: Map) -> tuple[Points, ...]:
    """Outline the red parts of a heatmap, largest first."""
    return tuple(mask_to_contours(heatmap, HOT_LEVEL))


def measure_shape(contour: Points, pixel_aspect: float = 1.0) -> Shape:
    """Measure an outline in true proportions; `pixel_aspect` is a pixel's height over its width."""
    points = as_points(contour * (1, pixel_aspect))
    hull = as_points(cv2.convexHull(points.astype(np.float32)))
    inside, around = area(points), perimeter(points)
    return Shape(inside / around**2, min(inside / area(hull), 1.0), max(around / perimeter(hull), 1.0))
