"""The strip under a viewport: play, the frame slider with its marks, loop and speed."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractSlider, QComboBox, QToolButton, QWidget

from thyroview.render.colours import DRAWN, WARNING
from thyroview.render.pen import qcolour
from thyroview.ui.theme import colour, icon
from thyroview.ui.viewport.cine import SPEEDS, Cine
from thyroview.ui.widgets import label, row

_INSET = 8
_SNAP = 3


class FrameSlider(QAbstractSlider):
    """Marks annotated frames above its track, and frames where a model found a nodule below it."""

    def __init__(self) -> None:
        super().__init__()
        self.annotated: frozenset[int] = frozenset()
        self.found: frozenset[int] = frozenset()
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(60, 24)
        self.setAccessibleName("Frame")
        self.setToolTip("Green, above: annotated frames\nAmber, below: frames where a model found a nodule")

    def set_marks(self, annotated: Collection[int], found: Collection[int]) -> None:
        self.annotated, self.found = frozenset(annotated), frozenset(found)
        self.update()

    def x_of(self, index: int) -> float:
        return _INSET + index * self._pitch

    @property
    def _pitch(self) -> float:
        return (self.width() - 2 * _INSET) / max(self.maximum(), 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # In a long cine several frames share a pixel, so a click on a mark means that very frame.
        x = event.position().x()
        nearest = min(self.annotated or self.found, key=lambda i: abs(self.x_of(i) - x), default=None)
        self.setSliderDown(True)
        if nearest is not None and abs(self.x_of(nearest) - x) <= min(_SNAP, 1 / self._pitch * _SNAP):
            self.setValue(nearest)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(round((event.position().x() - _INSET) / self._pitch))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def paintEvent(self, event: QPaintEvent) -> None:
        middle, handle = self.height() / 2, self.x_of(self.value())
        with QPainter(self) as painter:
            self._paint_marks(painter, self.annotated, qcolour(DRAWN), middle - 10)
            self._paint_marks(painter, self.found, qcolour(WARNING), middle + 4)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for name, right in (("line", self.width() - _INSET), ("accent", handle)):
                painter.setBrush(colour(name))
                painter.drawRoundedRect(QRectF(_INSET, middle - 2, right - _INSET, 4), 2, 2)
            painter.setBrush(colour("text"))
            painter.drawEllipse(QPointF(handle, middle), 5, 5)

    def _paint_marks(self, painter: QPainter, indexes: frozenset[int], fill: QColor, top: float) -> None:
        pitch = self._pitch
        width = min(max(round(pitch) + 1, 2), 8)
        for x in {round(_INSET + index * pitch) for index in indexes}:
            painter.fillRect(QRectF(x - width // 2, top, width, 6), fill)


class FrameBar(QWidget):
    play_toggled = Signal()

    def __init__(self, cine: Cine) -> None:
        super().__init__()
        self._cine = cine
        self.slider = FrameSlider()
        self.counter = label(role="muted", wrap=False)
        self.counter.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.play = _button("play", "Play or pause")
        self.play.clicked.connect(self.play_toggled)
        self.loop = _button("loop", "Loop")
        self.loop.setCheckable(True)
        self.loop.clicked.connect(cine.set_loop)
        self.speed = QComboBox()
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.setToolTip("Speed")
        self.speed.setAccessibleName("Speed")
        self.speed.activated.connect(self._choose_speed)
        layout = row(self.play, self.slider, self.counter, self.loop, self.speed, spacing=4, margin=2)
        layout.setStretchFactor(self.slider, 1)
        self.setLayout(layout)
        cine.changed.connect(self._follow_cine)
        self._follow_cine()

    def set_count(self, count: int, playable: bool) -> None:
        self.slider.blockSignals(True)
        self.slider.setRange(0, max(count - 1, 0))
        self.slider.blockSignals(False)
        # A fixed size keeps the changing count from laying the window out again on every frame.
        self.counter.setFixedSize(self.fontMetrics().horizontalAdvance(f"{count} / {count}") + 12, 24)
        for control in (self.play, self.loop, self.speed):
            control.setVisible(playable)
        self.setVisible(count > 1)

    def set_index(self, index: int) -> None:
        self.slider.blockSignals(True)
        self.slider.setValue(index)
        self.slider.blockSignals(False)
        self.counter.setText(f"{index + 1} / {self.slider.maximum() + 1}")

    def _choose_speed(self, position: int) -> None:
        self._cine.set_speed(SPEEDS[position])

    def _follow_cine(self) -> None:
        self.play.setIcon(icon("pause" if self._cine.playing else "play"))
        self.loop.setChecked(self._cine.loop)
        self.speed.setCurrentText(f"{self._cine.speed:g}×")


def _button(icon_name: str, name: str) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(icon_name))
    made.setIconSize(QSize(16, 16))
    made.setToolTip(name)
    made.setAccessibleName(name)
    made.setAutoRaise(True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return made
