"""What every part of the window shares: what is open, what is active, and where to add to the window."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from thyroview.findings.casebook import Casebook
    from thyroview.imaging.frame import Frame
    from thyroview.imaging.series import Series
    from thyroview.ui.viewport.grid import ViewportGrid


class Menu(Enum):
    """The menus, in the order of the menu bar."""

    FILE = "&File"
    EDIT = "&Edit"
    VIEW = "&View"
    TOOLS = "&Tools"
    NODULE = "&Nodule"
    ANALYSIS = "&Analysis"
    EXPORT = "E&xport"
    PACS = "&PACS"
    RESEARCH = "&Research"
    HELP = "&Help"


class Level(Enum):
    """How a notice is shown: information fades, the others stay until dismissed."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class Needs(Enum):
    """What must be active for a command to be enabled."""

    NOTHING = "nothing"
    SERIES = "series"
    FRAME = "frame"
    NODULE = "nodule"


@dataclass(frozen=True)
class Command:
    """A menu entry. A `ThyroViewError` or `OSError` that `run` raises is shown as a notice."""

    menu: Menu
    text: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    needs: Needs = Needs.NOTHING
    group: str = ""
    """Entries of one group stand together, between separators."""
    submenu: str = ""
    icon: str = ""
    toolbar: str = ""
    """The label of its toolbar button, if it has one."""
    hint: str = ""
    checked: Callable[[], bool] | None = None
    repeats: bool = False
    """Whether holding its key runs it again and again."""


@dataclass(frozen=True)
class CardSection:
    """A folding section of the selected nodule's card; `build` takes the nodule's id when first unfolded.

    The widget lives until another nodule is selected, and keeps itself current from `findings_changed`.
    """

    title: str
    build: Callable[[str], QWidget]
    unfolded: bool = False


@dataclass(frozen=True)
class Page:
    """A tab of the settings dialog or of the right-hand panel, built when first shown."""

    title: str
    build: Callable[[], QWidget]


class Workspace(QObject):
    """The window's state. Use it from the window's thread only.

    Connect its signals to methods of a widget, not to lambdas, so that they end with the widget.
    """

    opened_changed = Signal()
    """The list of open series changed."""
    active_changed = Signal()
    """Another series or frame is active."""
    selection_changed = Signal()
    findings_changed = Signal()
    """The casebook changed: an edit, an undo or a stored answer."""

    closing = Signal()
    """The window is closing: end threads and processes."""

    open_requested = Signal(list)
    close_requested = Signal(list)
    show_requested = Signal(object, object, bool)
    noticed = Signal(str, Level, str)
    withdrawn = Signal(str)
    """The notice with this text no longer applies."""
    command_added = Signal(Command)
    side_page_added = Signal(Page)

    grid: ViewportGrid

    def __init__(self, window: QWidget, casebook: Casebook) -> None:
        super().__init__(window)
        self.window = window
        self.casebook = casebook
        self.opened: list[Series] = []
        self.series: Series | None = None
        self.frame: Frame | None = None
        """The active viewport's frame, with any manual calibration applied."""
        self.nodule_id: str | None = None
        self.previews: set[Series] = set()
        """First files that stand in for their series while the rest is read."""
        self.card_sections: list[CardSection] = []
        self.settings_pages: list[Page] = []

    def open(self, paths: Iterable[Path]) -> None:
        """Add files or folders to the series list, in the background, and show the first image."""
        self.open_requested.emit(list(paths))

    def close(self, closing: Iterable[Series]) -> None:
        self.close_requested.emit(list(closing))

    def show(self, series: Series, index: int | None = None, *, beside: bool = False) -> None:
        """Show a frame in the active viewport, or in a second one next to it. By default, the last one seen."""
        self.show_requested.emit(series, index, beside)

    def locate(self, frame_key: str) -> tuple[Series, int] | None:
        """Return the open series that holds a frame, the active one first, and the frame's index."""
        for series in filter(None, (self.series, *self.opened)):
            if (index := series.index_of(frame_key)) is not None:
                return series, index
        return None

    def activate(self, series: Series | None, frame: Frame | None) -> None:
        """Record what the active viewport shows."""
        if series is not self.series or frame is not self.frame:
            self.series, self.frame = series, frame
            self.active_changed.emit()

    def select(self, nodule_id: str | None) -> None:
        if nodule_id != self.nodule_id:
            self.nodule_id = nodule_id
            self.selection_changed.emit()

    def notify(self, text: str, level: Level = Level.INFO, details: str = "") -> None:
        """Show plain text above the viewports, without blocking; `details` is one click away."""
        self.noticed.emit(text, level, details)

    def add_command(self, command: Command) -> None:
        self.command_added.emit(command)

    def add_card_section(self, section: CardSection) -> None:
        self.card_sections.append(section)

    def add_side_page(self, page: Page) -> None:
        """Add a tab beside the nodule cards, for what belongs to the study and not to one nodule."""
        self.side_page_added.emit(page)

    def add_settings_page(self, page: Page) -> None:
        """Add a tab to the settings dialog. The page saves each change itself."""
        self.settings_pages.append(page)
