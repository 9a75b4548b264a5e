"""Where a study is chosen, a reader signs in, and the results are asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout

from thyroview.errors import ThyroViewError
from thyroview.reader_study.sitting import Reading, Sitting, readings, same_name
from thyroview.reader_study.study import Study
from thyroview.ui.preferences import remember, remembered
from thyroview.ui.reader_study.outcome import show_results
from thyroview.ui.reader_study.reading import ReadingWindow
from thyroview.ui.reader_study.setup import SetupDialog
from thyroview.ui.widgets import button, column, label, row, rule
from thyroview.ui.workspace import Workspace

_GROUPS = ("Junior", "Senior")


@dataclass(frozen=True)
class StudySettings:
    section: ClassVar[str] = "reader-study"
    folder: str = ""


class Lobby(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.study: Study | None = None
        self.reading: ReadingWindow | None = None
        self._workspace = workspace
        self._readings: dict[str, Reading] = {}
        self._hidden: list[QDialog] = []
        self.about, self.progress, self.problem = label(), label(role="muted"), label(role="error")
        self.reader, self.group = QComboBox(editable=True), QComboBox(editable=True)
        self.reader.setCompleter(None)  # type: ignore[arg-type]  # or "Ann" would become "Anna", and go on with her cases
        self.reader.currentTextChanged.connect(self._recognise)
        self.start = button("Start reading", self._read, "primary")
        self.results = button("Results…", self._show_results)
        form = QFormLayout(horizontalSpacing=14)
        form.addRow("Reader", self.reader)
        form.addRow("Experience", self.group)
        choose = row(button("Open a study…", self._browse), button("New study…", self._set_up), None)
        act = row(self.results, None, self.start, button("Close", self.reject), spacing=8)
        self.setLayout(
            column(
                self.about,
                choose,
                rule(),
                form,
                self.progress,
                self.problem,
                None,
                act,
                spacing=10,
                margin=14,
            )
        )
        self.setWindowTitle("Reader study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        last = remembered(workspace, StudySettings).folder
        self.load(Path(last) if last and Path(last).is_dir() else None)

    def load(self, folder: Path | None) -> None:
        self.problem.setText("")
        self.study, self._readings = None, {}
        try:
            if folder:
                study = Study.open(folder)
                self._readings = {same_name(each.reader): each for each in readings(study).values()}
                self.study = study
                remember(self._workspace, StudySettings, folder=str(folder.absolute()))
        except ThyroViewError as error:
            self.problem.setText(str(error))
        self._describe()

    def _describe(self) -> None:
        known = self._readings.values()
        if study := self.study:
            classes = " or ".join(study.design.model.classes)
            self.about.setText(
                f"{study.folder.name}: {study.design.count} cases, {classes}, helped by {study.design.model.name}."
            )
        else:
            self.about.setText(
                "Readers answer each blinded case on their own, then again with a model’s score and heatmap."
            )
        self.progress.setText(
            "\n".join(
                f"{each.reader} ({each.group}): {each.cases_done} of {len(each.order)}" for each in known
            )
        )
        groups = {same_name(name): name for name in (*_GROUPS, *(each.group for each in known))}
        for box, names in (
            (self.group, groups.values()),
            (self.reader, [each.reader for each in known if not each.finished]),
        ):
            box.clear()
            box.addItems(list(names))
            box.setCurrentIndex(-1)  # so that nobody goes on under another's name or group by default
        self.reader.setEnabled(self.study is not None)
        self.results.setEnabled(any(each.finished for each in known))
        self._recognise()

    def _recognise(self) -> None:
        earlier = self._readings.get(same_name(self.reader.currentText()))
        if earlier:
            self.group.setCurrentText(earlier.group)
        elif not self.group.isEnabled():  # "Ann" was typed on the way to "Anna"
            self.group.setCurrentText("")
        self.group.setEnabled(self.study is not None and earlier is None)
        self.start.setText("Carry on" if earlier else "Start reading")
        self.start.setEnabled(self.study is not None and not (earlier and earlier.finished))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Open a study’s folder"):
            self.load(Path(folder))

    def _set_up(self) -> None:
        dialog = SetupDialog(self)
        dialog.prepared.connect(self.load)
        dialog.open()

    def _read(self) -> None:
        assert self.study
        try:
            self.reading = ReadingWindow(
                Sitting(self.study, self.reader.currentText(), self.group.currentText())
            )
        except ThyroViewError as error:
            self.problem.setText(str(error))
            return
        self.reading.leaving.connect(self._come_back)
        self.reading.showFullScreen()
        # The viewer and its dialogs may show the very patients of the study, by name.
        self.hide()
        viewer = self._workspace.window
        self._hidden = [dialog for dialog in viewer.findChildren(QDialog) if dialog.isVisible()]
        for window in (viewer, *self._hidden):
            window.hide()

    def _come_back(self) -> None:
        self._workspace.window.show()
        for dialog in self._workspace.window.findChildren(QDialog):
            if dialog in self._hidden:  # one may have closed itself meanwhile
                dialog.show()
        self.load(self.study.folder if self.study else None)
        self.open()

    def _show_results(self) -> None:
        assert self.study
        try:
            show_results(self, self.study)
        except ThyroViewError as error:
            self.problem.setText(str(error))
