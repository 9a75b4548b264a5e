"""The thyroid diagram on which a click sets a nodule's side and pole."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from thyroview.export.report_diagram import (
    HEIGHT,
    WIDTH,
    DiagramColours,
    Site,
    paint_gland,
    paint_nodules,
    regions,
    site_at,
)
from thyroview.findings.exam import Nodule, Pole, Side
from thyroview.ui.theme import colour
from thyroview.ui.widgets import tooltip

_STEPS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class Diagram(QWidget):
    """A second click on the same part, or Space, clears the place. The arrow keys move it."""

    chosen = Signal(object, object)
    """A side and a pole, either of which may be None."""

    def __init__(self) -> None:
        super().__init__()
        self._own: Nodule | None = None
        self._nodules: Sequence[Nodule] = ()
        self._hovered: Site | None = None
        self.setFixedSize(WIDTH, HEIGHT)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Side and pole")
        self.setToolTip(tooltip("Click where the nodule lies. The patient’s right is on the left."))

    def show_nodules(self, own: Nodule, nodules: Sequence[Nodule]) -> None:
        self._own, self._nodules = own, nodules
        self.update()

    @property
    def _site(self) -> Site | None:
        return (self._own.side, self._own.pole) if self._own and self._own.side else None

    def event(self, event: QEvent) -> bool:
        overriding = event.type() == QEvent.Type.ShortcutOverride
        if overriding and isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Space, *_STEPS):
            event.accept()  # the window has shortcuts on these keys
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.chosen.emit(None, None)
        elif step := _STEPS.get(Qt.Key(event.key())):
            side, pole = self._site or (Side.ISTHMUS, None)
            side = list(Side)[min(max(list(Side).index(side) + step[0], 0), 2)]
            pole = list(Pole)[min(max(list(Pole).index(pole or Pole.MIDDLE) + step[1], 0), 2)]
            self.chosen.emit(side, None if side is Side.ISTHMUS else pole)
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = site_at(event.position())
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (site := site_at(event.position())):
            self.chosen.emit(*((None, None) if site == self._site else site))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = DiagramColours(*map(colour, ("hover", "disabled", "muted", "text", "base")))
        with QPainter(self) as painter:
            paint_gland(painter, colours)
            for site, fill in ((self._hovered, "line"), (self._site, "accent_dim")):
                if site in regions():
                    painter.setPen(QPen(colour("accent"), 1))
                    painter.setBrush(colour(fill))
                    painter.drawPath(regions()[site])
            paint_nodules(painter, self._nodules, colours)
            if self.hasFocus():
                painter.setPen(colour("accent"))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 4, 4)
