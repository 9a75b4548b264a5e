"""Lay a NIfTI or NRRD label map on the frames that it was drawn on."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.export.files import ExportError, frame_in
from thyroview.imaging.loading import load
from thyroview.imaging.location import blamed
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview.imaging.volume_files import VolumeFile

Labels = NDArray[np.int32]


def read_labels(path: Path, series: Series, shown: int = 0) -> dict[int, Labels]:
    """Return an H x W map, 0 outside every nodule, for each frame that has one.

    Slices are matched by their place in the patient. Other frames are matched pixel for pixel: a stack to
    the whole series, and a single map to the frame that its file name counts, or else to `shown`.
    """
    mask = load(path)[0]
    if not isinstance(file := mask.refs[0].source, VolumeFile):
        raise ExportError(f"{path}: it is not a NIfTI or NRRD file")
    if series.plane(0) and mask.plane(0):
        return _by_position(path, mask, series)
    with blamed(path):
        stack = file.as_stored()
    indices = range(len(series)) if len(stack) > 1 else [frame_in(path.name, len(series), shown)]
    frame = series[indices[0]]
    if stack.shape != (len(indices), frame.height, frame.width):
        own, wanted = (
            " × ".join(map(str, stack.shape[::-1])),
            f"{frame.width} × {frame.height} × {len(indices)}",
        )
        raise ExportError(f"{path}: it is {own}, and the images are {wanted}")
    return {index: _whole(path, each) for index, each in zip(indices, stack, strict=True) if each.any()}


def _whole(path: Path, values: NDArray[np.number]) -> Labels:
    if not np.array_equal(values, np.round(values)) or values.min() < 0:
        raise ExportError(f"{path}: it is not a label map, whose values are whole numbers from 0")
    return values.astype(np.int32)


def lay_on(values: NDArray[np.integer], own: Plane, target: Plane, shape: tuple[int, ...]) -> Labels:
    """Resample a map to a parallel plane's pixels, by the nearest neighbour."""
    origin, right, down = own.to_pixels(target.to_patient([(0, 0), (1, 0), (0, 1)]))
    matrix = np.column_stack([right - origin, down - origin, origin])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values.astype(np.float32), matrix, (shape[1], shape[0]), flags=flags).astype(
        np.int32
    )


def _by_position(path: Path, mask: Series, series: Series) -> dict[int, Labels]:
    planes = [plane for index in range(len(mask)) if (plane := mask.plane(index))]
    positions, labels = np.array([plane.position_mm for plane in planes]), dict[int, Labels]()
    for index in range(len(series)):
        target = series.plane(index)
        if target is None or abs(np.dot(target.normal, planes[0].normal)) < 0.999:
            raise ExportError(f"{path}: its slices are not parallel to those of this series")
        gaps = np.abs(positions - np.dot(target.origin, planes[0].normal))
        nearest = int(gaps.argmin())
        reach = 0.499 * (planes[nearest].thickness_mm or 1) if len(planes) > 1 else 0.1
        if gaps[nearest] <= reach and (values := mask[nearest].pixels).any():
            laid = lay_on(_whole(path, values), planes[nearest], target, series[index].pixels.shape)
            labels |= {index: laid} if laid.any() else {}
    if not labels and any(frame.pixels.any() for frame in mask):
        raise ExportError(f"{path}: it lies outside this series, so it was drawn on another")
    return labels
