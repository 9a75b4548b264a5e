"""Makes a study from labelled data: draws the cases, blinds them, and asks the model once for all readers."""

import os
import random
import secrets
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from thyroview.analysis.manifest import Needs
from thyroview.analysis.result import Finding
from thyroview.export.screenshot import blanked
from thyroview.geometry import Box, nonzero_box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import shareable_mask
from thyroview.imaging.window import CT_PRESETS
from thyroview.reader_study.study import (
    STUDY_FILE,
    TRUTH_FILE,
    BlindCase,
    Design,
    Study,
    StudyError,
    Truth,
    case_path,
    write_record,
)
from thyroview.render.builders import mm_per_column
from thyroview.training.data.case import Case, Dataset, Region
from thyroview.training.evaluation.cohort import Cohort, choose_cohort
from thyroview.training.evaluation.observe import Subject

_LOOSENESS = 0.25


@dataclass(frozen=True)
class Sampling:
    count: int | None = None
    """None takes every patient."""
    balanced: bool = False
    seed: int | None = None
    """Repeats a draw. Without one, nobody can work out the order from the data."""


@dataclass(frozen=True, eq=False)
class _Question:
    case: Case
    region: Region | None
    positive: bool


class _Drawn(NamedTuple):
    question: _Question
    model_positive: bool
    path: Path


def prepare(dataset: Dataset, subject: Subject, folder: Path, sampling: Sampling) -> Study:
    """Write a study into `folder`, whole or not at all. Cases that the model was trained on are left out."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StudyError(f"{folder} is not empty. Give the study a new folder.")
    if subject.classes is None:
        raise StudyError(
            f"A study needs cases labelled {' or '.join(subject.card.classes)}, as the model's are."
        )
    cohort, chance = choose_cohort(dataset, [subject.card]), random.Random(sampling.seed)
    left_out = Counter(cohort.left_out)
    questions = _one_per_patient(cohort, subject, chance, left_out)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        drawn = list(_draw(questions, subject, sampling, Path(scratch), left_out))
        if sampling.balanced:
            drawn = _balanced(drawn, left_out)
        if len({each.question.positive for each in drawn}) < 2:
            causes = "".join(f"; {count}: {cause}" for cause, count in (+left_out).items())
            raise StudyError(
                f"A study needs cases of both classes, and {len(drawn)} of one at most are left{causes}."
            )
        chance.shuffle(drawn)
        draft = Path(scratch) / "study"
        case_path(draft, 0).parent.mkdir(parents=True)
        for index, each in enumerate(drawn):
            os.utime(each.path.replace(case_path(draft, index)))  # the order of drawing may follow the class
        marked = sum(each.question.region is not None for each in drawn)
        design = Design(
            secrets.token_hex(8), subject.card.stamp(), len(drawn), tuple(_notes(marked, left_out))
        )
        truth = Truth(
            design.id,
            tuple(each.question.positive for each in drawn),
            tuple(each.model_positive for each in drawn),
        )
        write_record(draft / TRUTH_FILE, truth)
        write_record(draft / STUDY_FILE, design)
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    return Study(folder, design)


def blind(frame: Frame, region: Region | None, finding: Finding | None) -> BlindCase | None:
    """Keep the scan area alone, less any text in it. None where there is no scan area."""
    window = CT_PRESETS["Thyroid"] if frame.has_hounsfield_units else None
    keep = shareable_mask(frame, window)
    if (crop := nonzero_box(keep)) is None:
        return None
    corner = np.array([crop.x0, crop.y0])
    if finding:
        # Built anew, since a finding's panels and its exact crop hold pixels that were not blanked.
        # An outline that the model was given is the data's and not its own, so it is no help to show.
        finding = Finding(
            finding.score,
            finding.label,
            finding.band,
            finding.stamp,
            contour=None if region or finding.contour is None else finding.contour - corner,
            heatmap=None
            if finding.heatmap is None
            else (finding.heatmap * keep)[crop.slices].astype(np.float16),
            hot_regions=tuple(points - corner for points in finding.hot_regions),
        )
    subject = None
    if region:
        x0, y0, x1, y1 = region.box.grown(region.box.width * _LOOSENESS, region.box.height * _LOOSENESS)
        subject = Box(x0 - crop.x0, y0 - crop.y0, x1 - crop.x0, y1 - crop.y0)
    pixels = blanked(frame.display(window), keep)[crop.slices]
    return BlindCase(pixels, frame.pixel_aspect, mm_per_column(frame), subject, finding)


def _one_per_patient(
    cohort: Cohort, subject: Subject, chance: random.Random, left_out: Counter[str]
) -> list[_Question]:
    """A second image of a patient would be read after the model's word on the first, and so not unaided."""
    assert subject.classes
    by_patient = defaultdict(list)
    for member in cohort.members:
        case = member.case
        asked: list[tuple[Region | None, str | None]] = [
            (each, each.label) for each in case.regions if each.label
        ]
        # A frame's class is that of its gravest nodule, and does not say which of several that is.
        asked = asked or [(case.regions[0] if len(case.regions) == 1 else None, case.label)]
        questions = [
            _Question(case, region, label == subject.classes[1])
            for region, label in asked
            if label and (region or subject.plugin.manifest.needs is not Needs.CONTOUR)
        ]
        if questions:
            by_patient[member.patient].append(chance.choice(questions))
        else:
            left_out["no label, or no outline that the model needs"] += 1
    left_out["a further image of a patient"] += sum(len(each) - 1 for each in by_patient.values())
    chosen = [chance.choice(each) for each in by_patient.values()]
    chance.shuffle(chosen)
    return chosen


