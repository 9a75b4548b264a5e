"""Worker processes that share a list of tasks."""

import queue
from collections.abc import Iterator, Sequence
from typing import Self

from thyroview.analysis.jobs import Failed, Progressed
from thyroview.analysis.lane import Lane
from thyroview.cli.batch.tasks import BatchTask, Finished


class Pool:
    """The first process starts at once, and imports `modules` while the caller lists the files."""

    def __init__(self, *modules: str) -> None:
        self._events: queue.SimpleQueue[Finished | Progressed | Failed] = queue.SimpleQueue()
        self._lanes = [Lane[Finished](self._events.put)]
        self._lanes[0].start(*modules)

    def run(self, tasks: Sequence[BatchTask], processes: int) -> Iterator[Finished | Progressed | Failed]:
        """Yield events as they come. Each one's number is its task's place in the list, from 1."""
        self._lanes += [Lane[Finished](self._events.put) for _ in range(processes - len(self._lanes))]
        waiting = enumerate(tasks, 1)
        busy: dict[int, Lane[Finished]] = {}

        def feed(lane: Lane[Finished]) -> None:
            if entry := next(waiting, None):
                busy[entry[0]] = lane
                lane.submit(*entry)

        for lane in self._lanes:
            feed(lane)
        while busy:
            try:
                event = self._events.get(timeout=1)  # Windows cannot interrupt an endless wait.
            except queue.Empty:
                continue
            if not isinstance(event, Progressed):
                feed(busy.pop(event.number))
            yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lane in self._lanes:
            lane.close()
