"""The far side of `Worker`. The viewer imports this too, so what is heavy is imported once it runs."""

import os
import queue
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from thyroview.analysis.errors import Cancelled, one_line
from thyroview.analysis.jobs import Answered, Event, Failed, Job, Progressed, WarmUp

CANCEL = "cancel"
_PROGRESS_EVERY_S = 0.05


def serve(pipe: Connection, background: bool) -> None:
    """Answer jobs until the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    if background:
        _lower_priority()
    server = _Server(pipe)
    threading.Thread(target=server.listen, daemon=True).start()
    while True:
        server.send(server.answer(*server.jobs.get()))


def _lower_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        below_normal, this_process = 0x4000, ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        os.nice(15)


class _Server:
    def __init__(self, pipe: Connection) -> None:
        self.jobs: queue.SimpleQueue[tuple[int, Job | WarmUp]] = queue.SimpleQueue()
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
                    self.jobs.put((number, message))
        finally:
            os._exit(0)  # The viewer is gone, and a plugin may never return.

    def send(self, event: Event) -> None:
        with self._sending:
            try:
                self._pipe.send(event)
            except Exception as error:
                self._pipe.send(
                    Failed(event.number, f"The plugin's answer is not plain data: {one_line(error)}")
                )

    def answer(self, number: int, job: Job | WarmUp) -> Event:
        from thyroview.analysis.run import analyze
        from thyroview.analysis.warm_up import warm_up

        def progress(done: int, total: int) -> None:
            if self._cancelled == number:
                raise Cancelled
            if done == total or time.monotonic() - self._reported > _PROGRESS_EVERY_S:
                self._reported = time.monotonic()
                self.send(Progressed(number, int(done), int(total)))

        try:
            if isinstance(job, WarmUp):
                return Answered(number, warm_up(job.plugin, job.model))
            result = analyze(
                job.target,
                job.plugin,
                box=job.box,
                point=job.point,
                contour=job.contour,
                model=job.model,
                options=job.options,
                progress=progress,
            )
            return Answered(number, result)
        except Exception as error:
            return Failed(number, one_line(error))
