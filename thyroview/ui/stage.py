"""Keeps the viewports and the workspace in step."""

from collections.abc import Callable
from weakref import WeakKeyDictionary, WeakSet

from PySide6.QtCore import QObject

from thyroview.findings.exam import Nodule
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.ui.browser.opener import Opener
from thyroview.ui.preferences import WindowSettings, remembered
from thyroview.ui.workspace import Level, Workspace


class Stage(QObject):
    def __init__(self, workspace: Workspace, opener: Opener) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._opener = opener
        self._grid = grid = workspace.grid
        self._noted: WeakSet[Series] = WeakSet()
        self._places: WeakKeyDictionary[Series, int] = WeakKeyDictionary()
        self._changes = 0
        settings = remembered(workspace, WindowSettings)
        grid.set_buttons(settings.buttons)
        grid.set_overlay_opacity(settings.overlay_opacity)
        grid.set_heatmaps_visible(settings.heatmaps)
        workspace.casebook.add_listener(self._findings_changed)
        workspace.closing.connect(self._leave)
        workspace.show_requested.connect(self._show)
        workspace.opened_changed.connect(self._opened_changed)
        workspace.selection_changed.connect(self._select)
        opener.replaced.connect(self._replace)
        grid.active_changed.connect(self._follow)
        grid.frame_shown.connect(self._follow)
        grid.selection_changed.connect(lambda: workspace.select(grid.selected_nodule))
        grid.notice.connect(workspace.notify)

    def undo(self) -> None:
        self._revert(self._grid.undo, f"Undone: {self._workspace.casebook.undo_title}")

    def redo(self) -> None:
        self._revert(self._grid.redo, f"Redone: {self._workspace.casebook.redo_title}")

    def toggle_planes(self) -> None:
        if self._grid.planes_shown or self._grid.can_show_planes:
            self._grid.set_planes(not self._grid.planes_shown)
        else:
            self._workspace.notify("Three planes need a series of slices with known positions, such as a CT.")

    def next_viewport(self) -> None:
        shown = [viewport for viewport in self._grid.viewports if viewport.isVisible()]
        self._grid.activate(shown[(shown.index(self._grid.active) + 1) % len(shown)])
        self._grid.active.setFocus()

    def remove_calibration(self) -> None:
        series, frame = self._workspace.series, self._workspace.frame
        if series and frame:
            self._workspace.casebook.calibrate(series, frame, None)

    def delete_nodule(self) -> None:
        if nodule := self._workspace.casebook.nodule(self._workspace.nodule_id):
            self._workspace.casebook.remove_nodule(nodule.id)
            self._workspace.notify(f"{nodule.title} was deleted. Undo brings it back.")

    def _revert(self, revert: Callable[[], None], account: str) -> None:
        """One key press too many must not change another image, or another patient, unnoticed."""
        changes, seen = self._changes, self._in_sight()
        revert()
        if self._changes != changes and self._in_sight() == seen:
            self._workspace.notify(f"{account}, on an image that is not the active one.", Level.WARNING)

    def _in_sight(self) -> object:
        casebook, series, frame = self._workspace.casebook, self._workspace.series, self._workspace.frame
        if series is None or frame is None:
            return None
        stored, exam = casebook.on_frame(frame.key), casebook.exam(series, frame)
        return stored.image, stored.marks, stored.answers, exam, casebook.nodules(exam.id)

    def _show(self, series: Series, index: int | None, beside: bool) -> None:
        if index is None:
            index = self._places.get(series, len(series) // 2 if series.kind is SeriesKind.VOLUME else 0)
        if series not in self._workspace.opened:
            self._opener.adopt(series)
        if beside:
            self._grid.show_beside(series, index)
        elif series is self._grid.active.series:
            self._grid.active.set_index(index)
        else:
            self._grid.show_series(series, index)

    def _replace(self, old: Series, new: Series | None) -> None:
        if new is None:
            self._grid.close_series(old)
        else:
            self._grid.replace_series(old, new)
        self._follow()

    def _opened_changed(self) -> None:
        self._grid.set_opened(self._workspace.opened)

    def _follow(self) -> None:
        workspace, active = self._workspace, self._grid.active
        series, frame = active.series, active.frame
        if (nodule := workspace.casebook.nodule(workspace.nodule_id)) and not self._holds(
            series, frame, nodule
        ):
            workspace.select(None)
        if series and frame:
            self._places[series] = frame.index
        if (left := workspace.series) and left is not series:
            workspace.withdrawn.emit("\n".join(left.notes))
        workspace.activate(series, frame)
        if series and series.notes and series not in self._noted:
            self._noted.add(series)
            workspace.notify("\n".join(series.notes), Level.WARNING)

    def _holds(self, series: Series | None, frame: Frame | None, nodule: Nodule) -> bool:
        """Whether what the active viewport is turning to belongs to the nodule's exam."""
        if series and frame:
            return nodule.exam_id == self._workspace.casebook.exam(series, frame).id
        before = self._workspace.series
        return bool(series and before and (series.patient, series.study) == (before.patient, before.study))

    def _select(self) -> None:
        if self._workspace.nodule_id != self._grid.selected_nodule:
            self._grid.select_nodule(self._workspace.nodule_id)

    def _findings_changed(self) -> None:
        self._changes += 1
        if self._workspace.casebook.nodule(self._workspace.nodule_id) is None:
            self._workspace.select(None)
        self._workspace.findings_changed.emit()

    def _leave(self) -> None:
        self._workspace.closing.disconnect(self._leave)
        self._workspace.casebook.remove_listener(self._findings_changed)
