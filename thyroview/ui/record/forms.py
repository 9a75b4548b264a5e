"""What the record's forms share: each is bound to one nodule or one exam, and shows it as it is stored."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from thyroview.findings.exam import Exam, Nodule
from thyroview.findings.summary import NoduleSummary, Summary, summarize
from thyroview.ui.commands import guarded
from thyroview.ui.workspace import Workspace


class Form(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.casebook = workspace.casebook
        workspace.findings_changed.connect(self._refresh_if_seen)

    def refresh(self) -> None:
        raise NotImplementedError

    def attempt(self, action: Callable[[], object]) -> None:
        """Run an edit. If it is refused, say why, and show again what is stored."""
        guarded(self.workspace, action)
        self._refresh_if_seen()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()


class NoduleForm(Form):
    def __init__(self, workspace: Workspace, nodule_id: str) -> None:
        super().__init__(workspace)
        self.nodule_id = nodule_id
        self.on_ct = self.casebook.current(Nodule, nodule_id).modality == "CT"

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        if nodule := self.casebook.nodule(self.nodule_id):
            summary = summarize(self.casebook, self.casebook.current(Exam, nodule.exam_id))
            if own := summary.of(nodule.id):
                self.display(summary, own)

    def change(self, title: str, edited: Callable[[Nodule], Nodule]) -> None:
        self.attempt(lambda: self.casebook.change(Nodule, self.nodule_id, edited, title))

    def set(self, title: str, **values: Any) -> None:
        self.change(title, lambda nodule: replace(nodule, **values))

    def set_exam(self, title: str, **values: Any) -> None:
        def edit() -> None:
            exam_id = self.casebook.current(Nodule, self.nodule_id).exam_id
            self.casebook.change(Exam, exam_id, lambda exam: replace(exam, **values), title)

        self.attempt(edit)


class ExamForm(Form):
    """Bound to the frame that was active when it was built, so late typing never lands on another patient."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        assert workspace.series and workspace.frame
        self.series, self.frame = workspace.series, workspace.frame

    @property
    def exam(self) -> Exam:
        return self.casebook.exam(self.series, self.frame)

    def with_exam(self, title: str, action: Callable[[str], object]) -> None:
        """Run `action` on the exam's id as one undo step, storing the exam first if it is new."""

        def edit() -> None:
            with self.casebook.edit(title):
                action(self.casebook.register(self.series, self.frame).exam_id)

        self.attempt(edit)

    def change(self, title: str, edited: Callable[[Exam], Exam]) -> None:
        self.with_exam(title, lambda exam_id: self.casebook.change(Exam, exam_id, edited, title))

    def set(self, title: str, **values: Any) -> None:
        self.change(title, lambda exam: replace(exam, **values))
