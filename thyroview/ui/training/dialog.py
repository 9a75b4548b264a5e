"""Runs `thyroview train`, shows its progress, and installs the model."""

import sys
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from PySide6.QtWidgets import QDialog, QMessageBox, QPlainTextEdit, QProgressBar

from thyroview.analysis.card import CARD_FILE
from thyroview.analysis.discovery import InstalledModel, install_model
from thyroview.errors import ThyroViewError
from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.analysis.model_card import show_model_card
from thyroview.ui.command_run import CommandRun, Step
from thyroview.ui.preferences import remember, remembered
from thyroview.ui.training.form import OrderForm
from thyroview.ui.training.order import Order
from thyroview.ui.widgets import button, column, fit_to_screen, label, restyle, row
from thyroview.ui.workspace import Level, Workspace


@dataclass(frozen=True)
class TrainingSettings:
    """The last order is kept, so that a run can be resumed after the window was closed."""

    section: ClassVar[str] = "training"
    order: Order = field(default_factory=Order)


def missing_extra() -> str:
    """Say how to get what training needs, or nothing if it is there."""
    if find_spec("tensorflow"):
        return ""
    where = "This build lacks it. Install Python, and in" if getattr(sys, "frozen", False) else "In"
    return (
        f'The full recipes need the train extra. {where} a clone of ThyroView run: pip install ".[train]". '
        "Refitting the shipped model works without it."
    )


class TrainingDialog(QDialog):
    """Closing it leaves the run going; the window says when that ends."""

    def __init__(self, workspace: Workspace, analyst: Analyst) -> None:
        super().__init__(workspace.window)
        self._workspace, self._analyst = workspace, analyst
        self._order = remembered(workspace, TrainingSettings).order
        self._last_line = ""
        self._stopped = False
        self.installed: InstalledModel | None = None
        self.run = CommandRun(self)
        self.form = OrderForm(self._order)
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=2000)
        self.log.setMinimumHeight(44)
        self.log.setPlaceholderText(
            "What was found and what was left out is listed here before training starts."
        )
        self.bar = QProgressBar()
        self.state = label(missing_extra(), "warning")
        self.start = button("Train", self._start, "primary")
        self.stop = button("Stop", self._stop)
        self.use = button("Use this model", self._use)
        self._card = button("Model card", self._show_card, "link")
        buttons = row(
            self.use, self._card, None, self.start, self.stop, button("Close", self.reject), spacing=8
        )
        self.setLayout(column(self.form, self.log, self.bar, self.state, buttons, spacing=8, margin=14))
        self.setWindowTitle("Train a model")
        fit_to_screen(self, 760, 620)
        self.form.changed.connect(self._enable)
        self.run.said.connect(self._log)
        self.run.stepped.connect(self._step)
        self.run.ended.connect(self._end)
        analyst.library_changed.connect(self._list_recipes)
        self._list_recipes()
        self._enable()

    def present(self, recipe: str = "") -> None:
        if recipe and not self.run.running:
            self.form.choose(recipe)
        self.show()
        self.raise_()
        self.activateWindow()

    def may_quit(self) -> bool:
        question = "A model is being trained. Stop it and quit? It can be resumed later."
        if self.run.running:
            if (
                QMessageBox.question(self._workspace.window, "ThyroView", question)
                != QMessageBox.StandardButton.Yes
            ):
                return False
            self._stop()
        self.close()
        return True

    def _list_recipes(self) -> None:
        if self._analyst.library:
            self.form.list_recipes(self._analyst.library)

    def _enable(self) -> None:
        running, out = self.run.running, self.form.folder
        resumable = str(out) == self._order.out and out.is_dir() and not (out / CARD_FILE).is_file()
        self.form.setEnabled(not running)
        self.start.setText("Resume" if resumable else "Train")
        self.start.setEnabled(not running and bool(self.form.start_from.currentData() or not missing_extra()))
        self.stop.setEnabled(running)
        self.bar.setVisible(running)
        for control in (self.use, self._card):
            control.setVisible(self.installed is not None)

    def _tell(self, text: str, role: str = "") -> None:
        self.state.setText(text)
        restyle(self.state, "role", role)

    def _start(self) -> None:
        try:
            self._order = self.form.order()
        except ThyroViewError as error:
            self._tell(str(error), "error")
            return
        remember(self._workspace, TrainingSettings, order=self._order)
        self.installed, self._stopped, self._last_line = None, False, ""
        self.log.clear()
        self.bar.setRange(0, 0)
        self._tell("Reading the cases…")
        self.run.start(self._order.arguments)
        self._enable()

    def _stop(self) -> None:
        self._stopped = True
        self.run.stop()

    def _log(self, line: str) -> None:
        self._last_line = line
        self.log.appendPlainText(line)

    def _step(self, step: Step) -> None:
        finished = step.done >= step.total
        self.bar.setRange(0, 0 if finished else step.total)
        self.bar.setValue(step.done)
        left = f", {step.left} left in this stage" if step.left else ""
        self._tell(f"{step.name}: {'done' if finished else f'{step.done:,} of {step.total:,}{left}'}")

    def _end(self, complete: bool) -> None:
        if self._stopped:
            self._tell("Stopped. With the same settings it carries on from the last whole epoch.")
        else:
            try:
                if not complete:
                    raise ThyroViewError(
                        self._last_line.removeprefix("thyroview: ") or "it ended without a word"
                    )
                self.installed = install_model(Path(self._order.out))
            except (ThyroViewError, OSError) as error:
                self._tell(f"Training failed: {error}", "error")
            else:
                self._analyst.read_library()
                self._tell(
                    f"{self.installed.card.name} is trained and installed. Read its card before you use it."
                )
                self.use.setEnabled(True)
        self._enable()
        if not self.isVisible() and not self._stopped:
            self._workspace.notify(self.state.text(), Level.WARNING if self.installed else Level.ERROR)

    def _use(self) -> None:
        if self.installed:
            card = self.installed.card
            self._analyst.choose_model(card.plugin, str(self.installed.folder))
            self._tell(f"{card.plugin} now uses {card.name}. Settings, Models changes that back.")
            self.use.setEnabled(False)

    def _show_card(self) -> None:
        if self.installed:
            show_model_card(self, self.installed.card.stamp(), self.installed.card)
