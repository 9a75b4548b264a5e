"""A worker process, watched: a task that crashes or hangs it ends in a message, and the next gets a new one."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Generic

from thyroview.analysis.errors import one_line
from thyroview.analysis.jobs import Failed, Progressed
from thyroview.analysis.lane_process import CANCEL, Reply, Task, serve

PATIENCE_S = 60.0
CANCEL_GRACE_S = 1.5
"""How long a cancelled task may take to stop by itself, which keeps its process warm."""
_POLL_S = 0.05


class Lane(Generic[Reply]):
    """A queue, its process, and the thread that alone talks to that process."""

    def __init__(
        self,
        notify: Callable[[Reply | Progressed | Failed], None],
        patience_s: float = PATIENCE_S,
        background: bool = False,
    ) -> None:
        self.outdated = False
        self._notify = notify
        self._patience_s = patience_s
        self._background = background
        self._changed = threading.Condition()
        self._waiting: dict[int, Task[Reply]] = {}
        self._wanted: int | None = None
        self._closed = False
        self._thread: threading.Thread | None = None
        self._child: tuple[BaseProcess, Connection] | None = None

    def start(self, *modules: str) -> None:
        """Start the process ahead of the first task, and let it import what that will need."""
        self._connect(modules)

    def submit(self, number: int, task: Task[Reply]) -> None:
        with self._changed:
            self._waiting[number] = task
            self._changed.notify()
            if self._thread is None and not self._closed:
                self._thread = threading.Thread(target=self._work, name="analysis", daemon=True)
                self._thread.start()

    def cancel(self, number: int) -> None:
        with self._changed:
            self._waiting.pop(number, None)
            if self._wanted == number:
                self._wanted = None

    def close(self) -> None:
        with self._changed:
            self._closed, self._wanted = True, None
            self._changed.notify()
            if self._child:
                self._child[0].kill()  # The thread may be blocked in writing to it.
        if self._thread:
            self._thread.join()
        self._stop()

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return False
            number = self._wanted = next(iter(self._waiting))
            task = self._waiting.pop(number)
        name = f"The plugin {task.plugin}" if task.plugin else "The plugin"
        try:
            outcome = self._exchange(number, task)
        except TimeoutError:
            self._stop()
            outcome = Failed(number, f"{name} gave no answer for {self._patience_s:g} s and was stopped.")
        except (EOFError, OSError):
            outcome = Failed(number, f"{name} crashed (exit status {self._stop(wait_s=1)}).")
        except Exception as error:  # Whatever a plugin sent must not end this thread.
            self._stop()
            outcome = Failed(number, f"{name} could not be asked or understood: {one_line(error)}")
        self._tell(number, outcome)
        return True

    def _tell(self, number: int, event: Reply | Progressed | Failed) -> None:
        if self._wanted == number:
            self._notify(event)

    def _exchange(self, number: int, task: Task[Reply]) -> Reply | Failed:
        process, pipe = self._connect()
        pipe.send((number, task))
        deadline, cancelled = time.monotonic() + self._patience_s, False
        while time.monotonic() < deadline and not self._closed:
            if self._wanted != number and not cancelled:
                pipe.send((number, CANCEL))
                deadline, cancelled = time.monotonic() + CANCEL_GRACE_S, True
            if pipe.poll(_POLL_S):
                event: Reply | Progressed | Failed = pipe.recv()
                if not isinstance(event, Progressed):
                    return event
                self._tell(number, event)
                if not cancelled:
                    deadline = time.monotonic() + self._patience_s
            elif not process.is_alive() and not pipe.poll():  # Its own children may hold the pipe open.
                raise EOFError
        raise TimeoutError

    def _connect(self, preload: tuple[str, ...] = ()) -> tuple[BaseProcess, Connection]:
        if self.outdated or (self._child and not self._child[0].is_alive()):
            self.outdated = False
            self._stop()
        if self._child is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, self._background, preload), daemon=True)
            with theirs:
                process.start()
            self._child = process, ours
        return self._child

    def _stop(self, wait_s: float = 0) -> int | None:
        """End the process, and return its exit status."""
        with self._changed:
            child, self._child = self._child, None
        if child is None:
            return None
        process, pipe = child
        process.join(wait_s)
        process.kill()
        process.join()
        status = process.exitcode
        with suppress(OSError):
            pipe.close()
        process.close()
        return status
