"""Plant simulated nodules in a stack of CT slices. Sizes are in mm, densities in HU."""

import math
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.simulation.ct.texture import Image, blurred, random_field

_AIR_HU = -250
_ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False, dtype=np.float32)


class Margin(StrEnum):
    """The only thing that a simulated nodule's class can tell."""

    SMOOTH = "smooth margin"
    IRREGULAR = "irregular margin"


class Growth(Enum):
    """What a nodule does where it meets the edge of the gland."""

    BULGES = auto()
    CONFINED = auto()
    INVADES = auto()
    SHADES = auto()  # changes the density of whatever lies there, and nothing else


_GROWTHS = (*[Growth.BULGES] * 3, *[Growth.INVADES] * 3, Growth.CONFINED, Growth.SHADES)


@dataclass(frozen=True)
class Stack:
    """Z x H x W slices in HU, with the gland's share (0..1) of each voxel. Planting changes both."""

    hu: Image
    gland: Image
    pixel_mm: float
    gap_mm: float
    thickness_mm: float


@dataclass(frozen=True)
class SimulatedNodule:
    """`x`, `y` and `z` are the centre in columns, rows and slices; `contrast` is HU above the gland."""

    x: float
    y: float
    z: float
    diameter: float
    height: float
    contrast: float
    margin: Margin = Margin.SMOOTH
    growth: Growth = Growth.BULGES
    edge_blur: float = 0.5
    mottle: float = 0.0
    core: float = 0.0
    calcifications: int = 0
    kept_texture: float = 1.0
    own_noise: float = 0.0


def random_nodule(
    rng: np.random.Generator,
    centre: tuple[float, float, float],
    diameter: float,
    gland_hu: float,
    noise: float,
) -> SimulatedNodule:
    """Draw a nodule that stands out from a gland of `gland_hu` in noise of `noise` HU, if only just."""
    u = rng.random(16).tolist()
    faintest = max(22.0, 0.18 * gland_hu, noise * min(1.6, 9 / diameter))
    brighter = u[0] < 0.16 and gland_hu < 220
    strongest = max(faintest + 30, min(95, 290 - gland_hu) if brighter else gland_hu + 5)
    contrast = faintest + (strongest - faintest) * u[1]
    growth = _GROWTHS[int(u[6] * len(_GROWTHS))]
    kept_texture = 1.0 if u[2] < 0.5 or growth is Growth.SHADES else u[3] ** 2
    return SimulatedNodule(
        *centre,
        diameter=diameter,
        height=diameter * (0.7 + 0.8 * u[4]),
        contrast=contrast if brighter else -contrast,
        margin=Margin.IRREGULAR if u[5] < 0.3 else Margin.SMOOTH,
        growth=growth,
        edge_blur=(0.15 + u[7] ** 2 * 1.1) * min(1.0, diameter / 9),
        mottle=max(0.0, u[8] - 0.5) * 0.55 * contrast,
        core=(u[9] - 0.75) * 0.9 * contrast if u[10] < 0.2 and diameter > 8 else 0.0,
        calcifications=int(1 + 3 * u[11]) if u[12] < 0.2 and diameter > 6 else 0,
        kept_texture=kept_texture,
        own_noise=noise * math.sqrt(1 - kept_texture**2) * 1.3 * u[13] ** 0.5,
    )


def random_outline(rng: np.random.Generator, margin: Margin) -> Image:
    """Return the radius at evenly spaced angles of a closed outline whose area is that of a unit circle."""
    stretch = 1 + 0.6 * rng.random() ** 2
    turned = _ANGLES + rng.uniform(0, np.pi)
    radius = (np.cos(turned) ** 2 / stretch + np.sin(turned) ** 2 * stretch) ** -0.5
    if margin is Margin.SMOOTH:
        orders, depth = np.array([2, 3, 4]), max(0.0, rng.uniform(-0.025, 0.04))
        weights = rng.random(3) * (1, 1, 0.3)
    else:
        orders, depth = rng.integers((3, 4, 5, 7), (6, 8, 10, 13)), rng.uniform(0.07, 0.17)
        weights = rng.random(4) ** 2 * (1, 1, 1, 0.6)
    waves = weights @ np.cos(orders[:, None] * _ANGLES + rng.uniform(0, 2 * np.pi, (len(orders), 1)))
    if margin is Margin.IRREGULAR and rng.random() < 0.35:
        waves = np.exp(waves / waves.std() * 0.7)  # spicules in place of lobules
    radius *= 1 + depth * (waves - waves.mean()) / (waves.std() + 1e-6)
    return np.asarray(radius / math.sqrt((radius**2).mean()), np.float32)


