"""The user's ways to open and close series, and to say what a plain picture is."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtWidgets import QFileDialog, QMenu

from thyroview import __version__
from thyroview.findings.casefile import SUFFIX as CASE_SUFFIX
from thyroview.findings.image import Image
from thyroview.home import user_folder
from thyroview.imaging.formats import SUFFIXES
from thyroview.imaging.series import Series
from thyroview.ui.browser.opener import Opener
from thyroview.ui.commands import guarded
from thyroview.ui.preferences import WindowSettings, remember, remembered
from thyroview.ui.widgets import menu_text
from thyroview.ui.workspace import Workspace

PICTURE_MODALITIES = {"US": "&Ultrasound", "CT": "&CT"}
_RECENT_KEPT = 10


class Files(QObject):
    recent_changed = Signal(list)

    def __init__(self, workspace: Workspace, opener: Opener) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._opener = opener
        opener.opened.connect(self._add_recent)

    @property
    def recent(self) -> list[Path]:
        return [Path(path) for path in remembered(self._workspace, WindowSettings).recent]

    def open(self, paths: list[Path], modality: str | None = None) -> None:
        """Open images; a case file brings its records too. `modality` says what plain pictures are."""
        for path in paths:
            if path.suffix.lower() == CASE_SUFFIX:
                from thyroview.ui.record.store_actions import import_case_file

                guarded(self._workspace, partial(import_case_file, self._workspace, path))
        self._opener.open(paths, modality)

    def choose_files(self) -> None:
        # All files come first: DICOM from a CD or a PACS often has no extension.
        kinds = f"All files (*);;Images ({' '.join(f'*{suffix}' for suffix in (*SUFFIXES, CASE_SUFFIX))})"
        paths, _ = QFileDialog.getOpenFileNames(self._workspace.window, "Open files", self._start(), kinds)
        if paths:
            self._workspace.open(map(Path, paths))

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._workspace.window, "Open a folder", self._start()):
            self._workspace.open([Path(folder)])

    def open_demo(self) -> None:
        self._opener.open_made(_demo_ultrasound)
        self._opener.open_made(_demo_ct, show=False)

    def fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        recent = self.recent
        for path in recent:
            menu.addAction(menu_text(str(path)), partial(self._workspace.open, [path]))
        menu.addSeparator()
        menu.addAction("&Clear the list", partial(self._set_recent, [])).setEnabled(bool(recent))

    def close_study(self, series: Series | None = None) -> None:
        """Close the study of `series`, by default the active one's."""
        if chosen := series or self._workspace.series:
            study = [
                s for s in self._workspace.opened if (s.patient, s.study) == (chosen.patient, chosen.study)
            ]
            self.close(study)

    def close_all(self) -> None:
        self._opener.cancel()
        self.close(self._workspace.opened)

    def close(self, closing: list[Series]) -> None:
        self._opener.replace(dict.fromkeys(closing))
        if not self._workspace.opened:  # or Ctrl+Z in the next exam could take back work on this patient
            self._workspace.casebook.clear_history()

    def set_modality(self, modality: str, series: Series | None = None) -> None:
        chosen, casebook = series or self._workspace.series, self._workspace.casebook
        if chosen is None or chosen.modality == modality:
            return
        if not chosen.is_plain_picture:
            self._workspace.notify(f"This file states its own modality: {chosen.modality}.")
            return
        with casebook.edit("Set modality", keep=lambda _: None) as step:
            for proposal in casebook.proposals(chosen):  # They answered another question.
                step.delete(proposal)
            for image in casebook.images(chosen).values():
                step.put(replace(casebook.current(Image, image.id), modality=modality))
        self._opener.replace({chosen: chosen.with_modality(modality)})

    def show_menu(self, series: Series, position: QPoint) -> None:
        menu = QMenu(self._workspace.window)
        menu.addAction("Show &beside the active series", partial(self._workspace.show, series, beside=True))
        for modality, name in PICTURE_MODALITIES.items() if series.is_plain_picture else ():
            action = menu.addAction(
                f"These pictures are {name}", partial(self.set_modality, modality, series)
            )
            action.setCheckable(True)
            action.setChecked(series.modality == modality)
        menu.addSeparator()
        menu.addAction("Close s&eries", partial(self.close, [series]))
        menu.addAction("Close &study", partial(self.close_study, series))
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(position)

    def _start(self) -> str:
        return next((str(path.parent) for path in self.recent), "")

    def _add_recent(self, paths: list[Path]) -> None:
        # What lies in the user's folder, such as a study from the PACS, is only there for now.
        lasting = [path.absolute() for path in paths if not path.is_relative_to(user_folder())]
        self._set_recent([*lasting, *self.recent])

    def _set_recent(self, paths: list[Path]) -> None:
        kept = list(dict.fromkeys(paths))[:_RECENT_KEPT]
        remember(self._workspace, WindowSettings, recent=tuple(map(str, kept)))
        self.recent_changed.emit(kept)


def _demo_ultrasound() -> list[Path]:
    from thyroview.simulation.ultrasound_demo import write_demo_study

    return [_written_once("ultrasound", write_demo_study)]


def _demo_ct() -> list[Path]:
    from thyroview.simulation.ct.demo import write_demo_ct

    return [_written_once("ct", write_demo_ct)]


def _written_once(name: str, write: Callable[[Path], object]) -> Path:
    """Return the folder of one part of the demo, which is there whole or not at all."""
    folder = user_folder() / "demo" / f"{name}-{__version__}"
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            write(Path(scratch, name))
            if not folder.is_dir():  # Another window may have been quicker.
                Path(scratch, name).rename(folder)
    return folder
