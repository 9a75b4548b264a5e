"""Outlines as NIfTI label maps, for sharing. A voxel holds its nodule's number."""

import gzip
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from thyroview.export.annotated import AnnotatedSeries, Structure
from thyroview.export.files import frame_stem
from thyroview.geometry import contour_to_mask
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.volume import slab_thicknesses

Labels = NDArray[np.unsignedinteger]
_UNITS, _DESCRIPTION = 123, slice(148, 228)
"""Places in the NIfTI-1 header."""


def nifti_files(annotated: AnnotatedSeries, stem: str) -> Iterator[tuple[str, bytes]]:
    """Yield names and contents: one map for an even stack of slices, else one for each outlined frame.

    NIfTI cannot place tilted or unevenly spaced slices truly, so each of those is a map of its own.
    """
    if not annotated.structures:
        return
    series = annotated.series
    planes = [plane for index in range(len(series)) if (plane := series.plane(index))]
    if series.kind is SeriesKind.VOLUME and (step := _even_step(series, planes)):
        yield from _maps(annotated[0].frame, annotated.structures, range(len(series)), step, stem)
        return
    depths = (
        slab_thicknesses(planes) if series.kind is SeriesKind.VOLUME and len(planes) == len(series) else None
    )
    for index, sections in annotated.sections.items():
        frame, structures = annotated[index].frame, list(dict.fromkeys(each for each, _ in sections))
        thickness = (frame.plane and frame.plane.thickness_mm) or 1.0
        depth = float(np.nan_to_num(depths[index], nan=1.0)) if depths is not None else thickness
        yield from _maps(frame, structures, range(index, index + 1), depth, frame_stem(stem, index))


def _even_step(series: Series, planes: Sequence[Plane]) -> float | None:
    if len(planes) < max(len(series), 2):
        return None
    step = (planes[-1].position_mm - planes[0].position_mm) / (len(planes) - 1)
    expected = np.array(planes[0].origin) + np.outer(range(len(planes)), planes[0].normal) * step
    return step if np.abs(expected - [plane.origin for plane in planes]).max() <= 0.05 else None


def _maps(
    first: Frame, structures: Sequence[Structure], indices: range, step: float, stem: str
) -> Iterator[tuple[str, bytes]]:
    """Proposals go in a map of their own, and so does whatever overlaps another nodule."""
    shape = (len(indices), first.height, first.width)
    for reviewed in (True, False):
        layers: list[Labels] = []
        chosen = [each for each in structures if (each.nodule is not None) == reviewed]
        for structure in chosen:
            masks = [
                (section.index - indices.start, contour_to_mask(section.border, shape[1:]))
                for section in structure.sections
                if section.index in indices
            ]
            layer = next((each for each in layers if not any(each[z][mask].any() for z, mask in masks)), None)
            if layer is None:
                layers.append(
                    layer := np.zeros(shape, np.min_scalar_type(max(each.number for each in chosen)))
                )
            for z, mask in masks:
                layer[z][mask] = structure.number
        for number, layer in enumerate(layers):
            name = f"{stem}-mask{'' if reviewed else '-unreviewed'}{f'-overlap-{number}' if number else ''}"
            yield f"{name}.nii.gz", _encoded(layer, first, step, reviewed)


def _encoded(labels: Labels, first: Frame, step: float, reviewed: bool) -> bytes:
    image, plane = sitk.GetImageFromArray(labels), first.plane
    outlined = np.argwhere(labels.any(axis=0))[:, ::-1]
    spacing = plane.spacing_mm if plane else first.spacing_for(outlined) if len(outlined) else None
    image.SetSpacing((*(spacing or (1.0, first.pixel_aspect)), step))
    if plane:
        image.SetOrigin(plane.origin)
        left, _, right = np.linalg.svd(np.array([plane.x_axis, plane.y_axis, plane.normal]).T)
        image.SetDirection((left @ right).ravel().tolist())  # ITK wants more digits than DICOM stores
    with tempfile.TemporaryDirectory(prefix="thyroview-") as scratch:
        sitk.WriteImage(image, str(path := Path(scratch, "mask.nii")))
        content = bytearray(path.read_bytes())
    scale = str(first.calibration.source) if spacing else "uncalibrated, in pixels"
    words = f"{'' if reviewed else 'UNREVIEWED; '}{scale}; research, not a medical device"
    content[_DESCRIPTION] = words.encode()[:79].ljust(80, b"\0")
    if not spacing:
        content[_UNITS] = 0  # ITK always claims millimetres
    return gzip.compress(content, 4, mtime=0)
