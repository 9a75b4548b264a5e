"""Plays frames by the clock: a slow machine drops frames, and never slows the motion."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from PySide6.QtCore import QObject, Qt, QTimer, Signal

SPEEDS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 4.0)
UNTIMED_FRAME_MS = 1000 / 15
_SHORTEST_TICK_MS = 8


class Cine(QObject):
    due = Signal(int)
    """This frame's time has come."""
    changed = Signal()
    """`playing`, `loop` or `speed` changed."""

    def __init__(self, parent: QObject | None = None, clock: Callable[[], float] = time.perf_counter) -> None:
        super().__init__(parent)
        self.playing = False
        self.loop = True
        self.speed = 1.0
        self._clock = clock
        self._starts = [0.0]  # of each frame in the clip's milliseconds, then the clip's end
        self._position = 0.0
        self._read_at = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.tick)

    def load(self, durations_ms: Sequence[float]) -> None:
        self.pause()
        self._starts = [0.0, *accumulate(durations_ms)]

    def play(self, index: int) -> None:
        """Start at a frame, or at the first where it is the last."""
        count = len(self._starts) - 1
        if count < 2 or self._starts[-1] <= 0:
            return
        self._position = self._starts[index if index < count - 1 else 0]
        self._read_at = self._clock()
        self.playing = True
        self.changed.emit()
        self.tick()

    def pause(self) -> None:
        self._timer.stop()
        if self.playing:
            self.playing = False
            self.changed.emit()

    def set_loop(self, loop: bool) -> None:
        self.loop = loop
        self.changed.emit()

    def set_speed(self, speed: float) -> None:
        """Play at this multiple of the file's own rate."""
        self.tick()
        self.speed = min(max(speed, SPEEDS[0]), SPEEDS[-1])
        self.tick()
        self.changed.emit()

    def tick(self) -> None:
        """Announce the frame that the clock has reached, and wake when the next is due."""
        if not self.playing:
            return
        now, end = self._clock(), self._starts[-1]
        self._position += (now - self._read_at) * 1000 * self.speed
        self._read_at = now
        if self._position >= end and not self.loop:
            self.due.emit(len(self._starts) - 2)
            self.pause()
            return
        self._position %= end
        following = bisect_right(self._starts, self._position)
        wait_ms = math.ceil((self._starts[following] - self._position) / self.speed)
        self._timer.start(max(wait_ms, _SHORTEST_TICK_MS))
        self.due.emit(following - 1)
