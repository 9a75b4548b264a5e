"""What all viewports share: the casebook, the tool, the overlay settings and the selection."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from thyroview.findings.answer import Answer
from thyroview.findings.casebook import Casebook
from thyroview.findings.marks import Mark, Outline
from thyroview.render.scene import DEFAULT_OPACITY
from thyroview.ui.viewport.events import OutlineDrawn, OutlineWanted
from thyroview.ui.viewport.tools import Tool


@dataclass(frozen=True)
class Selection:
    """Ids. A nodule alone selects its outline on whichever frame is shown."""

    nodule: str | None = None
    mark: str | None = None
    proposal: str | None = None


class SharedState(QObject):
    selection_changed = Signal()
    overlays_changed = Signal()
    outline_drawn = Signal(OutlineDrawn)
    outline_wanted = Signal(OutlineWanted)
    notice = Signal(str)

    def __init__(self, casebook: Casebook, parent: QObject) -> None:
        super().__init__(parent)
        self.casebook = casebook
        self.tool = Tool.WINDOW
        self.selection = Selection()
        self.opacity = DEFAULT_OPACITY
        self.overlays_visible = True
        self.heatmaps_visible = True

    def select(self, selection: Selection) -> None:
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def pick(self, target: Mark | Answer) -> None:
        """Select a mark or a proposal. A ruler, arrow or text leaves the nodule's card open."""
        if isinstance(target, Answer):
            self.select(Selection(proposal=target.id))
        else:
            nodule = target.nodule_id if isinstance(target, Outline) else self.selection.nodule
            self.select(Selection(nodule, target.id))

    def show_overlays(self, visible: bool) -> None:
        if visible != self.overlays_visible:
            self.overlays_visible = visible
            self.overlays_changed.emit()
