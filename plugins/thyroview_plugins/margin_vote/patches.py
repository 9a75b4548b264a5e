"""Patches along an outline, and their normalisation. Training and inference both use these."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from thyroview.analysis.errors import RequestError
from thyroview.geometry import Points
from thyroview.imaging.frame import Frame

PATCH = 50
TRAINING_ALPHA = 1.0
MAX_OUTLINE_PIXELS = 100_000

Grey = NDArray[np.uint8]
Pixels = NDArray[np.intp]
"""N x 2 whole (x, y)."""


def outline_pixels(contour: Points, shape: tuple[int, ...]) -> Pixels:
    """Return each pixel that a closed outline passes through within an image, once, in drawing order."""
    path = np.vstack([contour, contour[:1]])
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(path, axis=0)).max(axis=1))])
    if along[-1] > MAX_OUTLINE_PIXELS:
        raise RequestError(f"the outline is longer than {MAX_OUTLINE_PIXELS:,} pixels, the limit for a vote")
    steps = np.arange(max(along[-1], 1))
    pixels = nearest(np.column_stack([np.interp(steps, along, axis) for axis in path.T]))
    pixels = pixels[((pixels >= 0) & (pixels < (shape[1], shape[0]))).all(axis=1)]
    return pixels[np.sort(np.unique(pixels @ (1, shape[1]), return_index=True)[1])]


def nearest(points: Points) -> Pixels:
    return np.floor(points + 0.5).astype(np.intp)


def at_patch_scale(frame: Frame, points: Points, span: int) -> tuple[Grey, Points]:
    """Return the frame in square pixels of which a patch covers `span` columns, and `points` on it."""
    factors = np.array([1, frame.pixel_aspect]) * PATCH / span
    size = np.maximum(np.round(factors * (frame.width, frame.height)), 1)
    image = cv2.resize(frame.grey, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    return np.asarray(image, np.uint8), (points + 0.5) * size / (frame.width, frame.height) - 0.5


def cut_patches(image: Grey, centres: Pixels) -> Grey:
    """Return N x 50 x 50 patches with their centres at index (25, 25). The image is mirrored at its edges."""
    windows = sliding_window_view(np.pad(image, PATCH // 2, "reflect"), (PATCH, PATCH))
    x, y = np.clip(centres, 0, (image.shape[1] - 1, image.shape[0] - 1)).T
    return np.asarray(windows[y, x], np.uint8)


def normalise(patches: Grey, alpha: float = TRAINING_ALPHA) -> NDArray[np.float32]:
    """Stretch each patch to 0..1, then take off `alpha` times its mean. Returns N x 50 x 50 x 1."""
    flat = patches.reshape(len(patches), -1)
    low = flat.min(axis=1, keepdims=True)
    values = (flat - low) / np.maximum(flat.max(axis=1, keepdims=True) - low, 1).astype(np.float32)
    values -= np.float32(alpha) * values.mean(axis=1, keepdims=True)
    return np.asarray(values.reshape(*patches.shape, 1), np.float32)
