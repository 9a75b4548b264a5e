"""The card of a nodule, and that of a proposal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QToolButton, QVBoxLayout, QWidget

from thyroview.findings.answer import Answer
from thyroview.findings.exam import Nodule
from thyroview.findings.marks import Form, Outline
from thyroview.findings.sections import solid
from thyroview.ui.analysis.review import Review
from thyroview.ui.cards.answers import brief_answer, full_answer
from thyroview.ui.theme import icon
from thyroview.ui.viewport.tools import Tool
from thyroview.ui.widgets import Part, button, clear, column, counted, label, menu_text, restyle, row, rule
from thyroview.ui.workspace import CardSection

_PATIENCE_MS = 300
_PAINTED_MS = 25


@dataclass(frozen=True)
class NoduleFacts:
    """All that a nodule's card shows, so that it is rebuilt only when this changes."""

    title: str
    location: str
    selected: bool
    outline: Outline | None
    """The one on the active frame, or else its largest."""
    here: bool
    views: tuple[str, ...]
    answers: tuple[Answer, ...]
    scoring: bool
    remark: str


@dataclass(frozen=True)
class ProposalFacts:
    answer: Answer
    selected: bool
    size: str
    place: str


def nodule_facts(review: Review, nodule: Nodule, frame_key: str) -> NoduleFacts:
    casebook, analyst = review.workspace.casebook, review.analyst
    outlines = casebook.outlines(nodule.id)
    shown = max(outlines, key=lambda each: (each.frame_key == frame_key, each.size.area), default=None)
    answers = casebook.answers(nodule.id)
    if shown and not shown.slab:
        answers = [answer for answer in answers if answer.outline_id == shown.id]
    return NoduleFacts(
        nodule.title,
        nodule.location,
        nodule.id == review.workspace.nodule_id,
        shown,
        shown is not None and shown.frame_key == frame_key,
        _other_views(outlines, shown),
        tuple(answers),
        shown is not None and analyst.is_scoring(shown),
        analyst.remark_on_outline(shown) if shown else "",
    )


def _other_views(outlines: list[Outline], shown: Outline | None) -> tuple[str, ...]:
    if whole := solid(outlines):
        volume = f"{whole.volume_ml:.2f} mL over " if whole.volume_ml is not None else ""
        length = f", {whole.length_mm:.1f} mm long" if whole.length_mm is not None else ""
        density = [whole.density.describe()] if whole.density else []
        return f"{volume}{counted(whole.slices, 'slice')}{length}", *density
    others = (each for each in outlines if each is not shown and each.form is not Form.INTERPOLATED)
    return tuple(f"{(each.plane or 'other view').capitalize()}: {each.size.label}" for each in others)[:4]


class Card(QFrame):
    """A click, or Enter or Space once Tab has reached it, chooses it."""

    def __init__(self, role: str, choose: Callable[[], object]) -> None:
        super().__init__()
        self.choose = choose
        self.facts: object = None
        self.body = column()
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.choose()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.hasFocus() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.choose()
        else:
            super().keyPressEvent(event)

    def fill(self, facts: object, selected: bool, *parts: Part) -> None:
        self.facts = facts
        restyle(self, "selected", selected)
        clear(self.body)
        self.body.addLayout(column(*parts))


class ProposalCard(Card):
    def __init__(self, review: Review, choose: Callable[[], object]) -> None:
        super().__init__("proposal", choose)
        self._review = review
        self.setLayout(column(self.body, margin=10))

    def show_facts(self, facts: ProposalFacts) -> None:
        if facts == self.facts:
            return
        answer = facts.answer
        title = label("Whole frame" if answer.finding.whole_frame else "Proposed", "heading", wrap=False)
        parts: list[Part] = [row(title, None, label(facts.size, wrap=False))]
        parts += [label(facts.place, "muted")] if facts.place else []
        parts.append(full_answer(answer, self._review) if facts.selected else brief_answer(answer))
        self.fill(facts, facts.selected, *parts)


