"""How well a model's outline agrees with the true one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thyroview import geometry
from thyroview.geometry import Box, Mask, Points
from thyroview.imaging.frame import Frame
from thyroview.training.evaluation import metrics

LOOSEST = 0.25
_SAMPLES = 256


@dataclass(frozen=True)
class Agreement:
    """Dice alone flatters, since a plain ellipse scores well. The last two are None where nothing was outlined."""

    dice: float
    iou: float
    boundary_px: float | None = None
    """The mean distance from each outline to the other."""
    diameter_error: float | None = None
    """Of the long axis, as a share of the true one."""


def _union(outlines: Sequence[Points], frame: Frame) -> Mask:
    mask = np.zeros((frame.height, frame.width), bool)
    for outline in outlines:
        mask |= geometry.contour_to_mask(outline, mask.shape)
    return mask


def agreement(found: Sequence[Points], truth: Sequence[Points], frame: Frame) -> Agreement:
    """Compare all outlines as one mask, and the first one found with the true one that it overlaps most."""
    ours, theirs = _union(found, frame), _union(truth, frame)
    dice, iou = metrics.dice(ours, theirs), metrics.iou(ours, theirs)
    box = geometry.bounding_box(found[0]) if found else None
    overlaps = [geometry.box_iou(box, geometry.bounding_box(each)) if box else 0.0 for each in truth]
    if not any(overlaps):
        return Agreement(dice, iou)
    pair = found[0], truth[int(np.argmax(overlaps))]
    a, b = (geometry.resample(outline, _SAMPLES) for outline in pair)
    gaps = np.linalg.norm(a[:, None] - b, axis=2)
    long, true_long = (geometry.axes(outline, (1.0, frame.pixel_aspect))[0].length for outline in pair)
    return Agreement(dice, iou, float(gaps.min(0).mean() + gaps.min(1).mean()) / 2, abs(long / true_long - 1))


def loose_box(box: Box, seed: int) -> Box:
    """Return the box as a clinician might draw it: each side out by up to a quarter of its size."""
    slack = np.random.default_rng(seed).uniform(0, LOOSEST, 4) * (
        -box.width,
        -box.height,
        box.width,
        box.height,
    )
    return Box(*(slack + box).tolist())


def expected_ellipse(loose: Box) -> Points:
    """Return the best guess that needs no model: the ellipse in a loose box, less its average slack."""
    shrink = LOOSEST / 2 / (1 + LOOSEST)
    return geometry.ellipse_points(loose.grown(-shrink * loose.width, -shrink * loose.height))
