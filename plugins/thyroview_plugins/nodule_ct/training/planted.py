"""Training samples without labelled patients: nodules planted in real, healthy slices and in simulated necks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Mask
from thyroview.imaging.series import Series
from thyroview.simulation.ct.neck import Grid, draw_neck
from thyroview.simulation.ct.nodules import Growth, SimulatedNodule, Stack, plant, random_nodule
from thyroview.simulation.ct.texture import Image, blurred, random_field, scanner_noise
from thyroview_plugins.nodule_ct.sections import AIR_HU, Grey, Settings, in_patient, neighbours_of, windowed
from thyroview_plugins.nodule_ct.slices import locate_neck
from thyroview_plugins.nodule_ct.training.gland import locate_gland

_REAL_PIXEL_MM = 0.4  # finer than any scan, so that warping does not smooth the noise a second time
_REAL_SHARE = 0.45
_SIMULATED_PIXEL_MM = 0.55
_MARGIN = 1.25


@dataclass(frozen=True, eq=False)
class Background:
    """Three neighbouring slices around the trachea. Small types let many fit in memory."""

    hu: Sequence[NDArray[np.int16]]
    gland: Sequence[Grey]  # 0..255
    pixel_mm: float
    gap_mm: float
    noise: float


@dataclass(frozen=True, eq=False)
class Planted:
    """H x W x 3 windowed slices (below, middle, above), and each nodule with its mask on the middle one."""

    image: Grey
    nodules: list[tuple[SimulatedNodule, Mask]]


def real_backgrounds(series: Series, settings: Settings) -> list[Background]:
    """Return a patient's slices through the neck, as scanned and as if with more or less iodine."""
    neck = locate_neck(series, settings)
    indices = sorted(neck.centres)
    if not indices:
        return []
    size = int(settings.field_mm * _MARGIN / _REAL_PIXEL_MM)

    def cut(index: int, aside: float = 0) -> Image:
        x, y = neck.centres[index]
        return in_patient(series[index], (x + aside, y), size, _REAL_PIXEL_MM).cut(
            series[index].pixels, AIR_HU
        )

    hu = np.stack([cut(index) for index in indices])
    gland = locate_gland(hu, _REAL_PIXEL_MM)
    smooth = np.stack([blurred(np.clip(image, -100, 400), 0.9 / _REAL_PIXEL_MM) for image in hu])
    inside = gland > 0.9
    level = float(np.median(smooth[inside])) if inside.any() else 100.0
    noise = 1.1 * float((hu - smooth)[inside].std()) if inside.any() else 15.0
    iodine = np.clip((smooth - 55) / max(level - 55, 40), 0, 1)
    lift = 190 - min(level, 160)
    variants = [hu, hu, hu + iodine * lift / 2, hu + iodine * lift, hu + gland * lift * 0.4]
    variants.append(hu + gland * lift if level < 120 else hu - iodine * (level - 90) * 0.7)
    masks = np.rint(gland * 255).astype(np.uint8)
    positions = [neck.positions_mm[index] for index in indices]
    gap = float(np.median(np.abs(np.diff(positions)))) if len(positions) > 1 else 3.0
    backgrounds = []
    for variant in variants:
        slices = variant.astype(np.int16)
        for middle in range(len(indices)):
            three = neighbours_of(middle, positions)
            stacks = [slices[i] for i in three], [masks[i] for i in three]
            backgrounds.append(Background(*stacks, _REAL_PIXEL_MM, max(gap, 1.0), noise))
    for middle in range(0, len(indices), 2):  # shoulders teach real tissue that holds no nodule
        aside = series[0].width * 0.26 * (1 if middle % 4 else -1)
        elsewhere = [cut(indices[i], aside).astype(np.int16) for i in neighbours_of(middle, positions)]
        backgrounds.append(Background(elsewhere, [masks[0] * 0] * 3, _REAL_PIXEL_MM, gap, noise))
    return backgrounds


