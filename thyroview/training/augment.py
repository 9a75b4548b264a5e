"""Random changes that make one scanner's grey pictures look like another's. All take and return uint8."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Points

Grey = NDArray[np.uint8]
_NOISE_SIDE = 1024


def random_pose(
    rng: np.random.Generator,
    size: tuple[int, int],
    degrees: float = 10,
    zoom: float = 0.12,
    shift: float = 0.05,
) -> NDArray[np.float64]:
    """Return a 3 x 3 matrix that flips left to right, turns, zooms and shifts a picture of (width, height)."""
    angle = math.radians(rng.uniform(-degrees, degrees))
    scale = math.exp(rng.uniform(-zoom, zoom))
    cos, sin, flip = scale * math.cos(angle), scale * math.sin(angle), 1 if rng.random() < 0.5 else -1
    linear = np.array([[cos * flip, -sin], [sin * flip, cos]])
    centre = (np.array(size) - 1) / 2
    matrix = np.eye(3)
    matrix[:2, :2] = linear
    matrix[:2, 2] = centre + rng.uniform(-shift, shift, 2) * size - linear @ centre
    return matrix


def posed(image: Grey, matrix: NDArray[np.float64]) -> Grey:
    """Apply a `random_pose` matrix; what enters from outside is black."""
    return np.asarray(cv2.warpAffine(image, matrix[:2], (image.shape[1], image.shape[0])), np.uint8)


def other_tone(image: Grey, rng: np.random.Generator, strength: float = 1.0) -> Grey:
    """Change gain, gamma and the dynamic range's black level."""
    gamma, gain = np.exp(rng.uniform(-1, 1, 2) * (0.35 * strength, 0.22 * strength))
    curve = 255 * gain * np.linspace(0, 1, 256) ** gamma + rng.uniform(-10, 8) * strength
    return np.asarray(cv2.LUT(image, np.clip(curve, 0, 255).astype(np.uint8)), np.uint8)


def other_scanner(image: Grey, rng: np.random.Generator, strength: float = 1.0) -> Grey:
    """Change sharpness, speckle, depth gain, tone and compression, each on some pictures only."""
    height, width = image.shape
    chance = (rng.random(5) / strength).tolist()
    result: cv2.typing.MatLike = image
    if chance[0] < 0.25:
        result = cv2.GaussianBlur(result, (0, 0), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.3, 0.8))
    elif chance[0] < 0.45:
        amount = rng.uniform(0.3, 1.3)
        result = cv2.addWeighted(result, 1 + amount, cv2.GaussianBlur(result, (5, 5), 1.2), -amount, 0)
    if chance[1] < 0.4:
        rows, columns = int(height / rng.uniform(1, 2)), int(width / rng.uniform(1.5, 4))
        top, left = rng.integers(_NOISE_SIDE - rows), rng.integers(_NOISE_SIDE - columns)
        speckle = 1 + _noise()[top : top + rows, left : left + columns] * np.float32(rng.uniform(0.04, 0.2))
        result = cv2.multiply(result, cv2.resize(speckle, (width, height)), dtype=cv2.CV_8U)
    if chance[2] < 0.4:
        gains = np.exp(rng.uniform(-0.22, 0.22, (3, 2))).astype(np.float32)
        result = cv2.multiply(result, cv2.resize(gains, (width, height)), dtype=cv2.CV_8U)
    result = other_tone(np.asarray(result, np.uint8), rng, strength)
    if chance[3] < 0.1:
        _, encoded = cv2.imencode(".jpg", result, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))))
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    return result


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


@cache
def _noise() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
