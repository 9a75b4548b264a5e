"""What to paint, as data. Positions are frame points; sizes of lines and text do not change with zoom."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage, qRgba

from thyroview.analysis.packed_heatmap import PackedHeatmap
from thyroview.geometry import Point, Points
from thyroview.imaging.plane import EdgeLetters
from thyroview.render.colours import DRAWN, MEASURE, TEXT, Colour, heat_colours
from thyroview.render.images import to_qimage

DEFAULT_OPACITY = 0.5
NOTICE = "Research software, not a medical device"


@dataclass(frozen=True, eq=False)
class Picture:
    """Grey or RGB pixels as displayed. Reuse the object: it keeps its converted image."""

    pixels: NDArray[np.uint8]

    @cached_property
    def image(self) -> QImage:
        return to_qimage(self.pixels)


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Reuse the object: it keeps its coloured image."""

    packed: PackedHeatmap

    @cached_property
    def colours(self) -> QImage:
        return to_qimage(self.packed.levels, _heat_table())


@cache
def _heat_table() -> list[int]:
    """Return ARGB for 256 levels. Opacity rises without a step, so that no level reads as a border."""
    levels = np.linspace(0, 1, 256)
    colours = np.column_stack([heat_colours(levels), 255 * levels**1.3]).astype(int).tolist()
    return [qRgba(*colour) for colour in colours]


@dataclass(frozen=True, eq=False)
class Shape:
    """An outline or an open line."""

    points: Points
    colour: Colour = DRAWN
    closed: bool = True
    dashed: bool = False
    selected: bool = False
    filled: bool = False
    point_colours: tuple[Colour, ...] = ()
    """One for each point; replaces `colour` along the line."""
    label: tuple[str, ...] = ()
    """Lines of a plate that is placed beside the shape. The first is its title."""


@dataclass(frozen=True, eq=False)
class HotRegion:
    """Where a model looked: a loose ring of dots, which cannot be taken for an outline."""

    points: Points


@dataclass(frozen=True, eq=False)
class Handles:
    points: Points
    colour: Colour = DRAWN
    active: int | None = None


@dataclass(frozen=True)
class Line:
    """A hairline, such as a crosshair or a nodule's axis."""

    start: Point
    end: Point
    colour: Colour = MEASURE
    dashed: bool = False


@dataclass(frozen=True)
class Caliper:
    start: Point
    end: Point
    label: str = ""
    colour: Colour = MEASURE
    selected: bool = False


@dataclass(frozen=True)
class Pointer:
    """An arrow."""

    tail: Point
    tip: Point
    colour: Colour = MEASURE
    selected: bool = False


@dataclass(frozen=True)
class Note:
    """Plain text, with its top-left corner at `position`."""

    position: Point
    text: str
    colour: Colour = TEXT
    selected: bool = False


@dataclass(frozen=True)
class LegendEntry:
    """Says in words what a colour means."""

    colour: Colour
    text: str


Item: TypeAlias = Heatmap | HotRegion | Shape | Handles | Line | Caliper | Pointer | Note | LegendEntry


class Corners(NamedTuple):
    top_left: tuple[str, ...] = ()
    top_right: tuple[str, ...] = ()
    bottom_left: tuple[str, ...] = ()
    bottom_right: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    picture: Picture | None = None
    items: tuple[Item, ...] = ()
    opacity: float = DEFAULT_OPACITY
    """Of masks and heatmaps, 0..1. Lines and text are always solid."""
    corners: Corners = field(default_factory=Corners)
    letters: EdgeLetters | None = None
    mm_per_column: float | None = None
    """Draws a scale bar."""
    unreviewed: bool = False
