"""What there is to export, copied out of the store so that another thread can write it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from thyroview.analysis.result import Finding
from thyroview.findings.exam import Exam, Nodule
from thyroview.findings.image import exam_of
from thyroview.findings.marks import Form, Outline
from thyroview.findings.reading import FrameFindings, Reader
from thyroview.findings.summary import NoduleSummary, Summary, summarize
from thyroview.geometry import Points, area
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.window import Window
from thyroview.render.builders import finding_items, findings_on, stored_items
from thyroview.render.scene import Item, Shape

_NOTHING = FrameFindings()


@dataclass(frozen=True, eq=False)
class AnnotatedFrame:
    frame: Frame
    stored: FrameFindings = _NOTHING
    proposals: tuple[Finding, ...] = ()
    window: Window | None = None
    cuts: tuple[Shape, ...] = ()
    """On a reformat: where it passes through nodules, dashed for proposals."""

    @property
    def findings(self) -> list[Finding]:
        """Every model's answer that is shown on the frame."""
        current = [a for a in self.stored.answers if not a.stale and (a.accepted or a.outline_id)]
        return [*(answer.finding for answer in current), *findings_on(self.frame.index, self.proposals)]

    @property
    def unreviewed(self) -> bool:
        undecided = any(a.outline_id and not (a.accepted or a.stale) for a in self.stored.answers)
        return (
            undecided
            or any(cut.dashed for cut in self.cuts)
            or bool(findings_on(self.frame.index, self.proposals))
        )

    def items(self, with_notes: bool) -> list[Item]:
        """`with_notes` keeps the user's own text, which may name the patient."""
        stored = self.stored if with_notes else replace(self.stored, texts=())
        return [*self.cuts, *stored_items(self.frame, stored), *finding_items(self.frame, self.proposals)]


@dataclass(frozen=True, eq=False)
class Section:
    """One outline on one frame. `outline` is None for a proposal."""

    index: int
    points: Points
    outline: Outline | None = None

    @property
    def is_box(self) -> bool:
        return self.outline is not None and self.outline.form is Form.BOX

    @property
    def border(self) -> Points:
        return self.outline.border if self.outline else self.points


@dataclass(frozen=True, eq=False)
class Structure:
    """A nodule's outlines in one series, or those of a proposal, for which `nodule` is None."""

    name: str
    number: int
    """Nodules and proposals are each counted from 1."""
    sections: tuple[Section, ...]
    nodule: Nodule | None = None
    proposal: Finding | None = None


@dataclass(frozen=True, eq=False)
class AnnotatedSeries:
    series: Series
    stored: Mapping[int, FrameFindings] = field(default_factory=dict)
    proposals: tuple[Finding, ...] = ()
    window: Window | None = None
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """By exam id. Each picture of a folder may be an exam of its own."""

    @classmethod
    def from_store(cls, casebook: Reader, series: Series, window: Window | None = None) -> "AnnotatedSeries":
        stored = {index: casebook.on_frame(image.id) for index, image in casebook.images(series).items()}
        proposals = tuple(answer.finding for answer in casebook.proposals(series))
        exam_ids = {image.exam_id for image in casebook.images(series).values()}
        summaries = {key: summarize(casebook, casebook.current(Exam, key)) for key in exam_ids}
        return cls(series, stored, proposals, window, summaries)

    def with_only(self, findings: Iterable[Finding]) -> "AnnotatedSeries":
        """Return a fresh result in place of all that is stored, but for manual calibrations."""
        scales = {index: FrameFindings(each.image) for index, each in self.stored.items()}
        return replace(self, stored=scales, proposals=tuple(findings))

    def __getitem__(self, index: int) -> AnnotatedFrame:
        return self.annotate(self.series[index])

    def annotate(self, frame: Frame) -> AnnotatedFrame:
        stored = self.stored.get(frame.index, _NOTHING)
        calibrated = stored.image.calibrate(frame) if stored.image else frame
        return AnnotatedFrame(calibrated, stored, self.proposals, self.window)

    @cached_property
    def marked(self) -> list[int]:
        """The indices, ascending, of key images and of frames that bear a mark or an answer."""
        indices = {
            i for i, s in self.stored.items() if s.marks or s.answers or (s.image and s.image.key_image)
        }
        return sorted(indices.union(*({f.frame_index, *f.sections} for f in self.proposals)))

    @cached_property
    def structures(self) -> list[Structure]:
        """The nodules by number, then the proposed outlines."""
        nodules: dict[str, Nodule] = {}
        sections: dict[str, list[Section]] = {}
        for index, stored in sorted(self.stored.items()):
            nodules |= stored.nodules
            for outline in stored.outlines:
                sections.setdefault(outline.nodule_id, []).append(Section(index, outline.points, outline))
        ordered = sorted(nodules.values(), key=lambda nodule: nodule.number)
        structures = [Structure(each.title, each.number, tuple(sections[each.id]), each) for each in ordered]
        outlined = [(finding, finding.contour) for finding in self.proposals if finding.contour is not None]
        for number, (finding, contour) in enumerate(outlined, 1):
            outlines = {**finding.sections, finding.frame_index: contour}
            parts = tuple(Section(index, outlines[index]) for index in sorted(outlines))
            structures.append(Structure(f"Unreviewed proposal {number}", number, parts, proposal=finding))
        return structures

    @cached_property
    def sections(self) -> dict[int, list[tuple[Structure, Section]]]:
        """What is outlined on each frame that has an outline, in frame order."""
        found: dict[int, list[tuple[Structure, Section]]] = {}
        for structure in self.structures:
            for section in structure.sections:
                found.setdefault(section.index, []).append((structure, section))
        return dict(sorted(found.items()))

    @property
    def telling(self) -> list[int]:
        """The frames worth a place in a figure: key images, marked stills, and each nodule's largest section."""
        if self.series.kind is SeriesKind.STILLS:
            return self.marked
        keys = {index for index, each in self.stored.items() if each.image and each.image.key_image}
        largest = {max(each.sections, key=lambda s: area(s.points)).index for each in self.structures}
        return sorted(keys | largest)

    def answers_about(self, structure: Structure, section: Section) -> list[tuple[Finding, bool]]:
        """Return each answer that still holds for a section, and whether it was accepted."""
        if section.outline is None:
            return [(structure.proposal, False)] if structure.proposal else []
        answers = self.stored[section.index].answers
        return [
            (a.finding, a.accepted) for a in answers if a.outline_id == section.outline.id and not a.stale
        ]

    def whole_frame_answers(self, index: int) -> list[tuple[Finding, bool]]:
        answers = self.stored.get(index, _NOTHING).answers
        accepted = [(answer.finding, True) for answer in answers if answer.accepted and not answer.outline_id]
        return accepted + [(f, False) for f in self.proposals if f.whole_frame and f.frame_index == index]

    def summary_of(self, structure: Structure) -> NoduleSummary | None:
        nodule = structure.nodule
        summary = self.summaries.get(nodule.exam_id) if nodule else None
        return summary.of(nodule.id) if summary and nodule else None

    def exam(self, frame: Frame) -> Exam:
        image = self.stored.get(frame.index, _NOTHING).image
        summary = self.summaries.get(image.exam_id) if image else None
        return summary.exam if summary else exam_of(self.series, frame)
