"""Lay a DICOM Segmentation, of any type, on the frames that it refers to."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels.utils import iter_pixels

from thyroview.export.dicom.sources import instance_uid
from thyroview.export.files import ExportError
from thyroview.export.mask_reading import Labels, lay_on
from thyroview.imaging.plane import Plane, as_vector
from thyroview.imaging.series import Series


def read_segments(path: Path, series: Series) -> dict[str, dict[int, Labels]]:
    """Return for each segment its H x W mask of 0 and 1, by frame index."""
    try:
        seg = pydicom.dcmread(path)
        if seg.get("Modality") != "SEG":
            raise ExportError(f"{path}: it is DICOM, but not a segmentation")
        segments: dict[str, dict[int, Labels]] = {}
        for label, index, mask in _Reader(path, seg, series).masks():
            masks = segments.setdefault(label, {})
            masks[index] = masks.get(index, 0) | mask
    except (ExportError, OSError):
        raise
    except Exception as error:  # pydicom raises every kind on damaged input
        raise ExportError(f"{path}: it is no LabelMe, NIfTI or DICOM SEG file, or is damaged") from error
    return segments


class _Reader:
    def __init__(self, path: Path, seg: Dataset, series: Series) -> None:
        self._path, self._seg, self._series = path, seg, series
        self._indices: dict[tuple[str, int], list[int]] = {}
        for index in range(len(series)):
            instance, number = instance_uid(series, index)
            self._indices.setdefault((instance, number or 1), []).append(index)
        own = (series.dataset(0) or Dataset()).get("FrameOfReferenceUID")
        self._same_space = bool(own and own == seg.get("FrameOfReferenceUID") and series.plane(0))
        self._planes = [plane for index in range(len(series)) if (plane := series.plane(index))]

    def masks(self) -> Iterator[tuple[str, int, Labels]]:
        seg = self._seg
        names = {s.SegmentNumber: f"{s.SegmentNumber} {s.SegmentLabel}" for s in seg.SegmentSequence}
        names |= {s.SegmentNumber: s.TrackingUID for s in seg.SegmentSequence if s.get("TrackingUID")}
        for groups, values in zip(seg.PerFrameFunctionalGroupsSequence, self._frames(), strict=True):
            if seg.SegmentationType == "LABELMAP":
                masks = {number: values == number for number in np.unique(values[values > 0]).tolist()}
            else:
                number = self._group(groups, "SegmentIdentificationSequence").ReferencedSegmentNumber
                masks = {number: values > seg.get("MaximumFractionalValue", 1) / 2}
            for number, mask in masks.items():
                if mask.any():
                    yield names[number], *self._laid(groups, mask.astype(np.int32))

    def _frames(self) -> Iterator[Any]:
        seg = self._seg
        if seg.BitsAllocated > 1 or seg.file_meta.TransferSyntaxUID.is_encapsulated:
            yield from iter_pixels(seg)
            return
        # pydicom misreads single frames that do not start on a whole byte.
        packed, size = np.frombuffer(seg.PixelData, np.uint8), seg.Rows * seg.Columns
        for start in range(0, int(seg.get("NumberOfFrames", 1)) * size, size):
            bits = np.unpackbits(packed[start // 8 : (start + size + 7) // 8], bitorder="little")
            yield bits[start % 8 :][:size].reshape(seg.Rows, seg.Columns)

    def _group(self, groups: Dataset, keyword: str) -> Any:
        shared = self._seg.get("SharedFunctionalGroupsSequence") or [Dataset()]
        return (groups.get(keyword) or shared[0].get(keyword) or [None])[0]

    def _laid(self, groups: Dataset, mask: Labels) -> tuple[int, Labels]:
        if self._same_space and (position := self._group(groups, "PlanePositionSequence")):
            axes = self._group(groups, "PlaneOrientationSequence").ImageOrientationPatient
            down, across = map(float, self._group(groups, "PixelMeasuresSequence").PixelSpacing)
            origin = as_vector(position.ImagePositionPatient)
            own = Plane(origin, (across, down), as_vector(axes[:3]), as_vector(axes[3:]))
            gaps = [abs(np.dot(np.subtract(origin, plane.origin), plane.normal)) for plane in self._planes]
            target = self._planes[index := int(np.argmin(gaps))]
            if (
                gaps[index] <= (target.thickness_mm or 1) / 4
                and abs(np.dot(own.normal, target.normal)) > 0.999
            ):
                return index, lay_on(mask, own, target, self._series[index].pixels.shape)
        elif derivation := self._group(groups, "DerivationImageSequence"):
            source = derivation.SourceImageSequence[0]
            key = source.ReferencedSOPInstanceUID, int(source.get("ReferencedFrameNumber") or 1)
            match self._indices.get(key):
                case [index] if self._series[index].pixels.shape[:2] == mask.shape:
                    return index, mask
        raise ExportError(f"{self._path}: it was drawn on images that are not in this series")
