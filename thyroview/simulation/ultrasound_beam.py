"""From a neck's outlines to a B-mode image: echo strength, shadows, scatterers, the beam and the display."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thyroview.geometry import Points, bounding_box
from thyroview.simulation.ultrasound_anatomy import Neck, NoduleSpec

Field = NDArray[np.float32]
_SAMPLES, _LINES = 352, 256
_FLUID_DB = -38.0


class Tissue:
    """Echo strength in dB against the gland, and loss in dB/mm beyond what the gain makes up for."""

    def __init__(self, rng: Generator, width_mm: float, depth_mm: float) -> None:
        self.rng = rng
        self.step = np.array([width_mm / _LINES, depth_mm / _SAMPLES])
        self.left = -width_mm / 2
        self.depth: Field = ((np.arange(_SAMPLES, dtype=np.float32) + 0.5) * np.float32(self.step[1]))[
            :, None
        ]
        self.fibres = self.noise(3.5, 0.28) + 0.6 * self.noise(1.2, 0.2)
        self.mottle = self.noise(1.1, 0.6)
        self.echo: Field = rng.uniform(-5, 1) + 4 * self.noise(3.5, 1.6) + 2.5 * self.mottle + 2 * self.fibres
        self.loss: Field = np.zeros_like(self.echo)
        self.unevenness = 1.6 * self.noise(9, 9) + self.noise(2.2, 25) * np.minimum(self.depth / 14, 1.6)

    def noise(self, across_mm: float, down_mm: float) -> Field:
        """Return smooth noise of about unit spread, with grains of the given size."""
        columns, rows = (np.array([_LINES, _SAMPLES]) * self.step / (across_mm, down_mm)).astype(int) + 2
        coarse = self.rng.standard_normal((rows, columns), np.float32)
        return np.asarray(cv2.resize(coarse, (_LINES, _SAMPLES), interpolation=cv2.INTER_CUBIC), np.float32)

    def cover(self, outline: Points, blur_mm: float = 0.15, line_mm: float | None = None) -> Field:
        """Return how much of each sample lies inside an outline or, with `line_mm`, on it."""
        fixed = np.round((((outline - (self.left, 0)) / self.step) - 0.5) * 16).astype(np.int32)
        drawn = np.zeros((_SAMPLES, _LINES), np.uint8)
        if line_mm is None:
            cv2.fillPoly(drawn, [fixed], 255, shift=4)
        else:
            cv2.polylines(drawn, [fixed], True, 255, max(round(line_mm / self.step[1]), 1), shift=4)
        across, down = blur_mm / self.step
        return np.multiply(cv2.GaussianBlur(drawn, (0, 0), across, sigmaY=down), 1 / 255, dtype=np.float32)

    def mix(self, cover: Field, echo: Field | float, loss: float | None = None) -> None:
        self.echo += cover * (echo - self.echo)
        if loss is not None:
            self.loss += cover * (loss - self.loss)

    def interface(self, outline: Points, echo: float, line_mm: float = 0.4) -> None:
        """Draw a specular border, which is bright only where it faces the probe."""
        inside = self.cover(outline, 0.3)
        down, across = np.abs(cv2.Sobel(inside, -1, 0, 1)), np.abs(cv2.Sobel(inside, -1, 1, 0))
        facing = np.asarray(down / (down + 0.7 * across + 1e-4), np.float32)
        self.mix(self.cover(outline, 0.1, line_mm) * facing, echo + 2.5 * self.mottle)

    def shows(self, outline: Points) -> bool:
        box = bounding_box(outline)
        return box.x1 > self.left and box.x0 < -self.left


def build_tissue(
    rng: Generator, neck: Neck, specs: Sequence[NoduleSpec], width: float, depth: float
) -> Tissue:
    tissue = Tissue(rng, width, depth)
    gland = tissue.cover(neck.gland)
    _front_layers(tissue, neck, gland)
    for muscle in filter(tissue.shows, neck.muscles):
        tissue.mix(tissue.cover(muscle, 0.4), rng.uniform(-17, -9) + 3 * tissue.fibres)
    floor = bounding_box(neck.gland).y1 + rng.uniform(0, 8) + 2 * tissue.noise(12, 99)[:1]
    tissue.loss += (tissue.depth > floor) * np.float32(rng.uniform(1, 3.5))
    tissue.mix(gland, rng.uniform(0.6, 1.6) * tissue.mottle + 0.5 * tissue.fibres, 0)
    tissue.interface(neck.gland, rng.uniform(3, 10))
    for vessel in filter(tissue.shows, (*neck.jugulars, *neck.carotids)):
        tissue.mix(tissue.cover(vessel, 0.2, 1.2), 3 + 2 * tissue.mottle)
        tissue.mix(tissue.cover(vessel), _FLUID_DB + rng.uniform(0, 14), -rng.uniform(0.3, 1))
        tissue.interface(vessel, rng.uniform(6, 13))
    if neck.trachea is not None:
        _trachea(tissue, neck.trachea)
    for spec, outline in zip(specs, neck.nodules, strict=True):
        _nodule(tissue, spec, outline)
    return tissue


def _front_layers(tissue: Tissue, neck: Neck, gland: Field) -> None:
    """Skin, fat and strap muscles, which bend to follow the gland's surface."""
    rng, top = tissue.rng, bounding_box(neck.gland).y0
    surface = np.where(gland.max(axis=0) > 0.5, (gland > 0.5).argmax(axis=0) * tissue.step[1], top + 3)
    surface = cv2.GaussianBlur(np.minimum(surface, top + 4).astype(np.float32)[None], (0, 0), 9)
    share = tissue.depth / surface
    bent = tissue.depth + (np.float32(top) - surface) * np.minimum(share, 1)
    bent += np.minimum(share, 1) * np.float32(0.45) * tissue.noise(11, 3)
    columns = np.tile(np.arange(_LINES, dtype=np.float32), (_SAMPLES, 1))
    rows = bent / np.float32(tissue.step[1])
    fibres = cv2.remap(tissue.fibres, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    skin, fat = rng.uniform(0.9, 1.7), top * rng.uniform(0.3, 0.5)
    levels = [rng.uniform(1, 8), rng.uniform(-10, -2), rng.uniform(-19, -10)]
    layers = np.interp(bent, [skin, skin + 0.4, fat, fat + 0.3], [levels[0], levels[1], levels[1], levels[2]])
    echo = layers.astype(np.float32) + 2.2 * fibres + 3.5 * np.maximum(fibres - 0.7, 0)
    for fascia in (fat, rng.uniform(fat + 1, top), rng.uniform(skin, top)):
        sheet = np.exp(-np.square((bent - np.float32(fascia)) / np.float32(rng.uniform(0.14, 0.32))))
        echo += sheet * (rng.uniform(2, 10) + 3 * tissue.noise(5, 4) - echo)
    tissue.mix(np.clip((1.03 - share) * 14, 0, 1), echo)


def _trachea(tissue: Tissue, outline: Points) -> None:
    rng, centre = tissue.rng, outline.mean(axis=0)
    tissue.mix(tissue.cover(outline, 0.25), rng.uniform(-18, -9) + 2 * tissue.mottle, 0.3)
    tissue.interface(outline, rng.uniform(3, 9), 0.5)
    air = (outline - centre) * rng.uniform(0.8, 0.88) + centre
    tissue.mix(tissue.cover(air, 0.4), rng.uniform(-15, -6) + 2 * tissue.mottle, rng.uniform(1.2, 3))
    tissue.loss += 1.5 * tissue.cover((outline - centre) * (1.05, 0.35) + centre, 0.8)
    tissue.interface(air, rng.uniform(5, 15), 0.6)
    tissue.interface((air - centre) * 0.9 + centre + (0, 1.6), rng.uniform(-8, 2))  # reverberation


def _nodule(tissue: Tissue, spec: NoduleSpec, outline: Points) -> None:
    rng, centre = tissue.rng, outline.mean(axis=0)
    inside = tissue.cover(outline, rng.uniform(0.15, 0.45))
    tissue.mix(inside, spec.echo_db + rng.uniform(1, 3.2) * tissue.noise(1.5, 1), rng.uniform(-0.4, 0.4))
    if spec.cystic:
        pools = np.clip(3 * (tissue.noise(4, 3) + rng.uniform(-0.5, 1.2)), 0, 1)
        tissue.mix(inside * pools, _FLUID_DB + 6, -0.8)
    if spec.halo:
        ring = tissue.cover((outline - centre) * 0.96 + centre, 0.18, 0.45)
        tissue.mix(ring, min(spec.echo_db, 0) - 8 + 3 * tissue.noise(4, 4))
    for _ in range(spec.calcifications):
        spot = centre + (outline[rng.integers(len(outline))] - centre) * rng.uniform(0, 0.75)
        column, row = ((spot - (tissue.left, 0)) / tissue.step).astype(int)
        tissue.echo[row - 1 : row + 2, column : column + 2] = rng.uniform(3, 13)


def form_image(
    tissue: Tissue, rng: Generator, speckle: Generator, shape: tuple[int, int]
) -> NDArray[np.uint8]:
    """Sum scatterers under the beam, compound several looks, and compress. `rng` sets the scanner's knobs."""
    shadow = cv2.blur(np.cumsum(tissue.loss, axis=0) * np.float32(tissue.step[1]), (9, 1))
    decibels = (
        tissue.echo + tissue.unevenness - shadow - np.float32(rng.uniform(0.05, 0.4)) * (tissue.depth - 14)
    )
    amplitude = np.exp(decibels * np.float32(np.log(10) / 20))[..., None]
    across, down = np.array([rng.uniform(0.16, 0.34), rng.uniform(0.06, 0.11)]) / tissue.step
    looks = int(rng.integers(2, 5))
    beam = [cv2.getGaussianKernel(2 * int(3 * sigma) + 3, sigma) for sigma in (across, down)]
    gain = 12 / (2 * looks * np.square(beam[0]).sum() * np.square(beam[1]).sum())
    power = np.zeros_like(decibels)
    for _ in range(looks):
        scatterers = (speckle.random((_SAMPLES, _LINES, 2), np.float32) - 0.5) * amplitude
        signal = np.square(cv2.sepFilter2D(scatterers, -1, beam[0], beam[1]))
        power += signal[..., 0] + signal[..., 1]
    hiss = np.float32(10 ** rng.uniform(-4.2, -3)) * (0.5 + speckle.random(power.shape, np.float32))
    level = 10 * np.log10(power * np.float32(gain) + hiss)
    level += np.float32(rng.uniform(0.1, 0.65)) * (cv2.GaussianBlur(level, (0, 0), 1.3) - level)
    span, gland_grey = rng.uniform(42, 62), rng.uniform(0.5, 0.64)
    shown = np.clip(level / span + gland_grey, 0, 1) ** np.float32(rng.uniform(1.4, 1.9))
    enlarged = cv2.resize(shown * 255, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(enlarged.clip(0, 255), np.uint8)
