"""The overlays' opacity, and the heatmap's legend."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from thyroview.render.colours import heat_colours
from thyroview.render.images import to_qimage
from thyroview.ui.widgets import column, label, row, tooltip
from thyroview.ui.workspace import Workspace


class OverlayBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.overlays = QCheckBox("Overlays (H)")
        self.heatmaps = QCheckBox("Heatmap")
        self.opacity = QSlider(Qt.Orientation.Horizontal, maximum=100, singleStep=5)
        self.opacity.setAccessibleName("Opacity of masks and heatmaps")
        self.opacity.setToolTip("Opacity of masks and heatmaps")
        self.opacity.setValue(round(workspace.grid.overlay_opacity * 100))
        ramp = label()
        ramp.setPixmap(QPixmap.fromImage(to_qimage(heat_colours(np.linspace(0, 1, 64)[None]))))
        ramp.setScaledContents(True)
        ramp.setFixedHeight(6)
        ramp.setToolTip(tooltip("How much each place weighed on the score. It is not the nodule’s border."))
        legend = row(self.heatmaps, label("weak", "muted"))
        legend.addWidget(ramp, 1)
        legend.addWidget(label("strong", "muted"))
        self.setLayout(column(row(self.overlays, label("opacity", "muted"), self.opacity), legend, margin=10))
        for control in (self.overlays, self.heatmaps, self.opacity):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heatmaps.setMinimumWidth(112)
        self.overlays.setMinimumWidth(112)
        self.overlays.clicked.connect(workspace.grid.set_overlays_visible)
        self.heatmaps.clicked.connect(workspace.grid.set_heatmaps_visible)
        self.opacity.valueChanged.connect(lambda percent: workspace.grid.set_overlay_opacity(percent / 100))
        workspace.grid.overlays_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.overlays.setChecked(self._workspace.grid.overlays_visible)
        self.heatmaps.setChecked(self._workspace.grid.heatmaps_visible)