class Planter:
    """Draws samples. `patients` holds the backgrounds of each real patient, and `necks` seeds simulated ones."""

    def __init__(self, patients: Sequence[Sequence[Background]], necks: range, settings: Settings) -> None:
        self._real = [background for patient in patients for background in patient]
        self._necks = necks
        self._settings = settings
        self.pixel_mm = settings.field_mm / settings.size
        self._grid = (
            np.indices((settings.size,) * 2, np.float32)[::-1] - (settings.size - 1) / 2
        ) * self.pixel_mm
        self._simulated = cache(self._simulate)

    def draw(self, rng: np.random.Generator) -> Planted:
        """Return a sample for the segmenter, with up to three nodules cut at any height."""
        count = (0, 1, 1, 2, 2, 2, 3, 3)[rng.integers(8)]
        return self._draw(rng, count, alone=rng.random() < 0.2, at_equator=False)

    def draw_one(self, rng: np.random.Generator) -> Planted:
        """Return a sample for the classifier: one nodule, cut where it is widest."""
        while True:
            planted = self._draw(rng, 1, alone=True, at_equator=True)
            if planted.nodules and planted.nodules[0][1].sum() * self.pixel_mm**2 > 14:
                return planted

    def _draw(self, rng: np.random.Generator, count: int, alone: bool, at_equator: bool) -> Planted:
        if self._real and (not self._necks or rng.random() < _REAL_SHARE):
            background = self._real[rng.integers(len(self._real))]
        else:
            background = self._simulated(self._necks[rng.integers(len(self._necks))])
        stack = self._warped(rng, background, alone or background.hu[0] is background.hu[2])
        wanted = 4 + 36 * rng.random() ** 2 if not background.noise or rng.random() < 0.4 else 0
        added = math.sqrt(max(0.0, wanted**2 - background.noise**2))
        early = rng.random() if added else 0.0  # the share of the noise that a planted nodule may replace
        if added:
            stack.hu[:] += scanner_noise(rng, stack.hu.shape, rng.random() < 0.3) * (added * math.sqrt(early))
        nodules = self._plant(rng, stack, count, math.hypot(added, background.noise), at_equator)
        if added:
            stack.hu[:] += scanner_noise(rng, stack.hu.shape) * (added * math.sqrt(1 - early))
        sigma = max(0.0, rng.uniform(-1.5, 0.8))
        slices = [windowed(blurred(image, sigma), self._settings) for image in stack.hu]
        if len(slices) == 1:
            slices *= 3
        elif rng.random() < 0.12:  # the first or last slice of a scan
            slices[2 * rng.integers(2)] = slices[1]
        return Planted(np.asarray(cv2.merge(slices), np.uint8), nodules)

    def _simulate(self, seed: int) -> Background:
        rng = np.random.default_rng((seed, 1))
        size = int(self._settings.field_mm * _MARGIN / _SIMULATED_PIXEL_MM)
        grid = Grid(size, _SIMULATED_PIXEL_MM, (size - 1) / 2, (size - 1) / 2)
        z, gap = rng.normal(0, 9) if rng.random() < 0.85 else rng.uniform(-45, 45), rng.uniform(0.9, 3.2)
        drawn = [draw_neck(seed, z + step * gap, grid, enhanced=seed % 6 > 0) for step in (-1, 0, 1)]
        hu, gland = (
            [hu.astype(np.int16) for hu, _ in drawn],
            [(gland * 255).astype(np.uint8) for _, gland in drawn],
        )
        return Background(hu, gland, _SIMULATED_PIXEL_MM, gap, noise=0.0)

    def _warped(self, rng: np.random.Generator, background: Background, alone: bool) -> Stack:
        """Return the background as another patient might have it: turned, stretched, bent and shaded."""
        size, (x, y) = self._settings.size, self._grid
        turn = rng.normal(0, 0.13)
        zoom_x, zoom_y = np.exp(rng.uniform(-0.25, 0.18) + rng.uniform(-0.12, 0.12, 2)) / background.pixel_mm
        zoom_x *= 1 if rng.random() < 0.5 else -1
        middle = (len(background.hu[0]) - 1) / 2 + rng.normal(0, 3, 2) / background.pixel_mm
        bend = rng.uniform(0.3, 2.2) / background.pixel_mm
        cos, sin = math.cos(turn), math.sin(turn)
        map_x, map_y = [
            cv2.scaleAdd(
                random_field(rng, x.shape, 10 / self.pixel_mm), bend, cv2.addWeighted(x, a, y, b, shift)
            )
            for a, b, shift in (
                (zoom_x * cos, -zoom_x * sin, middle[0]),
                (zoom_y * sin, zoom_y * cos, middle[1]),
            )
        ]
        chosen = (1,) if alone else (0, 1, 2) if rng.random() < 0.5 else (2, 1, 0)
        hu, gland = np.empty((2, len(chosen), size, size), np.float32)
        shading = random_field(rng, x.shape, 18) * (8 * rng.random()) + rng.normal(0, 8)
        if rng.random() < 0.3:  # a streak from dense contrast in a vein, or from the shoulders
            slope, width = rng.normal(0, 0.6), rng.uniform(1.5, 6)
            across = cv2.addWeighted(
                x, math.sin(slope) / width, y, math.cos(slope) / width, rng.normal(0, 8) / width
            )
            shading += rng.uniform(-45, 25) / (1 + across * across)
        gain = rng.uniform(0.85, 1.2)
        for place, index in enumerate(chosen):
            warped = cv2.remap(
                background.hu[index], map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
            cv2.addWeighted(warped, gain, shading, 1, 0, hu[place], cv2.CV_32F)
            np.multiply(
                cv2.remap(background.gland[index], map_x, map_y, cv2.INTER_LINEAR),
                np.float32(1 / 255),
                gland[place],
            )
        return Stack(hu, gland, self.pixel_mm, background.gap_mm, background.gap_mm * (rng.random() < 0.5))

    def _plant(
        self, rng: np.random.Generator, stack: Stack, count: int, noise: float, at_equator: bool
    ) -> list[tuple[SimulatedNodule, Mask]]:
        middle = len(stack.hu) // 2
        depth = cv2.distanceTransform((stack.gland[middle] > 0.5).view(np.uint8), cv2.DIST_L2, 3).ravel()
        places = np.flatnonzero(depth > 1.5 / self.pixel_mm)
        if not len(places):
            return []
        gland_hu = float(stack.hu[middle].ravel()[places].mean())
        planted: list[tuple[SimulatedNodule, Mask]] = []
        for _ in range(count * 2):
            tries = places[rng.integers(len(places), size=rng.integers(1, 9))]
            place = int(tries[depth[tries].argmax()])
            y, x = np.array(divmod(place, self._settings.size)) + rng.uniform(-0.5, 0.5, 2)
            room = 2 * float(depth[place]) * self.pixel_mm
            diameter = (
                rng.uniform(5, max(13, 1.3 * room)) if rng.random() < 0.82 else 10 + 26 * rng.random() ** 2
            )
            reaches = [
                math.hypot(x - other.x, y - other.y) * self.pixel_mm / (diameter + other.diameter)
                for other, _ in planted
            ]
            if (
                min(reaches, default=9) < 1.05
            ):  # far enough for one's bulge to leave the other's outline alone
                continue
            nodule = random_nodule(rng, (float(x), float(y), middle), diameter, gland_hu, noise)
            widest = 1.1 if nodule.contrast > 0 else 3.0 if nodule.growth is Growth.INVADES else 2.1
            if diameter > widest * room:
                nodule = replace(nodule, growth=Growth.BULGES)
            if at_equator:
                pass
            elif rng.random() < 0.06 and not stack.thickness_mm:  # seen on this slice alone
                nodule = replace(nodule, height=stack.gap_mm)
            else:
                nodule = replace(
                    nodule, z=middle + rng.triangular(-0.54, 0, 0.54) * nodule.height / stack.gap_mm
                )
            planted.append((nodule, plant(rng, stack, nodule)[middle]))
            if len(planted) == count:
                break
        return planted
