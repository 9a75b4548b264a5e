"""Images paired with masks: 0 is background, 1 benign and 2 malignant; a two-valued mask gives no class."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from thyroview.errors import ThyroViewError
from thyroview.geometry import mask_to_contours
from thyroview.imaging.formats import PICTURE_SUFFIXES
from thyroview.imaging.series import Series
from thyroview.training.data.case import DataError, Region
from thyroview.training.data.images import Image, stem

CLASSES = {1: "benign", 2: "malignant"}
_MASK = r"(masks?|labels?|annotations?|gt|ground[ _-]?truths?|segs?|segmentations?|segmentationclass(png)?)"
_IMAGE = r"(images?|imgs?|jpegimages|pictures?|scans?|volumes?)"
_MASK_FOLDER = re.compile(rf"(.*[ _-])?{_MASK}(tr|ts)?")
_ROLE = re.compile(rf"(^|[ _-])({_MASK}|{_IMAGE})(tr|ts)?$")
_MASK_NAME = re.compile(rf"(^|[ _.-]){_MASK}$|^{_MASK}[ _.-]")
_IMAGE_NAME = re.compile(rf"(^|[ _.-]){_IMAGE}$|^{_IMAGE}[ _.-]")
VolumeReader = Callable[[Path, Series], Mapping[int, NDArray[Any]]]


def without_role(folder: str) -> str:
    """Return a folder's name in lower case, less a last word such as "images" or "masks"."""
    return _ROLE.sub("", folder.casefold())


def is_mask(image: Image) -> bool:
    path = stem(image.path)
    return bool(_MASK_NAME.search(path.name)) or any(map(_MASK_FOLDER.fullmatch, path.parent.parts))


def _shared_name(path: PurePosixPath) -> tuple[str, ...]:
    folders = map(without_role, path.parent.parts)
    return tuple(filter(None, (*folders, _IMAGE_NAME.sub("", _MASK_NAME.sub("", path.name)))))


def regions_from_masks(
    root: Path, images: Sequence[Image], masks: Sequence[Image], left_out: list[str]
) -> dict[Image, tuple[Region, ...]]:
    """Return the nodules of each image whose mask is sound. An empty mask means that it has none."""
    by_name = defaultdict(list)
    for mask in masks:
        by_name[_shared_name(stem(mask.path))].append(mask)
    values: dict[Image, list[tuple[int, Region]]] = {}
    laid = lru_cache(maxsize=1)(_by_position)
    for image in images:
        # A folder of DICOM slices has one NIfTI or NRRD mask, named after the folder.
        names = (
            _shared_name(stem(image.path)),
            _shared_name(PurePosixPath(str(image.path.parent).casefold())),
        )
        try:
            own = by_name.get(names[0]) or by_name.get(names[1], [])
            values[image] = list(_parts(_mask_of(root, image, own, laid)))
        except (ThyroViewError, OSError) as error:
            left_out.append(f"{image.name}: {error}")
    names_classes = any(value == 2 for parts in values.values() for value, _ in parts)
    return {
        image: tuple(
            replace(region, label=CLASSES.get(value) if names_classes else None) for value, region in parts
        )
        for image, parts in values.items()
    }


def _mask_of(root: Path, image: Image, masks: Sequence[Image], laid: VolumeReader) -> NDArray[Any]:
    """Return the image's mask as 0, 1 and 2, or as 0 and 255."""
    if not masks:
        raise DataError("it has no mask")
    if len({mask.path for mask in masks}) > 1:
        raise DataError(f"it has several masks: {masks[0].path} and {masks[-1].path}")
    source, number = image.series.refs[image.index]
    if image.series.plane(image.index) and masks[0].series.plane(masks[0].index):
        labels = laid(root / masks[0].path, image.series).get(image.index, np.zeros((1, 1), int))
    elif len(masks) == source.frame_count:
        labels = _pixel_for_pixel(root, masks[number], image)
    else:
        raise DataError(f"its mask has {len(masks)} frames, and it has {source.frame_count}")
    present = set(np.unique(labels).tolist())
    if not (present <= {0, 1, 2} or present <= {0, 255}):
        shown = ", ".join(f"{value:g}" for value in sorted(present)[:6])
        raise DataError(f"its mask has the values {shown}; a mask holds 0, 1 and 2, or 0 and 255")
    return labels


def _by_position(path: Path, series: Series) -> Mapping[int, NDArray[Any]]:
    from thyroview.export.mask_reading import read_labels

    return read_labels(path, series)


def _pixel_for_pixel(root: Path, mask: Image, image: Image) -> NDArray[Any]:
    labels: NDArray[Any] = mask.load().pixels
    if mask.path.suffix.casefold() in PICTURE_SUFFIXES and (root / mask.path).is_file():
        with PIL.Image.open(root / mask.path) as picture:
            picture.seek(mask.series.refs[mask.index].number)
            if picture.mode == "P" and labels.ndim == 3 and np.ptp(labels, axis=2).any():
                labels = np.asarray(picture)  # A palette's colours only display its indexes.
            elif picture.format == "JPEG":
                if 0 < labels.max() < 128:
                    raise DataError("JPEG has blurred its mask's values; save masks as PNG")
                labels = (labels > 127).astype(np.uint8) * 255
    if labels.ndim == 3:
        if np.ptp(labels, axis=2).any():
            raise DataError("its mask is in colour; a mask holds 0, 1 and 2, or 0 and 255")
        labels = labels[..., 0]
    frame = image.load()
    if labels.shape != (frame.height, frame.width):
        raise DataError(
            f"its mask is {labels.shape[1]} x {labels.shape[0]}, and it is {frame.width} x {frame.height}"
        )
    return labels


def _parts(labels: NDArray[Any]) -> Iterator[tuple[int, Region]]:
    for value in (1, 2, 255):
        if (inside := labels == value).any():
            yield from ((value, Region(outline)) for outline in mask_to_contours(inside))