def plant(rng: np.random.Generator, stack: Stack, nodule: SimulatedNodule) -> NDArray[np.bool_]:
    """Put `nodule` into `stack`, and return the voxels that it fills by at least half."""
    radius = nodule.diameter / 2
    reach = int((radius * (2.1 if nodule.growth is Growth.BULGES else 1.6) + 2) / stack.pixel_mm)
    _, height, width = stack.hu.shape
    rows = slice(max(0, int(nodule.y) - reach), min(height, int(nodule.y) + reach + 1))
    columns = slice(max(0, int(nodule.x) - reach), min(width, int(nodule.x) + reach + 1))
    dy, dx = np.mgrid[rows, columns].astype(np.float32)
    dx -= nodule.x
    dy -= nodule.y
    distance, angle = cv2.cartToPolar(dx, dy)
    distance = distance * stack.pixel_mm
    outline = radius * random_outline(rng, nodule.margin)
    boundary = np.interp(angle, _ANGLES, outline, period=2 * np.pi).astype(np.float32)

    seat = (distance < 0.7 * radius + 1) & (stack.gland[:, rows, columns] > 0.5)
    gland_hu = float(stack.hu[:, rows, columns][seat].mean()) if seat.any() else 100.0
    filling = _filling(rng, nodule, distance, stack.pixel_mm)
    push = rng.uniform(0.3, 0.75)
    truth = np.zeros(stack.hu.shape, bool)
    for index in range(len(stack.hu)):
        scales = _section_scales(nodule, (index - nodule.z) * stack.gap_mm, stack.thickness_mm)
        if not scales[-1]:
            continue
        hu, gland = stack.hu[index, rows, columns], stack.gland[index, rows, columns]
        if nodule.growth is Growth.BULGES and scales[1]:
            _push_aside(hu, gland, dx, dy, distance / (radius * scales[1]), push)
        share = sum(
            np.tanh((boundary * scale - distance) * (0.85 / nodule.edge_blur)) + 1
            for scale in scales
            if scale
        ) / np.float32(2 * len(scales))
        room = (hu > _AIR_HU).astype(np.float32)
        if nodule.growth is Growth.CONFINED:
            room *= gland
        texture = hu - gland_hu
        if nodule.growth is not Growth.SHADES:
            # The scan's own noise stays; the edges of whatever the nodule replaces do not.
            grain = hu - cv2.medianBlur(hu, 5)
            texture = nodule.kept_texture * np.where(gland > 0.95, texture, grain * (np.abs(grain) < 45))
        own_noise = nodule.own_noise * random_field(rng, hu.shape, 0.7 * rng.random())
        hu += share * room * (gland_hu + filling + texture + own_noise - hu)
        truth[index, rows, columns] = (distance < boundary * scales[1]) & (room > 0.5)
    return truth


def _section_scales(nodule: SimulatedNodule, offset_mm: float, thickness_mm: float) -> list[float]:
    """Return the section's size, as a share of the equator's, at three depths of a slice, smallest first."""
    depths = (offset_mm + part * thickness_mm / 3 for part in (-1, 0, 1))
    return sorted(math.sqrt(max(0.0, 1 - (2 * depth / nodule.height) ** 2)) for depth in depths)


def _filling(rng: np.random.Generator, nodule: SimulatedNodule, distance: Image, pixel_mm: float) -> Image:
    """Return the nodule's inside, in HU above the gland."""
    radius = nodule.diameter / 2
    filling = nodule.contrast + nodule.mottle * random_field(rng, distance.shape, rng.uniform(1, 4))
    if nodule.core:
        filling += nodule.core / 2 * (1 + np.tanh(rng.uniform(0.35, 0.75) * radius - distance))
    if nodule.calcifications:
        specks = np.zeros(distance.shape, np.float32)
        inner = np.flatnonzero(distance < 0.8 * radius)
        sigma = rng.uniform(0.35, 0.9) / pixel_mm
        peaks = rng.uniform(120, 700, nodule.calcifications)
        specks.flat[inner[rng.integers(len(inner), size=len(peaks))]] = peaks * 2 * np.pi * sigma**2
        filling += blurred(specks, sigma)
    return np.asarray(filling, np.float32)


def _push_aside(hu: Image, gland: Image, dx: Image, dy: Image, radii: Image, push: float) -> None:
    """Stretch the tissue outward from the centre, in place, so that the gland wraps the nodule."""
    shrink = push * np.clip((2.1 - radii) / 1.1, 0, 1) / np.maximum(radii, 1)
    rows, columns = np.indices(hu.shape, np.float32)
    source_x, source_y = columns - dx * shrink, rows - dy * shrink
    for image in (hu, gland):
        image[:] = cv2.remap(image, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
