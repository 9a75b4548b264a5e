"""The tab for what belongs to the exam and not to one nodule: patient, lobes, nodes and impression."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from thyroview.findings.exam import Axes, Exam, NodeStatus, System
from thyroview.findings.image import names_patient
from thyroview.findings.patients import merge_patients, namesakes
from thyroview.findings.sizes import describe_volume
from thyroview.findings.summary import summarize
from thyroview.ui.preferences import remember
from thyroview.ui.record.chips import Choice
from thyroview.ui.record.dialogs import confirm
from thyroview.ui.record.fields import AxesFields, Line, OwnWords, format_mm, parse_date, parse_mm
from thyroview.ui.record.forms import ExamForm
from thyroview.ui.record.patient_dialog import choose_patient
from thyroview.ui.record.preferences import RecordSettings
from thyroview.ui.record.worksheet_section import AGE_PATTERN, NODES
from thyroview.ui.widgets import button, clear, column, label, row, titled
from thyroview.ui.workspace import Workspace

_LOBE_AXES = ("Width", "Depth", "Length")


class ExamPage(QScrollArea):
    """Holds a new form for each exam that becomes active."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._exam_id: str | None = ""
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        workspace.active_changed.connect(self._follow)
        workspace.findings_changed.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if not self.isVisible():
            return
        series, frame = self._workspace.series, self._workspace.frame
        exam_id = self._workspace.casebook.exam(series, frame).id if series and frame else None
        old = self.widget()
        if exam_id == self._exam_id and not (isinstance(old, ExamFields) and old.exam.id != exam_id):
            return
        self._exam_id = exam_id
        if old:
            old.hide()  # which saves what is half typed, to the exam that it was typed for
            self.takeWidget()
            old.deleteLater()
        content = ExamFields(self._workspace) if exam_id else QWidget()
        if not exam_id:
            content.setLayout(column(label("Open an image to record its exam.", "muted"), None, margin=12))
        self.setWidget(content)


class ExamFields(ExamForm):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.patient = label(role="heading")
        self._choose = button(
            "Set this picture’s patient…", partial(self.attempt, partial(choose_patient, workspace)), "link"
        )
        self._namesakes = column(spacing=2)
        self.date = Line(
            "Exam date",
            lambda text: self.change("Set date", lambda exam: replace(exam, date=parse_date(text))),
            "2025-03-31",
        )
        self.age = Line(
            "Age",
            lambda text: self.set("Set age", age_years=int(text) if text else None),
            pattern=AGE_PATTERN,
        )
        self.indication = Line("Indication", lambda text: self.set("Edit indication", indication=text))
        self.lobes = {name: self._lobe(name) for name in ("right_lobe", "left_lobe")}
        self._lobe_captions = {name: label(role="caption") for name in self.lobes}
        self.isthmus = Line(
            "Isthmus",
            lambda text: self.change("Type size", lambda exam: replace(exam, isthmus_mm=parse_mm(text))),
            "Thickness, mm",
        )
        self.conclusion = Conclusion(self)
        self.setLayout(
            column(
                self.patient,
                self._choose,
                self._namesakes,
                row(titled("Exam date", self.date), titled("Age, years", self.age)),
                titled("Indication", self.indication),
                *(column(self._lobe_captions[name], lobe, spacing=2) for name, lobe in self.lobes.items()),
                titled("Isthmus", self.isthmus),
                self.conclusion,
                None,
                spacing=9,
                margin=12,
            )
        )

    def refresh(self) -> None:
        exam = self.exam
        self.patient.setText(exam.patient.describe().replace(", ID ", "\nID "))
        self._choose.setVisible(not names_patient(self.series))
        self.date.show_value(str(exam.date or ""))
        self.date.setReadOnly(self.series.study.date is not None)
        self.age.show_value("" if exam.age is None else str(exam.age))
        self.indication.show_value(exam.indication)
        for name, lobe in self.lobes.items():
            axes = getattr(exam, name)
            lobe.show_value(axes)
            volume = f", {describe_volume(axes.volume_ml)}" if axes.volume_ml else ""
            self._lobe_captions[name].setText(name.replace("_", " ").capitalize() + volume)
        self.isthmus.show_value(format_mm(exam.isthmus_mm))
        self.conclusion.refresh()
        clear(self._namesakes)
        for other in namesakes(self.casebook.store, exam):
            self._namesakes.addWidget(
                label(f"Kept apart, with the same ID: {other.patient.describe()}.", "warning")
            )
            self._namesakes.addWidget(
                button("They are the same person…", partial(self._merge, other), "link")
            )

    def _lobe(self, name: str) -> AxesFields:
        def save(edited: Callable[[Axes], Any]) -> None:
            self.change("Type size", lambda exam: replace(exam, **{name: edited(getattr(exam, name))}))

        return AxesFields(name.replace("_", " ").capitalize(), _LOBE_AXES, save)

    def _merge(self, other: Exam) -> None:
        question = f"Are these one person?\n\n{self.exam.patient.describe()}\n{other.patient.describe()}"
        if confirm(self, "Merge patients", question, "Merge"):
            self.with_exam(
                "Merge patients", lambda exam_id: merge_patients(self.casebook, exam_id, other.patient_key)
            )


class Conclusion(QWidget):
    """Nodes, risk system and impression: on the exam tab, and again beside the report's preview."""

    def __init__(self, form: ExamForm) -> None:
        super().__init__()
        self._form = form
        statuses = {NodeStatus.NOT_ASSESSED: "Not assessed", **NODES}
        self.nodes = Choice(
            "Neck nodes",
            statuses,
            lambda value: form.set("Set nodes", nodes=value or NodeStatus.NOT_ASSESSED),
        )
        self.levels = Line(
            "Node levels", lambda text: form.set("Set nodes", node_levels=text), "Level, such as right IV"
        )
        self.system = Choice("Advice follows", {each: each.value for each in System}, self._choose_system)
        self._systems = titled("Advice follows", self.system)
        self.impression = OwnWords(
            "Impression",
            lambda text, basis: form.set("Edit impression", impression=text, impression_basis=basis),
            8,
        )
        nodes = column(label("Neck nodes", "caption"), self.nodes, self.levels, spacing=3)
        self.setLayout(column(nodes, self._systems, titled("Impression", self.impression), spacing=9))

    def refresh(self) -> None:
        summary = summarize(self._form.casebook, self._form.exam)
        exam = summary.exam
        self.nodes.show_value(exam.nodes)
        self.levels.setVisible(exam.nodes is not NodeStatus.NOT_ASSESSED)
        self.levels.show_value(exam.node_levels)
        self._systems.setVisible(exam.modality != "CT")
        self.system.show_value(exam.system)
        self.impression.show_value(exam.impression, summary.generated_impression, summary.impression_outdated)

    def _choose_system(self, system: System | None) -> None:
        chosen = self._form.casebook.preferred_system = system or self._form.exam.system
        self._form.set("Choose system", system=chosen)
        remember(self._form.workspace, RecordSettings, system=chosen)


def add_nodule(workspace: Workspace) -> None:
    """Add a nodule whose sizes will be typed."""
    assert workspace.series and workspace.frame
    with workspace.casebook.edit("Add nodule"):
        image = workspace.casebook.register(workspace.series, workspace.frame)
        nodule = workspace.casebook.add_nodule(image.exam_id, image.modality)
    workspace.select(nodule.id)
