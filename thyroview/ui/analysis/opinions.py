"""Every applicable plugin's answer about one nodule, side by side. Nothing is stored unless it is added."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QFrame, QWidget

from thyroview import geometry
from thyroview.analysis.jobs import Job
from thyroview.analysis.manifest import Needs
from thyroview.analysis.request import OptionValue
from thyroview.analysis.result import Finding, Result, Value
from thyroview.errors import ThyroViewError
from thyroview.findings.marks import Form, Outline
from thyroview.geometry import Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.ui.analysis import wording
from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.analysis.library import Offer
from thyroview.ui.analysis.model_card import show_model_card
from thyroview.ui.analysis.model_choice import ModelChoice
from thyroview.ui.analysis.options import option_controls
from thyroview.ui.analysis.panels import explanations
from thyroview.ui.analysis.requests import Task
from thyroview.ui.analysis.verdict import verdict
from thyroview.ui.commands import guarded
from thyroview.ui.widgets import button, clear, column, fit_to_screen, label, restyle, row, scrolling, tooltip
from thyroview.ui.workspace import Workspace

_COLUMN_WIDTH = 300
_MARGIN = 10


@dataclass(frozen=True, eq=False)
class Subject:
    """What the plugins are asked about: a stored outline, a proposal's contour, or with neither the frame."""

    title: str
    series: Series
    frame: Frame
    contour: Points | None = None
    outline: Outline | None = None

    def job(self, plugin: str, model: str | None, options: dict[str, OptionValue]) -> Job:
        if self.outline and self.outline.form is Form.BOX:
            return Job(
                self.frame, plugin, geometry.bounding_box(self.outline.points), model=model, options=options
            )
        return Job(self.frame, plugin, contour=self.contour, model=model, options=options)


class Opinion(QFrame):
    """One plugin's column."""

    def __init__(self, dialog: "Opinions", offer: Offer) -> None:
        super().__init__()
        self.offer = offer
        self.finding: Finding | None = None
        self._dialog = dialog
        self._model = dialog.analyst.model_for(offer.name) or offer.stand_in
        self._values: dict[str, OptionValue] = {}
        self._verdict, self._options, self._details = column(), column(), column(spacing=10)
        self.add = button("Add to report", lambda: guarded(dialog.workspace, self._add))
        self._card = button("Model card", self._show_card, "link")
        title = label(offer.manifest.title, "heading")
        title.setToolTip(tooltip(offer.manifest.description or offer.name))
        choice = ModelChoice(offer, self._model, self._choose_model)
        actions = row(self.add, None, self._card)
        self.head = QWidget()
        self.head.setLayout(column(title, choice, self._verdict, None, self._options, actions))
        self.setLayout(column(self.head, self._details, None, margin=_MARGIN))
        self.setProperty("role", "card")
        self.setFixedWidth(_COLUMN_WIDTH)
        choice.setVisible(choice.count() > 1)
        self._say("Running…")
        self._list_options()

    def ask(self) -> None:
        subject = self._dialog.subject
        self.add.setEnabled(False)
        task = Task(f"Running {self.offer.name}", self, subject.series, self._show, self._fail)
        self._dialog.analyst.requests.submit(
            subject.job(self.offer.name, self._model, dict(self._values)), task
        )

    def _choose_model(self, folder: str | None) -> None:
        self._model = folder
        self._values.clear()
        self._say("Running…")
        self._list_options()
        self.ask()

    def _list_options(self) -> None:
        clear(self._options)
        card = self.offer.card(self._model)
        fitted = card.settings if card else {}
        for control in option_controls(self.offer.manifest.options, self._values, fitted, self._set_option):
            self._options.addWidget(control)

    def _set_option(self, name: str, value: OptionValue | None) -> None:
        if value is None:
            self._values.pop(name, None)
        else:
            self._values[name] = value
        self.ask()

    def _say(self, text: str, role: str = "muted") -> None:
        self.finding = None
        clear(self._verdict)
        clear(self._details)
        self._verdict.addWidget(label(text, role))
        self.add.setEnabled(False)
        self._card.setEnabled(False)
        self._dialog.compare()

    def _fail(self, message: str) -> None:
        self._say(message, "error")

    def _show(self, result: Result) -> None:
        if not result.findings:
            self._say(wording.no_answer(result) if result.declined else wording.remark(result))
            return
        subject = self._dialog.subject
        self.finding = finding = result.findings[0]
        clear(self._verdict)
        clear(self._details)
        self._verdict.addLayout(verdict(finding))
        self._verdict.addWidget(label(f"{finding.stamp.name}: {wording.accuracy(finding.stamp)}", "muted"))
        if result.note:
            self._verdict.addWidget(label(result.note, "muted"))
        if self._values:
            self._verdict.addWidget(label("Those figures were measured at the default settings.", "warning"))
        for view in explanations(finding, subject.frame, result.panels):
            self._details.addWidget(view)
        addable = subject.outline is not None or (subject.contour is None and finding.whole_frame)
        self.add.setText("Add to report" if addable else "Accept the nodule to add this")
        self.add.setEnabled(addable)
        self._card.setEnabled(True)
        self._dialog.compare()

    def _add(self) -> None:
        assert self.finding
        subject, casebook = self._dialog.subject, self._dialog.workspace.casebook
        # Settings that the clinician changed travel with the answer.
        chosen = tuple(
            Value(self.offer.manifest.options[name].title, str(v)) for name, v in self._values.items()
        )
        named = {value.name for value in self.finding.values}
        finding = replace(
            self.finding, values=(*self.finding.values, *(v for v in chosen if v.name not in named))
        )
        with casebook.edit("Add to report"):
            if subject.outline:
                answers = [casebook.attach(subject.outline, finding)]
            else:
                answers = [*casebook.propose(subject.series, self.offer.name, [finding], subject.frame)]
            for answer in filter(None, answers):
                casebook.accept(subject.series, answer.id)
        self.add.setText("In the report")
        self.add.setEnabled(False)

    def _show_card(self) -> None:
        assert self.finding
        show_model_card(self._dialog, self.finding.stamp, self.offer.card(self._model))