class NoduleCard(Card):
    def __init__(self, review: Review, nodule_id: str, choose: Callable[[], object]) -> None:
        super().__init__("card", choose)
        self._review = review
        self._nodule_id = nodule_id
        self._sections = column(spacing=2)
        self.setLayout(column(self.body, self._sections, margin=10))
        self._adding = QTimer(self, singleShot=True)
        self._adding.timeout.connect(self._add_sections)

    def show_facts(self, facts: NoduleFacts) -> None:
        if not facts.selected:
            self._adding.stop()
            clear(self._sections)
        elif facts.scoring or self._adding.isActive():
            # The forms are slow to build, so they wait until the answer has been painted.
            self._adding.start(_PATIENCE_MS if facts.scoring else _PAINTED_MS)
        else:
            self._add_sections()
        if facts == self.facts:
            return
        size = label(facts.outline.size.label if facts.outline else "No outline", "heading", wrap=False)
        parts: list[Part] = [row(label(facts.title, "heading", wrap=False), None, size)]
        view = facts.outline.plane if facts.outline else None
        away = "on another image" if facts.outline and not facts.here else None
        if where := " · ".join(filter(None, (facts.location, view, away))):
            parts.append(label(where[0].upper() + where[1:], "muted"))
        if facts.selected and facts.outline:
            parts += self._measurements(facts, facts.outline) + self._answers(facts, facts.outline)
        else:
            parts += map(brief_answer, facts.answers)
        self.fill(facts, facts.selected, *parts)

    def _add_sections(self) -> None:
        for section in self._review.workspace.card_sections[self._sections.count() :]:
            self._sections.addWidget(Fold(section, self._nodule_id))

    def _measurements(self, facts: NoduleFacts, outline: Outline) -> list[Part]:
        manual = ["Millimetres from a manual calibration"] if outline.size.manual else []
        parts: list[Part] = [
            label("\n".join((" · ".join(outline.size.lines[1:]), *facts.views, *manual)), "muted")
        ]
        frame = self._review.workspace.frame
        if facts.here and frame is not None and not frame.calibration:
            calibrate = partial(self._review.workspace.grid.set_tool, Tool.CALIBRATE)
            parts.append(button("No scale in this file: calibrate with two clicks", calibrate, "link"))
        return parts

    def _answers(self, facts: NoduleFacts, outline: Outline) -> list[Part]:
        parts: list[Part] = []
        renewed = {answer.plugin for answer in facts.answers if not answer.stale}
        for answer in sorted(facts.answers, key=lambda answer: answer.accepted):
            superseded = answer.stale and (facts.scoring or answer.plugin in renewed)
            parts += [rule(), brief_answer(answer) if superseded else full_answer(answer, self._review)]
        if facts.scoring or facts.remark:
            parts.append(label("Scoring…", "muted") if facts.scoring else label(facts.remark, "warning"))
        links = []
        if not facts.answers and not facts.scoring:
            links.append(button("Score this outline", partial(self._review.score, outline), "link"))
        if facts.here:
            links.append(button("Run all models  (M)", self._review.run_all, "link"))
        return [*parts, row(*links, None, spacing=14)]


class Fold(QWidget):
    """A section of the selected card. Folding one folds it for every nodule."""

    _unfolded: ClassVar[dict[str, bool]] = {}

    def __init__(self, section: CardSection, nodule_id: str) -> None:
        super().__init__()
        self._section = section
        self._nodule_id = nodule_id
        self._content: QWidget | None = None
        self._head = QToolButton()
        self._head.setText(menu_text(section.title))
        self._head.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._head.setProperty("role", "fold")
        self._head.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._head.clicked.connect(lambda: self._unfold(not self._unfolded[section.title]))
        self._layout: QVBoxLayout = column(rule(), self._head, spacing=3)
        self.setLayout(self._layout)
        self._unfold(self._unfolded.get(section.title, section.unfolded))

    def _unfold(self, unfolded: bool) -> None:
        self._unfolded[self._section.title] = unfolded
        self._head.setIcon(icon("chevron-down" if unfolded else "chevron-right"))
        if unfolded and self._content is None:
            self._content = self._section.build(self._nodule_id)
            self._layout.addWidget(self._content)
        if self._content:
            self._content.setVisible(unfolded)
