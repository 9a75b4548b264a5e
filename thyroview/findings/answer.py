"""A model's finding as it is stored: a proposal until the clinician accepts it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thyroview.analysis.result import Finding
from thyroview.findings.exam import new_id
from thyroview.geometry import Points, bounding_box, box_iou


@dataclass(frozen=True, eq=False)
class Answer:
    """With an `outline_id` it is about that outline. Without, it proposes one or is about the whole frame."""

    frame_key: str
    finding: Finding
    outline_id: str | None = None
    accepted: bool = False
    stale: bool = False
    """Whether the outline has changed since the model saw it."""
    in_report: bool = True
    """Whether a report lists it, once it is accepted and while it is not stale."""
    basis: str = ""
    """A digest of the outlines that the model saw."""
    section_keys: Mapping[int, str] = field(default_factory=dict)
    """The frame key for each index of `finding.sections`: a series may reopen with other indices."""
    id: str = field(default_factory=new_id)

    @property
    def plugin(self) -> str:
        return self.finding.stamp.plugin

    @property
    def reportable(self) -> bool:
        return self.accepted and self.in_report and not self.stale


def contours_of(answer: Answer) -> dict[str, Points]:
    """Return the model's own contours, by frame key."""
    finding = answer.finding
    sections = {key: finding.sections[index] for index, key in answer.section_keys.items()}
    return sections if finding.contour is None else sections | {answer.frame_key: finding.contour}


def same_nodule(a: Mapping[str, Points], b: Mapping[str, Points]) -> bool:
    """Tell whether two sets of contours, by frame key, largely cover each other on any frame."""
    return any(box_iou(bounding_box(a[key]), bounding_box(b[key])) >= 0.4 for key in a.keys() & b.keys())
