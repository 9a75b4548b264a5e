"""The paper's thyroid region: Otsu's threshold, the largest bright component, its bounding box."""

import cv2
import numpy as np

from thyroview.geometry import Box
from thyroview.imaging.frame import Frame


def thyroid_region(frame: Frame, panel: Box, threshold_share: float = 1.0) -> Box:
    """Return the inclusive box of the region within one tissue image; all of it where nothing is bright.

    Otsu's threshold often falls inside the range of dark tissue, and the box then cuts a hypoechoic nodule
    off. A `threshold_share` below one lowers the threshold to that share of Otsu's.
    """
    grey = frame.grey[panel.slices]
    otsu, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    bright = (grey > int(otsu * threshold_share)).view(np.uint8)
    count, _, stats, _ = cv2.connectedComponentsWithStats(bright, connectivity=8)
    if count < 2:
        return panel
    x, y, width, height, _ = stats[1 + stats[1:, cv2.CC_STAT_AREA].argmax()].tolist()
    return Box(panel.x0 + x, panel.y0 + y, panel.x0 + x + width - 1, panel.y0 + y + height - 1)
