"""Plugins in processes of their own, so that a crash, a hang or Cancel ends nothing else."""

import itertools
from collections.abc import Callable
from typing import Self

from thyroview.analysis.jobs import Answered, Event, Job, WarmUp
from thyroview.analysis.lane import PATIENCE_S, Lane
from thyroview.imaging.series import Series


class Worker:
    """Runs jobs in order, and tells `notify` of them from a background thread. No method but `close` blocks.

    Frames go to one process and series to another of lower priority, so that a long job delays no frame.
    Each job ends in one `Answered` or `Failed`, unless it was cancelled. One that is silent for
    `patience_s` counts as hung. A process starts at its first job, and anew after any that ended it.
    """

    def __init__(self, notify: Callable[[Event], None], patience_s: float = PATIENCE_S) -> None:
        self._numbers = itertools.count(1)
        self._frames = Lane[Answered](notify, patience_s, background=False)
        self._series = Lane[Answered](notify, patience_s, background=True)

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
