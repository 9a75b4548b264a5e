"""Tells colour flow from tinted grey maps, coloured calipers and text."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from thyroview.geometry import bounding_box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels

_WORKING_WIDTH = 320
_LEAST_COLOUR = 60  # grey levels between colour channels
_LEAST_SHARE_OF_SCAN = 0.003
_LEAST_SHARE_OF_REGION = 0.01


def shows_doppler(frame: Frame, region: ArrayLike | None = None) -> bool:
    """Whether colour flow lies in the box around `region` (points or a box), or anywhere in the scan area."""
    if not frame.is_colour:
        return False
    whole = bounding_box(scan_panels(frame))
    step = max(round(whole.width / _WORKING_WIDTH), 1)
    box = whole if region is None else bounding_box(region)
    red, green, blue = np.moveaxis(frame.pixels[box.slices][::step, ::step].astype(np.int16), -1, 0)
    if not red.size or max(np.abs(red - green).max(), np.abs(blue - green).max()) < _LEAST_COLOUR:
        return False
    # A sepia or blue map colours all tissue alike, in proportion to its brightness.
    samples = frame.pixels[whole.slices][:: 4 * step, :: 4 * step].reshape(-1, 3).astype(np.float32)
    lit = samples[samples[:, 1] > 30]
    tint = np.median(lit / lit[:, 1:2], axis=0) if len(lit) else np.ones(3)
    warm, cold = (
        channel - np.minimum(green * ratio, 255) for channel, ratio in ((red, tint[0]), (blue, tint[2]))
    )
    coloured = (np.maximum(np.abs(warm), np.abs(cold)) > _LEAST_COLOUR).astype(np.uint8)
    patches = cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # strokes are thinner
    return bool(np.mean(patches) > (_LEAST_SHARE_OF_SCAN if region is None else _LEAST_SHARE_OF_REGION))
