"""Says whose a plain picture is. Nothing joins a picture to a patient but this dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit

from thyroview.errors import ThyroViewError
from thyroview.findings.exam import Exam, Person
from thyroview.findings.image import Image, names_patient
from thyroview.findings.patients import join_exam, name_patient
from thyroview.ui.record.dialogs import ExamList, run_dialog
from thyroview.ui.record.fields import finish_typing, parse_date
from thyroview.ui.widgets import button, column, label, row
from thyroview.ui.workspace import Workspace


def choose_patient(workspace: Workspace) -> None:
    assert workspace.series
    if names_patient(workspace.series):
        raise ThyroViewError("This image names its own patient.")
    finish_typing()
    if run_dialog(PatientDialog(workspace)):
        workspace.select(None)


class PatientDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        assert workspace.series and workspace.frame
        self._casebook, self._series, self._frame = workspace.casebook, workspace.series, workspace.frame
        self._exam = exam = self._casebook.exam(self._series, self._frame)
        self.setWindowTitle("This picture’s patient")
        self.exams = ExamList(self._casebook.store, exam.id)
        self.join = button("Add the picture to this exam", partial(self._finish, self._join))
        self.copy = button("New exam of this patient", self._copy_patient)
        self.exams.rows.itemSelectionChanged.connect(self._enable)
        self._copied: Exam | None = None
        self.name, self.id = QLineEdit(exam.patient.name), QLineEdit(exam.patient.id)
        self.born, self.date = QLineEdit(str(exam.patient.birth_date or "")), QLineEdit(str(exam.date or ""))
        form = QFormLayout()
        self.name.setPlaceholderText("Family, Given")
        for caption, field in {
            "Name": self.name,
            "ID": self.id,
            "Birth date": self.born,
            "Exam date": self.date,
        }.items():
            field.setPlaceholderText(field.placeholderText() or ("2025-03-31" if "date" in caption else ""))
            form.addRow(caption, field)
        self.problem = label(role="error")
        self.detach = button("Take the picture out of its exam", partial(self._finish, self._detach), "link")
        self.save = button("Save", partial(self._finish, self._name), "primary")
        self.setLayout(
            column(
                label("Choose a stored exam or patient", "heading"),
                self.exams,
                row(self.join, self.copy, None),
                label("Or name this picture’s exam", "heading"),
                form,
                self.problem,
                row(self.detach, None, button("Cancel", self.reject), self.save),
                spacing=8,
                margin=16,
            )
        )
        self.detach.setVisible(len(self._casebook.store.find(Image, exam_id=exam.id)) > 1)
        self.resize(560, 540)
        self._enable()

    def _enable(self) -> None:
        chosen = self.exams.chosen
        self.join.setEnabled(chosen is not None and chosen.modality == self._frame.modality)
        self.copy.setEnabled(chosen is not None)

    def _copy_patient(self) -> None:
        if exam := self.exams.chosen:
            self._copied = exam
            self.name.setText(exam.patient.name)
            self.id.setText(exam.patient.id)
            self.born.setText(str(exam.patient.birth_date or ""))
            self.date.setFocus()

    def _finish(self, action: Callable[[], object]) -> None:
        try:
            with self._casebook.edit("Set patient"):
                action()
        except ThyroViewError as error:
            self.problem.setText(str(error))
        else:
            self.accept()

    def _join(self) -> None:
        assert self.exams.chosen
        join_exam(self._casebook, self._series, self._frame, self.exams.chosen.id)

    def _detach(self) -> None:
        join_exam(self._casebook, self._series, self._frame, None)

    def _name(self) -> None:
        source = self._copied or self._exam
        person = Person(
            self.id.text().strip(),
            self.name.text().strip(),
            parse_date(self.born.text().strip()),
            source.patient.sex,
        )
        date = parse_date(self.date.text().strip())
        if not self._exam.typed:  # it was added to a scanner's exam, whose patient is not ours to rename
            self._detach()
        exam_id = self._casebook.register(self._series, self._frame).exam_id
        name_patient(
            self._casebook, exam_id, person, date, source.patient_key if person == source.patient else None
        )
