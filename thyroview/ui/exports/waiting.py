"""Long exports: off the window's thread, with progress and Cancel."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QProgressDialog, QWidget

from thyroview.analysis.request import Progress
from thyroview.export.files import ExportError

T = TypeVar("T")
_PATIENCE_S = 0.15


def with_progress(parent: QWidget, text: str, job: Callable[[Progress], T]) -> T:
    """Return what `job` returns. Cancel makes its progress callback raise ExportError."""
    cancelled, finished, state = threading.Event(), threading.Event(), [0, 0]

    def progress(done: int, total: int) -> None:
        state[:] = done, total
        if cancelled.is_set():
            raise ExportError("Cancelled. Files that were already finished remain.")

    with ThreadPoolExecutor(1, "export") as pool:
        future = pool.submit(job, progress)
        future.add_done_callback(lambda _: finished.set())
        if not finished.wait(_PATIENCE_S):
            dialog = QProgressDialog(text, "Cancel", 0, 0, parent, autoReset=False)
            dialog.setWindowTitle("Export")
            dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
            dialog.canceled.connect(cancelled.set)
            loop, timer = QEventLoop(dialog), QTimer(dialog, interval=30)

            def poll() -> None:
                dialog.setMaximum(state[1])
                dialog.setValue(state[0])
                if finished.is_set():
                    loop.quit()

            timer.timeout.connect(poll)
            timer.start()
            dialog.show()
            loop.exec()
            timer.stop()
            dialog.close()
            dialog.deleteLater()
    return future.result()
