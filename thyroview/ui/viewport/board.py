"""The canvas on which marks are drawn and changed: it hands the pointer and keys to one gesture at a time."""

import math
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from thyroview.errors import ThyroViewError
from thyroview.findings.marks import Text
from thyroview.findings.store import ConflictError, StoreError
from thyroview.geometry import Point
from thyroview.render.painter import paint_over
from thyroview.render.scene import Corners, Item, Scene
from thyroview.ui.viewport import overlay
from thyroview.ui.viewport.backdrop import Backdrop
from thyroview.ui.viewport.canvas import Canvas, position
from thyroview.ui.viewport.gestures.base import At, Gesture, Unsaved
from thyroview.ui.viewport.gestures.choice import begin, held_by_handle
from thyroview.ui.viewport.gestures.notes import Write
from thyroview.ui.viewport.patch import patch_at
from thyroview.ui.viewport.sheet import Sheet
from thyroview.ui.viewport.state import Selection, SharedState
from thyroview.ui.viewport.tools import CLICK_TRAVEL, Tool

_LEFT = Qt.MouseButton.LeftButton
_SHIFT = Qt.KeyboardModifier.ShiftModifier
_STEPS = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_Home: -(2**30), Qt.Key.Key_End: 2**30}
_CURSORS = {
    Tool.WINDOW: Qt.CursorShape.ArrowCursor,
    Tool.SELECT: Qt.CursorShape.ArrowCursor,
    Tool.PAN: Qt.CursorShape.OpenHandCursor,
    Tool.ZOOM: Qt.CursorShape.SizeVerCursor,
    Tool.SCROLL: Qt.CursorShape.SplitVCursor,
    Tool.TEXT: Qt.CursorShape.IBeamCursor,
}


