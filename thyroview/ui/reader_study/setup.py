"""Runs `thyroview study prepare`. In a process of its own, a plugin that fails takes nothing else with it."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from thyroview.ui.analysis.library import Library, read_library
from thyroview.ui.background import Background
from thyroview.ui.command_run import CommandRun, Step
from thyroview.ui.training.order import STORE
from thyroview.ui.widgets import button, column, fit_to_screen, label, row


class SetupDialog(QDialog):
    prepared = Signal(Path)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._run = CommandRun(self)
        self._background = Background(self, "models")
        self.model = QComboBox()
        self.data = QLineEdit(
            placeholderText="Folders named by class, a label table, or any data that trains"
        )
        self.classes = QLineEdit(
            placeholderText="Only if they differ from the model’s: benign=adenoma; malignant=carcinoma"
        )
        self.out = QLineEdit(placeholderText="A new folder")
        self.count = QSpinBox(maximum=100_000)
        self.count.setSpecialValueText("One for each patient")
        self.balanced = QCheckBox("As many of one class as of the other")
        self.log = QPlainTextEdit(
            readOnly=True, placeholderText="Cases that the model was trained on are left out."
        )
        self.bar, self.problem = QProgressBar(), label(role="error")
        self.bar.hide()
        self.start, self.leave = button("Prepare", self._prepare, "primary"), button("Cancel", self.reject)
        sources = (
            button("Folder…", lambda: self._browse(self.data)),
            button("Table…", self._browse_table),
            button("My cases", lambda: self.data.setText(STORE)),
        )
        self._form = QWidget()
        form = QFormLayout(self._form, horizontalSpacing=14)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Model", self.model)
        form.addRow("Labelled cases", row(self.data, *sources))
        form.addRow("Classes", self.classes)
        form.addRow("Number", row(self.count, self.balanced, None, spacing=12))
        form.addRow("Study folder", row(self.out, button("Choose…", lambda: self._browse(self.out))))
        buttons = row(None, self.start, self.leave, spacing=8)
        self.setLayout(column(self._form, self.log, self.bar, self.problem, buttons, spacing=8, margin=14))
        self.setWindowTitle("New reader study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fit_to_screen(self, 760, 460)
        self._run.said.connect(self.log.appendPlainText)
        self._run.stepped.connect(self._step)
        self._run.ended.connect(self._end)
        self._background.submit(read_library, self._list_models)

    def done(self, result: int) -> None:
        self._background.close()
        if self._run.running:
            self._run.stop()
        super().done(result)

    def _list_models(self, library: Library) -> None:
        for offer in sorted(library.offers, key=lambda offer: not offer.automatic):
            for model in offer.models:
                title = f"{model.card.name} ({' or '.join(model.card.classes)})"
                self.model.addItem(title, [offer.name, f"--model={model.folder}"])

    def _prepare(self) -> None:
        data, out = self.data.text().strip(), self.out.text().strip()
        if not (self.model.count() and data and out):
            self.problem.setText("Choose a model, the labelled cases and a folder for the study.")
            return
        words = ["study", "prepare", *self.model.currentData(), f"--out={out}"]
        words += [f"--class={each.strip()}" for each in self.classes.text().split(";") if each.strip()]
        words += [f"--cases={self.count.value()}"] if self.count.value() else []
        words += ["--balanced"] if self.balanced.isChecked() else []
        self.log.clear()
        self.problem.setText("")
        self.bar.setRange(0, 0)
        self._set_busy(True)
        self._run.start([*words, "--", data])

    def _set_busy(self, busy: bool) -> None:
        self._form.setEnabled(not busy)
        self.start.setEnabled(not busy)
        self.bar.setVisible(busy)

    def _step(self, step: Step) -> None:
        self.bar.setRange(0, step.total)
        self.bar.setValue(step.done)

    def _end(self, complete: bool) -> None:
        self._set_busy(False)
        if complete:
            self.start.hide()
            self.leave.setText("Done")
            self.prepared.emit(Path(self.out.text().strip()))
        else:
            last = self.log.toPlainText().rpartition("\n")[2].removeprefix("thyroview: ")
            self.problem.setText(f"The study was not made. {last}")

    def _browse(self, field: QLineEdit) -> None:
        field.setText(QFileDialog.getExistingDirectory(self, "Choose a folder") or field.text())

    def _browse_table(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Choose a label table", "", "Tables (*.csv *.tsv *.txt *.xlsx)"
        )
        self.data.setText(path or self.data.text())
