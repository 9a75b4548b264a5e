"""Nodules that were outlined in ThyroView and given a histology."""

from collections import defaultdict
from pathlib import Path

from thyroview.analysis.card import LabelKind
from thyroview.findings.exam import Exam, Nodule
from thyroview.findings.image import Image
from thyroview.findings.marks import Form, Outline
from thyroview.findings.store import Store
from thyroview.training.data.case import Case, DataError, Dataset, Region
from thyroview.training.data.classes import class_name, local_dataset


def read_store(folder: Path, modality: str | None) -> Dataset:
    """Read each frame that shows such a nodule. Its other outlines come along, without a class."""
    cases, left_out = [], []
    with Store(folder) as store:
        nodules = store.select(Nodule, "histology != ''")
        labels = {nodule.id: class_name(nodule.histology) for nodule in nodules}
        frames = defaultdict(list)
        for nodule in nodules:
            outlines = [
                each
                for each in store.find(Outline, nodule_id=nodule.id)
                if each.form is not Form.INTERPOLATED
            ]
            if nodule.modality != (modality or "US") or not labels[nodule.id]:
                continue
            if not outlines:
                left_out.append(f"a nodule with the histology {nodule.histology!r}: it has no outline")
            for outline in outlines:
                frames[outline.frame_key].append(nodule)
        for key, own in sorted(frames.items()):
            image, exam = store.get(Image, key), store.get(Exam, own[0].exam_id)
            if image and exam:
                regions = tuple(
                    _region(each, labels.get(each.nodule_id)) for each in store.find(Outline, frame_key=key)
                )
                name = f"{Path(image.path).name} ({key[-8:]})"
                cases.append(Case(name, image.load, labels[own[0].id], regions, exam.patient_key))
    if not cases:
        raise DataError(
            f"The store has no outlined {modality or 'US'} nodule with a histology. Enter it on the nodule's card."
        )
    return local_dataset(cases, left_out, LabelKind.PATHOLOGY)


def _region(outline: Outline, label: str | None) -> Region:
    return Region(outline.border, label, traced=outline.form is not Form.BOX)
