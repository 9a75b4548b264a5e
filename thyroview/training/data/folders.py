"""A site's own folder of images, labelled by its subfolders, a table, LabelMe files or masks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from thyroview.training.data.case import Case, DataError, Dataset, Region
from thyroview.training.data.classes import class_name, local_dataset
from thyroview.training.data.images import Image, find_images, patient_name, usable
from thyroview.training.data.labelme import regions_from_labelme
from thyroview.training.data.listed import HELD_BACK, listed_cases
from thyroview.training.data.masks import is_mask, regions_from_masks, without_role
from thyroview.training.data.table import TABLE_SUFFIXES, NoHeader, TableRow, read_table

_MOST_CLASS_FOLDERS = 12
"""More folders than this are taken for patients."""


def read_folder(root: Path, modality: str | None, table: Path | None = None) -> Dataset:
    """Read the images under `root`. A `table`, or the one label table in `root`, decides their classes."""
    left_out: list[str] = []
    rows, other_table = (read_table(table), None) if table else _table_in(root)
    found = find_images(root, modality, left_out)
    masks = [image for image in found if is_mask(image)]
    images = [image for image in found if not is_mask(image)]
    outlines = regions_from_labelme(root, images, modality, left_out)
    images = list(dict.fromkeys([*images, *outlines]))
    if masks:
        outlines |= regions_from_masks(
            root, [image for image in images if image not in outlines], masks, left_out
        )
    if rows:
        pairs = listed_cases(rows, images, outlines, left_out)
    else:
        pairs = _by_folder([image for image in images if image in outlines or not masks], outlines, left_out)
    cases = usable(pairs, modality, left_out)
    if not cases:
        cause = other_table or next(iter(left_out), "it holds no image")
        raise DataError(
            f"{table or root} gives no labelled case: {cause}. Data is folders named by class, a label table, "
            "LabelMe files, or images with masks."
        )
    return local_dataset(cases, dict.fromkeys(left_out))


def _table_in(root: Path) -> tuple[list[TableRow], str | None]:
    """Return the rows of the folder's label table, or why a table that it holds is not one."""
    tables, refusal = {}, None
    for path in sorted(root.iterdir()):
        if path.suffix.casefold() in TABLE_SUFFIXES and not path.name.startswith((".", "~$")):
            try:
                tables[path.name] = read_table(path)
            except NoHeader as error:
                refusal = str(error)
    if len(tables) > 1:
        raise DataError(
            f"{root} holds several label tables ({', '.join(tables)}); name one of them as the data."
        )
    return next(iter(tables.values()), []), refusal


def _by_folder(
    images: Sequence[Image], outlines: Mapping[Image, tuple[Region, ...]], left_out: list[str]
) -> list[tuple[Image, Case]]:
    """Read `[train|test]/[class]/[patient]/file`. Where outlines name the classes, folders need not."""
    folders = {
        image: [part for part in map(without_role, image.path.parent.parts) if part and part not in HELD_BACK]
        for image in images
    }
    tops = {class_name(parts[0]) for parts in folders.values() if parts}
    drawn = {region.label for regions in outlines.values() for region in regions if region.label}
    by_class = bool(tops & drawn) if len(drawn) > 1 else 1 < len(tops) <= _MOST_CLASS_FOLDERS
    patients = defaultdict(set)
    for parts in folders.values():
        patients[parts[0] if by_class and parts else ""].update(parts[by_class:][:1])
    pairs = []
    for image, parts in folders.items():
        label = class_name(parts[0]) if by_class and parts else None
        regions = outlines.get(image, ())
        own = {region.label for region in regions if region.label in tops} if by_class else set()
        if own and label and label not in own:
            left_out.append(
                f"{image.name}: its folder says {label}, and its outline {min(filter(None, own))}"
            )
        elif label is None and image not in outlines:
            left_out.append(f"{image.name}: it has no label")
        else:
            regions = tuple(
                region if region.label in own or not label else replace(region, label=label)
                for region in regions
            )
            below = parts[by_class:][:1]
            # A class's only subfolder, such as "2024", is no patient.
            several = len(patients[parts[0] if by_class and parts else ""]) > 1
            patient = patient_name(below[0]) if below and several else None
            held_back = any(HELD_BACK.get(without_role(part)) for part in image.path.parent.parts)
            pairs.append((image, image.case(label, regions, _either(image, patient), held_back)))
    return pairs


def _either(image: Image, folder: str | None) -> str | None:
    """A header names a patient more surely than a folder does, and a folder more widely than a clip."""
    named = image.series.patient.id or image.series.patient.name
    return image.patient if named else folder or image.patient
