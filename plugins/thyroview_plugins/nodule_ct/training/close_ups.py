"""What the tracer learns from: close-ups of planted nodules, framed about as badly as the segmenter frames them."""

import math
from dataclasses import replace

import cv2
import numpy as np

from thyroview.training.augment import other_tone, random_pose
from thyroview.training.fit import Sample
from thyroview_plugins.nodule_ct.close_up import SIDE, close_up
from thyroview_plugins.nodule_ct.sections import Grey, Placement
from thyroview_plugins.nodule_ct.training.planted import Planter

_SMALLEST_MM2 = 5.0


def traceable(planter: Planter, rng: np.random.Generator) -> tuple[Grey, list[Grey]]:
    """Return three slices with at least one nodule, and each nodule's mask as packed bits."""
    while True:
        planted = planter.draw(rng)
        masks = [mask for _, mask in planted.nodules if mask.sum() * planter.pixel_mm**2 >= _SMALLEST_MM2]
        if masks:
            return planted.image, [np.packbits(mask, axis=1) for mask in masks]


def rough_close_up(mask: Grey, pixel_mm: float, rng: np.random.Generator) -> Placement:
    """Miss the centre and the size a little, or the frame itself would give the outline away."""
    x, y, width, height = cv2.boundingRect(mask)
    area = cv2.countNonZero(mask)
    dx, dy = rng.normal(0, 0.07 * math.sqrt(area) + 0.5, 2)
    centre = x + (width - 1) / 2 + dx, y + (height - 1) / 2 + dy
    return close_up(centre, area * math.exp(rng.normal(0.12, 0.25)), pixel_mm)


def close_up_sample(slices: Grey, masks: list[Grey], pixel_mm: float, rng: np.random.Generator) -> Sample:
    mask = np.unpackbits(masks[rng.integers(len(masks))], axis=1)
    placement = rough_close_up(mask, pixel_mm, rng)
    placement = replace(placement, matrix=placement.matrix @ random_pose(rng, (SIDE, SIDE), 25, 0, 0))
    seen = placement.cut(other_tone(slices, rng, 0.25), 0)
    return (seen if rng.random() < 0.5 else seen[..., ::-1],), (placement.cut(mask, 0)[..., None],)
