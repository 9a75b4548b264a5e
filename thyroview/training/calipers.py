"""Paint a scanner's measuring marks in or out. A model could lean on them: TN5000 has more on benign nodules."""

import math

import cv2
import numpy as np

from thyroview.geometry import Points
from thyroview.training.augment import Grey

_ARM = 3  # the shortest arm of a cross, in pixels
_CROSS_CONTRAST, _FRINGE_CONTRAST = 45, 22
_REACH = 18  # from a cross to the far side of its number


def with_calipers(image: Grey, outline: Points, rng: np.random.Generator, arm: float) -> Grey:
    """Paint one or two pairs of measuring marks on `outline`, with arms about `arm` pixels long."""
    painted = image.copy()
    arm *= rng.uniform(0.7, 1.3)
    tone, thickness = int(rng.integers(190, 256)), 1 if arm < 6 else 2
    angle = rng.normal(0, 0.4) + (math.pi / 2) * rng.integers(2)
    for pair in range(1 + int(rng.random() < 0.7)):
        reach = outline @ (math.cos(angle + pair * math.pi / 2), math.sin(angle + pair * math.pi / 2))
        ends = outline[[reach.argmin(), reach.argmax()]]
        directions = ((1, 0), (0, 1)) if rng.random() < 0.75 else ((0.8, 0.8), (0.8, -0.8))
        strokes = [(end - step, end + step) for end in ends for step in np.array(directions) * arm]
        if rng.random() < 0.3:
            dots = np.linspace(ends[0], ends[1], max(int(np.ptp(reach) / (1.5 * arm)), 2))
            strokes += [(dot, dot) for dot in dots]
        cv2.polylines(painted, list(np.round(strokes).astype(np.int32)), False, tone, thickness, cv2.LINE_AA)
        corner = np.round(ends[0] + rng.choice((-2.2, 1.0)) * arm * np.array((1, 0)) - (0, 0.6 * arm))
        cv2.putText(
            painted, str(pair + 1), (int(corner[0]), int(corner[1])), cv2.FONT_HERSHEY_SIMPLEX, arm / 13, tone
        )
    return painted


def without_calipers(image: Grey) -> Grey | None:
    """Paint over upright crosses and their numbers with the tissue around them; None if there is no cross."""
    thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    marked = ((thin > _CROSS_CONTRAST) & (image > 150)).astype(np.uint8)
    crosses = cv2.erode(
        marked, cv2.getStructuringElement(cv2.MORPH_CROSS, (2 * _ARM + 1,) * 2), borderValue=0
    )
    if not crosses.any():
        return None
    near = cv2.dilate(crosses, np.ones((2 * _REACH + 1,) * 2, np.uint8))
    square = np.ones((3, 3), np.uint8)
    ink = np.where(thin > _FRINGE_CONTRAST, cv2.dilate(cv2.bitwise_and(marked, near), square), 0)
    return np.asarray(cv2.inpaint(image, cv2.dilate(ink, square), 3, cv2.INPAINT_TELEA), np.uint8)
