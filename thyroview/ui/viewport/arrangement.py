"""One, two or four viewports, or three planes of one volume, and which of them is active."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from thyroview.findings.casebook import Casebook
from thyroview.findings.sections import is_volume
from thyroview.imaging.series import Series
from thyroview.ui.viewport import captions
from thyroview.ui.viewport.state import Selection, SharedState
from thyroview.ui.viewport.tools import MouseButtons
from thyroview.ui.viewport.viewport import Viewport

if TYPE_CHECKING:
    from thyroview.ui.viewport.planes import LinkedPlanes


class Arrangement(QWidget):
    """A reformatted plane is never `active`: cards, models and exports go by the scanned slices."""

    active_changed = Signal()
    frame_shown = Signal()
    """The active viewport shows another frame, or none."""
    pointer_text = Signal(str)
    _confirm_pressed = Signal()
    _dismiss_pressed = Signal()
    _delete_pressed = Signal()

    def __init__(self, casebook: Casebook, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.planes: LinkedPlanes | None = None
        self._state = SharedState(casebook, self)
        self._buttons = MouseButtons()
        self._opened: list[Series] = []
        self._listening = True
        self._cells = QGridLayout(self)
        self._cells.setContentsMargins(0, 0, 0, 0)
        self._cells.setSpacing(0)
        self.viewports = [self._new_viewport()]
        self.active = self._in_hand = self.viewports[0]
        self._arrange()
        casebook.add_listener(self._follow_casebook)

    def shutdown(self) -> None:
        """Store any drawing that is complete enough, and end the threads."""
        self.set_planes(False)
        for viewport in self.viewports:
            viewport.shutdown()
        if self._listening:
            self._listening = False
            self._state.casebook.remove_listener(self._follow_casebook)

    @property
    def layout_count(self) -> int:
        return len(self.viewports)

    @property
    def planes_shown(self) -> bool:
        return self.planes is not None

    @property
    def can_show_planes(self) -> bool:
        return (
            self.active.series is not None and len(self.active.series) > 1 and is_volume(self.active.series)
        )

    def show_series(self, series: Series, index: int = 0) -> None:
        self._keeping_planes(partial(self.active.show_series, series, index))

    def show_beside(self, series: Series, index: int = 0) -> None:
        """Show a series in another viewport, an empty one if there is any, and make that active."""
        self.set_layout(max(self.layout_count, 2))
        others = [viewport for viewport in self.viewports if viewport is not self.active]
        target = min(others, key=lambda viewport: viewport.series is not None)
        target.show_series(series, index)
        self.activate(target)

    def replace_series(self, old: Series, new: Series) -> None:
        for viewport in self.viewports:
            if viewport.series is old:
                self._keeping_planes(partial(viewport.replace_series, new))

    def close_series(self, series: Series) -> None:
        for viewport in self.viewports:
            if viewport.series is series:
                self._keeping_planes(viewport.clear)

    def set_opened(self, opened: Iterable[Series]) -> None:
        """Name all open series, so that a prior is marked even when it is shown alone."""
        self._opened = list(opened)
        self._raise_banners()

    def set_layout(self, count: int) -> None:
        """Show 1, 2 or 4 viewports. The active one always stays, and empty ones go first."""
        if count not in (1, 2, 4):
            raise ValueError(f"1, 2 or 4 viewports, not {count}")
        self.set_planes(False)
        by_worth = sorted(self.viewports, key=lambda each: (each is not self.active, each.series is None))
        for viewport in by_worth[count:]:
            self.viewports.remove(viewport)
            self._discard(viewport)
        self.viewports += [self._new_viewport() for _ in range(count - len(self.viewports))]
        self._arrange()

    def set_planes(self, shown: bool) -> None:
        """Show the active volume in three linked planes, or go back to the viewports."""
        if planes := None if shown else self.planes:
            self.planes = None
            planes.close()
            for viewport in planes.others:
                self._discard(viewport)
        elif shown and not self.planes and self.active.series is not None and self.can_show_planes:
            from thyroview.ui.viewport.planes import LinkedPlanes

            others = [self._new_viewport(), self._new_viewport()]
            self.planes = LinkedPlanes(self._state, self.active.series, self.active, others)
        else:
            return
        self._arrange()
        self.active_changed.emit()

    def activate(self, viewport: Viewport) -> None:
        if viewport is not self._in_hand:
            self._in_hand.board.settle()
            self._in_hand = viewport
        if viewport is not self.active and viewport in self.viewports:
            self.active = viewport
            self._state.select(Selection(self._state.selection.nodule))
            self._outline_active()
            self.active_changed.emit()
            if not viewport.isAncestorOf(self.focusWidget() or self):
                viewport.setFocus()

    def _all(self) -> list[Viewport]:
        return [*self.viewports, *(self.planes.others if self.planes else ())]

    def _new_viewport(self) -> Viewport:
        viewport = Viewport(self._state)
        board = viewport.board
        board.buttons = self._buttons
        board.restyle()
        board.touched.connect(partial(self.activate, viewport))
        board.pointer_moved.connect(partial(self._tell_pointer, viewport))
        board.confirm_pressed.connect(self._confirm_pressed)
        board.dismiss_pressed.connect(self._dismiss_pressed)
        board.delete_pressed.connect(self._delete_pressed)
        viewport.frame_shown.connect(partial(self._follow_frame, viewport))
        return viewport

    def _discard(self, viewport: Viewport) -> None:
        viewport.shutdown()
        if viewport is self._in_hand:
            self._in_hand = self.active
            self.active.setFocus()
        self._cells.removeWidget(viewport)
        viewport.hide()
        viewport.deleteLater()

    def _keeping_planes(self, change: Callable[[], None]) -> None:
        shown = self.planes_shown
        self.set_planes(False)
        change()
        self.set_planes(shown)

    def _arrange(self) -> None:
        for viewport in self.viewports:
            self._cells.removeWidget(viewport)
        if self.planes:
            self._cells.addWidget(self.active, 0, 0, 2, 1)
            for row, viewport in enumerate(self.planes.others):
                self._cells.addWidget(viewport, row, 1)
        else:
            for place, viewport in enumerate(self.viewports):
                self._cells.addWidget(viewport, *divmod(place, 2))
        for viewport in self._all():
            viewport.setVisible(not self.planes or viewport is self.active or viewport in self.planes.others)
        count = 4 if self.planes else len(self.viewports)
        for line in (0, 1):
            self._cells.setColumnStretch(line, int(count > line))
            self._cells.setRowStretch(line, int(count > 2 * line))
        self._outline_active()
        self._raise_banners()

    def _outline_active(self) -> None:
        for viewport in self.viewports:
            viewport.set_outlined(viewport is self.active and len(self.viewports) > 1 and not self.planes)

    def _raise_banners(self) -> None:
        exams = {each: exam for each in self.viewports if not each.isHidden() and (exam := each.exam)}
        for viewport, banner in zip(exams, captions.banners(list(exams.values()), self._opened), strict=True):
            viewport.set_banner(banner)

    def _tell_pointer(self, viewport: Viewport) -> None:
        self.pointer_text.emit(captions.pointer_text(viewport.frame, viewport.board.hovered))

    def _follow_frame(self, viewport: Viewport) -> None:
        if not viewport.playing:
            self._raise_banners()
        if viewport.board.hovered:
            self._tell_pointer(viewport)
        if viewport is self.active:
            self.frame_shown.emit()

    def _follow_casebook(self) -> None:
        if self.planes:
            self.planes.follow_casebook()
        for viewport in self._all():
            viewport.follow_casebook()
        self._raise_banners()
