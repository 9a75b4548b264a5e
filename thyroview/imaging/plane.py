"""Where a slice lies in the patient.

Patient coordinates are DICOM's, in millimetres: x grows to the patient's left, y to the back, z to the head.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.imaging.calibration import Spacing

Vector = tuple[float, float, float]


def as_vector(values: ArrayLike) -> Vector:
    """Return three numbers as plain floats."""
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


class EdgeLetters(NamedTuple):
    """The side of the patient toward which each edge of an image lies, such as "R" or "AH"."""

    left: str
    right: str
    top: str
    bottom: str


def _letters(direction: Vector, sign: int) -> str:
    strongest_first = sorted(zip(direction, ("RL", "AP", "FH"), strict=True), key=lambda pair: -abs(pair[0]))
    return "".join(ends[part * sign > 0] for part, ends in strongest_first if abs(part) > 0.25)


@dataclass(frozen=True)
class Plane:
    """`origin` is the centre of pixel (0, 0); `x_axis` and `y_axis` are unit steps to the right and down."""

    origin: Vector
    spacing_mm: Spacing
    x_axis: Vector = (1.0, 0.0, 0.0)
    y_axis: Vector = (0.0, 1.0, 0.0)
    thickness_mm: float | None = None

    @property
    def normal(self) -> Vector:
        """The unit normal, turned toward the head, the back or the left, whichever it is nearest."""
        (a, b, c), (d, e, f) = self.x_axis, self.y_axis
        x, y, z = b * f - c * e, c * d - a * f, a * e - b * d
        return (x, y, z) if max(x, y, z, key=abs) > 0 else (-x, -y, -z)

    @property
    def position_mm(self) -> float:
        """The distance along `normal`, by which slices are ordered."""
        return sum(part * direction for part, direction in zip(self.origin, self.normal, strict=True))

    @property
    def edge_letters(self) -> EdgeLetters:
        """The orientation letters for the image's four edges."""
        x, y = self.x_axis, self.y_axis
        return EdgeLetters(_letters(x, -1), _letters(x, 1), _letters(y, -1), _letters(y, 1))

    def to_patient(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map pixels (... x 2) to patient coordinates (... x 3)."""
        millimetres = np.asarray(points, dtype=float) * self.spacing_mm
        return np.asarray(millimetres @ np.array([self.x_axis, self.y_axis]) + self.origin)

    def to_pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        """Project patient coordinates (... x 3) onto this plane's pixels (... x 2)."""
        offsets = np.asarray(points, dtype=float) - self.origin
        return np.asarray(offsets @ np.array([self.x_axis, self.y_axis]).T / self.spacing_mm)
