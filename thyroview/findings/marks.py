"""What is drawn on a frame. Points are `(x, y)` in the frame's own pixels."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from thyroview.findings.exam import new_id
from thyroview.findings.measure import Measurement, Slab
from thyroview.geometry import Point, Points, bounding_box, ellipse_points


class Plane(StrEnum):
    TRANSVERSE = "transverse"
    SAGITTAL = "sagittal"


class Form(StrEnum):
    """How an outline came to be."""

    FREEHAND = "freehand"
    CURVE = "curve"
    ELLIPSE = "ellipse"
    BOX = "box"
    MODEL = "model"
    IMPORTED = "imported"
    INTERPOLATED = "interpolated"


@dataclass(frozen=True, eq=False)
class Outline:
    """One section of a nodule. Its size is stored too, so a report needs no earlier year's image."""

    frame_key: str
    nodule_id: str
    points: Points
    size: Measurement
    form: Form = Form.FREEHAND
    knots: Points | None = None
    """The clicked points of a curve."""
    plane: Plane | None = None
    slab: Slab | None = None
    """Its place in a volume, and the values inside it."""
    id: str = field(default_factory=new_id)

    @property
    def border(self) -> Points:
        """The nodule's edge. A box stands for the ellipse inside it, as it does when measured."""
        return ellipse_points(bounding_box(self.points)) if self.form is Form.BOX else self.points


@dataclass(frozen=True)
class Ruler:
    frame_key: str
    start: Point
    end: Point
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Arrow:
    """It points at `end`."""

    frame_key: str
    start: Point
    end: Point
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Text:
    frame_key: str
    position: Point
    text: str
    id: str = field(default_factory=new_id)


Mark: TypeAlias = Outline | Ruler | Arrow | Text