def _draw(
    questions: list[_Question], subject: Subject, sampling: Sampling, scratch: Path, left_out: Counter[str]
) -> Iterator[_Drawn]:
    """Blind and write cases until there are enough. Finding no nodule counts as a negative answer."""
    sizes = Counter(question.positive for question in questions)
    wanted = min(sampling.count or len(questions), len(questions))
    most = min(wanted // 2, sizes[False], sizes[True]) if sampling.balanced else wanted
    kept = Counter[bool]()
    with tqdm(
        desc="blinding", total=2 * most if sampling.balanced else wanted, unit="case", delay=1
    ) as progress:
        for question in questions:
            if kept.total() >= wanted or kept[question.positive] >= most:
                left_out["not drawn"] += 1
                continue
            frame = question.case.load()
            result = subject.ask(frame, contour=question.region.outline if question.region else None)
            finding = next(iter(result.findings), None)
            if result.declined or (case := blind(frame, question.region, finding)) is None:
                left_out["declined by the model" if result.declined else "no scan area found"] += 1
                continue
            kept[question.positive] += 1
            write_record(path := scratch / f"{kept.total()}.json", case)
            progress.update()
            yield _Drawn(question, finding is not None and finding.label == finding.stamp.classes[1], path)


def _balanced(drawn: list[_Drawn], left_out: Counter[str]) -> list[_Drawn]:
    """Trim the larger class, where the model declined so much of the other that it fell short."""
    sides = [[each for each in drawn if each.question.positive is positive] for positive in (False, True)]
    size = min(map(len, sides))
    left_out["not drawn"] += len(drawn) - 2 * size
    return sides[0][:size] + sides[1][:size]


def _notes(marked: int, left_out: Counter[str]) -> Iterator[str]:
    yield "Each patient gives one image. Where the data names no patient, each distinct picture counts as one."
    if marked:
        yield (
            f"In {marked} cases the data marks the nodule: readers saw a loose box round it, "
            "and the model was given its outline."
        )
    if causes := "; ".join(f"{cause}: {count}" for cause, count in (+left_out).items()):
        yield f"Images left out: {causes}."
