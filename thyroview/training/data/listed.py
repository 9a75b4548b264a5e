"""Cases that a label table lists."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from thyroview.geometry import Box, ellipse_points
from thyroview.training.data.case import Case, DataError, Region
from thyroview.training.data.classes import class_name
from thyroview.training.data.images import Image, patient_name, stem
from thyroview.training.data.table import Column, TableRow

HELD_BACK = {"train": False, "training": False} | dict.fromkeys(
    ("val", "valid", "validation", "test", "testing"), True
)
_BOX = (Column.X0, Column.Y0, Column.X1, Column.Y1)
_THOUSANDS_SPACE = re.compile(r"(?<=\d) (?=\d{3}\b)")


def _spelling(text: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/").casefold())


class _Index:
    """Finds a file by its path, by its name with or without a suffix, or by a folder that holds it."""

    def __init__(self, images: Sequence[Image]) -> None:
        self._files: dict[tuple[str, ...], list[Image]] = defaultdict(list)
        self._loosely: dict[tuple[str, ...], list[Image]] = defaultdict(list)
        self._whole: dict[tuple[str, ...], list[Image]] = defaultdict(list)
        self._folders: dict[tuple[str, ...], list[Image]] = defaultdict(list)
        for image in images:
            path = _spelling(str(image.path))
            self._whole[path.parts].append(image)
            for start in range(len(path.parts)):
                self._files[path.parts[start:]].append(image)
                self._loosely[self._loose(stem(path).parts[start:])].append(image)
                for stop in range(start + 1, len(path.parts)):
                    self._folders[self._loose(path.parts[start:stop])].append(image)

    @staticmethod
    def _loose(parts: tuple[str, ...]) -> tuple[str, ...]:
        """A spreadsheet turns the name 007 into 7."""
        return tuple(part.lstrip("0") if part.isdecimal() else part for part in parts)

    def find(self, text: str) -> list[Image]:
        parts = _spelling(text).parts
        # A full path from another computer ends with a path from the table's folder.
        for start in range(len(parts)):
            if found := self._whole.get(parts[start:]):
                return found
        found = self._files.get(parts) or self._loosely.get(self._loose(parts), [])
        if len(paths := sorted({image.path for image in found})) > 1:
            raise DataError(f"{text!r} could be {paths[0]} or {paths[1]}; give its path")
        if found := found or self._folders.get(self._loose(parts), []):
            return found
        raise DataError(f"there is no image {text!r}")


def listed_cases(
    rows: Sequence[TableRow],
    images: Sequence[Image],
    outlines: Mapping[Image, tuple[Region, ...]],
    left_out: list[str],
) -> list[tuple[Image, Case]]:
    """Match rows to images. Rows with boxes may share an image, one for each nodule."""
    index = _Index(images)
    listed: dict[Image, list[TableRow]] = defaultdict(list)
    for row in rows:
        try:
            for image in index.find(row.cells[Column.IMAGE]):
                listed[image].append(row)
        except DataError as error:
            left_out.append(f"{row.place}: {error}")
    cases = []
    for image, own in listed.items():
        boxes = [_box(row) for row in own]
        try:
            cases.append((image, _case(image, own, boxes, outlines.get(image, ()))))
        except DataError as error:
            left_out.append(f"{own[0].place}: {error}")
    left_out += dict.fromkeys(
        f"{image.path}: the table does not list it" for image in images if image not in listed
    )
    return cases


def _case(
    image: Image, rows: Sequence[TableRow], boxes: Sequence[Box | None], outlines: tuple[Region, ...]
) -> Case:
    labels = [class_name(row.cells[Column.LABEL]) for row in rows]
    named = list(dict.fromkeys(filter(None, labels)))
    if not named:
        raise DataError(f"{image.path} has no label")
    if len(named) > 1 and not (all(boxes) and len(set(boxes)) == len(set(zip(boxes, labels, strict=True)))):
        raise DataError(f"{image.path} is listed as both {named[0]} and {named[1]}")
    regions = [replace(region, label=region.label if region.label in named else None) for region in outlines]
    if not any(region.label for region in regions):
        regions = [replace(region, label=named[0]) for region in regions]
    if len(named) > 1 or not regions:
        marked = dict(zip(boxes, labels, strict=True))
        regions = [Region(ellipse_points(box), label, traced=False) for box, label in marked.items() if box]
    patient = rows[0].cells.get(Column.PATIENT, "")
    part = rows[0].cells.get(Column.SPLIT, "").casefold()
    if class_name(part) and part not in HELD_BACK:  # taken for training, a test case would flatter the model
        raise DataError(f"{rows[0].place}: the split {part!r} is not train, val or test")
    return image.case(
        named[0],
        regions,
        patient_name(patient) if class_name(patient) else image.patient,
        HELD_BACK.get(part, False),
    )


def _box(row: TableRow) -> Box | None:
    texts = [
        _THOUSANDS_SPACE.sub("", unicodedata.normalize("NFKC", row.cells.get(side, ""))) for side in _BOX
    ]
    if not set(_BOX) <= set(row.cells) or not any(map(class_name, texts)):
        return None
    for text in texts:
        # 1,024 could be a thousand or one.
        if not re.fullmatch(r"[+-]?\d{1,5}([.,]\d*)?([eE][+-]?0?[0-3])?", text) or re.fullmatch(
            r"[1-9][.,]\d{3}", text
        ):
            raise DataError(
                f"{row.place}: {text!r} is not clearly a number of pixels; write it as 1024 or 10.5."
            )
    box = Box(*(float(text.replace(",", ".")) for text in texts))
    if min(box.width, box.height) <= 0:
        raise DataError(f"{row.place}: a box is x0, y0, x1, y1, with x1 right of x0 and y1 below y0.")
    return box
