"""The status bar: position and value, progress, calibration, device, and the research notice."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QWidget

from thyroview.render.scene import NOTICE
from thyroview.ui.analysis.requests import Requests
from thyroview.ui.browser.opener import Opener
from thyroview.ui.widgets import button, label, restyle, row, tooltip
from thyroview.ui.workspace import Level, Workspace

_QUICK_MS = 300


class Activity(QWidget):
    """Progress and Cancel, which appear only once the work has proved slow."""

    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.title = label(wrap=False)
        self.title.setMinimumWidth(1)
        self.bar = QProgressBar()
        self.bar.setFixedWidth(90)
        self.cancel = button("Cancel", cancel, "link")
        self.setLayout(row(self.title, self.bar, self.cancel))
        self._slow = QTimer(self, singleShot=True, interval=_QUICK_MS)
        self._slow.timeout.connect(self.show)
        self.hide()

    def report(self, title: str, done: int, total: int) -> None:
        self.title.setText(title)
        self.bar.setMaximum(1000 if total else 0)
        self.bar.setValue(1000 * min(done, total) // max(total, 1))
        if not self._slow.isActive():
            self._slow.start()

    def end(self) -> None:
        self._slow.stop()
        self.hide()


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace, opener: Opener, requests: Requests) -> None:
        super().__init__()
        self._workspace = workspace
        self._requests = requests
        self._fallback = ""
        self.pointer = label(wrap=False)
        self.pointer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.opening = Activity(opener.cancel)
        self.analysing = Activity(requests.cancel_all)
        self.calibration = label(wrap=False)
        self.device = label(wrap=False)
        self.setSizeGripEnabled(False)
        self.setMinimumWidth(1)  # A busy moment must not widen the window past a small screen.
        self.calibration.setMinimumWidth(1)
        self.addPermanentWidget(self.pointer, 1)
        for widget in (
            self.opening,
            self.analysing,
            self.calibration,
            self.device,
            label(NOTICE, wrap=False),
        ):
            self.addPermanentWidget(widget)
        opener.progressed.connect(lambda done, total: self.opening.report("Opening", done, total))
        opener.idle.connect(self.opening.end)
        requests.changed.connect(self._show_tasks)
        requests.progressed.connect(self._show_tasks)
        requests.device_known.connect(self._show_device)
        workspace.active_changed.connect(self._show_calibration)
        workspace.grid.pointer_text.connect(self.pointer.setText)
        workspace.grid.tool_changed.connect(lambda: self.pointer.setText(workspace.grid.tool.hint))
        self._show_calibration()
        if opener.busy:
            self.opening.report("Opening", 0, 0)

    def _show_calibration(self) -> None:
        frame = self._workspace.frame
        text = "" if frame is None else str(frame.calibration)
        self.calibration.setText(text[:1].upper() + (text[1:] if len(text) <= 48 else text[1:47] + "…"))
        self.calibration.setToolTip(tooltip(text))

    def _show_tasks(self) -> None:
        if task := next(iter(self._requests.tasks.values()), None):
            self.analysing.report(task.title, task.done, task.total)
        else:
            self.analysing.end()

    def _show_device(self, device: str, fallback: str) -> None:
        self.device.setText(f"Models on {device}" + (" (GPU not used)" if fallback else ""))
        self.device.setToolTip(tooltip(fallback) if fallback else "")
        restyle(self.device, "role", "warning" if fallback else "")
        if fallback and fallback != self._fallback:
            self._fallback = fallback
            self._workspace.notify(fallback, Level.WARNING)
