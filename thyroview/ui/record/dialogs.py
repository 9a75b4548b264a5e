"""Small dialogs that the record's commands share. Their text is never read as markup."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QProgressDialog,
    QWidget,
)

from thyroview.findings.exam import Exam
from thyroview.findings.image import Image
from thyroview.findings.patients import search_exams
from thyroview.findings.store import Store
from thyroview.ui.widgets import column

T = TypeVar("T")


def confirm(parent: QWidget, title: str, question: str, action: str, refusal: str = "Cancel") -> bool:
    """Ask, with the refusal as the answer to Enter and Esc."""
    box = QMessageBox(QMessageBox.Icon.Question, title, question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    agreed = box.addButton(action, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(refusal, QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agreed


def run_dialog(dialog: QDialog) -> bool:
    dialog.exec()
    dialog.deleteLater()
    return dialog.result() == QDialog.DialogCode.Accepted


def ask_save_path(parent: QWidget, title: str, name: str, kind: str) -> tuple[Path, bool] | None:
    """Return where to save, and whether the user was asked about replacing a file there."""
    suffix = Path(name).suffix
    chosen, _ = QFileDialog.getSaveFileName(parent, title, name, f"{kind} (*{suffix})")
    if not chosen:
        return None
    asked = chosen.lower().endswith(suffix)
    return Path(chosen if asked else chosen + suffix), asked


def while_waiting(parent: QWidget, text: str, job: Callable[[], T]) -> T:
    """Run `job` on another thread while the window keeps painting and takes no input."""
    progress = QProgressDialog(text, "", 0, 0, parent)
    progress.setCancelButton(None)
    progress.setWindowModality(Qt.WindowModality.WindowModal)
    progress.setMinimumDuration(400)
    with ThreadPoolExecutor(1, "records") as pool:
        future = pool.submit(job)
        while wait([future], 0.03).not_done:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    progress.reset()
    progress.deleteLater()
    return future.result()


class ExamList(QWidget):
    """The store's exams, newest first, narrowed by typing a name or an ID."""

    def __init__(self, store: Store, leave_out: str = "") -> None:
        super().__init__()
        self._store, self._leave_out = store, leave_out
        self.exams: list[Exam] = []
        self.search = QLineEdit(placeholderText="Search by name or ID", clearButtonEnabled=True)
        self.rows = QListWidget()
        self.search.textChanged.connect(self._fill)
        self.setLayout(column(self.search, self.rows))
        self._fill()

    @property
    def chosen(self) -> Exam | None:
        return self.exams[self.rows.currentRow()] if self.rows.selectedItems() else None

    def _fill(self) -> None:
        self.rows.clear()
        self.exams = [
            exam for exam in search_exams(self._store, self.search.text()) if exam.id != self._leave_out
        ]
        self.rows.addItems([self._describe(exam) for exam in self.exams])

    def _describe(self, exam: Exam) -> str:
        images = [] if exam.patient.name else self._store.find(Image, exam_id=exam.id)
        files = ", ".join(list(dict.fromkeys(Path(image.path).name for image in images))[:3])
        return "  ·  ".join(
            filter(None, [exam.patient.describe(), f"{exam.modality} {exam.date or ''}".strip(), files])
        )
