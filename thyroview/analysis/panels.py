"""What a plugin shows beside its answer, described as data. The window draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Points

Numbers = Sequence[float] | NDArray[np.floating]


class Tone(StrEnum):
    """Which of the model's classes a mark stands for; the window picks the colour."""

    NEUTRAL = "neutral"
    NEGATIVE = "negative"
    POSITIVE = "positive"


@dataclass(frozen=True, eq=False)
class PicturePanel:
    """An H x W grey or H x W x 3 RGB uint8 picture. It stays in the window: exports leave it out."""

    title: str
    image: NDArray[np.uint8]
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Curve:
    """A line through (x, y) pairs."""

    label: str
    x: Numbers
    y: Numbers
    tone: Tone = Tone.NEUTRAL


@dataclass(frozen=True, eq=False)
class Violin:
    """A distribution along the y axis, given by samples or by evenly spaced quantiles."""

    label: str
    samples: Numbers
    tone: Tone = Tone.NEUTRAL


@dataclass(frozen=True)
class Marker:
    """A vertical line (only `x`), a horizontal line (only `y`) or a point (both)."""

    label: str
    x: float | None = None
    y: float | None = None
    tone: Tone = Tone.NEUTRAL


@dataclass(frozen=True, eq=False)
class PlotPanel:
    """Curves, or violins side by side, with markers over them."""

    title: str
    x_label: str = ""
    y_label: str = ""
    curves: tuple[Curve, ...] = ()
    violins: tuple[Violin, ...] = ()
    markers: tuple[Marker, ...] = ()
    caption: str = ""


@dataclass(frozen=True)
class TablePanel:
    """Rows of plain text under column headings."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    caption: str = ""


@dataclass(frozen=True, eq=False)
class OutlinePanel:
    """A score in 0..1, toward the positive class, at each of N (x, y) points along the outline.

    With `patch_size`, each score came from the square of that many frame pixels centred on its point.
    """

    title: str
    points: Points
    values: NDArray[np.floating]
    patch_size: int | None = None
    caption: str = ""


Panel = PicturePanel | PlotPanel | TablePanel | OutlinePanel