class Board(Canvas):
    touched = Signal()
    """The user turned to this board."""
    began = Signal()
    pointer_moved = Signal()
    pointed = Signal(float, float)
    """A click, or a drag of the Select tool, on a frame point where no mark is."""
    confirm_pressed = Signal()
    dismiss_pressed = Signal()
    delete_pressed = Signal()
    text_room = (46, 26)

    def __init__(self, state: SharedState) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.gesture: Gesture | None = None
        self.corners: Callable[[], Corners] = Corners
        self.guides: Callable[[], list[Item]] = list
        """What the linked planes add."""
        self._state = state
        self._standing: list[Item] | None = None
        self._pointer: Point | None = None
        self._pressed: Point | None = None  # where the left button went down, unless that began a pan
        self._travelled = False
        self._backdrop = Backdrop()
        state.selection_changed.connect(self.restyle)
        state.overlays_changed.connect(self.restyle)

    @property
    def mid_stroke(self) -> bool:
        return self.gesture is not None

    @property
    def hovered(self) -> Point | None:
        """The frame point under the pointer, which may lie outside the frame."""
        if self._pointer is None or self.frame is None:
            return None
        x, y = self.view.to_frame(self._pointer).tolist()
        return x, y

    def show_sheet(self, sheet: Sheet) -> None:
        self.sheet, self._standing = sheet, None
        self.show_frame(sheet.frame)

    def show_message(self, text: str) -> None:
        self.settle()
        self.sheet = self._standing = None
        self._backdrop.forget()
        super().show_message(text)

    def restyle(self) -> None:
        """Take up a new selection, tool or overlay setting."""
        self._standing = None
        self._set_cursor()
        self.update()

    def scene(self) -> Scene:
        scene = self._standing_scene()
        return replace(scene, items=(*scene.items, *self._live_items()))

    def _live_items(self) -> list[Item]:
        if self.gesture:
            return self.gesture.items()
        return overlay.handle_items(self.sheet, self._at()) if self.sheet else []

    def _standing_scene(self) -> Scene:
        if self.sheet is None:
            return Scene()
        if self._standing is None:
            self._standing = overlay.standing_items(
                self.sheet, self.gesture.replaces if self.gesture else None
            )
        items = [*self._standing, *(self.guides() if self._state.overlays_visible else ())]
        return replace(
            super().scene(), items=tuple(items), opacity=self._state.opacity, corners=self.corners()
        )

    def finish_drawing(self) -> bool:
        """Store the gesture in progress; return whether there was one."""
        if (gesture := self.gesture) is None:
            return False
        self._set_gesture(None)
        try:
            gesture.finish()
        except ConflictError as error:
            self._state.notice.emit(str(error))
        except StoreError as error:
            self._set_gesture(gesture if isinstance(gesture, Unsaved) else Unsaved(gesture))
            self._state.notice.emit(f"{error} Enter tries again, and Esc gives the drawing up.")
        except ThyroViewError as error:
            self._set_gesture(gesture if gesture.correctable else None)
            self._state.notice.emit(str(error))
        if self.gesture is None:
            gesture.close()
        return True

    def cancel_drawing(self) -> bool:
        """Drop the gesture in progress; return whether there was one."""
        if (gesture := self.gesture) is None:
            return False
        self._set_gesture(None)
        gesture.close()
        return True

    def step_back(self) -> bool:
        """Take back the last click of the gesture in progress; return whether there was one."""
        if self.gesture and self.gesture.back():
            self.update()
            return True
        return self.cancel_drawing()

    def settle(self) -> None:
        """End any gesture before the frame or tool changes, keeping what is complete enough to keep."""
        if self.gesture and self.gesture.worth_keeping:
            self.finish_drawing()
        if isinstance(self.gesture, Unsaved):
            self._state.notice.emit("The drawing could still not be saved, and was given up.")
        self.cancel_drawing()

    def left_navigation(self) -> Tool:
        return self._state.tool

    def paintEvent(self, event: QPaintEvent) -> None:
        at, scene, live = self._at(), self._standing_scene(), self._live_items()
        patch = patch_at(self.sheet, at) if self.sheet and at and not self.gesture else None
        with QPainter(self) as painter:
            self._backdrop.paint(painter, scene, self.view, self.devicePixelRatioF())
            paint_over(painter, scene, self.view, (*live, patch.shape) if patch else tuple(live))
            if patch:
                patch.paint(painter, self.view)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.touched.emit()
        self._pointer = position(event)
        if event.button() == _LEFT and not event.modifiers() & _SHIFT and self.sheet and (at := self._at()):
            if self.gesture:
                self.gesture.move(at)
                self.gesture.press(at)
            else:
                self._begin(self.sheet, at, event.type() == QEvent.Type.MouseButtonDblClick)
            self._pressed, self._travelled = at.device, False
            if self.gesture:
                return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, position(event)
        super().mouseMoveEvent(event)
        if self._pressed:
            self._travelled = self._travelled or math.dist(self._pressed, self._pointer) > CLICK_TRAVEL
        if (at := self._at()) and not self.navigating:
            if self.gesture and self._pressed and before and event.modifiers() & _SHIFT:
                # A pen has no second button to pan with in mid-stroke.
                self.set_view(self.view.panned(at.device[0] - before[0], at.device[1] - before[1]))
            elif self.gesture:
                self._move_gesture(self.gesture, at)
            elif self._pressed and self._state.tool is Tool.SELECT:
                self.pointed.emit(*at.point)
            elif self.sheet and self.sheet.targets:
                self._set_cursor()
                self.update()
        self.pointer_moved.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self._pointer = position(event)
        if event.button() != _LEFT or self._pressed is None:
            return
        self._pressed = None
        if self.sheet is None or (at := self._at()) is None:
            return
        if gesture := self.gesture:
            self._move_gesture(gesture, at)
            if gesture.release(at):
                self.finish_drawing()
        elif not self._travelled:
            self._click(self.sheet, at)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()
        self.pointer_moved.emit()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.ActiveWindowFocusReason:
            self.touched.emit()

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() in _STEPS
        ):
            event.accept()  # the window's own commands would move the active viewport, which a plane is not
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _STEPS:
            self.scrolled.emit(_STEPS[key])
        elif event.isAutoRepeat():
            return  # a key held from the end of a drawing must not go on to decide a proposal
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.confirm_pressed.emit()
        elif key == Qt.Key.Key_Escape:
            self.dismiss_pressed.emit()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_pressed.emit()
        else:
            super().keyPressEvent(event)

    def _at(self) -> At | None:
        if self.sheet is None or self._pointer is None or (point := self.hovered) is None:
            return None
        return At(self._pointer, self.sheet.clamped(point))

    def _begin(self, sheet: Sheet, at: At, double: bool) -> None:
        try:
            retyping = double and isinstance(sheet.target_at(at.point), Text)
            gesture = Write(sheet, at, self) if retyping else begin(sheet, at, self)
        except ThyroViewError as error:
            self._state.notice.emit(str(error))
            return
        if gesture:
            self._set_gesture(gesture)
            self._state.show_overlays(True)
            self.began.emit()

    def _click(self, sheet: Sheet, at: At) -> None:
        if target := sheet.target_at(at.point):
            self._state.pick(target)
            return
        if self._state.tool is Tool.SELECT:
            self._state.select(Selection())
        self.pointed.emit(*at.point)

    def _move_gesture(self, gesture: Gesture, at: At) -> None:
        replaced = gesture.replaces
        gesture.move(at)
        if gesture.replaces is not replaced:
            self._standing = None
        self.update()

    def _set_gesture(self, gesture: Gesture | None) -> None:
        self.gesture, self._pressed = gesture, None
        self.restyle()

    def _set_cursor(self) -> None:
        at = self._at()
        grabs = self.sheet and at and not self.gesture and held_by_handle(self.sheet, at)
        usual = _CURSORS.get(self._state.tool, Qt.CursorShape.CrossCursor)
        self.setCursor(Qt.CursorShape.PointingHandCursor if grabs else usual)
