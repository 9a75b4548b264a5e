"""Work off the window's thread, with its outcome delivered back on it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

T = TypeVar("T")


class Background(QObject):
    """One thread that runs jobs in order. Nothing is delivered after `close`."""

    _called = Signal(object)

    def __init__(self, parent: QObject, name: str) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, name)
        self.closed = False
        self._called.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def submit(self, job: Callable[[], T], done: Callable[[T], object]) -> None:
        """Run `job`, then `done` with its result. What `job` raises is raised on the window's thread."""
        if not self.closed:
            self._pool.submit(job).add_done_callback(lambda future: self.post(lambda: done(future.result())))

    def post(self, call: Callable[..., object], *arguments: object) -> None:
        """From any thread, have `call` made on the window's."""
        if not self.closed:
            self._called.emit(partial(call, *arguments))

    def close(self) -> None:
        """Drop the waiting jobs and wait for the running one."""
        self.closed = True
        self._pool.shutdown(cancel_futures=True)

    def _call(self, call: Callable[[], object]) -> None:
        if not self.closed:
            call()
