"""Estimate where the thyroid lies in unlabelled CT. It only has to be good enough to plant nodules in."""

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.simulation.ct.texture import Image, blurred

_MUSCLE_HU = 45.0
_FAINTEST_GLAND_HU = 58.0
_CLEAR_GLAND_HU = 75.0


def locate_gland(hu: Image, pixel_mm: float) -> Image:
    """Return the gland's share (0..1) of Z x H x W slices that are centred on the trachea, front at the top.

    Iodine makes the gland the brightest soft tissue that lies against the sides of the trachea.
    """
    tissue = np.clip(hu, -100, 400)
    smooth = np.stack([blurred(cv2.medianBlur(image, 5), 0.7 / pixel_mm) for image in tissue])
    from_lumen = np.stack([_distance_from_lumen(image) * pixel_mm for image in hu])
    rows, columns = np.indices(hu.shape[1:]) - (hu.shape[1] - 1) / 2
    slope = rows / (np.abs(columns) + 1e-3)
    beside = (from_lumen > 3.5) & (from_lumen < 9) & (slope > -0.9) & (slope < 0.35)
    if not beside.any():
        return np.zeros_like(hu)
    level = float(np.percentile(smooth[beside], 70))
    if level < _FAINTEST_GLAND_HU:
        return np.zeros_like(hu)
    like_gland = (smooth > level - 0.5 * (level - _MUSCLE_HU)) & (smooth < level * 1.3 + 10)
    within_reach = (from_lumen > 1.2) & (from_lumen < 16) & (slope < 1.1)
    if level < _CLEAR_GLAND_HU:  # so faint that the muscles in front would pass for it
        within_reach &= slope > -0.9
    masks = [_lobes(*pair, pixel_mm) for pair in zip(like_gland & within_reach, beside, strict=True)]
    return np.stack([blurred(mask, 0.5 / pixel_mm) for mask in masks])


def _distance_from_lumen(hu: Image) -> Image:
    count, labels, stats, centres = cv2.connectedComponentsWithStats((hu < -400).astype(np.uint8))
    if count < 2:
        return np.full_like(hu, np.inf)
    offsets = np.linalg.norm(centres[1:] - (len(hu) - 1) / 2, axis=1)
    lumen = 1 + np.argmin(offsets + len(hu) * (stats[1:, cv2.CC_STAT_AREA] < 30))
    return np.asarray(cv2.distanceTransform((labels != lumen).astype(np.uint8), cv2.DIST_L2, 5), np.float32)


def _lobes(like_gland: NDArray[np.bool_], beside: NDArray[np.bool_], pixel_mm: float) -> Image:
    """Keep the solid parts that lie mostly against the trachea, which vessels and cartilage do not."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(4 / pixel_mm) | 1,) * 2)
    solid = cv2.morphologyEx(like_gland.astype(np.uint8), cv2.MORPH_OPEN, disc)
    count, labels = cv2.connectedComponents(solid, connectivity=4)
    areas = np.bincount(labels.ravel(), minlength=count) * pixel_mm**2
    against = np.bincount(labels[beside], minlength=count) * pixel_mm**2
    kept = (areas > 40) & (against > 20) & (against > 0.15 * areas)
    kept[0] = False
    return np.asarray(kept.take(np.asarray(labels, int)), np.float32)
