"""The casebook: the store with undo, drawing, models' answers and the daily backup."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

from thyroview import geometry
from thyroview.analysis.result import Finding
from thyroview.errors import ThyroViewError
from thyroview.findings import sections
from thyroview.findings.answer import Answer, contours_of, same_nodule
from thyroview.findings.backup import DailyBackup
from thyroview.findings.editing import Editor
from thyroview.findings.history import Step
from thyroview.findings.image import Image, source_path
from thyroview.findings.journal import basis_of
from thyroview.findings.marks import Form, Outline
from thyroview.findings.store import Store
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series


class Casebook(Editor):
    """The one way to change findings. A failed save raises StoreError and changes nothing."""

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
        """Note where a newly opened series' annotated images now lie."""
        paths = {image: source_path(series, index) for index, image in self.images(series).items()}
        if moved := {image.id: path for image, path in paths.items() if path and path != image.path}:
            with self.edit("Open", keep=lambda _: None) as step:
                for key, path in moved.items():
                    step.put(replace(self.current(Image, key), path=path))

    def attach(self, outline: Outline, finding: Finding) -> Answer | None:
        """Store a model's answer about `outline` as it was sent, in place of that plugin's last proposal.

        It is no undo step of its own. It arrives stale if the outline has changed since, and is dropped
        (None) if the outline is gone. An accepted answer stays beside it.
        """
        with self.edit("Model's answer", keep=lambda step: self._join_drawing(step, outline.id)) as step:
            if self.store.get(Outline, outline.id) is None:
                return None
            basis = basis_of(self.store, outline, all_sections=False)
            answer = Answer(outline.frame_key, finding.packed(), outline.id, basis=basis)
            for old in self.store.find(Answer, outline_id=outline.id):
                if old.plugin == answer.plugin and not old.accepted:
                    answer = replace(answer, id=old.id)
            step.put(answer)
        return self.store.get(Answer, answer.id)

    def propose(
        self,
        series: Series,
        plugin: str,
        findings: Iterable[Finding],
        frame: Frame | None = None,
        *,
        keep_others: bool = False,
    ) -> list[Answer]:
        """Store a run over `frame`, or over the whole series, in place of the plugin's undecided proposals.

        With `keep_others` it replaces only the proposals that it lies on. A finding that lies on an outline
        is left out, so a second run never doubles accepted work.
        """
        with self.edit("Run model") as step:
            earlier, answers = self.proposals(series), []
            for old in () if keep_others else earlier:
                if old.plugin == plugin and (frame is None or old.frame_key == frame.key):
                    step.delete(old)
            for finding in findings:
                if frame:
                    finding = replace(finding, frame_index=frame.index, sections={})
                keys = {index: series.frame_key(index) for index in finding.sections}
                answer = Answer(series.frame_key(finding.frame_index), finding.packed(), section_keys=keys)
                contours = contours_of(answer)
                outlines = (each for key in contours for each in self.store.find(Outline, frame_key=key))
                if any(same_nodule(contours, {each.frame_key: each.points}) for each in outlines):
                    continue
                for old in earlier if keep_others else ():
                    if same_nodule(contours, contours_of(old)):
                        step.delete(old)
                self.register(series, frame or series[finding.frame_index])
                step.put(answer)
                answers.append(answer)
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
        # The other frames of a cine are no further views to measure.
        contours = contours_of(answer) if sections.is_volume(series) else {frame.key: contour}
        with self.edit("Accept") as step:
            for key, points in contours.items():
                section = _frame(series, key)
                self.register(series, section)
                step.put(
                    replace(self._shaped(series, section, points, Form.MODEL, None), nodule_id=nodule.id)
                )
            self._interpolate(step, series, nodule.id)
        return self.store.find(Outline, nodule_id=nodule.id, frame_key=frame.key)[0]

    def _join_drawing(self, step: Step, outline_id: str) -> None:
        """Let undo take an answer back with the stroke that caused it, and bring back the one before."""
        change = self._done[-1].changes.get(outline_id) if self._done else None
        if change and change.after and "points" in change.fields:
            self._done[-1].absorb(step)


def _frame(series: Series, key: str) -> Frame:
    if (index := series.index_of(key)) is None:
        raise ThyroViewError("This answer is about an image that is not open. Open the whole series.")
    return series[index]
