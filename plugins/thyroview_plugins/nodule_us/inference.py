"""Running the finder on a frame and the reader on its nodules."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import (
    Box,
    Point,
    Points,
    area,
    as_points,
    bounding_box,
    box_iou,
    contains,
    ellipse_points,
    mask_to_contours,
    resample,
    smooth,
)
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview_plugins.nodule_us.settings import FINDER_STRIDE, READER_STRIDE, Settings
from thyroview_plugins.nodule_us.views import Grey, Map, Tissue, View, finder_view, reader_input, reader_view

Run = Callable[[NDArray[np.float32]], tuple[NDArray[Any], ...]]
MOST_NODULES = 6
_OUTLINE_POINTS = 96
_FIRST_PEAK = 0.03  # the likeliest place is read even when the finder doubts it
_FURTHER_PEAK = 0.3
_FINDER_SHARE = 0.45  # of an outline, where the finder sees the nodule too
_FINDER_AGREES = 0.4
_USUAL_SLACK = 0.04  # people draw boxes loose, and the reader trusts a box too much
_CLICK_RADII = (0.06, 0.12, 0.24)  # as shares of the depth


@dataclass(frozen=True, eq=False)
class Reading:
    """The reader's answer for one box."""

    outline: Points
    logit: float
    presence: float
    evidence: Map  # each patch's term of the logit
    features: NDArray[np.float32]
    seen: Grey
    view: View
    panel: Box


@dataclass(frozen=True, eq=False)
class Nodule:
    outline: Points
    logit: float  # both networks'
    confidence: float
    reading: Reading


def sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def panel_around(frame: Frame, box: Box) -> Box:
    """Return the panel that holds the box's centre, widened to the box: the clinician's mark outranks the search."""
    x, y = box.centre
    panel = min(scan_panels(frame), key=lambda p: max(p.x0 - x, x - p.x1, 0) + max(p.y0 - y, y - p.y1, 0))
    return bounding_box([panel, box])


