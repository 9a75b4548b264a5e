"""The window: launch to first image, opening, outline to answer on screen, saving, and 200 studies in a row."""

import gc
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import pydicom
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.harness import Row, median_ms, public_data
from thyroview import geometry
from thyroview.findings.casebook import Casebook
from thyroview.simulation.ct.demo import write_demo_ct
from thyroview.simulation.ultrasound_demo import write_demo_study
from thyroview.training.data.tn5000 import read_tn5000
from thyroview.ui.analysis.verdict import ScoreBar
from thyroview.ui.theme import apply_theme
from thyroview.ui.viewport.tools import Tool
from thyroview.ui.window import MainWindow

# Each ends at once when its window has painted the image.
BARE = """
import os, sys
import pydicom
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication, QLabel

class Window(QLabel):
    def paintEvent(self, event):
        super().paintEvent(event)
        os._exit(0)

app = QApplication([])
pixels = pydicom.dcmread(sys.argv[1]).pixel_array.astype("uint8")
rows, columns = pixels.shape
window = Window()
window.setPixmap(QPixmap.fromImage(QImage(pixels.data, columns, rows, columns, QImage.Format_Grayscale8)))
window.show()
app.exec()
"""
OURS = """
import os, sys
from thyroview.cli import main
from thyroview.ui.viewport.board import Board

def paint_and_end(board, event, paint=Board.paintEvent):
    paint(board, event)
    if board.frame is not None:
        os._exit(0)

Board.paintEvent = paint_and_end
main(sys.argv[1:])
sys.exit(1)
"""


def run(size: str) -> Iterator[Row]:
    """It uses the display if there is one, and Qt's offscreen platform if not."""
    headless = sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = {"THYROVIEW_HOME": str(folder / "home")} | (
            {"QT_QPA_PLATFORM": "offscreen"} if headless else {}
        )
        with mock.patch.dict(os.environ, environment):
            still = write_demo_study(folder / "ultrasound")[0]
            slices = _stack(
                write_demo_ct(folder / "neck")[0], folder / "ct", 3000 if size == "large" else 300
            )
            yield _launch("an ultrasound still", still, still, folder)
            yield _launch(f"a folder of {len(slices)} CT slices", folder / "ct", slices[0], folder)
            yield from _in_window(size, folder, still, len(slices))


def _stack(template: Path, folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    dataset = pydicom.dcmread(template)
    for number in range(count):
        dataset.SOPInstanceUID, dataset.ImagePositionPatient[2] = pydicom.uid.generate_uid(), number
        dataset.save_as(folder / f"{number:04}")
    return sorted(folder.iterdir())


def _launch(name: str, path: Path, first_file: Path, folder: Path) -> Row:
    # An installed program starts from compiled modules, so both sides get them.
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder / "compiled"),
    }

    def once(code: str, argument: Path) -> float:
        command = [sys.executable, "-c", code, str(argument)]
        return median_ms(
            lambda: subprocess.run(command, env=environment, check=True, capture_output=True), 1, 0
        )

    pairs = [(once(OURS, path), once(BARE, first_file)) for _ in range(6)][1:]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    return Row(f"Launch to first image: {name}", ours, "ms", bare, "bare PySide6 + pydicom", "at most 2x")


def _in_window(size: str, folder: Path, still: Path, slices: int) -> Iterator[Row]:
    app = QApplication.instance() or QApplication([])
    apply_theme(app)
    threads, processes = threading.active_count(), len(multiprocessing.active_children())
    with Casebook() as casebook:
        window = MainWindow(casebook)
        window.furnish()
        window.show()
        try:
            _until(lambda: window.desk.analyst.library)
            yield Row("Open an ultrasound study", median_ms(lambda: _open(window, still.parent)))
            yield Row(f"Open and list {slices} CT slices", median_ms(lambda: _open(window, folder / "ct"), 3))
            yield from _draw(window)
            yield from _many_studies(window, still, folder, 200 if size == "large" else 40)
        finally:
            window.close()
            window.deleteLater()
    yield Row("Threads left after closing", threading.active_count() - threads, "threads", target="0")
    left = len(multiprocessing.active_children()) - processes
    yield Row("Processes left after closing", left, "processes", target="0")


