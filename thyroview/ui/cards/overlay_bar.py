"""Switches for the overlays and the heatmap, and their opacity."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from thyroview.ui.widgets import label, row
from thyroview.ui.workspace import Workspace


class OverlayBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.overlays = QCheckBox("Overlays")
        self.overlays.setToolTip("Show or hide all overlays  (H)")
        self.heatmaps = QCheckBox("Heatmap")
        self.heatmaps.setToolTip("Where the model looked  (Shift+H)")
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setAccessibleName("Opacity of masks and heatmaps")
        self.opacity.setToolTip("Opacity of masks and heatmaps")
        self.opacity.setValue(round(workspace.grid.overlay_opacity * 100))
        self.setLayout(row(self.overlays, self.heatmaps, label("Opacity", "muted"), self.opacity, margin=10))
        for control in (self.overlays, self.heatmaps, self.opacity):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.overlays.clicked.connect(workspace.grid.set_overlays_visible)
        self.heatmaps.clicked.connect(workspace.grid.set_heatmaps_visible)
        self.opacity.valueChanged.connect(lambda percent: workspace.grid.set_overlay_opacity(percent / 100))
        workspace.grid.overlays_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.overlays.setChecked(self._workspace.grid.overlays_visible)
        self.heatmaps.setChecked(self._workspace.grid.heatmaps_visible)
