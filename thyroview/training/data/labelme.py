"""Nodules from the LabelMe files in a folder. A shape's label is its class."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import PIL.Image

from thyroview.errors import ThyroViewError
from thyroview.export.labelme_reading import LabelmeFile, read_labelme
from thyroview.geometry import bounding_box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.training.data.case import DataError, Region
from thyroview.training.data.classes import class_name
from thyroview.training.data.images import Image, stem

_PROPOSAL = "unreviewed proposal"
_NO_CLASS = re.compile(r"(thyroid[ _])?(nodule|lesion|tumou?r|mass|roi)[ _#-]*\d*")
_NO_NODULE = re.compile(r"thyroid([ _]gland)?|gland|trachea|carotid|o?esophagus|_background_|__ignore__")


def regions_from_labelme(
    root: Path, images: Sequence[Image], modality: str | None, left_out: list[str]
) -> dict[Image, tuple[Region, ...]]:
    """Return the nodules of each image that has a LabelMe file, or that one holds."""
    by_stem = defaultdict(list)
    for image in images:
        by_stem[stem(image.path)].append(image)
    regions = {}
    for path in sorted(root.rglob("*.[jJ][sS][oO][nN]")):
        name = PurePosixPath(path.relative_to(root).as_posix())
        if any(part.startswith(".") for part in name.parts):
            continue
        try:
            file = read_labelme(path)
            regions[_image_of(file, name, by_stem, modality)] = _regions(file)
        except (ThyroViewError, OSError) as error:
            left_out.append(f"{name}: {str(error).removeprefix(f'{path}: ')}")
    return regions


def _image_of(
    file: LabelmeFile, name: PurePosixPath, by_stem: Mapping[PurePosixPath, list[Image]], modality: str | None
) -> Image:
    """Renaming a pair leaves the old name inside the file, so its own name is tried first."""
    stated = PureWindowsPath(file.image_path)
    named = PurePosixPath(Path(os.path.normpath(name.parent / stated.as_posix())).as_posix())
    places = (name, named, name.parent / stated.name) if stated.name else (name,)
    found = next(filter(None, (by_stem.get(stem(place)) for place in places)), [])
    found = [image for image in found if image.path.suffix.casefold() == stated.suffix.casefold()] or found
    if len(found) > 1:
        raise DataError(f"it does not say which image or frame of {found[0].path} it belongs to")
    if found:
        image = found[0]
    elif file.image_data:
        with PIL.Image.open(io.BytesIO(file.image_data)) as picture:
            pixels = np.asarray(picture if picture.mode == "L" else picture.convert("RGB"))
        image = Image(name, Series.from_frames([Frame.from_array(pixels, modality or "US")]), 0)
    else:
        raise DataError(f"its image {stated.name} is missing")
    frame = image.load()
    if file.size not in (None, (frame.width, frame.height)):
        raise DataError(f"it was drawn on an image of another size than {image.path}")
    return image


def _regions(file: LabelmeFile) -> tuple[Region, ...]:
    regions = []
    for shape in file.shapes:
        label = class_name(shape.label) or "nodule"
        if label == _PROPOSAL:
            raise DataError("it holds a model's proposal that nobody has reviewed")
        if not _NO_NODULE.fullmatch(label):
            outline = ellipse_points(bounding_box(shape.points)) if shape.is_box else shape.points
            regions.append(Region(outline, None if _NO_CLASS.fullmatch(label) else label, not shape.is_box))
    return tuple(regions)
