"""What the window shows while nothing is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from thyroview.ui.browser.files import Files
from thyroview.ui.theme import icon
from thyroview.ui.widgets import button, clear, column, label, menu_text, row, tooltip

_RECENT_SHOWN = 5


class Welcome(QWidget):
    def __init__(self, files: Files) -> None:
        super().__init__()
        self._files = files
        self.setObjectName("welcome")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        logo = label()
        logo.setPixmap(icon("thyroview").pixmap(72))
        lines = (
            logo,
            label("Open a thyroid study", "title"),
            label("Drop files or a folder here, or choose them below."),
            label("DICOM, DICOMDIR, ZIP, NIfTI, NRRD, video clips and ordinary pictures", "muted"),
        )
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(
            None,
            button("Open folder…", files.choose_folder, "primary"),
            button("Open files…", files.choose_files),
            button("Try the simulated demo", files.open_demo),
            None,
            margin=14,
        )
        self._recent = column(spacing=2)
        self.setLayout(column(None, *lines, buttons, row(None, self._recent, None), None, spacing=8))
        files.recent_changed.connect(self._list_recent)
        self._list_recent(files.recent)

    def _list_recent(self, paths: list[Path]) -> None:
        clear(self._recent)
        if paths:
            self._recent.addWidget(label("RECENT", "caption"))
        for path in paths[:_RECENT_SHOWN]:
            name = self.fontMetrics().elidedText(str(path), Qt.TextElideMode.ElideLeft, 400)
            link = button(menu_text(name), partial(self._files.open, [path]), "link")
            link.setToolTip(tooltip(str(path)))
            self._recent.addWidget(link)
