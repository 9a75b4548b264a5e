"""DDTI as downloaded: `N.xml` gives the TI-RADS grade and the outlines of `N_1.jpg`, `N_2.jpg` and so on."""

import json
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from thyroview.analysis.card import LabelKind
from thyroview.geometry import area, as_points
from thyroview.training.data.case import Case, Dataset, Region, first_frame

CLASSES = ("benign", "malignant")
CREDIT = "Pedraza et al., Proc. SPIE 9287, 92870W (2015), doi 10.1117/12.2073532; open access"
# The cascade paper's reading of the grades.
_GRADES = {"2": CLASSES[0], "3": CLASSES[0]} | dict.fromkeys(("4a", "4b", "4c", "5"), CLASSES[1])
_SMALLEST_OUTLINE_PIXELS = 50


def is_ddti(folder: Path) -> bool:
    return any(
        picture.with_name(f"{picture.name.split('_')[0]}.xml").is_file() for picture in folder.glob("*_1.jpg")
    )


def read_ddti(folder: Path) -> Dataset:
    """Read every picture. Some have their grade printed below the scan area, so recipes must crop to that."""
    cases, left_out = [], []
    for description in sorted(folder.glob("*.xml")):
        try:
            root = ElementTree.parse(description).getroot()
        except ElementTree.ParseError as error:
            left_out.append(f"{description.name}: {error}")
            continue
        label = _GRADES.get(root.findtext("tirads", "").strip().lower())
        marks = {mark.findtext("image"): mark.findtext("svg") for mark in root.iterfind("mark")}
        for picture in sorted(folder.glob(f"{description.stem}_*.jpg")):
            try:
                regions = _regions(marks.get(picture.stem.split("_")[-1]) or "[]", label)
            except (ValueError, KeyError, TypeError):
                regions = ()
                left_out.append(f"the outlines of {picture.name}: they are cut off")
            cases.append(
                Case(picture.stem, partial(first_frame, picture), label, regions, patient=description.stem)
            )
    return Dataset("DDTI", CREDIT, LabelKind.GRADES, CLASSES, tuple(cases), tuple(left_out))


def _regions(svg: str, label: str | None) -> tuple[Region, ...]:
    shapes = (shape for shape in json.loads(svg) if shape.get("regionType") != "arrow")
    outlines = (as_points([(point["x"], point["y"]) for point in shape["points"]]) for shape in shapes)
    # Some radiologists also ringed single calcifications.
    return tuple(
        Region(points, label)
        for points in outlines
        if len(points) > 2 and area(points) > _SMALLEST_OUTLINE_PIXELS
    )
