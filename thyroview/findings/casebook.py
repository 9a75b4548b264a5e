"""Drawing on frames and deciding on models' answers. Every call is saved at once, as one undo step."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thyroview import geometry
from thyroview.analysis.result import Finding
from thyroview.errors import ThyroViewError
from thyroview.findings import sections
from thyroview.findings.answer import Answer, compact
from thyroview.findings.backup import DailyBackup
from thyroview.findings.exam import Exam, Nodule, new_id
from thyroview.findings.history import Step
from thyroview.findings.image import Image, person_of, source_path
from thyroview.findings.journal import basis_of
from thyroview.findings.marks import Arrow, Form, Mark, Outline, Plane, Ruler, Text
from thyroview.findings.measure import measure
from thyroview.findings.reading import Reader
from thyroview.findings.store import Store
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series

Note = TypeVar("Note", bound=Ruler | Arrow | Text)


class Casebook(Reader):
    """The one way to change findings. A failed save raises StoreError and changes nothing.

    `series` is always the open series that holds the frame in question.
    """

    def __init__(self, folder: Path | None = None) -> None:
        """Open the store in `folder`, by default the user's."""
        super().__init__(Store(folder))
        self.backup = DailyBackup(self.store.folder)

    def close(self) -> None:
        self.backup.wait()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def refresh(self) -> None:
        """Pick up another window's changes, and start the day's backup when it is due. Call it on a timer."""
        super().refresh()
        self.backup.start_if_due()

    def seen(self, series: Series) -> None:
        """Note where a newly opened series' annotated images now lie, and a name corrected in its files."""
        person, updates = person_of(series), list[Image | Exam]()
        for index, image in self.images(series).items():
            if (path := source_path(series, index)) and path != image.path:
                updates.append(replace(image, path=path))
        for exam_id in {image.exam_id for image in self.images(series).values()}:
            exam = self.current(Exam, exam_id)
            if not exam.typed and person.key and person.key != exam.patient.key:
                updates.append(replace(exam, patient=person, patient_key=person.key))
        if updates:
            with self.edit("Open", keep=lambda _: None) as step:
                for record in updates:
                    step.put(record)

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
        """Outline a new nodule, or `nodule_id`. In a volume, it continues one that it overlaps nearby."""
        with self.edit("Draw outline") as step:
            exam_id = self.register(series, frame).exam_id
            outline = self._shaped(series, frame, points, form, knots)
            if nodule_id is None and outline.slab:
                nearby = [o for n in self.nodules(exam_id) for o in self.sections(series, n.id).values()]
                nodule_id = sections.continued_nodule(outline, nearby)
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

    def attach(self, outline: Outline, finding: Finding) -> Answer | None:
        """Store a model's answer about `outline` as it was sent, in place of that plugin's last proposal.

        It is no undo step of its own. It arrives stale if the outline has changed since, and is dropped
        (None) if the outline is gone. An accepted answer stays beside it.
        """
        with self.edit("Model's answer", keep=lambda step: self._join_drawing(step, outline.id)) as step:
            if self.store.get(Outline, outline.id) is None:
                return None
            basis = basis_of(self.store, outline, all_sections=False)
            answer = Answer(outline.frame_key, compact(finding), outline.id, basis=basis)
            for old in self.store.find(Answer, outline_id=outline.id):
                if old.plugin == answer.plugin and not old.accepted:
                    answer = replace(answer, id=old.id)
            step.put(answer)
        return self.store.get(Answer, answer.id)

    def propose(
        self, series: Series, plugin: str, findings: Iterable[Finding], frame: Frame | None = None
    ) -> list[Answer]:
        """Store a run over `frame`, or over the whole series, in place of the plugin's undecided proposals.

        For a run over one frame, the findings' own `frame_index` is ignored.
        """
        with self.edit("Run model") as step:
            for old in self.proposals(series):
                if old.plugin == plugin and (frame is None or old.frame_key == frame.key):
                    step.delete(old)
            answers = []
            for finding in findings:
                image = self.register(series, frame or series[finding.frame_index])
                keys = {} if frame else {index: series.frame_key(index) for index in finding.sections}
                answers.append(Answer(image.id, compact(finding), section_keys=keys))
                step.put(answers[-1])
        return answers

    def accept(self, series: Series, answer_id: str) -> str | None:
        """Accept an answer; return its nodule's id, or None if it is about a whole frame.

        A proposed contour becomes a nodule with all its sections. One found inside a box replaces the box.
        """
        with self.edit("Accept") as step:
            answer = self.current(Answer, answer_id)
            if answer.stale:
                raise ThyroViewError("The outline has changed since this answer. Run the model again.")
            outline, contour = self.store.get(Outline, answer.outline_id), answer.finding.contour
            if contour is not None and outline is None:
                outline = self._adopt(series, answer, contour)
            elif contour is not None and outline and outline.form is Form.BOX and len(contour) > 4:
                outline = self.reshape(
                    series, _frame(series, answer.frame_key), outline.id, contour, Form.MODEL
                )
            if outline:
                basis = basis_of(self.store, outline, all_sections=len(answer.section_keys) > 1)
                answer = replace(answer, outline_id=outline.id, basis=basis)
                for old in self.store.find(Answer, outline_id=outline.id):
                    if (
                        old.id != answer.id
                        and old.finding.stamp.name == answer.finding.stamp.name
                        and old.plugin == answer.plugin
                    ):
                        step.delete(old)  # the clinician has chosen the newer answer over it
            step.put(replace(answer, accepted=True))
        return outline.nodule_id if outline else None

    def reject(self, answer_id: str) -> None:
        """Delete an answer. A drawn outline stays."""
        with self.edit("Reject") as step:
            step.delete(self.current(Answer, answer_id))

    def set_in_report(self, answer_id: str, in_report: bool) -> None:
        self.change(Answer, answer_id, lambda answer: replace(answer, in_report=in_report), "Change report")

    def _adopt(self, series: Series, answer: Answer, contour: geometry.Points) -> Outline:
        frame = _frame(series, answer.frame_key)
        nodule = self.add_nodule(self.register(series, frame).exam_id, frame.modality)
        contours = {key: answer.finding.sections[index] for index, key in answer.section_keys.items()}
        if not sections.is_volume(series):  # the other frames of a cine are no further views to measure
            contours = {}
        with self.edit("Accept") as step:
            for key, points in (contours | {frame.key: contour}).items():
                section = _frame(series, key)
                self.register(series, section)
                step.put(
                    replace(self._shaped(series, section, points, Form.MODEL, None), nodule_id=nodule.id)
                )
            self._interpolate(step, series, nodule.id)
        return self.store.find(Outline, nodule_id=nodule.id, frame_key=frame.key)[0]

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

    def _join_drawing(self, step: Step, outline_id: str) -> None:
        """Let undo take an answer back with the stroke that caused it, and bring back the one before."""
        before, after = self._done[-1].changes.get(outline_id, (None, None)) if self._done else (None, None)
        if isinstance(after, Outline) and not (
            isinstance(before, Outline) and np.array_equal(before.points, after.points)
        ):
            self._done[-1].absorb(step)


def _frame(series: Series, key: str) -> Frame:
    if (index := series.index_of(key)) is None:
        raise ThyroViewError("This answer is about an image that is not open. Open the whole series.")
    return series[index]
