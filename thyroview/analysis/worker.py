"""Plugins in processes of their own, so that a crash, a hang or Cancel ends nothing else."""

import itertools
import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from thyroview.analysis.errors import one_line
from thyroview.analysis.jobs import Event, Failed, Job, Progressed, WarmUp
from thyroview.analysis.worker_process import CANCEL, serve
from thyroview.imaging.series import Series

PATIENCE_S = 60.0
CANCEL_GRACE_S = 1.5
"""How long a cancelled job may take to stop by itself, which keeps its process warm."""
_POLL_S = 0.05


class Worker:
    """Runs jobs in order, and tells `notify` of them from a background thread. No method but `close` blocks.

    Frames go to one process and series to another of lower priority, so that a long job delays no frame.
    Each job ends in one `Answered` or `Failed`, unless it was cancelled. One that is silent for
    `patience_s` counts as hung. A process starts at its first job, and anew after any that ended it.
    """

    def __init__(self, notify: Callable[[Event], None], patience_s: float = PATIENCE_S) -> None:
        self._numbers = itertools.count(1)
        self._frames = _Lane(notify, patience_s, background=False)
        self._series = _Lane(notify, patience_s, background=True)

    def submit(self, job: Job | WarmUp) -> int:
        """Queue a job, and return the number that its events will bear."""
        is_long = isinstance(job, Job) and isinstance(job.target, Series) and len(job.target) > 1
        number = next(self._numbers)
        (self._series if is_long else self._frames).submit(number, job)
        return number

    def cancel(self, number: int) -> None:
        """Stop or drop a job. An event of it that was already on its way may still arrive."""
        self._frames.cancel(number)
        self._series.cancel(number)

    def restart(self) -> None:
        """Give later jobs fresh processes, as a change of device or of a plugin's code needs."""
        self._frames.outdated = self._series.outdated = True

    def close(self) -> None:
        """Drop all jobs, and end the processes and threads."""
        self._frames.close()
        self._series.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Lane:
    """A queue, its process, and the thread that alone talks to that process."""

    def __init__(self, notify: Callable[[Event], None], patience_s: float, background: bool) -> None:
        self.outdated = False
        self._notify = notify
        self._patience_s = patience_s
        self._background = background
        self._changed = threading.Condition()
        self._waiting: dict[int, Job | WarmUp] = {}
        self._wanted: int | None = None
        self._closed = False
        self._thread: threading.Thread | None = None
        self._child: tuple[BaseProcess, Connection] | None = None

    def submit(self, number: int, job: Job | WarmUp) -> None:
        with self._changed:
            self._waiting[number] = job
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

    def _work(self) -> None:
        try:
            while self._run_next():
                pass
        finally:
            self._stop()

    def _run_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return False
            number = self._wanted = next(iter(self._waiting))
            job = self._waiting.pop(number)
        name = f"The plugin {job.plugin}" if job.plugin else "The plugin"
        try:
            outcome = self._exchange(number, job)
        except TimeoutError:
            self._stop()
            outcome = Failed(number, f"{name} gave no answer for {self._patience_s:g} s and was stopped.")
        except (EOFError, OSError):
            outcome = Failed(
                number, f"{name} crashed (exit status {self._stop(wait_s=1)}). Your work is safe."
            )
        except Exception as error:  # Whatever a plugin sent must not end this thread.
            self._stop()
            outcome = Failed(number, f"{name} could not be asked or understood: {one_line(error)}")
        self._tell(outcome)
        return True

    def _tell(self, event: Event) -> None:
        if self._wanted == event.number:
            self._notify(event)

    def _exchange(self, number: int, job: Job | WarmUp) -> Event:
        process, pipe = self._connect()
        pipe.send((number, job))
        deadline, cancelled = time.monotonic() + self._patience_s, False
        while time.monotonic() < deadline and not self._closed:
            if self._wanted != number and not cancelled:
                pipe.send((number, CANCEL))
                deadline, cancelled = time.monotonic() + CANCEL_GRACE_S, True
            if pipe.poll(_POLL_S):
                event: Event = pipe.recv()
                if not isinstance(event, Progressed):
                    return event
                self._tell(event)
                if not cancelled:
                    deadline = time.monotonic() + self._patience_s
            elif not process.is_alive() and not pipe.poll():  # Its own children may hold the pipe open.
                raise EOFError
        raise TimeoutError

    def _connect(self) -> tuple[BaseProcess, Connection]:
        if self.outdated or (self._child and not self._child[0].is_alive()):
            self.outdated = False
            self._stop()
        if self._child is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, self._background), daemon=True)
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
