"""The worker's jobs as the window sees them: each answer goes to the one who asked, or to nobody."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from thyroview.analysis.jobs import Answered, Event, Failed, Job, Progressed, WarmUp
from thyroview.analysis.result import Result
from thyroview.imaging.series import Series

if TYPE_CHECKING:
    from thyroview.analysis.worker import Worker

CANCELLED = "The analysis was cancelled."


@dataclass(eq=False)
class Task:
    """`about` names what is asked, so that a newer question about the same thing replaces this one."""

    title: str
    about: object
    series: Series | None
    answered: Callable[[Result], object]
    failed: Callable[[str], object]
    done: int = 0
    total: int = 0


class Requests(QObject):
    changed = Signal()
    """A task began or ended."""
    progressed = Signal()
    device_known = Signal(str, str)
    """Where the networks ran, and why a GPU that was tried is not in use."""
    _heard = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks: dict[int, Task] = {}
        self.worker: Worker | None = None
        self._heard.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(self, job: Job | WarmUp, task: Task) -> None:
        from thyroview.analysis.worker import Worker

        self.worker = self.worker or Worker(self._heard.emit)
        self.drop(lambda older: older.about == task.about)
        self.tasks[self.worker.submit(job)] = task
        self.changed.emit()

    def pending(self, about: object) -> bool:
        return any(task.about == about for task in self.tasks.values())

    def drop(self, unwanted: Callable[[Task], bool]) -> list[Task]:
        """Stop tasks without telling their askers, and return them."""
        dropped = {number: task for number, task in self.tasks.items() if unwanted(task)}
        for number in dropped:
            assert self.worker
            self.worker.cancel(number)
            del self.tasks[number]
        if dropped:
            self.changed.emit()
        return list(dropped.values())

    def cancel_all(self) -> None:
        for task in self.drop(lambda _: True):
            task.failed(CANCELLED)

    def restart(self) -> None:
        if self.worker:
            self.worker.restart()

    def close(self) -> None:
        self.tasks.clear()
        if self.worker:
            self.worker.close()

    def _deliver(self, event: Event) -> None:
        if (task := self.tasks.get(event.number)) is None:
            return
        if isinstance(event, Progressed):
            task.done, task.total = event.done, event.total
            self.progressed.emit()
            return
        del self.tasks[event.number]
        self.changed.emit()
        match event:
            case Answered(_, result):
                if result.device:
                    self.device_known.emit(result.device, result.device_notice)
                task.answered(result)
            case Failed(_, message):
                task.failed(message)
