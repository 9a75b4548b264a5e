"""A frame on the screen, with window/level, zoom and pan."""

from dataclasses import replace

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSinglePointEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from thyroview.geometry import Point
from thyroview.imaging.frame import Frame
from thyroview.imaging.window import Window
from thyroview.render.builders import frame_scene
from thyroview.render.painter import paint
from thyroview.render.scene import Scene
from thyroview.render.view import View
from thyroview.ui.viewport.gestures.navigation import NAVIGATIONS, Navigation
from thyroview.ui.viewport.tools import MouseButtons, Tool
from thyroview.ui.widgets import column, label

_NOTCH = 120
_LEAST_IN_SIGHT = 40


def position(event: QSinglePointEvent) -> Point:
    return event.position().x(), event.position().y()


class Canvas(QWidget):
    """Holds either a frame or a message, never both. Its view is in logical pixels at any display scale."""

    scrolled = Signal(int)
    window_changed = Signal()
    text_room = (0, 0)
    """The height of any corner text, above and below."""

    def __init__(self) -> None:
        super().__init__()
        self.frame: Frame | None = None
        self.window_level: Window | None = None
        """None is the file's own."""
        self.view = View(1, 1)
        self.buttons = MouseButtons()
        self.message = label(role="muted")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self.message, margin=24))
        self._fitted = True
        self._shape: tuple[object, ...] = ()
        self._dtype: object = None
        self._base: Scene | None = None
        self._navigation: Navigation | None = None
        self._navigating_with = Qt.MouseButton.NoButton
        self._wheel = 0
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(120, 120)
        self.setAccessibleName("Image")

    @property
    def mid_stroke(self) -> bool:
        """Whether something is being drawn, so that the frame must stay."""
        return False

    @property
    def navigating(self) -> bool:
        return self._navigation is not None

    def current_view(self) -> View:
        return self.view

    def show_frame(self, frame: Frame) -> None:
        """Show a frame with the present zoom and window, unless it is of another size or kind."""
        if (
            self.frame is None
            or frame.pixels is not self.frame.pixels
            or frame.calibration != self.frame.calibration
        ):
            self._base = None
        self.frame = frame
        if (shape := (frame.width, frame.height, frame.pixel_aspect)) != self._shape:
            self._shape = shape
            self.fit()
        if self._dtype not in (None, frame.pixels.dtype.str):
            self.window_level = None
        self._dtype = frame.pixels.dtype.str
        self.message.hide()
        self.update()

    def show_message(self, text: str) -> None:
        self.frame = self._base = None
        self.message.setText(text)
        self.message.show()
        self.update()

    def reset(self) -> None:
        """Forget the picture, zoom and window, before something unrelated is shown."""
        self._shape, self._dtype, self.window_level, self._navigation = (), None, None, None
        self.show_message("")

    def scene(self) -> Scene:
        if self.frame is None:
            return Scene()
        self._base = self._base or frame_scene(self.frame, self.window_level)
        return self._base

    def set_window_level(self, window: Window | None) -> None:
        if window != self.window_level:
            self.window_level, self._base = window, None
            self.update()
            self.window_changed.emit()

    def set_view(self, view: View) -> None:
        """Change the view, but never so far that the image is lost from sight."""
        if self.frame is not None:
            across, down = view.scale
            left = min(
                max(view.left, _LEAST_IN_SIGHT - self.frame.width * across), view.width - _LEAST_IN_SIGHT
            )
            top = min(
                max(view.top, _LEAST_IN_SIGHT - self.frame.height * down), view.height - _LEAST_IN_SIGHT
            )
            self.view, self._fitted = replace(view, left=left, top=top), False
            self.update()

    def fit(self) -> None:
        if (frame := self.frame) is not None:
            # Scanners write along the edges of an ultrasound, just where the corner text goes.
            roomy = frame.modality == "US" and self.height() > 4 * sum(self.text_room)
            above, below = self.text_room if roomy else (0, 0)
            view = View.fit(
                frame.pixels.shape, self.width(), self.height() - above - below, frame.pixel_aspect
            )
            self.view = replace(view, height=self.height(), top=view.top + above)
        else:
            self.view, self._shape = View(self.width(), self.height()), ()
        self._fitted = True
        self.update()

    def zoom_by(self, factor: float) -> None:
        self.set_view(self.view.zoomed(factor, (self.width() / 2, self.height() / 2)))

    def actual_size(self) -> None:
        """Give each column of the frame one physical pixel of the screen."""
        self.zoom_by(1 / (self.view.zoom * self.devicePixelRatioF()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint(painter, self.scene(), self.view)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._fitted:
            self.fit()
        else:
            self.view = self.view.resized(self.width(), self.height())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.set_view(self.view.zoomed(1 + event.value(), position(event)))
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().y()
        if self.mid_stroke or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.set_view(self.view.zoomed(1.2 ** (turn / _NOTCH), position(event)))
            return
        self._wheel = turn + (self._wheel if self._wheel * turn > 0 else 0)  # touchpads send parts of a notch
        if notches := int(self._wheel / _NOTCH):
            self._wheel -= notches * _NOTCH
            self.scrolled.emit(-notches)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        button = event.button()
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        tools = {
            Qt.MouseButton.LeftButton: Tool.PAN if shifted else self.left_navigation(),
            Qt.MouseButton.MiddleButton: self.buttons.middle,
            Qt.MouseButton.RightButton: self.buttons.right,
        }
        if self._navigation is None and (kind := NAVIGATIONS.get(tools.get(button, Tool.SELECT))):
            self._navigation, self._navigating_with = kind(self, position(event)), button

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & self._navigating_with:  # the release may have gone to another window
            self._navigation = None
        if self._navigation:
            self._navigation.move(position(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == self._navigating_with:
            self._navigation = None

    def left_navigation(self) -> Tool:
        return Tool.WINDOW
