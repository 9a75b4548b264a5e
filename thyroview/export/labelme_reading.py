"""Read LabelMe's JSON."""

import base64
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thyroview.export.files import ExportError
from thyroview.geometry import (
    Box,
    Points,
    as_points,
    bounding_box,
    box_points,
    ellipse_points,
    mask_to_contours,
)

_LARGEST_FILE = 512 << 20


@dataclass(frozen=True, eq=False)
class LabelledShape:
    label: str
    points: Points
    is_box: bool = False
    group: int | None = None


@dataclass(frozen=True, eq=False)
class LabelmeFile:
    image_path: str
    image_data: bytes | None
    size: tuple[int, int] | None
    """Width and height. Old versions of LabelMe state none."""
    shapes: tuple[LabelledShape, ...]
    """Those that enclose an area."""


def read_labelme(path: Path) -> LabelmeFile:
    """Read polygons, rectangles, circles and masks. Lines and points are left out."""
    if path.stat().st_size > _LARGEST_FILE:
        raise ExportError(f"{path}: it is over the limit of {_LARGEST_FILE >> 20} MB")
    try:
        document = json.loads(path.read_bytes())
        data, width, height = (document.get(key) for key in ("imageData", "imageWidth", "imageHeight"))
        return LabelmeFile(
            str(document.get("imagePath") or ""),
            base64.b64decode(data) if data else None,
            (int(width), int(height)) if width and height else None,
            tuple(shape for entry in document["shapes"] for shape in _shapes(entry)),
        )
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OSError) as error:
        raise ExportError(f"{path}: it is not a LabelMe file, or is damaged ({error})") from error


def _shapes(entry: dict[str, Any]) -> list[LabelledShape]:
    points, kind, group = (
        as_points(entry["points"]),
        entry.get("shape_type") or "polygon",
        entry.get("group_id"),
    )
    if not (np.abs(points) < 1e6).all():
        raise ValueError("its points are not pixels")
    outlines = [points] if kind in ("polygon", "oriented_rectangle") and len(points) >= 3 else []
    if kind == "rectangle":
        outlines = [box_points(bounding_box(points))]
    elif kind == "circle":
        radius = float(np.hypot(*(points[1] - points[0])))
        outlines = [ellipse_points(Box(*points[0], *points[0]).grown(radius, radius))]
    elif kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(entry["mask"]))) as patch:
            outlines = [part + points[0].astype(int) for part in mask_to_contours(np.asarray(patch) > 0)]
    number = None if group is None else int(group)
    return [LabelledShape(str(entry["label"]), each, kind == "rectangle", number) for each in outlines]
