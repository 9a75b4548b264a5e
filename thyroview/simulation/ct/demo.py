"""The demo's contrast CT: a simulated neck with three nodules."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from thyroview.geometry import Mask
from thyroview.simulation.ct.neck import Grid
from thyroview.simulation.ct.nodules import Margin, SimulatedNodule, Stack, plant
from thyroview.simulation.ct.scan import simulate_scan, write_scan

_SEED = 14
_GRID = Grid(384, 0.6, 192, 144)
_HEIGHTS_MM = tuple(range(-34, 35, 2))
_RIGHT_LOBE, _LEFT_LOBE = slice(0, 192), slice(192, None)
_NODULES = (
    (_RIGHT_LOBE, SimulatedNodule(0, 0, 17, 12, 14, -80, Margin.IRREGULAR, mottle=7, calcifications=1)),
    (_LEFT_LOBE, SimulatedNodule(0, 0, 15, 13, 14, -95)),
    (_LEFT_LOBE, SimulatedNodule(0, 0, 22, 7, 8, -70)),
)


def demo_scan() -> tuple[Stack, list[Mask]]:
    """Return the scan, and the voxels of each nodule."""
    stack = simulate_scan(_SEED, _HEIGHTS_MM, _GRID)
    rng = np.random.default_rng(_SEED)
    masks = []
    for lobe, nodule in _NODULES:
        gland = (stack.gland[int(nodule.z), :, lobe] > 0.5).astype(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(gland, cv2.DIST_L2, 5))[3]
        masks.append(plant(rng, stack, replace(nodule, x=x + lobe.start, y=y)))
    return stack, masks


def write_demo_ct(folder: Path) -> list[Path]:
    """Write the scan into `folder` as DICOM, the same on every call, and return the files' paths."""
    return write_scan(folder, demo_scan()[0], "Neck with contrast")
