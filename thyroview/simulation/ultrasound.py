"""Simulated thyroid ultrasound, with the true outlines. No patient's data goes into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Points, as_points, bounding_box
from thyroview.simulation.ultrasound_anatomy import NoduleSpec, ScanPlane, lay_out
from thyroview.simulation.ultrasound_beam import build_tissue, form_image

__all__ = ["NoduleSpec", "ScanPlane", "SimulatedFrame", "simulate_frame"]


@dataclass(frozen=True, eq=False)
class SimulatedFrame:
    """Outlines are in the image's pixels. Nodules lie wholly inside it; the others may run past its edge."""

    pixels: NDArray[np.uint8]
    spacing_mm: float
    plane: ScanPlane
    nodules: tuple[Points, ...]
    specs: tuple[NoduleSpec, ...]
    """What each of `nodules` is like."""
    gland: Points
    carotids: tuple[Points, ...]
    trachea: Points | None


def simulate_frame(
    seed: int,
    *,
    nodules: int | Sequence[NoduleSpec] | None = None,
    irregular: bool | None = None,
    plane: ScanPlane | None = None,
    shape: tuple[int, int] = (448, 576),
    depth_mm: float | None = None,
    speckle_seed: int = 0,
    section: float = 1.0,
) -> SimulatedFrame:
    """Simulate a linear probe's image of `shape` (rows, columns). What is not given is drawn from `seed`.

    `nodules` is a count or a description of each, and `irregular` the margin of those that are drawn.
    The depth grows if the nodules need it. For a sweep, `speckle_seed` changes the speckle alone, and
    `section` shrinks the nodules alone, from 1 through their middle to 0 beyond them.
    """
    choices, anatomy, texture, scanner = np.random.default_rng(seed).spawn(4)
    plane = plane or (ScanPlane.TRANSVERSE if choices.random() < 0.65 else ScanPlane.SAGITTAL)
    depth = depth_mm or choices.uniform(28, 45)
    if nodules is None:
        nodules = int(choices.choice(3, p=[0.2, 0.6, 0.2]))
    if isinstance(nodules, int):
        nodules = [NoduleSpec.random(choices, irregular) for _ in range(nodules)]
    aspect = shape[1] / shape[0]
    neck = lay_out(anatomy, plane, nodules, depth * aspect)
    for box in map(bounding_box, neck.nodules):
        depth = max(depth, box.y1 + 3, 2 * (max(-box.x0, box.x1) + 1) / aspect)
    width, spacing = depth * aspect, depth / shape[0]
    if section <= 0:
        neck, nodules = replace(neck, nodules=()), ()
    neck = replace(neck, nodules=tuple(n * section + n.mean(axis=0) * (1 - section) for n in neck.nodules))
    tissue = build_tissue(texture, neck, nodules, width, depth)
    pixels = form_image(tissue, scanner, np.random.default_rng((seed, speckle_seed)), shape)

    def in_pixels(outline: Points) -> Points:
        return as_points((outline + np.array([width / 2, 0])) / spacing - 0.5)

    return SimulatedFrame(
        pixels,
        spacing,
        plane,
        tuple(map(in_pixels, neck.nodules)),
        tuple(nodules),
        in_pixels(neck.gland),
        tuple(in_pixels(carotid) for carotid in neck.carotids if tissue.shows(carotid)),
        in_pixels(neck.trachea) if neck.trachea is not None and tissue.shows(neck.trachea) else None,
    )
