"""The far side of a `Lane`."""

import os
import queue
import signal
import sys
import threading
import time
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Protocol, TypeVar

from thyroview.analysis.errors import Cancelled, one_line
from thyroview.analysis.jobs import Failed, Progressed
from thyroview.analysis.request import Progress

CANCEL = "cancel"
_PROGRESS_EVERY_S = 0.05
Reply = TypeVar("Reply", covariant=True)


class Task(Protocol[Reply]):
    """Work that can be pickled, as can its reply."""

    @property
    def plugin(self) -> str | None:
        """Whom to blame for a crash."""

    def perform(self, number: int, progress: Progress) -> Reply: ...


def serve(pipe: Connection, background: bool, preload: tuple[str, ...]) -> None:
    """Perform tasks until the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    sys.stdout = sys.stderr  # A plugin's prints must not spoil a command's JSON.
    if background:
        _lower_priority()
    for module in preload:
        import_module(module)
    server = _Server(pipe)
    threading.Thread(target=server.listen, daemon=True).start()
    while True:
        server.perform(*server.tasks.get())


def _lower_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        below_normal, this_process = 0x4000, ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        os.nice(15)


class _Server:
    def __init__(self, pipe: Connection) -> None:
        self.tasks: queue.SimpleQueue[tuple[int, Task[object]]] = queue.SimpleQueue()
        self._pipe = pipe
        self._sending = threading.Lock()
        self._cancelled = 0
        self._reported = 0.0

    def listen(self) -> None:
        try:
            while True:
                number, message = self._pipe.recv()
                if message == CANCEL:
                    self._cancelled = number
                else:
                    self.tasks.put((number, message))
        finally:
            os._exit(1)  # The parent is gone, and a plugin may never return.

    def _send(self, event: object) -> None:
        with self._sending:
            self._pipe.send(event)

    def perform(self, number: int, task: Task[object]) -> None:
        def progress(done: int, total: int) -> None:
            if self._cancelled == number:
                raise Cancelled
            if done == total or time.monotonic() - self._reported > _PROGRESS_EVERY_S:
                self._reported = time.monotonic()
                self._send(Progressed(number, int(done), int(total)))

        try:
            self._send(task.perform(number, progress))
        except Exception as error:
            self._send(Failed(number, one_line(error)))
