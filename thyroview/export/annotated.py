"""What there is to export, copied out of the store so that another thread can write it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from thyroview.analysis.result import Finding
from thyroview.findings.exam import Nodule
from thyroview.findings.marks import Form, Outline
from thyroview.findings.reading import FrameFindings, Reader
from thyroview.geometry import Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.imaging.window import Window
from thyroview.render.builders import finding_items, findings_on, stored_items
from thyroview.render.scene import Item

_NOTHING = FrameFindings()


@dataclass(frozen=True, eq=False)
class AnnotatedFrame:
    frame: Frame
    stored: FrameFindings = _NOTHING
    proposals: tuple[Finding, ...] = ()
    window: Window | None = None

    @property
    def findings(self) -> list[Finding]:
        """Every model's answer that is shown on the frame."""
        current = [a for a in self.stored.answers if not a.stale and (a.accepted or a.outline_id)]
        return [*(answer.finding for answer in current), *findings_on(self.frame.index, self.proposals)]

    @property
    def unreviewed(self) -> bool:
        undecided = any(a.outline_id and not (a.accepted or a.stale) for a in self.stored.answers)
        return undecided or bool(findings_on(self.frame.index, self.proposals))

    def items(self, with_notes: bool) -> list[Item]:
        """`with_notes` keeps the user's own text, which may name the patient."""
        stored = self.stored if with_notes else replace(self.stored, texts=())
        return [*stored_items(self.frame, stored), *finding_items(self.frame, self.proposals)]


@dataclass(frozen=True, eq=False)
class Section:
    """One outline on one frame. `outline` is None for a proposal."""

    index: int
    points: Points
    outline: Outline | None = None

    @property
    def is_box(self) -> bool:
        return self.outline is not None and self.outline.form is Form.BOX


@dataclass(frozen=True, eq=False)
class Structure:
    """A nodule's outlines in one series, or those of a proposal, for which `nodule` is None."""

    name: str
    sections: tuple[Section, ...]
    nodule: Nodule | None = None
    proposal: Finding | None = None


@dataclass(frozen=True, eq=False)
class AnnotatedSeries:
    series: Series
    stored: Mapping[int, FrameFindings] = field(default_factory=dict)
    proposals: tuple[Finding, ...] = ()
    window: Window | None = None

    @classmethod
    def from_store(cls, casebook: Reader, series: Series, window: Window | None = None) -> "AnnotatedSeries":
        stored = {index: casebook.on_frame(image.id) for index, image in casebook.images(series).items()}
        return cls(series, stored, tuple(answer.finding for answer in casebook.proposals(series)), window)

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
        structures = [Structure(nodule.title, tuple(sections[nodule.id]), nodule) for nodule in ordered]
        for finding in self.proposals:
            if finding.contour is not None:
                outlines = sorted({**finding.sections, finding.frame_index: finding.contour}.items())
                name = f"Unreviewed proposal {len(structures) - len(ordered) + 1}"
                structures.append(
                    Structure(name, tuple(Section(*each) for each in outlines), proposal=finding)
                )
        return structures

    def sections_on(self, index: int) -> list[tuple[Structure, Section]]:
        return [(each, part) for each in self.structures for part in each.sections if part.index == index]