class Examination:
    """One frame before both networks. The finder runs once, here."""

    def __init__(self, frame: Frame, finder: Run, reader: Run, settings: Settings) -> None:
        self.frame = frame
        self._reader = reader
        self._settings = settings
        tissue = Tissue.of(frame)
        view = finder_view(tissue, settings.finder_size)
        maps = finder(view.look(tissue)[None, ..., None].astype(np.float32))[0][0]
        self._view = view.scaled(1 / FINDER_STRIDE)
        self._nodule_map: Map = sigmoid(maps[..., 0])
        self._malignancy_map: Map = maps[..., 1]

    def find(self) -> list[Nodule]:
        """Return the nodules that both networks believe in, most confident first."""
        nodules: list[Nodule] = []
        for peak, box in self._candidates():
            reading = self.read(box)
            nodule = self._nodule(reading.outline, [reading], peak)
            if nodule.confidence >= self._settings.least_confidence:
                nodules.append(nodule)
        nodules.sort(key=lambda nodule: -nodule.confidence)
        return [n for at, n in enumerate(nodules) if not any(_overlap(n, other) for other in nodules[:at])]

    def score(self, outline: Points) -> Nodule:
        """Score an outline as it is, from the crop and its mirror image."""
        box = bounding_box(outline)
        return self._nodule(outline, [self.read(box), self.read(box, mirrored=True)])

    def outline_in(self, box: Box) -> Nodule:
        first = self.read(box.grown(-_USUAL_SLACK * box.width, -_USUAL_SLACK * box.height))
        outline = _within(first.outline, box.grown(0.1 * box.width, 0.1 * box.height))
        return self._nodule(outline, [first, self.read(bounding_box(outline), mirrored=True)])

    def outline_at(self, point: Point) -> Nodule:
        """Outline the finder's candidate under the point, or else the likeliest nodule around it."""
        boxes = [box for _, box in self._candidates() if contains(ellipse_points(box), point)][:1]
        if not boxes:
            spot = Box(*point, *point)
            depth = panel_around(self.frame, spot).height
            tries = [self.read(spot.grown(1.2 * share * depth, share * depth)) for share in _CLICK_RADII]
            best = max(tries, key=lambda reading: (contains(reading.outline, point), reading.presence))
            boxes = [bounding_box(np.vstack([best.outline, [point]]))]
        return self.outline_in(boxes[0].grown(0.08 * boxes[0].width, 0.08 * boxes[0].height))

    def moved(self, nodule: Nodule) -> list[Nodule]:
        """Score the outline again, a little larger and to one side, then a little smaller and to the other."""
        centre, size = nodule.outline.mean(axis=0), np.ptp(nodule.outline, axis=0)
        outlines = [
            centre + (nodule.outline - centre) * (1 + step) + size * step / 2 for step in (0.08, -0.08)
        ]
        return [self._nodule(outline, [self.read(bounding_box(outline))]) for outline in outlines]

    def read(self, box: Box, mirrored: bool = False) -> Reading:
        tissue = Tissue.of(self.frame, panel_around(self.frame, box))
        view = reader_view(tissue, box, self._settings.reader_side)
        view = view.mirrored() if mirrored else view
        seen = view.look(tissue)
        outputs = self._reader(reader_input(seen, view, box)[None].astype(np.float32))
        mask, logit, presence, evidence, features = (output[0] for output in outputs)
        grid = view.scaled(1 / READER_STRIDE)
        parts = mask_to_contours(self._with_finder(sigmoid(mask[..., 0]), grid))
        outline = grid.to_frame(parts[0]) if parts else ellipse_points(box)
        outline = _within(smooth(resample(outline, _OUTLINE_POINTS)), tissue.box)
        chance = float(sigmoid(presence[0]))
        return Reading(outline, float(logit[0]), chance, evidence[..., 0], features, seen, view, tissue.box)

    def _with_finder(self, outlined: Map, grid: View) -> Map:
        matrix = grid.matrix @ np.linalg.inv(self._view.matrix)
        found = cv2.warpAffine(self._nodule_map, matrix[:2], grid.size)
        inside = found[outlined > 0.5]
        share = _FINDER_SHARE if inside.size and inside.mean() > _FINDER_AGREES else 0.0
        return np.asarray((1 - share) * outlined + share * found, np.float32)

    def _candidates(self) -> list[tuple[float, Box]]:
        """Box the hills of the nodule map at half their height, highest first."""
        left = self._nodule_map.copy()
        found: list[tuple[float, Box]] = []
        while len(found) < MOST_NODULES and (peak := float(left.max())) >= (
            _FURTHER_PEAK if found else _FIRST_PEAK
        ):
            top = np.unravel_index(left.argmax(), left.shape)
            _, hills = cv2.connectedComponents((self._nodule_map > peak / 2).astype(np.uint8), connectivity=4)
            hill = hills == hills[top]
            # A hill that runs into one already taken is only its shoulder.
            if left[hill].min() > 0:
                near = cv2.dilate(hill.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
                rim = self._view.to_frame(mask_to_contours(np.where(near, self._nodule_map, 0), peak / 2)[0])
                found += [(peak, box) for box in self._by_panel(bounding_box(rim))]
            left[hill] = 0
        return found

    def _by_panel(self, box: Box) -> list[Box]:
        """Cut a box at a split screen's seam, and drop slivers."""
        parts = (box.intersection(panel) for panel in scan_panels(self.frame))
        return [part for part in parts if part and part.width > max(0.3 * box.width, 2) and part.height > 2]

    def _nodule(self, outline: Points, readings: list[Reading], peak: float = 1.0) -> Nodule:
        logit = float(np.mean([reading.logit for reading in readings]))
        under = self._view.cover(outline).astype(np.float32)
        if under.any():
            share = self._settings.reader_share
            logit = share * logit + (1 - share) * float(np.average(self._malignancy_map, weights=under))
        return Nodule(outline, logit, float(np.sqrt(peak * readings[0].presence)), readings[0])


def _within(outline: Points, box: Box) -> Points:
    return as_points(np.clip(outline, box[:2], box[2:]))


def _overlap(a: Nodule, b: Nodule) -> bool:
    smaller, larger = sorted((a.outline, b.outline), key=area)
    box = bounding_box(smaller)
    return box_iou(box, bounding_box(larger)) > 0.4 or contains(larger, box.centre)
