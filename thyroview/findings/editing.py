"""The casebook's edits of marks and nodules. Every call is saved at once, as one undo step."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thyroview import geometry
from thyroview.errors import ThyroViewError
from thyroview.findings import sections
from thyroview.findings.answer import contours_of, same_nodule
from thyroview.findings.exam import Nodule, new_id
from thyroview.findings.history import Step
from thyroview.findings.image import Image, source_path
from thyroview.findings.marks import Arrow, Form, Mark, Outline, Plane, Ruler, Text
from thyroview.findings.measure import measure
from thyroview.findings.reading import Reader
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series

Note = TypeVar("Note", bound=Ruler | Arrow | Text)


class Editor(Reader):
    """`series` is always the open series that holds the frame in question."""

    def register(self, series: Series, frame: Frame) -> Image:
        """Return the frame's record, storing it and its exam first if need be. Undo leaves both in place."""
        with self.edit("Open"):
            if image := self.store.get(Image, frame.key):
                return image
            exam = self.exam(series, frame)
            image = Image(frame.key, exam.id, source_path(series, frame.index), frame.modality)
            self.store.put(exam)
            self.store.put(image)
            return image

    def add_outline(
        self,
        series: Series,
        frame: Frame,
        points: ArrayLike,
        form: Form = Form.FREEHAND,
        *,
        knots: ArrayLike | None = None,
        nodule_id: str | None = None,
    ) -> Outline:
        """Outline a new nodule, or `nodule_id`. On CT, it continues one that it overlaps on a nearby slice.

        It takes the place of an undecided proposal that it is drawn over.
        """
        with self.edit("Draw outline") as step:
            exam_id = self.register(series, frame).exam_id
            outline = self._shaped(series, frame, points, form, knots)
            for proposal in self.proposals(series):
                if same_nodule(contours_of(proposal), {frame.key: outline.points}):
                    step.delete(proposal)
            if nodule_id is None and (outline.slab or frame.modality == "CT"):
                nearby = [pair for n in self.nodules(exam_id) for pair in self.sections(series, n.id).items()]
                nodule_id = sections.continued_nodule(frame.index, outline, nearby)
            outline = replace(outline, nodule_id=nodule_id or self.add_nodule(exam_id, frame.modality).id)
            self._put_outline(step, series, outline)
        return outline

    def reshape(
        self,
        series: Series,
        frame: Frame,
        outline_id: str,
        points: ArrayLike,
        form: Form | None = None,
        *,
        knots: ArrayLike | None = None,
    ) -> Outline:
        """Give an outline new points, which makes its answers stale. An interpolated one becomes drawn."""
        with self.edit("Edit outline") as step:
            old = self.current(Outline, outline_id)
            self._require_whole(series, old)
            form = form or old.form
            new = self._shaped(
                series, frame, points, Form.FREEHAND if form is Form.INTERPOLATED else form, knots
            )
            new = replace(new, id=old.id, nodule_id=old.nodule_id, plane=old.plane)
            self._put_outline(step, series, new)
        return new

    def put_note(self, series: Series, frame: Frame, note: Note) -> Note:
        """Add a ruler, arrow or text, or replace the one with its id."""
        verb = "Edit" if self.mark(note.id) else "Add"
        with self.edit(f"{verb} {type(note).__name__.lower()}") as step:
            self.register(series, frame)
            step.put(note)
        return note

    def remove(self, series: Series, mark: Mark) -> None:
        """Delete a mark and its answers. A nodule goes with its last outline, unless it holds entries."""
        with self.edit(f"Delete {type(mark).__name__.lower()}") as step:
            if isinstance(mark, Outline) and mark.form is Form.INTERPOLATED:
                raise ThyroViewError("This outline is interpolated. Redraw it, or delete a drawn one.")
            if isinstance(mark, Outline):
                self._require_whole(series, mark)
            step.delete(mark)
            if isinstance(mark, Outline):
                self._leave(step, series, mark.nodule_id)

    def add_nodule(self, exam_id: str, modality: str = "US") -> Nodule:
        """Add a nodule under the next number, as yet without an outline."""
        with self.edit("Add nodule") as step:
            number = max((nodule.number for nodule in self.nodules(exam_id)), default=0) + 1
            nodule = Nodule(exam_id, number, modality)
            step.put(nodule)
        return nodule

    def remove_nodule(self, nodule_id: str) -> None:
        with self.edit("Delete nodule") as step:
            step.delete(self.current(Nodule, nodule_id))

    def assign(self, series: Series, outline_id: str, nodule_id: str, plane: Plane | None) -> None:
        """Make an outline the view of a nodule in a plane."""
        with self.edit("Assign outline") as step:
            old = self.current(Outline, outline_id)
            self._require_whole(series, old)
            form = Form.FREEHAND if old.form is Form.INTERPOLATED else old.form
            plane = old.plane if old.slab and old.plane else plane  # a CT slice states its own plane
            self._put_outline(step, series, replace(old, nodule_id=nodule_id, plane=plane, form=form))
            self._leave(step, series, old.nodule_id)

    def calibrate(self, series: Series, frame: Frame, calibration: Calibration | None) -> None:
        """Give this one image a manual scale, or with None its file's own again, and measure it anew."""
        with self.edit("Calibrate" if calibration else "Remove calibration") as step:
            image = replace(
                self.register(series, frame), manual_spacing=calibration.spacing_mm if calibration else None
            )
            step.put(image)
            scaled = image.calibrate(series[frame.index])
            for outline in self.store.find(Outline, frame_key=frame.key):
                step.put(
                    replace(outline, size=measure(scaled, outline.points, is_box=outline.form is Form.BOX))
                )

    def set_key_image(self, series: Series, frame: Frame, key_image: bool) -> None:
        with self.edit("Mark key image" if key_image else "Unmark key image") as step:
            step.put(replace(self.register(series, frame), key_image=key_image))

    def _shaped(
        self, series: Series, frame: Frame, points: ArrayLike, form: Form, knots: ArrayLike | None
    ) -> Outline:
        contour = geometry.as_points(points).copy()
        if not np.isfinite(contour).all() or not geometry.area(contour):
            raise ThyroViewError("An outline must enclose an area.")
        size = measure(self.calibrated(frame), contour, is_box=form is Form.BOX)
        knots = None if knots is None else geometry.as_points(knots).copy()
        return sections.placed(Outline(frame.key, "", contour, size, form, knots), series, frame.index)

    def _put_outline(self, step: Step, series: Series, outline: Outline) -> None:
        if self.current(Nodule, outline.nodule_id).exam_id != self.current(Image, outline.frame_key).exam_id:
            raise ThyroViewError("That nodule belongs to another exam. Match the two under Follow-up.")
        for other in self.store.find(Outline, nodule_id=outline.nodule_id, frame_key=outline.frame_key):
            if other.id != outline.id and other.form is Form.INTERPOLATED:
                self._require_whole(series, other)
                step.delete(other)
            elif other.id != outline.id and outline.slab:
                raise ThyroViewError("That nodule already has an outline on this slice.")
        step.put(outline)
        self._interpolate(step, series, outline.nodule_id)

    def _leave(self, step: Step, series: Series, nodule_id: str) -> None:
        self._interpolate(step, series, nodule_id)
        nodule = self.current(Nodule, nodule_id)
        if (
            nodule.blank
            and not self.outlines(nodule_id)
            and len(self.store.find(Nodule, lineage=nodule.lineage)) == 1
        ):
            step.delete(nodule)

    def _interpolate(self, step: Step, series: Series, nodule_id: str) -> None:
        if not sections.is_volume(series):
            return
        present = self.sections(series, nodule_id)
        drawn = {index: each for index, each in present.items() if each.form is not Form.INTERPOLATED}
        filled = sections.interpolate(series, drawn)
        for index, outline in present.items():
            if index in drawn and (outline.slab is None or outline.slab.series_key != series.key):
                self._require_whole(series, outline)
                step.put(sections.placed(outline, series, index))
            elif index not in drawn and index not in filled:
                step.delete(outline)
        for index, outline in filled.items():
            self.register(series, series[index])
            step.put(replace(outline, id=present[index].id if index in present else new_id()))

    def _require_whole(self, series: Series, outline: Outline) -> None:
        """Refuse to edit a section while its neighbours are not open: the volume would lose slices."""
        for other in self.outlines(outline.nodule_id) if outline.slab else ():
            same_stack = other.slab and outline.slab and other.slab.series_key == outline.slab.series_key
            if same_stack and series.index_of(other.frame_key) is None:
                raise ThyroViewError("This nodule spans slices that are not open. Open the whole series.")
