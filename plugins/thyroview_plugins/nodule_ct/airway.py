"""Find the trachea where it runs through the neck, and so the slices that can hold the thyroid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Point
from thyroview.imaging.frame import Frame
from thyroview_plugins.nodule_ct.sections import AIR_HU, Values, in_patient

_PIXEL_MM = 1.5
_AIR_BELOW_HU = -400
_BONE_ABOVE_HU = 190
_LUMEN_MM2 = (30, 900)
_LARGEST_LUNGS_MM2 = 16_000
_FARTHEST_SKIN_MM = 82
_LEAST_SYMMETRY = 0.1
_PROBE_STEP_MM = 4.0
_REACH_MM = 16.0  # the gland's poles can lie this far past the last slice with a recognisable airway

_DEGREES = np.arange(-180, 180, 10)  # from straight ahead
_RADII_MM = np.arange(0, 90, 1.0)
_RAYS = np.stack([np.sin(np.radians(_DEGREES)), -np.cos(np.radians(_DEGREES))])[..., None] * _RADII_MM


@dataclass(frozen=True)
class _Candidate:
    centre: Point
    likeness: float


def find_trachea(frame: Frame) -> Point | None:
    """Return the centre of the airway on an axial slice in HU, or None if this is no slice of the neck."""
    across = frame.distance_mm((0, 0), (frame.width, 0)), frame.distance_mm((0, 0), (0, frame.height))
    size = min(int(max(mm or 0 for mm in across) / _PIXEL_MM) + 4, 512)
    overview = in_patient(frame, ((frame.width - 1) / 2, (frame.height - 1) / 2), size, _PIXEL_MM)
    hu = overview.cut(frame.pixels, AIR_HU, smooth=False)
    air = (hu < _AIR_BELOW_HU).astype(np.uint8)
    air[[0, -1]] = air[:, [0, -1]] = 1
    _, labels, stats, centres = cv2.connectedComponentsWithStats(air, connectivity=4)
    outside = labels == labels[0, 0]
    areas = stats[:, cv2.CC_STAT_AREA] * _PIXEL_MM**2
    areas[[0, labels[0, 0]]] = 0
    sides = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]] * _PIXEL_MM
    compact = (sides.max(axis=1) < 45) & (areas > 0.45 * sides.prod(axis=1))
    body = cv2.moments((~outside).view(np.uint8), binaryImage=True)
    enclosed = _enclosed_air(air)
    candidates = []
    for label in np.flatnonzero(compact & (areas > _LUMEN_MM2[0]) & (areas < _LUMEN_MM2[1])):
        centre = (float(centres[label, 0]), float(centres[label, 1]))
        lungs = enclosed[np.abs(np.arange(size) - centre[1]) * _PIXEL_MM < 90].sum() * _PIXEL_MM**2
        if lungs < _LARGEST_LUNGS_MM2 and _lies_in_a_neck(hu, outside, centre):
            aside_mm = abs(centre[0] - body["m10"] / body["m00"]) * _PIXEL_MM
            if (symmetry := _symmetry(hu, centre)) > _LEAST_SYMMETRY:
                # The tip of a lung lies off the midline, and gas in the gullet is small.
                candidates.append(_Candidate(centre, symmetry**2 * min(areas[label], 150) / (50 + aside_mm)))
    if not candidates:
        return None
    best = max(candidates, key=lambda candidate: candidate.likeness)
    x, y = overview.to_frame(np.array(best.centre)).tolist()
    return x, y


def _enclosed_air(air: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Count each row's air that has tissue in front and behind: lung, even where the image cuts it open."""
    solid = cv2.morphologyEx(1 - air, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    if count < 2:
        return np.zeros(len(air), np.intp)
    body = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()  # without the table and blankets
    rows = np.arange(len(air))[:, None]
    front, back = body.argmax(axis=0), len(air) - 1 - body[::-1].argmax(axis=0)
    return np.asarray((air & (rows > front) & (rows < back) & (front > 0)).sum(axis=1))


def _lies_in_a_neck(hu: Values, outside: NDArray[np.bool_], centre: Point) -> bool:
    """Whether this air has soft walls, skin close in front and the spine close behind.

    Sinuses have walls of bone, and gas in the bowel is far from either the skin or the spine.
    """
    columns, rows = np.clip(
        np.rint(_RAYS / _PIXEL_MM + np.reshape(centre, (2, 1, 1))), 0, len(hu) - 1
    ).astype(int)
    rays = hu[rows, columns]
    past_wall = _RADII_MM - _RADII_MM[(rays > _AIR_BELOW_HU).argmax(axis=1), None]
    bone, front, back = rays > _BONE_ABOVE_HU, np.abs(_DEGREES) <= 60, np.abs(_DEGREES) >= 140
    collar = rays[(past_wall >= 3) & (past_wall <= 9)]
    hard_walls = ((rays > 330) & (past_wall <= 6)).any(axis=1).mean()
    spine = (bone & (past_wall > 3) & (past_wall < 42))[back].sum(axis=1)
    return bool(
        ((collar > -150) & (collar < 330)).mean() > 0.62
        and hard_walls < 0.5
        and (spine >= 3).sum() >= 2
        and outside[rows, columns][front, :_FARTHEST_SKIN_MM].any()
    )


def _symmetry(hu: Values, centre: Point) -> float:
    """Return how well the surroundings correlate with their mirror image, for a head turned either way."""
    side = int(100 / _PIXEL_MM) | 1
    best = -1.0
    for degrees in (-16, -8, 0, 8, 16):
        matrix = np.asarray(cv2.getRotationMatrix2D(centre, degrees, 1), float)
        matrix[:, 2] += (side // 2 - centre[0], side // 3 - centre[1])
        patch = cv2.blur(
            np.clip(cv2.warpAffine(hu, matrix, (side, side), borderValue=(AIR_HU,)), -300, 300), (5, 5)
        )
        left, right = patch[:, : side // 2].ravel(), patch[:, : side // 2 : -1].ravel()
        left, right = left - left.mean(), right - right.mean()
        best = max(best, float(left @ right / (np.linalg.norm(left) * np.linalg.norm(right) + 1e-6)))
    return best


def probes(positions_mm: Sequence[float]) -> list[int]:
    """Return slices a few millimetres apart: enough to follow the trachea without decoding the rest."""
    chosen = [0]
    for index, position in enumerate(positions_mm):
        if abs(position - positions_mm[chosen[-1]]) >= _PROBE_STEP_MM:
            chosen.append(index)
    return chosen if len(chosen) > 8 else list(range(len(positions_mm)))


def confirmed(
    positions_mm: Sequence[float], looked: dict[int, Point | None], stray_px: float
) -> dict[int, Point]:
    """Keep the centres that nearby slices agree with: a trachea is a tube, and a pocket of gas is not."""
    kept = {}
    for index, centre in looked.items():
        near = [
            other for i, other in looked.items() if abs(positions_mm[i] - positions_mm[index]) <= _REACH_MM
        ]
        if centre:
            agreeing = sum(math.dist(centre, other) <= stray_px for other in near if other)
            if agreeing >= min(3, (len(near) + 1) // 2):
                kept[index] = centre
    return kept


def follow_trachea(positions_mm: Sequence[float], found: dict[int, Point]) -> dict[int, Point]:
    """Return a centre for every slice near one where the trachea was `found`, by slice index."""
    if not found:
        return {}
    indices = np.array(sorted(found))
    heights, centres = np.asarray(positions_mm)[indices], np.array([found[index] for index in indices])
    followed = {}
    for index, position in enumerate(positions_mm):
        near = np.abs(heights - position) <= _REACH_MM
        if near.any():
            x, y = np.median(centres[near], axis=0).tolist()  # a stray pocket of gas is outvoted
            followed[index] = (x, y)
    return followed
