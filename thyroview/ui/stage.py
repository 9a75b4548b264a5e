"""Keeps the viewports and the workspace in step."""

from weakref import WeakSet

from PySide6.QtCore import QObject

from thyroview.imaging.series import Series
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

    def _show(self, series: Series, index: int, beside: bool) -> None:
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
        nodule = workspace.casebook.nodule(workspace.nodule_id)
        if series is None or (
            nodule and frame and nodule.exam_id != workspace.casebook.exam(series, frame).id
        ):
            workspace.select(None)
        workspace.activate(series, frame)
        if series and series.notes and series not in self._noted:
            self._noted.add(series)
            workspace.notify("\n".join(series.notes), Level.WARNING)

    def _select(self) -> None:
        if self._workspace.nodule_id != self._grid.selected_nodule:
            self._grid.select_nodule(self._workspace.nodule_id)

    def _findings_changed(self) -> None:
        if self._workspace.casebook.nodule(self._workspace.nodule_id) is None:
            self._workspace.select(None)
        self._workspace.findings_changed.emit()

    def _leave(self) -> None:
        self._workspace.closing.disconnect(self._leave)
        self._workspace.casebook.remove_listener(self._findings_changed)
