"""What every reader gives to recipes and to evaluation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from thyroview.analysis.card import LabelKind
from thyroview.errors import ThyroViewError
from thyroview.geometry import Box, Points, bounding_box
from thyroview.imaging.frame import Frame
from thyroview.imaging.loading import load


class DataError(ThyroViewError):
    """A data set cannot be read or cannot serve. The message names the cause."""


@dataclass(frozen=True, eq=False)
class Region:
    """One nodule on a case's frame."""

    outline: Points
    label: str | None = None
    traced: bool = True  # False where the data gives a box alone, and `outline` is the ellipse in it

    @property
    def box(self) -> Box:
        return bounding_box(self.outline)


@dataclass(frozen=True, eq=False)
class Case:
    """One frame. `name` and `patient` may identify a person: they stay out of cards and reports."""

    name: str
    load: Callable[[], Frame]
    label: str | None = None
    regions: tuple[Region, ...] = ()
    patient: str | None = None
    held_back: bool = False  # in the data set's own test part

    def label_of(self, region: Region) -> str | None:
        """A frame's class is that of its gravest nodule, and says nothing of an unlabelled one beside that."""
        return region.label if any(each.label for each in self.regions) else self.label

    def questions(self, with_outline: bool) -> list[tuple[Points | None, str]]:
        """Return each labelled nodule's outline and class; or, without outlines, None and the frame's class."""
        if not with_outline:
            return [(None, self.label)] if self.label else []
        return [(region.outline, label) for region in self.regions if (label := self.label_of(region))]


@dataclass(frozen=True)
class Dataset:
    name: str  # printed in cards, so never a path
    credit: str
    label_kind: LabelKind
    classes: tuple[str, ...]  # the negative class first; empty where nothing is labelled
    cases: tuple[Case, ...]
    left_out: tuple[str, ...] = ()  # each names a file and the cause

    def summary(self) -> str:
        """Say what was found and what was left out."""
        counts = Counter(case.label or "unlabelled" for case in self.cases)
        found = ", ".join(f"{count} {label}" for label, count in sorted(counts.items()))
        marked = sum(bool(case.regions) for case in self.cases)
        patients = {case.patient for case in self.cases if case.patient}
        unknown = sum(not case.patient for case in self.cases)
        lines = [
            f"{self.name}: {len(self.cases)} images ({found}); {marked} with an outline or a box",
            f"  {len(patients)} patients are known; {unknown} images name none, and each counts as its own",
        ]
        if len(self.classes) == 2:
            lines.append(f"  scores point from {self.classes[0]} toward {self.classes[1]}")
        return "\n".join([*lines, *(f"  left out: {reason}" for reason in self.left_out)])


def first_frame(path: Path, modality: str | None = None) -> Frame:
    """Open a file as the viewer would. With `functools.partial`, it serves as a case's `load`."""
    return load(path, modality)[0][0]
