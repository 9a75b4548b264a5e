"""The nodule in earlier exams: matching, typed sizes, growth, and the prior beside today."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings import followup
from thyroview.findings.exam import Axes, Exam
from thyroview.findings.followup import Visit
from thyroview.findings.marks import Plane
from thyroview.findings.patients import namesakes
from thyroview.findings.summary import NoduleSummary, Summary
from thyroview.ui.record.fields import NODULE_AXES, AxesFields, Line, parse_date, parse_mm
from thyroview.ui.record.forms import NoduleForm
from thyroview.ui.record.growth_plot import GrowthPlot
from thyroview.ui.record.place_section import show_outline
from thyroview.ui.widgets import button, clear, column, label, row
from thyroview.ui.workspace import Workspace


class FollowUpSection(NoduleForm):
    def __init__(self, workspace: Workspace, nodule_id: str) -> None:
        super().__init__(workspace, nodule_id)
        self.plot = GrowthPlot()
        self._visits = column(spacing=2)
        self.date = Line("Date of the earlier report", lambda _: None, "Date, as 2025-03-31")
        self.axes = AxesFields("Earlier", NODULE_AXES, lambda _: None)
        self._typing = QWidget(visible=False)
        add = button("Add", partial(self.attempt, self._add_typed))
        self._typing.setLayout(column(self.axes, row(self.date, add)))
        self._offer = button("Type a size from an earlier report", self._start_typing, "link")
        self.setLayout(column(self.plot, self._visits, self._offer, self._typing))

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        visits = followup.timeline(self.casebook, own.nodule)
        self.plot.show_visits(visits)
        clear(self._visits)
        for comparison in own.comparisons:
            words = f"Since {comparison.earlier.exam.date}: {comparison.growth.describe()}"
            self._visits.addWidget(label(words, "warning" if comparison.growth.significant else ""))
        if len(visits) > 1 and not all(visit.exam.date for visit in visits):
            self._visits.addWidget(label("An exam without a date is left out of the growth.", "warning"))
        matched = [visit for visit in reversed(visits) if visit.nodule.id != self.nodule_id]
        for visit in matched:
            remove = partial(followup.remove_visit, self.casebook, visit.nodule.id)
            self._add_visit(visit, self._link("Unmatch" if visit.sizes.views else "Remove", remove))
        candidates = followup.candidates(self.casebook, own.nodule)
        if candidates:
            self._visits.addWidget(label("Is one of these the same nodule?", "caption"))
        for visit in candidates:
            same = partial(followup.match, self.casebook, self.nodule_id, visit.nodule.id)
            self._add_visit(visit, self._link("Same nodule", same))
        if not (matched or candidates):
            self._visits.addWidget(label(self._why_none(summary.exam), "muted"))

    def _why_none(self, exam: Exam) -> str:
        if namesakes(self.casebook.store, exam):
            return "Another patient has this ID, with another name or birth date. See the Exam tab."
        return "No nodule is recorded in another exam of this patient. Open an earlier study and outline it."

    def _add_visit(self, visit: Visit, action: QPushButton) -> None:
        nodule = visit.nodule
        title = ", ".join(
            filter(None, [str(visit.exam.date or "No date"), nodule.title.lower(), nodule.location])
        )
        links = [self._link("Show beside", partial(self._show_beside, visit))] if visit.sizes.views else []
        self._visits.addSpacing(4)
        self._visits.addWidget(label(title))
        self._visits.addWidget(label(visit.sizes.describe(), "muted"))
        self._visits.addLayout(row(*links, action, None, spacing=14))

    def _link(self, text: str, action: Callable[[], object]) -> QPushButton:
        return button(text, partial(self.attempt, action), "link")

    def _show_beside(self, visit: Visit) -> None:
        """Show the prior in the plane that is on screen, where it has that view."""
        frame = self.workspace.frame
        outlines = self.casebook.on_frame(frame.key).outlines if frame else ()
        plane = next((each.plane for each in outlines if each.nodule_id == self.nodule_id), Plane.TRANSVERSE)
        view = min(visit.sizes.views, key=lambda each: each.plane is not plane)
        show_outline(self.workspace, view, beside=True)

    def _start_typing(self) -> None:
        self._offer.hide()
        self._typing.show()
        self.axes.lines[0].setFocus()

    def _add_typed(self) -> None:
        axes = Axes(*(parse_mm(line.text().strip()) for line in self.axes.lines))
        if (date := parse_date(self.date.text().strip())) is None:
            raise ThyroViewError("Enter the date of the earlier report.")
        followup.add_typed_visit(self.casebook, self.nodule_id, date, axes)
        for line in self._typing.findChildren(QLineEdit):
            line.clear()
        self._typing.hide()
        self._offer.show()
