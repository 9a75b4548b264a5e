"""Asking models about cases, through the same call as the viewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from thyroview.analysis.card import ModelCard
from thyroview.analysis.discovery import Plugin
from thyroview.analysis.errors import RequestError
from thyroview.analysis.manifest import Needs
from thyroview.analysis.result import Band, Result
from thyroview.analysis.run import analyze
from thyroview.geometry import Box, Points, bounding_box, box_iou
from thyroview.imaging.frame import Frame
from thyroview.training.data.case import Case, DataError, Dataset
from thyroview.training.data.splits import for_each
from thyroview.training.evaluation.cohort import Cohort, Member
from thyroview.training.evaluation.outlines import Agreement, agreement, expected_ellipse, loose_box

FOUND_IOU = 0.5


class Mode(StrEnum):
    """How much the model is told."""

    OUTLINE = "with outline"
    UNAIDED = "unaided"
    BOX = "from a loose box"


@dataclass(frozen=True, eq=False)
class Subject:
    """A plugin with one model. `classes` are the data's names for the model's two, or None if it has none."""

    plugin: Plugin
    model: str | Path | None
    card: ModelCard
    classes: tuple[str, str] | None
    options: Mapping[str, str] = field(default_factory=dict)

    def ask(self, frame: Frame, contour: Points | None = None, box: Box | None = None) -> Result:
        try:
            return analyze(
                frame, self.plugin.name, contour=contour, box=box, model=self.model, options=self.options
            )
        except RequestError:
            return Result(declined="Its outline lies outside the image.")


def subject_for(
    plugin: Plugin, model: str | Path | None, dataset: Dataset, options: Mapping[str, str]
) -> Subject:
    """Match the model's classes to the data's. Scoring one question against another would mislead."""
    loaded = plugin.model(model)
    loaded.verify()
    plugin.manifest.resolve_options(options)
    negative, positive = (name.casefold() for name in loaded.card.classes)
    named = set(dataset.classes)
    classes = next(
        (pair for pair in ((negative, positive), ("0", "1")) if named and named <= set(pair)), None
    )
    has_outlines = any(case.regions for case in dataset.cases)
    if classes is None and not (
        plugin.manifest.outlines and has_outlines and named.isdisjoint((negative, positive))
    ):
        raise DataError(
            f"{loaded.card.name} tells {negative} from {positive}, and the data's classes are: "
            f"{', '.join(dataset.classes) or 'none'}. Match them with "
            f'--class "{negative}=LABEL,..." --class "{positive}=LABEL,...".'
        )
    if plugin.manifest.needs is Needs.CONTOUR and not has_outlines:
        raise DataError(f"{plugin.name} needs outlines or boxes, and the data has none.")
    return Subject(plugin, model, loaded.card, classes, options)


@dataclass(frozen=True)
class Observation:
    """One answer, about a frame or about its nodule number `region`. Finding nothing scores 0."""

    member: Member
    mode: Mode
    region: int | None
    truth: bool | None
    declined: str | None
    findings: int = 0
    score: float = 0.0
    band: Band | None = None
    found: bool | None = None
    outline: Agreement | None = None
    ellipse: Agreement | None = None

    @property
    def key(self) -> tuple[int, int | None]:
        return self.member.number, self.region


def observe(subjects: Sequence[Subject], cohort: Cohort) -> dict[Subject, list[Observation]]:
    """Ask every model about every case, decoding each frame once."""
    members = {member.case: member for member in cohort.members}

    def ask_all(case: Case) -> list[list[Observation]]:
        frame = case.load()
        return [_observations(subject, members[case], frame) for subject in subjects]

    answers = for_each(list(members), ask_all, "scoring")
    return {
        subject: [each for case in answers for each in case[place]] for place, subject in enumerate(subjects)
    }


def _observations(subject: Subject, member: Member, frame: Frame) -> list[Observation]:
    manifest, case = subject.plugin.manifest, member.case
    observations = [_unaided(subject, member, frame)] if manifest.needs is not Needs.CONTOUR else []
    for place, region in enumerate(case.regions):
        if (truth := _truth(subject, case.label_of(region))) is not None:
            result = subject.ask(frame, contour=region.outline)
            observations.append(_scored(member, Mode.OUTLINE, place, truth, result))
        if manifest.outlines and region.traced and (boxed := _from_box(subject, member, place, frame)):
            observations.append(boxed)
    return observations


def _truth(subject: Subject, label: str | None) -> bool | None:
    return label == subject.classes[1] if subject.classes and label else None


def _scored(
    member: Member, mode: Mode, region: int | None, truth: bool | None, result: Result
) -> Observation:
    if not result.findings:
        return Observation(member, mode, region, truth, result.declined)
    first = result.findings[0]
    return Observation(member, mode, region, truth, None, len(result.findings), first.score, first.band)


def _outlines(result: Result) -> list[Points]:
    return [finding.contour for finding in result.findings if finding.contour is not None]


def _unaided(subject: Subject, member: Member, frame: Frame) -> Observation:
    result, regions = subject.ask(frame), member.case.regions
    scored = _scored(member, Mode.UNAIDED, None, _truth(subject, member.case.label), result)
    if not (subject.plugin.manifest.outlines and regions) or any(
        each.whole_frame for each in result.findings
    ):
        return scored
    outlines = _outlines(result)
    found = any(
        box_iou(bounding_box(first), region.box) >= FOUND_IOU for first in outlines[:1] for region in regions
    )
    traced = all(region.traced for region in regions)
    outline = agreement(outlines, [region.outline for region in regions], frame) if traced else None
    return replace(scored, found=found, outline=outline)


def _from_box(subject: Subject, member: Member, place: int, frame: Frame) -> Observation | None:
    """None where the model is a whole-frame classifier, which has no outline to measure."""
    region = member.case.regions[place]
    box = loose_box(region.box, int(member.fingerprint[:8], 16) + place)
    result = subject.ask(frame, box=box)
    if any(each.whole_frame for each in result.findings):
        return None
    return replace(
        _scored(member, Mode.BOX, place, None, result),
        outline=agreement(_outlines(result)[:1], [region.outline], frame),
        ellipse=agreement([expected_ellipse(box)], [region.outline], frame),
    )