class Opinions(QDialog):
    """It closes once its nodule is changed or its series is left, so that it never speaks of another."""

    def __init__(
        self, workspace: Workspace, analyst: Analyst, subject: Subject, plugin: str | None = None
    ) -> None:
        offers = analyst.library.reading(subject.frame.modality) if analyst.library else []
        offers = [
            offer for offer in offers if offer.name == plugin or (not plugin and _applies(offer, subject))
        ]
        if not offers:
            raise ThyroViewError("No installed plugin answers about this image. Outline a nodule first.")
        super().__init__(workspace.window)
        self.workspace, self.analyst, self.subject = workspace, analyst, subject
        self.setWindowTitle("Second opinions")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.summary = label()
        self.opinions: list[Opinion] = []
        self.opinions = [Opinion(self, offer) for offer in offers]
        page = QFrame()
        page.setLayout(row(*self.opinions, None, spacing=8))
        footnote = label(
            "A score is not this patient’s risk, and low suspicion never cancels a guideline’s FNA. Models that "
            "learned from the same images make the same mistakes: agreement is not confirmation.",
            "muted",
        )
        footer = row(spacing=12)
        footer.addWidget(footnote, 1)
        footer.addWidget(button("Close", self.reject))
        self.setLayout(
            column(label(subject.title, "title"), self.summary, scrolling(page), footer, margin=12)
        )
        fit_to_screen(self, max((_COLUMN_WIDTH + 8) * len(offers) + 36, 520), 820)
        workspace.active_changed.connect(self._close_if_outdated)
        workspace.findings_changed.connect(self._close_if_outdated)
        for opinion in self.opinions:
            opinion.ask()

    def compare(self) -> None:
        findings = {each.offer.manifest.title: each.finding for each in self.opinions if each.finding}
        conflict, sentence = wording.agreement(findings)
        self.summary.setText(sentence)
        restyle(self.summary, "role", "alert" if conflict else "heading")
        QTimer.singleShot(0, self, self._level)

    def _level(self) -> None:
        """Start the pictures of all columns at one height."""
        heads = [opinion.head for opinion in self.opinions]
        height = max(head.heightForWidth(_COLUMN_WIDTH - 2 * _MARGIN - 2) for head in heads)
        for head in heads:
            head.setMinimumHeight(height)

    def done(self, result: int) -> None:
        self.analyst.requests.drop(lambda task: task.about in self.opinions)
        super().done(result)

    def _close_if_outdated(self) -> None:
        asked = self.subject.outline
        now = self.workspace.casebook.mark(asked.id) if asked else None
        same = asked is None or (isinstance(now, Outline) and np.array_equal(now.points, asked.points))
        frame = self.workspace.frame
        elsewhere = frame is not None and frame.key != self.subject.frame.key
        if not same or elsewhere or self.workspace.series is not self.subject.series:
            self.reject()


def _applies(offer: Offer, subject: Subject) -> bool:
    if not offer.models and offer.manifest.classes is None:
        return False
    return subject.contour is not None or (
        offer.manifest.needs is Needs.FRAME and not offer.manifest.outlines
    )
