"""The first stage's feature: how much of a picture's power lies at low frequencies."""

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview_plugins.whole_frame.views import Grey

_CIRCLE_RGB = (255, 214, 64)


def power_spectrum(image: Grey) -> NDArray[np.float64]:
    """Return the squared magnitude of the FFT, with DC at row `height // 2` and column `width // 2`."""
    return np.fft.fftshift(np.abs(np.fft.fft2(image)) ** 2)


def fft_score(power: NDArray[np.float64], radius: int) -> float:
    """Return the share of all power within `radius` cycles per picture of DC, both included."""
    rows, columns = (np.arange(side) - side // 2 for side in power.shape)
    inside = rows[:, None] ** 2 + columns**2 <= radius**2
    total = power.sum()
    return float(power[inside].sum() / total) if total else 1.0


def spectrum_picture(power: NDArray[np.float64], radius: int) -> NDArray[np.uint8]:
    """Return the spectrum on a log scale as RGB, with the circle drawn on it."""
    level = np.log1p(power)
    floor = np.median(level[::4, ::4])
    grey = np.clip((level - floor) / max(level.max() - floor, 1e-9), 0, 1) ** 0.7 * 255
    picture = np.dstack([grey.astype(np.uint8)] * 3)
    cv2.circle(picture, (power.shape[1] // 2, power.shape[0] // 2), radius, _CIRCLE_RGB, 1, cv2.LINE_AA)
    return picture
