"""Random changes that make one scanner's grey pictures look like another's. All take and return uint8."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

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


@cache
def _noise() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