def _until(condition: Callable[[], object], patience_s: float = 120) -> None:
    deadline, tick = time.monotonic() + patience_s, QTimer(interval=20)
    tick.start()
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def _rest(window: MainWindow, seconds: float = 0.1) -> None:
    end = time.monotonic() + seconds
    _until(lambda: time.monotonic() > end and not window.desk.analyst.requests.tasks)


def _open(window: MainWindow, path: Path) -> None:
    window.files.close_all()
    window.workspace.open([path])
    _until(lambda: not window.opener.busy and window.workspace.frame)
    window.repaint()


class _AnswerPainted(QObject):
    """Notes when a card first paints a score."""

    seen = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.seen = self.seen or (event.type() == QEvent.Type.Paint and isinstance(watched, ScoreBar))
        return False


def _draw(window: MainWindow) -> Iterator[Row]:
    case = next(case for case in read_tn5000(public_data() / "tn5000").cases if case.held_back)
    _open(window, public_data() / "tn5000" / "JPEGImages" / f"{case.name}.jpg")
    _rest(window)
    workspace, board, left = window.workspace, window.grid.active.board, Qt.MouseButton.LeftButton
    for proposal in workspace.casebook.proposals(workspace.series):
        workspace.casebook.reject(proposal.id)
    window.grid.set_tool(Tool.FREEHAND)
    answers, saves = [], []
    for turn in range(11):
        contour = geometry.resample(geometry.ellipse_points(case.regions[0].box.grown(turn / 2, 0)), 120)
        places = [QPointF(*xy).toPoint() for xy in board.view.to_device(contour).tolist()]
        QTest.mousePress(board, left, pos=places[0])
        for place in places[1:]:
            QTest.mouseMove(board, place)
        _rest(window)
        painted = _AnswerPainted()
        start = time.perf_counter()
        QTest.mouseRelease(board, left, pos=places[-1])
        saves.append((time.perf_counter() - start) * 1000)
        _until(
            lambda: (
                workspace.casebook.on_frame(workspace.frame.key).answers
                and window.desk.cards.findChild(ScoreBar)
            )
        )
        window.desk.cards.findChild(ScoreBar).installEventFilter(painted)
        _until(lambda painted=painted: painted.seen)
        answers.append((time.perf_counter() - start) * 1000)
        _rest(window, 0.3)
        window.grid.undo()
        _rest(window)
    yield Row("Finished outline to measured and saved", statistics.median(saves[1:]))
    yield Row("Finished outline to answer on screen", statistics.median(answers[1:]), target="100 ms")


def _many_studies(window: MainWindow, still: Path, folder: Path, count: int) -> Iterator[Row]:
    """Each is another patient's, is analysed, and has its proposal accepted, which opens the card's forms."""
    dataset, sizes = pydicom.dcmread(still), []
    for number in range(count):
        dataset.PatientID = f"SIMULATED-{number}"
        dataset.StudyInstanceUID, dataset.SOPInstanceUID = (pydicom.uid.generate_uid() for _ in range(2))
        dataset.save_as(path := folder / f"study-{number}.dcm")
        _open(window, path)
        _rest(window, 0.02)
        window.grid.confirm()
        _rest(window, 0.02)
        if number in (count // 4, count - 1):
            gc.collect()
            sizes.append((_resident_mb(), len(QApplication.allWidgets())))
    (early_mb, early_widgets), (late_mb, late_widgets) = sizes
    early = f"after {count // 4 + 1}"
    if late_mb:
        yield Row(f"Window's memory after {count} studies", late_mb, "MB", early_mb, early, "flat")
    yield Row(f"Widgets alive after {count} studies", late_widgets, "widgets", early_widgets, early, "flat")


def _resident_mb() -> float:
    """Zero where the system has no /proc."""
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20 if status.exists() else 0.0
