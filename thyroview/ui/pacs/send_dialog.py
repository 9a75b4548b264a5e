"""Send the active exam's report and findings to an archive."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog

from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.report import build_report
from thyroview.pacs.client import Client
from thyroview.pacs.parcel import Part, pack
from thyroview.pacs.transfers import Delivery, Outgoing
from thyroview.ui.exports.actions import exam_series
from thyroview.ui.pacs.activity import Activity, NodeChoice
from thyroview.ui.pacs.settings_page import is_set_up
from thyroview.ui.preferences import remembered
from thyroview.ui.record.fields import finish_typing
from thyroview.ui.record.preferences import RecordSettings
from thyroview.ui.widgets import button, column, label, row, titled
from thyroview.ui.workspace import Level, Workspace

_CAPTIONS = {
    Part.PDF: "Report, as an encapsulated PDF",
    Part.SR: "Measurements, as a Structured Report",
    Part.SC: "Key and marked images, as Secondary Capture",
    Part.SEG: "Outlines, as a Segmentation",
    Part.IMAGES: "The original images that are open",
}


def send(workspace: Workspace) -> None:
    finish_typing()
    if is_set_up(workspace):
        SendDialog(workspace).open()


class SendDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        assert workspace.series and workspace.frame
        exam = workspace.casebook.exam(workspace.series, workspace.frame)
        report = build_report(workspace.casebook, exam, workspace.opened)
        author = report.summary.exam.author or remembered(workspace, RecordSettings).author
        self._report = replace(
            report, summary=replace(report.summary, exam=replace(report.summary.exam, author=author))
        )
        self._studies = _series_of_exam(workspace)
        super().__init__(workspace.window)
        self._workspace = workspace
        self._unsent: list[Outgoing] = []
        self.setWindowTitle("Send to the PACS")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        workspace.closing.connect(self._abandon)
        self.archive = NodeChoice(workspace)
        self.archive.currentIndexChanged.connect(self._start_over)
        self.parts = {part: QCheckBox(caption) for part, caption in _CAPTIONS.items()}
        marked = any(annotated.marked for annotated in self._studies)
        for part, box in self.parts.items():
            box.setEnabled(marked or part in (Part.PDF, Part.IMAGES))
            box.setChecked(box.isEnabled() and part is not Part.IMAGES)
            box.toggled.connect(self._start_over)
        open_points = label("\n".join(f"• {point}" for point in self._report.open_points), "warning")
        open_points.setHidden(not self._report.open_points)
        self.activity = Activity()
        self.activity.say(
            "For the patient’s record: everything keeps their identity, and cannot be recalled."
        )
        self.activity.busy_changed.connect(self._enable)
        self._available = [box for box in self.parts.values() if box.isEnabled()]
        self._send = button("Send", self.send, "primary")
        about = " · ".join(
            filter(None, [f"{exam.modality} {exam.date or ''}".strip(), author and f"by {author}"])
        )
        self.setLayout(
            column(
                column(label(exam.patient.describe(), "heading"), label(about, "muted"), spacing=2),
                open_points,
                titled("To", self.archive),
                column(*self.parts.values()),
                None,
                self.activity,
                row(None, button("Close", self.reject), self._send),
                spacing=12,
                margin=16,
            )
        )
        self.setMinimumWidth(520)
        self._send.setFocus()

    def send(self) -> None:
        chosen = [part for part, box in self.parts.items() if box.isChecked()]

        def job(pacs: Client) -> Delivery:
            return pacs.send(
                self._unsent or pack(self._studies, self._report, chosen), self.activity.progress
            )

        self.activity.run(self.archive.node, "Sending…", job, self._delivered)

    def reject(self) -> None:
        """While sending, only stop: the user must still be told what went and what did not."""
        if self.activity.busy:
            self.activity.stop()
        else:
            super().reject()

    def _abandon(self) -> None:
        super().reject()

    def _delivered(self, delivery: Delivery) -> None:
        # The same objects go again under the same UIDs, so an archive that did get one keeps no second copy.
        self._unsent, details = delivery.unsent, "\n".join(delivery.remarks)
        level = Level.ERROR if self._unsent else Level.WARNING if details else Level.INFO
        self._workspace.notify(f"{self.archive.node.name}: {delivery}", level, details)
        if self._unsent:
            self.activity.say(f"{delivery}\n{details}", "error")
            self._send.setText("Send the rest")
        else:
            self.accept()

    def _start_over(self) -> None:
        self._unsent = []
        self._send.setText("Send")

    def _enable(self, busy: bool) -> None:
        for widget in (self._send, self.archive, *self._available):
            widget.setEnabled(not busy)


def _series_of_exam(workspace: Workspace) -> list[AnnotatedSeries]:
    """Return the series that bear the exam's findings, then the unmarked ones of the same study."""
    active = workspace.series
    assert active
    studies = exam_series(workspace)
    others = [
        series
        for series in workspace.opened
        if all(series is not annotated.series for annotated in studies)
        and (
            series is active
            or (active.study.uid and (series.patient, series.study.uid) == (active.patient, active.study.uid))
        )
    ]
    return [*studies, *map(AnnotatedSeries, others)]
