"""Plant a nodule in a whole scan, analyse the scan as a user would, and compare."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from thyroview.analysis.result import Finding
from thyroview.analysis.run import analyze
from thyroview.geometry import Mask, contour_to_mask
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.simulation.ct.nodules import Growth, Margin, Stack, plant, random_nodule
from thyroview.simulation.ct.texture import blurred
from thyroview.training.evaluation.metrics import iou
from thyroview_plugins.nodule_ct.sections import AIR_HU, Settings, in_patient
from thyroview_plugins.nodule_ct.slices import locate_neck
from thyroview_plugins.nodule_ct.training.gland import locate_gland

SMALLEST_MM = 6.0
_GLAND_SIZE, _GLAND_PIXEL_MM = 200, 0.4


@dataclass(frozen=True)
class Trial:
    """The overlaps are 0 for a nodule that was missed."""

    finding: Finding | None
    section_iou: float
    """On the slice that the finding shows."""
    volume_iou: float
    other_findings: int


def neck_of(series: Series) -> tuple[list[Frame], Stack]:
    """Return the slices through the neck, and the same on their own grid with the gland located."""
    neck = locate_neck(series, Settings())
    frames = [series[index] for index in sorted(neck.centres)]
    squares = [in_patient(frame, neck.centres[frame.index], _GLAND_SIZE, _GLAND_PIXEL_MM) for frame in frames]
    cuts = np.stack([square.cut(frame.pixels, AIR_HU) for square, frame in zip(squares, frames, strict=True)])
    gland = [
        cv2.warpAffine(mask, square.matrix, (frames[0].width, frames[0].height))
        for mask, square in zip(locate_gland(cuts, _GLAND_PIXEL_MM), squares, strict=True)
    ]
    gaps = np.abs(np.diff([neck.positions_mm[frame.index] for frame in frames]))
    gap = float(np.median(gaps)) if len(gaps) else 3.0
    pixel_mm = frames[0].distance_mm((0, 0), (1, 0)) or 1.0
    return frames, Stack(
        np.stack([frame.pixels for frame in frames]).astype(np.float32), np.stack(gland), pixel_mm, gap, gap
    )


def try_scan(frames: Sequence[Frame], hu: np.ndarray, truth: Mask, model: Path | None = None) -> Trial:
    """Analyse `frames` with `hu` (Z x H x W) for pixels, and judge the finding that overlaps `truth` most."""
    series = Series.from_frames(
        Frame.from_array(np.rint(image).astype(np.int16), "CT", plane=frame.plane)
        for frame, image in zip(frames, hu, strict=True)
    )
    findings = analyze(series, "nodule-ct", model=model).findings
    best = Trial(None, 0.0, 0.0, len(findings))
    for finding in findings:
        found = np.zeros_like(truth)
        for index, outline in finding.sections.items():
            found[index] = contour_to_mask(outline, truth.shape[1:])
        if (overlap := iou(found, truth)) > best.volume_iou:
            shown = finding.frame_index
            best = Trial(finding, iou(found[shown], truth[shown]), overlap, len(findings) - 1)
    return best


def planted_trials(
    series: Series, count: int, model: Path | None, seed: int = 0
) -> Iterator[tuple[Margin, Trial]]:
    """Yield trials with the training's own kinds of nodule, from 6 mm up, down to the barely visible."""
    frames, healthy = neck_of(series)
    inside = healthy.gland > 0.5
    depth = np.stack([cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3) for mask in inside])
    depth *= healthy.pixel_mm
    seats = np.argwhere(depth > max(0.6 * depth.max(), 1.5))
    if not len(seats):
        return
    grain = np.stack([image - blurred(image, 0.9 / healthy.pixel_mm) for image in healthy.hu])
    gland_hu, noise = float(healthy.hu[inside].mean()), 1.1 * float(grain[depth > 1.5].std())
    rng = np.random.default_rng(seed)
    for z, y, x in seats[rng.integers(len(seats), size=count)].tolist():
        diameter = math.exp(rng.uniform(math.log(SMALLEST_MM), math.log(16)))
        nodule = random_nodule(
            rng, (x + rng.random() - 0.5, y + rng.random() - 0.5, z), diameter, gland_hu, noise
        )
        if diameter > 2 * depth[z, y, x]:
            nodule = replace(nodule, growth=Growth.BULGES)
        stack = replace(healthy, hu=healthy.hu.copy(), gland=healthy.gland.copy())
        truth = plant(rng, stack, nodule)
        yield nodule.margin, try_scan(frames, stack.hu, truth, model)
