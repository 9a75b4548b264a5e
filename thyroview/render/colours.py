"""The palette. Blue and red are kept for models that speak of malignancy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Colour(NamedTuple):
    red: int
    green: int
    blue: int

    @property
    def hex(self) -> str:
        return f"#{self.red:02x}{self.green:02x}{self.blue:02x}"


LOW_SUSPICION = Colour(66, 148, 255)
HIGH_SUSPICION = Colour(255, 72, 72)
INDETERMINATE = Colour(255, 200, 70)
NEGATIVE_CLASS = Colour(45, 212, 191)
POSITIVE_CLASS = Colour(214, 120, 255)
DRAWN = Colour(134, 239, 130)
MEASURE = Colour(250, 240, 150)
TEXT = Colour(226, 232, 240)
MUTED = Colour(148, 160, 178)
WARNING = Colour(255, 176, 60)
BACKGROUND = Colour(0, 0, 0)
PLATE = Colour(13, 17, 23)

_HEAT_STOPS = np.array([(84, 30, 130), (170, 56, 130), (240, 130, 50), (255, 205, 70), (255, 250, 190)])


def heat_colours(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Map values in 0..1 to RGB, violet through amber to pale yellow, on a new last axis."""
    positions = np.linspace(0, 1, len(_HEAT_STOPS))
    channels = [np.interp(values, positions, channel) for channel in _HEAT_STOPS.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)
