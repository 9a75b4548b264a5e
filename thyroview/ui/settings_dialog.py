"""Settings. Each change is saved and takes effect at once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QFrame, QWidget

from thyroview.analysis.discovery import install_model, plugins_folder
from thyroview.analysis.preferences import Device
from thyroview.errors import ThyroViewError
from thyroview.ui.analysis.analyst import Analyst
from thyroview.ui.analysis.library import Offer
from thyroview.ui.analysis.model_card import show_model_card
from thyroview.ui.analysis.model_choice import ModelChoice
from thyroview.ui.pages import Pages
from thyroview.ui.preferences import WindowSettings, remember, remembered
from thyroview.ui.viewport.tools import NAVIGATION, Tool
from thyroview.ui.widgets import button, clear, column, label, restyle, row, scrolling, show_sheet
from thyroview.ui.workspace import Page, Workspace

T = TypeVar("T")
_DEVICES = {
    Device.AUTO: "Whichever is faster",
    Device.CPU: "Always the CPU",
    Device.GPU: "The GPU, if it works",
}


def show_settings(workspace: Workspace, analyst: Analyst, first: str = "") -> None:
    pages = Pages()
    own = (
        Page("General", partial(_general, workspace, analyst)),
        Page("Models", partial(ModelsPage, analyst)),
    )
    for page in (*own, *workspace.settings_pages):
        pages.add(page)
        if page.title == first:
            pages.setCurrentIndex(pages.count() - 1)
    show_sheet(workspace.window, "Settings", pages, 720, 600)


def _choice(names: Mapping[T, str], current: T, chosen: Callable[[T], object]) -> QComboBox:
    box, values = QComboBox(), list(names)
    box.addItems(list(names.values()))
    box.setCurrentIndex(values.index(current) if current in names else -1)
    box.currentIndexChanged.connect(lambda index: chosen(values[index]))
    return box


def _general(workspace: Workspace, analyst: Analyst) -> QWidget:
    def assign(name: str, tool: Tool) -> None:
        buttons = replace(remembered(workspace, WindowSettings).buttons, **{name: tool})
        workspace.grid.set_buttons(buttons)
        remember(workspace, WindowSettings, buttons=buttons)

    buttons = remembered(workspace, WindowSettings).buttons
    tools = {tool: tool.caption for tool in NAVIGATION}
    propose = QCheckBox("Propose nodules as soon as an ultrasound image or cine is shown")
    propose.setChecked(analyst.proposing)
    propose.toggled.connect(analyst.set_proposing)
    page = QWidget()
    form = QFormLayout(page, verticalSpacing=10, horizontalSpacing=16)
    form.addRow(label("ANALYSIS", "caption"))
    form.addRow("Run models on", _choice(_DEVICES, analyst.settings.device, analyst.choose_device))
    form.addRow(
        "",
        label("A GPU that fails, or disagrees with the CPU, is not used; the status bar says so.", "muted"),
    )
    form.addRow("", propose)
    form.addRow(label("MOUSE", "caption"))
    form.addRow("Left drag", label("The active tool", "muted"))
    form.addRow("Middle drag", _choice(tools, buttons.middle, partial(assign, "middle")))
    form.addRow("Right drag", _choice(tools, buttons.right, partial(assign, "right")))
    return page


class ModelsPage(QWidget):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self._analyst = analyst
        self._list = column(spacing=8)
        self.outcome = label(f"Your own plugins go in {plugins_folder()}", "muted")
        listed = QWidget()
        listed.setLayout(column(self._list, None))
        footer = row(button("Install a model folder…", self._choose), spacing=12)
        footer.addWidget(self.outcome, 1)
        self.setLayout(column(scrolling(listed), footer, margin=8))
        analyst.library_changed.connect(self._relist)
        self._relist()
        analyst.read_library()

    def install(self, folder: Path) -> None:
        try:
            model = install_model(folder)
        except (ThyroViewError, OSError) as error:
            self.outcome.setText(str(error))
            restyle(self.outcome, "role", "error")
            return
        self.outcome.setText(f"Installed {model.card.name}. Choose it above to use it.")
        restyle(self.outcome, "role", "muted")
        self._analyst.read_library()

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Install a model folder"):
            self.install(Path(folder))

    def _relist(self) -> None:
        clear(self._list)
        if library := self._analyst.library:
            for offer in library.offers:
                self._list.addWidget(self._entry(offer))
            for broken in library.broken:
                self._list.addWidget(label(f"{broken.name} cannot be used: {broken.error}", "error"))

    def _entry(self, offer: Offer) -> QFrame:
        manifest, analyst = offer.manifest, self._analyst
        choice = ModelChoice(offer, analyst.model_for(offer.name), partial(analyst.choose_model, offer.name))
        models = row(spacing=12)
        models.addWidget(choice, 1)
        if offer.models:
            models.addWidget(button("Model card", partial(self._show_card, offer), "link"))
        runs = label(f"{', '.join(manifest.modalities)} · runs {manifest.runs}", "muted", wrap=False)
        about = [label(manifest.description, "muted")] if manifest.description else []
        entry = QFrame()
        entry.setProperty("role", "card")
        entry.setLayout(
            column(row(label(manifest.title, "heading", wrap=False), None, runs), *about, models, margin=10)
        )
        return entry

    def _show_card(self, offer: Offer) -> None:
        if card := offer.card(self._analyst.model_for(offer.name)):
            show_model_card(self, card.stamp(), card)
