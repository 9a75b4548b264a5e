"""Reading a LabelMe file."""

import base64
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from thyroview.export.files import ExportError
from thyroview.geometry import Box, Points, as_points, bounding_box, ellipse_points, mask_to_contours

MAX_LABELME_BYTES = 256 * 2**20


class NotLabelMe(ExportError):
    """The file is JSON of another kind."""


@dataclass(frozen=True, eq=False)
class LabelMeShape:
    """`kind` is LabelMe's shape type. A mask is given as the polygons of its parts."""

    label: str
    kind: str
    points: Points
    group: int | None = None

    def outline(self) -> Points | None:
        """Return the closed shape, for a rectangle the ellipse inside it; None for lines and points."""
        if self.kind == "polygon" and len(self.points) > 2:
            return self.points
        if self.kind == "rectangle" and len(self.points) > 1:
            return ellipse_points(bounding_box(self.points))
        if self.kind == "circle" and len(self.points) == 2:
            (x, y), radius = self.points[0], math.dist(*self.points)
            return ellipse_points(Box(x, y, x, y).grown(radius, radius))
        return None


@dataclass(frozen=True, eq=False)
class LabelMeFile:
    """`size` is (width, height), and `flags` the names of those that are set."""

    image_path: PureWindowsPath
    size: tuple[int, int] | None
    image_data: bytes | None
    shapes: tuple[LabelMeShape, ...]
    flags: tuple[str, ...]


def read_labelme(path: Path) -> LabelMeFile:
    try:
        if path.stat().st_size > MAX_LABELME_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_LABELME_BYTES >> 20} MB")
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or "shapes" not in fields:
            raise NotLabelMe(f"{path.name} is not a LabelMe file: it has no shapes.")
        width, height = fields.get("imageWidth"), fields.get("imageHeight")
        return LabelMeFile(
            PureWindowsPath(fields.get("imagePath") or ""),
            (int(width), int(height)) if width and height else None,
            base64.b64decode(fields["imageData"]) if fields.get("imageData") else None,
            tuple(shape for entry in fields["shapes"] for shape in _shapes(entry)),
            tuple(name for name, is_set in (fields.get("flags") or {}).items() if is_set),
        )
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ExportError(f"{path.name} cannot be read as a LabelMe file: {error}") from None


def _shapes(entry: dict[str, Any]) -> list[LabelMeShape]:
    label, kind, points = (
        str(entry["label"]),
        entry.get("shape_type") or "polygon",
        as_points(entry["points"]),
    )
    if not (np.abs(points) < 1e6).all():
        raise ValueError(f"the points of {label!r} are not pixels")
    if kind != "mask":
        return [LabelMeShape(label, kind, points, entry.get("group_id"))]
    with Image.open(io.BytesIO(base64.b64decode(entry["mask"]))) as picture:
        parts = mask_to_contours(np.asarray(picture.convert("L")) > 0)
    return [
        LabelMeShape(label, "polygon", part + points.min(axis=0), entry.get("group_id")) for part in parts
    ]
