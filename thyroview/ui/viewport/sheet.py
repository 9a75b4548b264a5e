"""One shown frame as the gestures see it: what lies on it, and how to change that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thyroview import geometry
from thyroview.findings.answer import Answer
from thyroview.findings.marks import Arrow, Form, Mark, Outline, Ruler, Text
from thyroview.findings.reading import FrameFindings
from thyroview.findings.sections import is_volume
from thyroview.geometry import Point, Points, as_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.render.builders import contour_on
from thyroview.render.painter import note_rect
from thyroview.render.scene import Note
from thyroview.render.view import View
from thyroview.ui.viewport.events import OutlineDrawn
from thyroview.ui.viewport.figures import Figure, gaps_to_line
from thyroview.ui.viewport.state import SharedState

REACH = 8.0
"""How near, on the screen, the pointer must come to a line or handle."""

Target = Mark | Answer
"""What can be selected: a mark, or a proposal."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Made anew whenever the frame or the casebook changes. A `reformat` is no frame of `series`."""

    state: SharedState
    series: Series
    frame: Frame
    view: Callable[[], View]
    reformat: bool = False

    @cached_property
    def stored(self) -> FrameFindings:
        return self.state.casebook.on_frame(self.frame.key)

    @cached_property
    def proposals(self) -> list[Answer]:
        """The undecided proposals that have an outline on this frame."""
        index = self.frame.index
        return [
            answer
            for answer in ([] if self.reformat else self.state.casebook.proposals(self.series))
            if contour_on(index, answer.finding) is not None
        ]

    @property
    def targets(self) -> list[Target]:
        """What is in sight, since nothing hidden may be changed or accepted."""
        return [*self.stored.marks, *self.proposals] if self.state.overlays_visible else []

    @property
    def selected(self) -> Target | None:
        selection = self.state.selection
        chosen = next(
            (each for each in self.targets if each.id in (selection.mark, selection.proposal)), None
        )
        outlines = (each for each in self.targets if isinstance(each, Outline))
        return chosen or next((each for each in outlines if each.nodule_id == selection.nodule), None)

    @property
    def undecided(self) -> Answer | None:
        """The answer that Enter accepts and Esc rejects."""
        selected = self.selected
        if isinstance(selected, Answer):
            return selected
        for answer in self.stored.answers:
            if selected and answer.outline_id == selected.id and not (answer.accepted or answer.stale):
                return answer
        return next((each for each in self.targets if isinstance(each, Answer)), None)

    def figure(self, target: Outline | Answer) -> Figure:
        if isinstance(target, Outline):
            return Figure(target.points, target.form, target.knots)
        points = contour_on(self.frame.index, target.finding)
        assert points is not None
        return Figure(points, Form.MODEL)

    def handles(self, target: Target) -> Points:
        if isinstance(target, Ruler | Arrow):
            return as_points([target.start, target.end])
        if isinstance(target, Text):
            return as_points([])
        return self.figure(target).handles(self.view().zoom)

    def gap(self, target: Target, point: Point) -> float:
        """Return the distance on the screen from a frame point to a target's line."""
        view = self.view()
        x, y = view.to_device(point).tolist()
        if isinstance(target, Text):
            return 0.0 if note_rect(Note(target.position, target.text), view).contains(x, y) else np.inf
        line = self.handles(target) if isinstance(target, Ruler | Arrow) else self.figure(target).points
        return float(gaps_to_line(view.to_device(line), (x, y)).min())

    def target_at(self, point: Point) -> Target | None:
        """Return the target whose line is at `point`, or else the smallest outline around it."""
        nearest = min(self.targets, key=lambda target: self.gap(target, point), default=None)
        if nearest is None or self.gap(nearest, point) <= REACH:
            return nearest
        shapes = [
            (each, self.figure(each).points) for each in self.targets if isinstance(each, Outline | Answer)
        ]
        around = [pair for pair in shapes if geometry.contains(pair[1], point)]
        return min(around, key=lambda pair: abs(geometry.signed_area(pair[1])))[0] if around else None

    def clamped(self, point: Point) -> Point:
        return min(max(point[0], 0.0), self.frame.width - 1.0), min(
            max(point[1], 0.0), self.frame.height - 1.0
        )

    def is_speck(self, points: Points) -> bool:
        """Tell whether an outline is too small on the screen to have been meant."""
        return len(points) < 3 or geometry.area(points, self.view().scale) < 36

    def save_outline(self, figure: Figure, replacing: Outline | Answer | None = None) -> None:
        """Store a new outline, or a new shape for an outline or proposal, as one undo step."""
        book, series, frame = self.state.casebook, self.series, self.frame
        points = figure.points.clip(-0.5, (frame.width - 0.5, frame.height - 0.5))
        with book.edit("Edit outline" if replacing else "Draw outline"):
            old = self._take_over(replacing) if isinstance(replacing, Answer) else replacing
            if old is None:
                outline = book.add_outline(series, frame, points, figure.form, knots=figure.knots)
            else:
                outline = book.reshape(series, frame, old.id, points, figure.form, knots=figure.knots)
        self.state.pick(outline)
        self.state.outline_drawn.emit(OutlineDrawn(series, frame, outline))

    def save_note(self, note: Ruler | Arrow | Text) -> None:
        self.state.pick(self.state.casebook.put_note(self.series, self.frame, note))

    def _take_over(self, proposal: Answer) -> Outline | None:
        """End a proposal that the user corrects. One in a volume keeps its other sections."""
        book = self.state.casebook
        if is_volume(self.series) and (nodule_id := book.accept(self.series, proposal.id)):
            return book.sections(self.series, nodule_id)[self.frame.index]
        book.reject(proposal.id)
        return None
