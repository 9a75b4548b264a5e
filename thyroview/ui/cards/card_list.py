"""The cards for the active viewport: what the models propose, then the exam's nodules."""

from functools import partial

from PySide6.QtCore import QPoint, QTimer, Signal
from PySide6.QtWidgets import QWidget

from thyroview.findings.answer import Answer
from thyroview.findings.measure import measure
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.render.builders import contour_on
from thyroview.ui.analysis.review import Review
from thyroview.ui.cards.cards import Card, NoduleCard, ProposalCard, ProposalFacts, nodule_facts
from thyroview.ui.widgets import button, column, label, row

_WHILE_SCROLLING_MS = 120
_LAID_OUT_MS = 20


class CardList(QWidget):
    attention_moved = Signal(int)
    """The height of the card that has just been selected."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self._workspace = workspace = review.workspace
        self._series: Series | None = None
        self._chosen: Card | None = None
        self.proposals: dict[str, ProposalCard] = {}
        self.nodules: dict[str, NoduleCard] = {}
        self.remark = label(role="muted")
        self._search = button("", self._search_now, "link")
        self._cards = column(spacing=8)
        self.setLayout(column(self.remark, row(self._search, None), self._cards, None, margin=10))
        self._due = QTimer(self, singleShot=True)
        self._due.timeout.connect(self.refresh)
        workspace.active_changed.connect(self._follow)
        for signal in (workspace.findings_changed, workspace.grid.selection_changed, review.analyst.changed):
            signal.connect(self.refresh_soon)
        self.refresh_soon()

    def refresh_soon(self) -> None:
        self._due.start(0)

    def refresh(self) -> None:
        series, frame = self._workspace.series, self._workspace.frame
        if frame is None and series is self._series and series and series.kind is not SeriesKind.STILLS:
            return  # The next frame of the same exam is on its way.
        self._series = series
        if series is None or frame is None:
            self._arrange({}, {})
            self._say("", "")
            return
        casebook = self._workspace.casebook
        proposals = self._proposal_facts(series, frame)
        nodules = casebook.nodules(casebook.exam(series, frame).id)
        self._arrange(
            {
                key: self.proposals.get(key)
                or ProposalCard(self._review, partial(self._choose_proposal, key))
                for key in proposals
            },
            {
                n.id: self.nodules.get(n.id)
                or NoduleCard(self._review, n.id, partial(self._choose_nodule, n.id))
                for n in nodules
            },
        )
        for key, facts in proposals.items():
            self.proposals[key].show_facts(facts)
        for nodule in nodules:
            self.nodules[nodule.id].show_facts(nodule_facts(self._review, nodule, frame.key))
        self._advise(series, frame)
        selected = self._workspace.nodule_id or ""
        awaited = self.proposals.get(self._workspace.grid.awaiting_decision or "")
        # A nodule stays selected on other images, where it must not hide the card that Enter acts on.
        in_sight = selected in casebook.on_frame(frame.key).nodules
        chosen = awaited if awaited and not in_sight else self.nodules.get(selected)
        if chosen is not self._chosen:
            self._chosen = chosen
            QTimer.singleShot(_LAID_OUT_MS, self, self._reveal)

    def _reveal(self) -> None:
        if self._chosen and not self.visibleRegion().contains(
            self._chosen.geometry().topLeft() + QPoint(20, 20)
        ):
            self.attention_moved.emit(self._chosen.y() - 10)

    def choose_next(self) -> None:
        """Move on to the card after the selected one, round to the first."""
        cards: list[Card] = [*self.proposals.values(), *self.nodules.values()]
        ids = [*self.proposals, *self.nodules]
        current = self._workspace.nodule_id or self._workspace.grid.awaiting_decision
        if cards:
            cards[(ids.index(current) + 1) % len(ids) if current in ids else 0].choose()

    def _follow(self) -> None:
        series = self._workspace.series
        if series is not self._series or series is None or series.kind is SeriesKind.STILLS:
            self.refresh_soon()
        elif not self._due.isActive():
            self._due.start(_WHILE_SCROLLING_MS)

    def _arrange(self, proposals: dict[str, ProposalCard], nodules: dict[str, NoduleCard]) -> None:
        before: list[Card] = [*self.proposals.values(), *self.nodules.values()]
        after: list[Card] = [*proposals.values(), *nodules.values()]
        self.proposals, self.nodules = proposals, nodules
        if after == before:
            return
        for card in before:
            self._cards.removeWidget(card)
            if card not in after:
                self._chosen = None if card is self._chosen else self._chosen
                card.hide()
                card.deleteLater()
        for card in after:
            self._cards.addWidget(card)

    def _proposal_facts(self, series: Series, frame: Frame) -> dict[str, ProposalFacts]:
        casebook = self._workspace.casebook
        answers = casebook.proposals(series)
        if series.kind is SeriesKind.STILLS:
            answers = [answer for answer in answers if answer.frame_key == frame.key]
        awaited = self._workspace.grid.awaiting_decision
        kept = [a for a in casebook.on_frame(frame.key).answers if a.accepted and not a.outline_id]
        return {
            answer.id: ProposalFacts(
                answer, answer.accepted or answer.id == awaited, _size(answer, frame), _place(answer, series)
            )
            for answer in (*answers, *kept)
        }

    def _advise(self, series: Series, frame: Frame) -> None:
        analyst = self._review.analyst
        whole = series.kind is not SeriesKind.STILLS
        if analyst.is_searching(frame) or (whole and analyst.is_searching(series)):
            self._say("Looking for nodules…", "")
            return
        remark = analyst.remark_on(frame) or (analyst.remark_on(series) if whole else "")
        if not (self.nodules or self.proposals):
            remark = (
                f"{remark}\n\nTo add a nodule, outline it: freehand (F), curve (S), or one click (Q).".strip()
            )
        offer = "Find nodules in this series  (Shift+R)" if whole else "Find nodules on this image  (R)"
        idle = not (self.proposals or self._workspace.nodule_id)
        self._say(remark, offer if idle and analyst.can_search(series.modality) else "")

    def _say(self, remark: str, offer: str) -> None:
        for widget, text in ((self.remark, remark), (self._search, offer)):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _search_now(self) -> None:
        if series := self._workspace.series:
            self._review.search(whole=series.kind is not SeriesKind.STILLS)

    def _choose_proposal(self, answer_id: str) -> None:
        series, grid = self._workspace.series, self._workspace.grid
        for answer in self._workspace.casebook.proposals(series) if series else ():
            if answer.id == answer_id:
                grid.active.set_index(answer.finding.frame_index)
                grid.select_proposal(answer_id)

    def _choose_nodule(self, nodule_id: str) -> None:
        workspace = self._workspace
        outlines = sorted(workspace.casebook.outlines(nodule_id), key=lambda outline: -outline.size.area)
        shown = workspace.frame.key if workspace.frame is not None else ""
        places = filter(None, (workspace.locate(outline.frame_key) for outline in outlines))
        elsewhere = all(outline.frame_key != shown for outline in outlines)
        if elsewhere and nodule_id != workspace.nodule_id and (place := next(places, None)):
            workspace.show(*place)
        if workspace.grid.planes_shown and nodule_id != workspace.nodule_id:
            workspace.grid.show_nodule(nodule_id)
        workspace.select(nodule_id)


def _size(answer: Answer, frame: Frame) -> str:
    """The size of the section on this frame: another frame may have another scale."""
    contour = None if answer.accepted else contour_on(frame.index, answer.finding)
    if contour is None:
        return ""
    smaller = "" if frame.index == answer.finding.frame_index else "this section: "
    return smaller + measure(frame, contour).label


def _place(answer: Answer, series: Series) -> str:
    finding = answer.finding
    if series.kind is SeriesKind.STILLS or finding.whole_frame:
        return ""
    unit = "slice" if series.kind is SeriesKind.VOLUME else "frame"
    if len(finding.sections) < 2:
        return f"On {unit} {finding.frame_index + 1}"
    first, last = min(finding.sections) + 1, max(finding.sections) + 1
    return f"On {unit}s {first} to {last}, largest on {finding.frame_index + 1}"
