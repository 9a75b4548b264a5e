"""Random fields and scanner noise, cut from cached banks because drawing them afresh costs too much."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]

_BANK_SIZE = 768
_GRAINS = np.array([0.0, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.5, 7.0, 11.0, 18.0])


def blurred(image: Image, sigma: float) -> Image:
    """Return a Gaussian blur with `sigma` in pixels."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32) if sigma > 0.25 else image


@cache
def _bank(grain_x: float, grain_y: float, sharpened: bool) -> Image:
    white = np.random.default_rng(0).standard_normal((_BANK_SIZE, _BANK_SIZE), np.float32)
    bank = np.asarray(cv2.GaussianBlur(white, (0, 0), grain_x + 0.01, sigmaY=grain_y + 0.01), np.float32)
    if sharpened:
        bank -= 0.85 * blurred(bank, 2 + 2 * grain_y)
    return np.asarray((bank - bank.mean()) / bank.std(), np.float32)


def _cut(rng: np.random.Generator, bank: Image, shape: tuple[int, ...]) -> Image:
    top, left = int(rng.random() * (_BANK_SIZE - shape[0])), int(rng.random() * (_BANK_SIZE - shape[1]))
    return bank[top : top + shape[0], left : left + shape[1]]


def random_field(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Image:
    """Return an H x W field of unit variance, smooth over about `grain` pixels. Do not write to it."""
    nearest = float(_GRAINS[np.abs(_GRAINS - grain).argmin()])
    return _cut(rng, _bank(nearest, nearest, False), shape)


def scanner_noise(rng: np.random.Generator, shape: tuple[int, ...], streaked: bool = False) -> Image:
    """Return Z x H x W noise of unit variance from a random reconstruction kernel.

    Shoulders starve the side-to-side rays of photons, which draws `streaked` noise out along the rows.
    """
    grain = float(_GRAINS[rng.integers(5)])
    stretch = (2.0, 4.5, 11.0)[rng.integers(3)] if streaked else grain
    bank = _bank(stretch, min(grain, 1.0) if streaked else grain, bool(rng.random() < 0.6))
    noise = np.stack([_cut(rng, bank, shape[1:]) for _ in range(shape[0])])
    if len(noise) > 1 and rng.random() < 0.5:  # overlapping slices share photons
        noise = 0.8 * noise + 0.6 * np.roll(noise, 1, axis=0)
    return noise
