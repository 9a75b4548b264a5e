"""Training samples for the finder and the reader, with nodules and without."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, bounding_box, box_points, ellipse_points
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.training.augment import other_scanner, random_pose
from thyroview.training.calipers import with_calipers, without_calipers
from thyroview.training.data.case import Case, Region
from thyroview.training.fit import Sample
from thyroview_plugins.nodule_us.inference import panel_around
from thyroview_plugins.nodule_us.settings import FINDER_STRIDE, READER_STRIDE
from thyroview_plugins.nodule_us.views import Grey, Tissue, View, finder_view, reader_input, reader_view

_NEAR_ELLIPSE_WEIGHT = 50  # of 255
_CALIPER_SHARE = 0.25
CALIPER_ARM_PER_DEPTH = 0.018
_NEGATIVE_SHARE = 0.12


@dataclass(frozen=True, eq=False)
class Scan:
    """A training picture: its scan area, its nodules with the panel of each, and places that look like one."""

    tissue: Tissue
    nodules: tuple[Region, ...]
    panels: tuple[Tissue, ...]
    decoys: tuple[Box, ...]
    positive: str  # the class that scores 1
    unmarked: "Scan | None" = None  # the same with the scanner's calipers painted out

    def either(self, rng: np.random.Generator) -> "Scan":
        return self.unmarked if self.unmarked and rng.random() < 0.5 else self


def scan_of(case: Case, positive: str) -> Scan:
    frame = case.load()
    tissue = Tissue.of(frame)
    nodules = tuple(replace(region, label=case.label_of(region)) for region in case.regions)
    panels = tuple(Tissue.of(frame, panel_around(frame, region.box)) for region in nodules)
    scan = Scan(tissue, nodules, panels, _dark_blobs(tissue, nodules), positive)
    if (clean := without_calipers(frame.grey)) is None:
        return scan
    whole, *parts = (replace(part, pixels=clean[part.box.slices]) for part in (tissue, *panels))
    return replace(scan, unmarked=replace(scan, tissue=whole, panels=tuple(parts)))


def simulated_scan(seed: int) -> Scan:
    """A simulated neck: its true borders, carotid and trachea teach outlining, and it has no class."""
    neck = simulate_frame(seed)
    tissue = Tissue(neck.pixels, Box(0, 0, neck.pixels.shape[1] - 1, neck.pixels.shape[0] - 1))
    nodules = tuple(Region(outline) for outline in neck.nodules)
    others = [bounding_box(outline) for outline in (*neck.carotids, neck.trachea) if outline is not None]
    decoys = [box for box in others if tissue.box.contains(box.centre)]
    return Scan(tissue, nodules, (tissue,) * len(nodules), (*decoys, *_dark_blobs(tissue, nodules)), "")


def _dark_blobs(tissue: Tissue, nodules: Sequence[Region]) -> tuple[Box, ...]:
    """Box the most marked dark patches away from the nodules: vessels, muscles and shadows, for the most part."""
    step = max(tissue.pixels.shape) / 96
    small = cv2.resize(tissue.pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    blobs = []
    for radius in (4, 7, 11):
        contrast = cv2.GaussianBlur(small, (0, 0), radius * 1.2) - cv2.GaussianBlur(
            small, (0, 0), radius * 0.6
        )
        contrast[:, :3] = contrast[:, -3:] = contrast[:3] = contrast[-3:] = -255
        peaks = np.argwhere(contrast == cv2.dilate(contrast, np.ones((2 * radius + 1,) * 2, np.uint8)))
        for row, column in sorted(peaks.tolist(), key=lambda peak: -contrast[peak[0], peak[1]])[:3]:
            x, y = tissue.box.x0 + column * step, tissue.box.y0 + row * step
            blobs.append(Box(x, y, x, y).grown(radius * step, radius * step))
    return tuple(box for box in blobs if not any(box.intersection(nodule.box) for nodule in nodules))


def finder_sample(scan: Scan, size: tuple[int, int], strength: float, rng: np.random.Generator) -> Sample:
    tissue = _part(scan, rng)
    view = finder_view(tissue, size).then(random_pose(rng, size, 8, 0.15, 0.05))
    shown = [nodule for nodule in scan.nodules if tissue.box.intersection(nodule.box)]
    measured = shown[0].box if shown and rng.random() < 0.5 else _decoy(scan, rng)
    image = _varied(view, tissue, measured, strength, rng)

    coarse = view.scaled(1 / FINDER_STRIDE)
    target = np.zeros((*coarse.size[::-1], 4), np.uint8)
    target[..., :2] = _outline_target(coarse, shown, tissue)
    if labelled := [nodule for nodule in shown if nodule.label]:
        chosen = labelled[rng.integers(len(labelled))]
        target[..., 2] = coarse.cover(chosen.outline)
        target[..., 3] = 255 * (chosen.label == scan.positive)
    return (image[..., None],), (target,)


def _part(scan: Scan, rng: np.random.Generator) -> Tissue:
    """Return the scan area, a part of it that keeps the nodules, or a part beside them."""
    whole, chance = scan.tissue.box, rng.random()
    if not scan.nodules or chance > 0.5:
        return scan.tissue
    taken = bounding_box([nodule.box for nodule in scan.nodules])
    beside = max(whole._replace(x1=taken.x0 - 4), whole._replace(x0=taken.x1 + 4), key=lambda box: box.width)
    if chance < _NEGATIVE_SHARE and beside.width > 0.35 * whole.width:
        part = beside._replace(y1=whole.y0 + whole.height * rng.uniform(0.45, 1))
    else:
        sides = np.array(whole) + (np.array(taken) - whole) * rng.random(4) * (0.9, 0.15, 0.9, 0.7)
        part = Box(*sides.tolist()).intersection(whole) or whole
    part = Box(*map(round, part))
    inside = Box(part.x0 - whole.x0, part.y0 - whole.y0, part.x1 - whole.x0, part.y1 - whole.y0)
    return replace(scan.tissue, pixels=scan.tissue.pixels[inside.slices], box=part)


def reader_sample(scan: Scan, side: int, strength: float, rng: np.random.Generator) -> Sample:
    nodule: Region | None = None
    if scan.nodules and rng.random() > _NEGATIVE_SHARE:
        number = rng.integers(len(scan.nodules))
        nodule, tissue = scan.nodules[number], scan.panels[number]
        box = _as_drawn(nodule.box, rng)
    else:
        tissue, box = scan.tissue, _as_drawn(_decoy(scan, rng), rng)
    present = nodule is not None or any(box.intersection(other.box) for other in scan.nodules)
    view = reader_view(tissue, box, side).then(random_pose(rng, (side, side), 12, 0.08, 0.01))
    outline = nodule.outline if nodule else ellipse_points(box, 32)
    image = _varied(view, tissue, _as_drawn(nodule.box if nodule else box, rng), strength, rng)
    # Whatever is boxed gets outlined: the clinician may be right where the model sees no nodule.
    target = _outline_target(
        view.scaled(1 / READER_STRIDE), [nodule or Region(outline, traced=False)], tissue
    )
    if nodule is None:
        target[..., 1] //= 8
    label = nodule.label if nodule else None
    answer = np.array([label == scan.positive, label is not None], np.float32)
    presence = np.array([nodule is not None, 0.5 * (nodule is not None or not present)], np.float32)
    return (reader_input(image, view, box),), (target, answer, presence)


def _decoy(scan: Scan, rng: np.random.Generator) -> Box:
    if scan.decoys and rng.random() < 0.7:
        return scan.decoys[rng.integers(len(scan.decoys))]
    whole = scan.tissue.box
    x, y = whole.x0 + whole.width * rng.uniform(0.1, 0.9), whole.y0 + whole.height * rng.uniform(0.1, 0.7)
    radius = whole.height * rng.uniform(0.04, 0.2)
    return Box(x, y, x, y).grown(radius * rng.uniform(0.8, 1.6), radius)


def _as_drawn(box: Box, rng: np.random.Generator) -> Box:
    """Return the box as an outline, a clinician's loose box or the finder would give it."""
    chance = rng.random()
    slack = (
        rng.normal(0, 0.025, 4)
        if chance < 0.3
        else rng.uniform(0, 0.28, 4)
        if chance < 0.75
        else rng.uniform(-0.16, 0.2, 4)
    )
    return Box(*(np.array(box) + slack * (-box.width, -box.height, box.width, box.height)).tolist())


def _varied(view: View, tissue: Tissue, measured: Box, strength: float, rng: np.random.Generator) -> Grey:
    """Look as another scanner would. Calipers go on whatever the class, and often miss, so that they tell nothing."""
    image = other_scanner(view.look(tissue), rng, strength)
    if rng.random() < _CALIPER_SHARE:
        arm = CALIPER_ARM_PER_DEPTH * tissue.pixels.shape[0] * abs(view.matrix[0, 0])
        image = with_calipers(image, view.from_frame(ellipse_points(measured, 32)), rng, max(arm, 2.0))
    return image


def _outline_target(view: View, nodules: Sequence[Region], tissue: Tissue) -> NDArray[np.uint8]:
    target = np.zeros((*view.size[::-1], 2), np.uint8)
    target[..., 1] = 255
    for nodule in nodules:
        target[..., 0] |= view.cover(nodule.outline)
        if not nodule.traced:
            box = nodule.box
            core = ellipse_points(box.grown(-0.15 * box.width, -0.15 * box.height), 16)
            target[(view.cover(box_points(box)) > 200) & (view.cover(core) < 128), 1] = _NEAR_ELLIPSE_WEIGHT
    target[view.cover(box_points(tissue.box)) < 128, 0] = 0
    return target
