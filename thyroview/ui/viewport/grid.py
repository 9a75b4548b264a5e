"""The viewports as the window commands them: tools, overlays, the selection and the keys that act on it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings.answer import Answer
from thyroview.findings.casebook import Casebook
from thyroview.ui.viewport.arrangement import Arrangement
from thyroview.ui.viewport.events import OutlineDrawn, OutlineWanted
from thyroview.ui.viewport.state import Selection
from thyroview.ui.viewport.tools import MouseButtons, Tool


class ViewportGrid(Arrangement):
    tool_changed = Signal(Tool)
    selection_changed = Signal()
    overlays_changed = Signal()
    outline_drawn = Signal(OutlineDrawn)
    outline_wanted = Signal(OutlineWanted)
    accept_requested = Signal(str)
    """With an answer's id, as `reject_requested`."""
    reject_requested = Signal(str)
    notice = Signal(str)

    def __init__(self, casebook: Casebook, parent: QWidget | None = None) -> None:
        super().__init__(casebook, parent)
        state = self._state
        state.selection_changed.connect(self.selection_changed)
        state.overlays_changed.connect(self.overlays_changed)
        state.outline_drawn.connect(self.outline_drawn)
        state.outline_wanted.connect(self.outline_wanted)
        state.notice.connect(self.notice)
        self._confirm_pressed.connect(self.confirm)
        self._dismiss_pressed.connect(self.dismiss)
        self._delete_pressed.connect(self.delete_selection)

    # Tools and overlays

    @property
    def tool(self) -> Tool:
        return self._state.tool

    @property
    def overlay_opacity(self) -> float:
        return self._state.opacity

    @property
    def overlays_visible(self) -> bool:
        return self._state.overlays_visible

    @property
    def heatmaps_visible(self) -> bool:
        return self._state.heatmaps_visible

    def set_tool(self, tool: Tool) -> None:
        if tool is not self.tool:
            self._state.tool = tool
            for viewport in self._all():
                viewport.board.settle()
                viewport.board.restyle()
            self.tool_changed.emit(tool)

    def set_buttons(self, buttons: MouseButtons) -> None:
        self._buttons = buttons
        for viewport in self._all():
            viewport.board.buttons = buttons

    def set_overlay_opacity(self, opacity: float) -> None:
        self._state.opacity = min(max(opacity, 0.0), 1.0)
        self._state.overlays_changed.emit()

    def set_overlays_visible(self, visible: bool) -> None:
        self._state.show_overlays(visible)

    def set_heatmaps_visible(self, visible: bool) -> None:
        self._state.heatmaps_visible = visible
        self._state.overlays_changed.emit()

    # The selection, and the keys that act on it

    @property
    def selected_nodule(self) -> str | None:
        return self._state.selection.nodule

    @property
    def selected_proposal(self) -> str | None:
        return self._state.selection.proposal

    @property
    def awaiting_decision(self) -> str | None:
        """The id of the answer in sight that Enter would accept and Esc reject."""
        answer = sheet.undecided if (sheet := self.active.board.sheet) else None
        return answer.id if answer else None

    def select_nodule(self, nodule_id: str | None) -> None:
        if nodule_id != self.selected_nodule:
            self._state.select(Selection(nodule_id))

    def select_proposal(self, answer_id: str | None) -> None:
        self._state.select(Selection(proposal=answer_id) if answer_id else Selection(self.selected_nodule))

    def show_nodule(self, nodule_id: str) -> None:
        """Select a nodule, and go to its largest section in the active series."""
        series = self.active.series
        if series is not None and (sections := self._state.casebook.sections(series, nodule_id)):
            self.active.set_index(max(sections, key=lambda index: sections[index].size.area))
        self.select_nodule(nodule_id)
        if self.planes:
            self.planes.go_to_body(nodule_id)

    def finish_drawing(self) -> bool:
        return self._in_hand.board.finish_drawing()

    def cancel_drawing(self) -> bool:
        return self._in_hand.board.cancel_drawing()

    def confirm(self) -> None:
        """Enter: finish the drawing, or else accept."""
        if not self.finish_drawing() and (answer_id := self.awaiting_decision):
            self.accept_requested.emit(answer_id)

    def dismiss(self) -> None:
        """Esc: cancel the drawing, or else reject."""
        if not self.cancel_drawing() and (answer_id := self.awaiting_decision):
            self.reject_requested.emit(answer_id)

    def delete_selection(self) -> None:
        """Delete the selected mark in sight; while drawing, take back the last click."""
        board = self._in_hand.board
        if board.step_back() or (sheet := board.sheet) is None or (selected := sheet.selected) is None:
            return
        if isinstance(selected, Answer):
            self.reject_requested.emit(selected.id)
        elif self._attempt(partial(self._state.casebook.remove, sheet.series, selected)):
            self._state.select(Selection())  # or a second Delete would take the nodule whose card is open

    def undo(self) -> None:
        if not self._in_hand.board.step_back():
            self._attempt(self._state.casebook.undo)

    def redo(self) -> None:
        if not self._in_hand.board.mid_stroke:
            self._attempt(self._state.casebook.redo)

    def _attempt(self, change: Callable[[], None]) -> bool:
        try:
            change()
        except ThyroViewError as error:
            self.notice.emit(str(error))
            return False
        return True
