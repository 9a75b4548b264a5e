"""What the clinician does with answers: accept, reject, look closer, ask again."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from thyroview.analysis.result import Stamp
from thyroview.errors import ThyroViewError
from thyroview.findings.answer import Answer
from thyroview.findings.marks import Outline
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.render.builders import contour_on
from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.widgets import column, menu_text, scrolling, show_sheet
from thyroview.ui.workspace import Workspace


class Review:
    """Its methods raise `ThyroViewError` for what cannot be done, and the window shows that."""

    def __init__(self, workspace: Workspace, analyst: Analyst) -> None:
        self.workspace = workspace
        self.analyst = analyst
        self._casebook = workspace.casebook

    def accept(self, answer_id: str) -> None:
        answer = self._casebook.current(Answer, answer_id)
        series, index = self._place(answer.frame_key)
        nodule_id = self._casebook.accept(series, answer_id)
        if nodule_id and not answer.outline_id:
            if series is self.workspace.series:
                self.workspace.grid.active.set_index(index)
            self.workspace.select(nodule_id)

    def reject(self, answer_id: str) -> None:
        self._casebook.reject(answer_id)

    def set_in_report(self, answer_id: str, in_report: bool) -> None:
        self._casebook.set_in_report(answer_id, in_report)

    def search(self, *, whole: bool = False) -> None:
        """Look for nodules on the active frame. A volume's nodules span slices, so it is searched whole."""
        if series := self.workspace.series:
            whole = whole or series.kind is SeriesKind.VOLUME
            if whole and series in self.workspace.previews:
                raise ThyroViewError("The series is still being read. Ask again once it is all there.")
            self.analyst.search(series, None if whole else self.workspace.frame)

    def score(self, outline: Outline, plugin: str | None = None) -> None:
        series, index = self._place(outline.frame_key)
        self.analyst.score(series, self._casebook.calibrated(series[index]), outline, plugin)

    def score_again(self, answer: Answer) -> None:
        self.score(self._casebook.current(Outline, answer.outline_id or ""), answer.plugin)

    def show_model_card(self, stamp: Stamp) -> None:
        from thyroview.ui.analysis.model_card import show_model_card

        library = self.analyst.library
        show_model_card(self.workspace.window, stamp, library.card_of(stamp) if library else None)

    def show_details(self, answer: Answer) -> None:
        from thyroview.ui.analysis.panels import explanations
        from thyroview.ui.analysis.verdict import verdict

        series, index = self._place(answer.frame_key)
        page = QWidget()
        views = explanations(answer.finding, series[index])
        page.setLayout(column(verdict(answer.finding), *views, None, spacing=10, margin=4))
        show_sheet(self.workspace.window, answer.finding.stamp.name, scrolling(page), 400, 700)

    def run_all(self, plugin: str | None = None) -> None:
        """Ask every applicable plugin, or one, about the nodule in hand, or else about the whole frame."""
        from thyroview.ui.analysis.opinions import Opinions, Subject

        series, frame = self.workspace.series, self.workspace.frame
        if series is None or frame is None:
            return
        for earlier in self.workspace.window.findChildren(Opinions):
            earlier.reject()
        if self.workspace.grid.active.playing:
            self.workspace.grid.active.toggle_cine()
        target = self._in_hand(series, frame)
        if isinstance(target, Outline):
            title = self._casebook.on_frame(frame.key).nodules[target.nodule_id].title
            subject = Subject(f"{title}, {target.size.label}", series, frame, target.points, target)
        elif target:
            subject = Subject("Proposed nodule", series, frame, contour_on(frame.index, target.finding))
        else:
            subject = Subject("Whole frame", series, frame)
        Opinions(self.workspace, self.analyst, subject, plugin).show()

    def fill_plugins(self, menu: QMenu) -> None:
        """List the plugins that read the active frame, each to be run alone."""
        menu.clear()
        frame, library = self.workspace.frame, self.analyst.library
        for offer in library.reading(frame.modality) if frame and library else ():
            menu.addAction(menu_text(f"{offer.manifest.title}…"), partial(self.run_all, offer.name))
        if menu.isEmpty():
            menu.addAction("None for this image").setEnabled(False)

    def _in_hand(self, series: Series, frame: Frame) -> Outline | Answer | None:
        outlines = self._casebook.on_frame(frame.key).outlines
        proposals = [
            a for a in self._casebook.proposals(series) if contour_on(frame.index, a.finding) is not None
        ]
        selected: list[Outline | Answer] = [
            *(answer for answer in proposals if answer.id == self.workspace.grid.selected_proposal),
            *(outline for outline in outlines if outline.nodule_id == self.workspace.nodule_id),
        ]
        return next(iter([*selected, *proposals, *outlines]), None)

    def _place(self, frame_key: str) -> tuple[Series, int]:
        if place := self.workspace.locate(frame_key):
            return place
        raise ThyroViewError("That image is not open.")
