"""The last look before a picture leaves: what is blanked on the left, the result on the right."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QRadioButton, QWidget

from thyroview.errors import ThyroViewError
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.figure import Tile, board_figure
from thyroview.export.files import write_file
from thyroview.export.screenshot import Retouch, Style, compose, encode_picture, retouched
from thyroview.export.video import write_video
from thyroview.geometry import Box
from thyroview.render.images import to_qimage
from thyroview.render.scene import Picture, Scene
from thyroview.ui.exports.blanking import BlankingEditor
from thyroview.ui.exports.waiting import with_progress
from thyroview.ui.picture_view import PictureView
from thyroview.ui.record.dialogs import ask_save_path
from thyroview.ui.widgets import button, column, fit_to_screen, label, row

_SCALES = (1, 2, 3)
_KINDS = {"PNG (*.png)": ".png", "JPEG (*.jpg *.jpeg)": ".jpg"}
_ADVICE = "Check that no name, number or date is left."


class ScreenshotDialog(QDialog):
    """After it is accepted, `outcome` says where the picture went."""

    title, file_stem = "Screenshot", "thyroid"

    def __init__(
        self, parent: QWidget, tiles: Sequence[Tile], style: Style, to_clipboard: bool = False
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.title)
        self._tiles, self._base_style = tiles, style
        self._retouches: list[tuple[int, Retouch]] = []
        self.outcome = ""
        self.editor, self.preview = BlankingEditor(), PictureView()
        self.blank, self.restore = QRadioButton("&Blanks more"), QRadioButton("&Restores")
        self.blank.setChecked(True)
        self.notes = QCheckBox("Include my text &notes")
        self.scale, self.which = QComboBox(), QComboBox()
        self.scale.addItems([f"{scale}×" for scale in _SCALES])
        self.which.addItems([f"{number}: {tile.title}" for number, tile in enumerate(tiles, 1)])
        self.size_label, self.status = label(role="muted", wrap=False), label(_ADVICE, "muted")
        self.undo = button("Undo", self._undo)
        self.copy = button("&Copy", lambda: self._finish(self._copy), "primary" if to_clipboard else "")
        self.save = button("&Save…", lambda: self._finish(self._save), "" if to_clipboard else "primary")
        self._lay_out()
        (self.copy if to_clipboard else self.save).setDefault(True)
        self.which.setVisible(len(tiles) > 1)
        self.editor.dragged.connect(self._retouch)
        for signal in (self.scale.currentIndexChanged, self.which.currentIndexChanged, self.notes.toggled):
            signal.connect(self._refresh)
        QShortcut(QKeySequence.StandardKey.Undo, self).activated.connect(self._undo)
        self._refresh()

    @property
    def picture_style(self) -> Style:
        return replace(
            self._base_style, scale=_SCALES[self.scale.currentIndex()], notes=self.notes.isChecked()
        )

    def picture(self) -> NDArray[np.uint8]:
        tile = self._retouched(0)
        return compose(tile.annotated, self.picture_style, tile.keep)

    def _lay_out(self) -> None:
        tools = row(
            label("Dragging a box", wrap=False), self.blank, self.restore, None, self.undo, spacing=10
        )
        left = column(row(label("Tinted parts are blanked", "heading"), self.which), self.editor, tools)
        sizes = row(self.notes, None, self.size_label, self.scale, spacing=10)
        right = column(label("What is shared", "heading"), self.preview, sizes)
        halves = row(left, right, spacing=14)
        buttons = row(self.status, button("Cancel", self.reject), self.copy, self.save)
        for layout, index in ((left, 1), (right, 1), (halves, 0), (halves, 1), (buttons, 0)):
            layout.setStretch(index, 1)
        self.setLayout(column(halves, buttons, spacing=12, margin=14))
        fit_to_screen(self, 1280, 660)

    def _retouched(self, place: int) -> Tile:
        tile = self._tiles[place]
        return replace(tile, keep=retouched(tile.keep, [each for on, each in self._retouches if on == place]))

    def _retouch(self, box: Box) -> None:
        self._retouches.append((self.which.currentIndex(), Retouch(box, self.restore.isChecked())))
        self._refresh()

    def _undo(self) -> None:
        del self._retouches[-1:]
        self._refresh()

    def _refresh(self) -> None:
        tile = self._retouched(self.which.currentIndex())
        self.editor.show_mask(tile.annotated, tile.keep)
        self.undo.setEnabled(bool(self._retouches))
        try:
            picture = self.picture()
        except ThyroViewError as error:
            self.status.setText(str(error))
            return
        self.preview.show_scene(Scene(Picture(picture)))
        self.size_label.setText(f"{picture.shape[1]} × {picture.shape[0]} pixels")
        risky = self.notes.isChecked() or any(each.restore for _, each in self._retouches)
        self.status.setText(f"Restored parts and notes go out as they are. {_ADVICE}" if risky else _ADVICE)

    def _finish(self, deliver: Callable[[], str]) -> None:
        try:
            self.outcome = deliver()
        except ThyroViewError as error:
            self.status.setText(str(error))
        if self.outcome:
            self.accept()

    def _copy(self) -> str:
        QGuiApplication.clipboard().setImage(to_qimage(self.picture()))
        return "The picture is on the clipboard."

    def _save(self) -> str:
        chosen, kind = QFileDialog.getSaveFileName(
            self, "Save picture", f"{self.file_stem}.png", ";;".join(_KINDS)
        )
        if not chosen:
            return ""
        asked = chosen.lower().endswith((".png", ".jpg", ".jpeg"))  # only then was replacing confirmed
        path = Path(chosen if asked else chosen + _KINDS.get(kind, ".png"))
        return f"Saved {write_file(path, encode_picture(self.picture(), path.suffix), replace=asked)}."


class FigureDialog(ScreenshotDialog):
    title, file_stem = "Tumour-board figure", "figure"

    def picture(self) -> NDArray[np.uint8]:
        return board_figure([self._retouched(place) for place in range(len(self._tiles))], self.picture_style)

    def _lay_out(self) -> None:
        super()._lay_out()
        self.scale.hide()


class VideoDialog(ScreenshotDialog):
    title = "Annotated video: your boxes apply to every frame"

    def __init__(self, parent: QWidget, annotated: AnnotatedSeries, shown: Tile, style: Style) -> None:
        super().__init__(parent, [shown], style)
        self._annotated = annotated
        self.copy.hide()

    def _save(self) -> str:
        if not (chosen := ask_save_path(self, "Save video", f"{self.file_stem}.mp4", "MPEG-4 video")):
            return ""
        (path, asked), style, retouches = chosen, self.picture_style, [each for _, each in self._retouches]
        saved = with_progress(
            self,
            "Removing text from every frame…",
            lambda progress: write_video(self._annotated, path, style, progress, retouches, asked),
        )
        return f"Saved {saved}."
