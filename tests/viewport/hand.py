"""Sends mouse and key events to a canvas, at points given in the frame's pixels."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

LEFT, MIDDLE, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.RightButton
PLAIN, SHIFT, CTRL = (
    Qt.KeyboardModifier.NoModifier,
    Qt.KeyboardModifier.ShiftModifier,
    Qt.KeyboardModifier.ControlModifier,
)
ENTER, ESCAPE, DELETE = Qt.Key.Key_Return, Qt.Key.Key_Escape, Qt.Key.Key_Delete


def arc(centre, radius, start=0, end=360, count=60):
    angles = np.radians(np.linspace(start, end, count))
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius + centre


class Hand:
    def __init__(self, canvas):
        self.canvas = canvas
        self.place = np.zeros(2)
        self.held = Qt.MouseButton.NoButton
        self.modifiers = PLAIN

    def move(self, point):
        self.place = self.canvas.view.to_device(point)
        self.slide(0, 0)

    def slide(self, dx, dy):
        """Move by screen pixels."""
        self.place = self.place + np.array([dx, dy])
        self._send(QEvent.Type.MouseMove, Qt.MouseButton.NoButton)

    def press(self, point=None, button=LEFT, kind=QEvent.Type.MouseButtonPress):
        if point is not None:
            self.move(point)
        self.held |= button
        self._send(kind, button)

    def release(self, button=LEFT):
        self.held &= ~button
        self._send(QEvent.Type.MouseButtonRelease, button)

    def click(self, *points):
        for point in points:
            self.press(point)
            self.release()

    def double_click(self, point):
        self.click(point)
        self.press(kind=QEvent.Type.MouseButtonDblClick)
        self.release()

    def trace(self, points):
        for point in points:
            self.move(point)

    def drag(self, *points):
        self.press(points[0])
        self.trace(points[1:])
        self.release()

    def pull(self, point, dx, dy, button=LEFT):
        self.press(point, button)
        self.slide(dx, dy)
        self.release(button)

    def wheel(self, notches):
        at, turn = QPointF(*self.place), QPoint(0, round(120 * notches))
        event = QWheelEvent(
            at, at, QPoint(), turn, self.held, self.modifiers, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(self.canvas, event)

    def key(self, key, repeat=False):
        QApplication.sendEvent(self._focused, QKeyEvent(QEvent.Type.KeyPress, key, PLAIN, "", repeat))

    def type(self, text):
        QTest.keyClicks(self._focused, text)

    @property
    def _focused(self):
        return self.canvas.focusWidget() or self.canvas

    def _send(self, kind, button):
        at = QPointF(*self.place)
        event = QMouseEvent(kind, at, self.canvas.mapToGlobal(at), button, self.held, self.modifiers)
        QApplication.sendEvent(self.canvas, event)
