"""Decodes frames off the window's thread."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol

from PySide6.QtCore import QObject, Qt, Signal

from thyroview.errors import ThyroViewError
from thyroview.imaging.frame import Frame


class Stack(Protocol):
    """What a viewport pages through: a series, or the reformats of one."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Frame: ...
    def cached(self, index: int, /) -> Frame | None: ...


class FrameLoader(QObject):
    """Answers requests in the order they were made, skipping those that a newer one overtook."""

    loaded = Signal(int, Frame)
    failed = Signal(int, str)
    _decoded = Signal(int, int, Future)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "frames")
        self._queued: list[Future[Frame]] = []
        self._asked = 0
        self._answered = 0
        self._decoded.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def request(self, stack: Stack, index: int, ahead: Iterable[int] = ()) -> None:
        """Ask for a frame, then decode those `ahead` into the cache. A cached frame is answered at once."""
        self._drop_queued()
        self._asked += 1
        if (frame := stack.cached(index)) is None:
            self._queued.append(self._pool.submit(stack.__getitem__, index))
            self._queued[0].add_done_callback(partial(self._decoded.emit, self._asked, index))
        self._queued += [self._pool.submit(stack.__getitem__, i) for i in ahead if stack.cached(i) is None]
        if frame is not None:
            self._answered = self._asked
            self.loaded.emit(index, frame)

    def forget(self) -> None:
        """Answer none of the requests made so far."""
        self._drop_queued()
        self._answered = self._asked

    def shutdown(self) -> None:
        self.forget()
        self._pool.shutdown()

    def _drop_queued(self) -> None:
        for future in self._queued:
            future.cancel()
        self._queued = []

    def _deliver(self, number: int, index: int, future: Future[Frame]) -> None:
        if number <= self._answered or future.cancelled():
            return
        self._answered = number
        if (error := future.exception()) is None:
            self.loaded.emit(index, future.result())
        else:
            self.failed.emit(index, describe(error))


def describe(error: BaseException) -> str:
    """Put a failure from another thread into words."""
    return str(error) if isinstance(error, ThyroViewError) else f"{type(error).__name__}: {error}"
