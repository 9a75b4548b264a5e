"""The strip that runs one exchange with an archive off the window's thread, and says how it went."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from thyroview.errors import ThyroViewError
from thyroview.pacs.client import Client
from thyroview.pacs.connecting import client_for
from thyroview.pacs.nodes import Node, PacsSettings
from thyroview.ui.background import Background
from thyroview.ui.preferences import remember, remembered
from thyroview.ui.widgets import button, column, label, restyle, row
from thyroview.ui.workspace import Workspace

T = TypeVar("T")


class Activity(QWidget):
    """Hiding it, as closing its dialog does, ends the exchange."""

    busy_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self._background: Background | None = None
        self._client: Client | None = None
        self.message = label(role="muted")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._bar = QProgressBar(textVisible=False)
        self._running = QWidget(visible=False)
        self._running.setLayout(row(self._bar, button("Stop", self.stop)))
        self.setLayout(column(self.message, self._running))

    @property
    def busy(self) -> bool:
        return self._client is not None

    def say(self, text: str, role: str = "muted") -> None:
        self.message.setText(text)
        restyle(self.message, "role", role)

    def run(self, node: Node, text: str, job: Callable[[Client], T], done: Callable[[T], object]) -> None:
        """Do `job` unless another is running. Its failure is shown here, and `done` is then not called."""
        if self.busy:
            return
        try:
            client = client_for(node)
        except ThyroViewError as error:
            self.say(str(error), "error")
            return

        def attempt() -> Callable[[], object]:
            try:
                return partial(done, job(client))
            except (ThyroViewError, OSError) as error:
                return partial(self.say, str(error), "error")
            except Exception as error:
                return partial(_raise, error)

        self.say(text)
        self._bar.setRange(0, 0)
        self._background = Background(self, "pacs")
        self._set_client(client)
        self._background.submit(attempt, self._finish)

    def progress(self, done: int, total: int) -> None:
        """Callable from the job's thread."""
        if background := self._background:
            background.post(self._show_progress, done, total)

    def stop(self) -> None:
        if self._client:
            self._client.cancel()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # Not when merely minimised.
            self.stop()
            self._finish(lambda: None)

    def _finish(self, outcome: Callable[[], object]) -> None:
        if background := self._background:
            self._background = None
            background.close()
            background.deleteLater()
            self._set_client(None)
            outcome()

    def _set_client(self, client: Client | None) -> None:
        self._client = client
        self._running.setVisible(self.busy)
        self.busy_changed.emit(self.busy)

    def _show_progress(self, done: int, total: int) -> None:
        self._bar.setRange(0, total)
        self._bar.setValue(done)


class NodeChoice(QComboBox):
    """The archives that are set up, starting at the one last used."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        settings = remembered(workspace, PacsSettings)
        self._nodes = settings.nodes
        self.addItems([node.name for node in self._nodes])
        self.setCurrentText(settings.last_used)
        self.textActivated.connect(lambda name: remember(workspace, PacsSettings, last_used=name))

    @property
    def node(self) -> Node:
        return self._nodes[self.currentIndex()]


def _raise(error: Exception) -> None:
    raise error
