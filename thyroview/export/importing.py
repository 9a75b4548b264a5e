"""Bring outlines from LabelMe, NIfTI, NRRD and DICOM SEG files into the store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from thyroview.export.files import ExportError, frame_in
from thyroview.findings.casebook import Casebook
from thyroview.findings.marks import Form
from thyroview.findings.sections import is_volume
from thyroview.geometry import Points, area, bounding_box, box_iou, mask_to_contours
from thyroview.imaging.series import Series

_MOST_ON_A_FRAME = 100


@dataclass(frozen=True, eq=False)
class Imported:
    index: int
    label: str
    """Outlines that share it may be sections of one nodule."""
    points: Points
    form: Form = Form.IMPORTED


def read_outlines(path: Path, series: Series, shown: int = 0) -> list[Imported]:
    """Read a file's outlines onto `series`. `shown` is the frame for a file that does not name its own."""
    name = path.name.lower()
    if name.endswith(".json"):
        outlines = _from_labelme(path, series, shown)
    elif name.endswith((".nii", ".nii.gz", ".nrrd")):
        from thyroview.export.mask_reading import read_labels

        kind = "unreviewed " * ("unreviewed" in name)
        outlines = list(_traced(path, kind, read_labels(path, series, shown)))
    else:
        from thyroview.export.dicom.segmentation_reading import read_segments

        segments = read_segments(path, series)
        outlines = [each for label, masks in segments.items() for each in _traced(path, label, masks)]
    if not outlines:
        raise ExportError(f"{path}: it holds no outline")
    return outlines


def add_outlines(casebook: Casebook, series: Series, outlines: Sequence[Imported]) -> int:
    """Store the outlines as one undo step, and return the number of nodules that they make."""
    latest: dict[str, tuple[str, Imported]] = {}
    with casebook.edit("Import outlines"):
        for outline in sorted(outlines, key=lambda each: (each.index, -area(each.points))):
            frame = series[outline.index]
            exam_id = casebook.register(series, frame).exam_id
            earlier = {key: last for key, (exam, last) in latest.items() if exam == exam_id}
            nodule_id = (
                _continued(outline, earlier, series) or casebook.add_nodule(exam_id, frame.modality).id
            )
            casebook.add_outline(series, frame, outline.points, outline.form, nodule_id=nodule_id)
            latest[nodule_id] = exam_id, outline
    return len(latest)


def _continued(outline: Imported, latest: Mapping[str, Imported], series: Series) -> str | None:
    """Return the nodule with this label on an earlier frame. In a volume it must touch, on the slice before."""
    box = bounding_box(outline.points).grown(4, 4)
    overlaps = {
        nodule_id: box_iou(box, bounding_box(last.points))
        for nodule_id, last in latest.items()
        if last.label == outline.label and last.index < outline.index
    }
    if is_volume(series):
        overlaps = {
            key: iou for key, iou in overlaps.items() if iou and latest[key].index == outline.index - 1
        }
    return max(overlaps, key=overlaps.__getitem__, default=None)


def _traced(path: Path, name: str, maps: Mapping[int, NDArray[np.integer]]) -> Iterator[Imported]:
    for index, labels in maps.items():
        count = 0
        for value in np.unique(labels[labels > 0]).tolist():
            parts = mask_to_contours(labels == value)
            if (count := count + len(parts)) > _MOST_ON_A_FRAME:
                raise ExportError(
                    f"{path}: a frame has over {_MOST_ON_A_FRAME} parts, so it is no nodule mask"
                )
            yield from (Imported(index, f"{name} {value}", part) for part in parts)


def _from_labelme(path: Path, series: Series, shown: int) -> list[Imported]:
    from thyroview.export.labelme_reading import read_labelme

    file = read_labelme(path)
    picture = PureWindowsPath(file.image_path).name  # which splits at either kind of slash
    named = [index for index in range(len(series)) if picture and series.file_name(index) == picture]
    index = named[0] if len(named) == 1 else frame_in(picture, len(series), shown)
    frame = series[index]
    if file.size not in (None, (frame.width, frame.height)):
        drawn_on = " × ".join(map(str, file.size or ()))
        raise ExportError(f"{path}: it was drawn on {drawn_on} pixels, not {frame.width} × {frame.height}")
    return [
        Imported(
            index, f"{shape.label} {shape.group}", shape.points, Form.BOX if shape.is_box else Form.IMPORTED
        )
        for shape in file.shapes
        if area(shape.points)
    ]
