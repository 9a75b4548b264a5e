"""The report as it will print, beside what is still open and the last things to fill in."""

from dataclasses import replace

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QWidget

from thyroview.errors import ThyroViewError
from thyroview.export.files import safe_name, write_file
from thyroview.export.report import Report, build_report, report_text
from thyroview.export.report_pdf import PAGE, Pages, report_pdf
from thyroview.findings.summary import summarize
from thyroview.ui.preferences import remember, remembered
from thyroview.ui.record.dialogs import ask_save_path, run_dialog
from thyroview.ui.record.exam_page import Conclusion
from thyroview.ui.record.fields import Line, finish_typing
from thyroview.ui.record.forms import ExamForm
from thyroview.ui.record.preferences import RecordSettings
from thyroview.ui.widgets import button, column, fit_to_screen, label, row, scrolling
from thyroview.ui.workspace import Workspace

_PAGE_GAP = 24


def show_report(workspace: Workspace) -> None:
    finish_typing()
    run_dialog(ReportDialog(workspace))


def copy_report(workspace: Workspace) -> None:
    assert workspace.series and workspace.frame
    finish_typing()
    exam = workspace.casebook.exam(workspace.series, workspace.frame)
    QGuiApplication.clipboard().setText(report_text(build_report(workspace.casebook, exam, workspace.opened)))
    workspace.notify("The report’s text is on the clipboard. It holds the patient’s identity.")


class Preview(QWidget):
    """The pages, as wide as the widget."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: Pages | None = None

    def show_pages(self, pages: Pages) -> None:
        self.pages = pages
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.scale(*[self.width() / PAGE.width()] * 2)
            for page in range(len(self.pages or ())):
                assert self.pages
                painter.fillRect(QRectF(0, 0, PAGE.width(), PAGE.height()), Qt.GlobalColor.white)
                self.pages.paint(painter, page)
                painter.translate(0, PAGE.height() + _PAGE_GAP)

    def _fit(self) -> None:
        height = len(self.pages or ()) * (PAGE.height() + _PAGE_GAP) - _PAGE_GAP
        self.setMinimumHeight(max(round(height * self.width() / PAGE.width()), 0))


class ReportForm(ExamForm):
    def __init__(self, workspace: Workspace, preview: Preview) -> None:
        super().__init__(workspace)
        self._preview = preview
        self._gathered = build_report(self.casebook, self.exam, workspace.opened)
        self._redraw = QTimer(self, singleShot=True)
        self._redraw.timeout.connect(self._show_pages)
        self.open_points = label(role="warning")
        self.conclusion = Conclusion(self)
        self.author = Line("Reported by", self._sign, "Name")
        self._usual_author = remembered(workspace, RecordSettings).author
        self.setLayout(
            column(
                self.open_points,
                self.conclusion,
                column(label("Reported by", "caption"), self.author, spacing=3),
                None,
                spacing=9,
            )
        )

    @property
    def report(self) -> Report:
        summary = summarize(self.casebook, self.exam)
        exam = replace(summary.exam, author=summary.exam.author or self._usual_author)
        return replace(self._gathered, summary=replace(summary, exam=exam))

    def refresh(self) -> None:
        report = self.report
        self.conclusion.refresh()
        self.author.show_value(report.summary.exam.author)
        self.open_points.setText("\n".join(f"• {point}" for point in report.open_points))
        self.open_points.setVisible(bool(report.open_points))
        self._redraw.start()

    def finished_report(self) -> Report:
        """Return the report, and store its author so that every later export names the same one."""
        finish_typing()
        report = self.report
        if report.summary.exam.author != self.exam.author:
            self.set("Set author", author=report.summary.exam.author)
        return report

    def _sign(self, author: str) -> None:
        self._usual_author = author
        self.set("Set author", author=author)
        remember(self.workspace, RecordSettings, author=author)

    def _show_pages(self) -> None:
        self._preview.show_pages(Pages(self.report))


class ReportDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        self.preview = Preview()
        self.form = ReportForm(workspace, self.preview)
        super().__init__(workspace.window)
        self._workspace = workspace
        self.setWindowTitle("Report")
        paper, side = scrolling(self.preview), scrolling(self.form)
        paper.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        side.setFixedWidth(330)
        self.status = label("For the patient’s record: the report keeps their identity.", "muted")
        self.copy = button("Copy text", self._copy)
        self.save = button("Save PDF…", self._save, "primary")
        buttons = row(self.status, self.copy, button("Close", self.reject), self.save)
        buttons.setStretch(0, 1)
        self.setLayout(column(row(paper, side, spacing=14), buttons, spacing=10, margin=14))
        fit_to_screen(self, 1180, 1000)
        self.save.setFocus()

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(report_text(self.form.finished_report()))
        self.status.setText("The text is on the clipboard.")

    def _save(self) -> None:
        report = self.form.finished_report()
        exam = report.summary.exam
        name = safe_name("-".join(filter(None, ["thyroid-report", exam.patient.id, str(exam.date or "")])))
        try:
            content = report_pdf(report)
            if not (chosen := ask_save_path(self, "Save report", f"{name}.pdf", "PDF")):
                return
            path = write_file(chosen[0], content, replace=chosen[1])
        except ThyroViewError as error:
            self.form.open_points.setText(str(error))
            self.form.open_points.show()
            return
        self._workspace.notify(f"Saved {path}.")
        self.accept()
