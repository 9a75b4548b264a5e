"""TN5000 as downloaded: Pascal VOC folders, one box an image, class 0 benign and 1 malignant."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

from thyroview.analysis.card import LabelKind
from thyroview.geometry import Box, ellipse_points
from thyroview.training.data.case import Case, Dataset, Region, first_frame

CLASSES = ("benign", "malignant")
CREDIT = (
    "Zhang, Liu, Han, Niu and Sun, Scientific Data 12:1437 (2025), doi 10.1038/s41597-025-05757-4; CC BY 4.0"
)


def is_tn5000(folder: Path) -> bool:
    return (folder / "ImageSets" / "Main").is_dir() and (folder / "Annotations").is_dir()


def read_tn5000(folder: Path) -> Dataset:
    """Read the `train` list, and hold back `val` and `test`, as far as each is there."""
    cases, left_out = [], []
    for part in ("train", "val", "test"):
        listing = folder / "ImageSets" / "Main" / f"{part}.txt"
        for name in listing.read_text(encoding="utf-8-sig").split() if listing.is_file() else ():
            try:
                cases.append(_read_case(folder, name, held_back=part != "train"))
            except (OSError, ValueError, IndexError, ElementTree.ParseError) as error:
                left_out.append(f"{name}: {error}")
    return Dataset("TN5000", CREDIT, LabelKind.PATHOLOGY, CLASSES, tuple(cases), tuple(left_out))


def _read_case(folder: Path, name: str, held_back: bool) -> Case:
    picture = folder / "JPEGImages" / f"{name}.jpg"
    annotation = ElementTree.parse(folder / "Annotations" / f"{name}.xml")
    with Image.open(picture) as image:
        width, height = image.size
    stated = [annotation.findtext(f"size/{side}") for side in ("width", "height")]
    if all(stated) and stated != [str(width), str(height)]:
        raise ValueError("its box was drawn on an image of another size")
    regions = []
    for nodule in annotation.iterfind("object"):
        x0, y0, x1, y1 = (
            float(nodule.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax")
        )
        if x1 > width + 2 or y1 > height + 2 or x1 <= x0 or y1 <= y0:
            raise ValueError("its box does not fit the image")
        box = Box(x0, y0, min(x1, width - 1), min(y1, height - 1))
        regions.append(Region(ellipse_points(box), CLASSES[int(nodule.findtext("name", ""))], traced=False))
    if not regions:
        raise ValueError("it has no box")
    label = CLASSES[any(region.label == CLASSES[1] for region in regions)]
    return Case(name, partial(first_frame, picture), label, tuple(regions), held_back=held_back)
