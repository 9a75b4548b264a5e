"""A way of planting nodules that shares no code and no shape model with the one used in training.

Training draws a wavy outline slice by slice and blends it in. This builds a solid, a tilted ellipsoid or a
cluster of balls, on a finer grid, averages it into the scanner's voxels, and fills it with one density and
fresh noise.
"""

import cv2
import numpy as np

FINE = 4


def solid(rng, points_mm, diameter, lumpy):
    """Whether each point (... x 3, from the centre) lies inside."""
    radius = diameter / 2
    if lumpy:
        directions = rng.normal(size=(6, 3))
        centres = directions / np.linalg.norm(directions, axis=1, keepdims=True) * radius * 0.65
        lumps = [np.linalg.norm(points_mm - centre, axis=-1) < radius * 0.5 for centre in centres]
        return np.any([np.linalg.norm(points_mm, axis=-1) < radius * 0.92, *lumps], axis=0)
    tilt = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    return np.linalg.norm(points_mm @ tilt / (radius * rng.uniform(0.88, 1.15, 3)), axis=-1) < 1


def seat(rng, stack, diameter):
    """A voxel (z, y, x) of the gland with room for the nodule, or else with nearly the most room."""
    room = [cv2.distanceTransform(np.uint8(gland > 0.5), cv2.DIST_L2, 5) for gland in stack.gland]
    room = np.array(room) * stack.pixel_mm
    return tuple(rng.choice(np.argwhere(room >= min(diameter / 2, 0.85 * room.max()))))


def plant_solid(rng, stack, diameter, lumpy=False, share_of_gland=(0.2, 0.55)):
    """Return a copy of the stack's HU with one nodule, and the voxels that it fills by half or more."""
    z, y, x = seat(rng, stack, diameter)
    reach = int(diameter * 0.7 / stack.pixel_mm) + 4
    window = np.s_[:, y - reach : y + reach + 1, x - reach : x + reach + 1]
    slices, side = len(stack.hu), 2 * reach + 1

    def fine(count, centre, step_mm):
        return ((np.arange(count * FINE) + 0.5) / FINE - 0.5 - centre) * step_mm

    axes = [
        fine(slices, z, stack.gap_mm),
        *(fine(side, reach + rng.uniform(-0.5, 0.5), stack.pixel_mm) for _ in "yx"),
    ]
    inside = solid(rng, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1), diameter, lumpy)
    filled = inside.reshape(slices, FINE, side, FINE, side, FINE).mean(axis=(1, 3, 5))

    hu = stack.hu.copy()
    tissue = hu[window] > -300
    gland = hu[window][stack.gland[window] > 0.9]
    noise = np.array([cv2.GaussianBlur(white, (0, 0), 0.55) for white in rng.normal(size=filled.shape)])
    density = np.median(gland) * rng.uniform(*share_of_gland) + noise / noise.std() * gland.std() * 0.8
    blur = rng.uniform(0.3, 0.9)
    weight = np.array([cv2.GaussianBlur(section, (0, 0), blur) for section in filled]) * tissue
    hu[window] = hu[window] * (1 - weight) + density * weight
    truth = np.zeros(hu.shape, bool)
    truth[window] = (filled >= 0.5) & tissue
    return hu, truth
