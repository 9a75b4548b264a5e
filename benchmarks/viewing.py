"""From a mouse event to the finished picture, in a 1920 x 1080 viewport with overlays on.

Every frame carries three scored outlines with heatmaps, and a ruler. The baseline is the least that any Qt
viewer must do: scale the same frame to the same place, with no overlay and no event.
"""

import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication

from benchmarks.harness import Row, median_ms
from tests.viewport.hand import RIGHT, Hand, arc
from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.findings.casebook import Casebook
from thyroview.findings.marks import Ruler
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.ui.viewport.grid import ViewportGrid
from thyroview.ui.viewport.tools import Tool

STEPS = 60
ANNOTATED = 20
STAMP = Stamp("benchmark", "Benchmark", ("benign", "malignant"), True)


def cine(count: int) -> Series:
    grey = simulate_frame(1, shape=(768, 1024)).pixels
    frame = Frame.from_array(np.dstack([grey] * 3), spacing_mm=0.05)
    frames = [replace(frame, key=f"{index:016x}-us") for index in range(count)]
    return Series.from_frames(frames, frame_times_ms=[33.0] * count)


def ct(count: int) -> Series:
    frame = Frame.from_array(np.random.default_rng(0).normal(60, 80, (512, 512)).astype(np.int16), "CT", 0.5)
    planes = (Plane((0.0, 0.0, float(index)), (0.5, 0.5)) for index in range(count))
    return Series.from_frames(
        replace(frame, key=f"{n:016x}-ct", plane=plane) for n, plane in enumerate(planes)
    )


def annotate(casebook: Casebook, series: Series) -> None:
    for frame in series[:ANNOTATED]:
        y, x = np.mgrid[: frame.height, : frame.width]
        radius = frame.width / 12
        for share in (0.25, 0.5, 0.75):
            centre = (frame.width * share, frame.height * 0.3)
            outline = casebook.add_outline(series, frame, arc(centre, radius, end=358, count=180))
            heat = np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / radius**2).astype(np.float32)
            finding = Finding(0.9, "malignant", Band.HIGH, STAMP, outline.points, heatmap=heat)
            casebook.attach(outline, finding)
        casebook.put_note(series, frame, Ruler(frame.key, (40, 40), (200, 60)))


def timed(grid: ViewportGrid, name: str, act: Callable[[int], object], baseline: float) -> Iterator[Row]:
    times = []
    for step in range(STEPS):
        start = time.perf_counter()
        act(step)
        QApplication.processEvents()
        while grid.active.frame is None or grid.active.frame.index != grid.active.index:
            QApplication.processEvents()
        QApplication.processEvents()
        times.append((time.perf_counter() - start) * 1000)
    yield Row(f"{name}, median", statistics.median(times), "ms", baseline, "bare scaled image", "16 ms")
    yield Row(f"{name}, 95th percentile", float(np.percentile(times, 95)), "ms")


def bare_paint_ms(grid: ViewportGrid) -> float:
    picture, view = grid.active.scene().picture, grid.active.board.view
    assert picture is not None
    screen, (across, down) = QImage(grid.size(), QImage.Format.Format_RGB32), view.scale
    target = QRectF(view.left, view.top, picture.image.width() * across, picture.image.height() * down)

    def paint() -> None:
        with QPainter(screen) as painter:
            painter.fillRect(screen.rect(), 0)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, picture.image)

    return median_ms(paint, 20)


def interact(grid: ViewportGrid, name: str, series: Series) -> Iterator[Row]:
    frame, hand = series[0], Hand(grid.active.board)
    grid.show_series(series)
    grid.set_tool(Tool.WINDOW)
    QApplication.processEvents()
    baseline, centre = bare_paint_ms(grid), (frame.width / 2, frame.height * 0.7)
    notches = itertools.cycle([-1] * (ANNOTATED - 1) + [1] * (ANNOTATED - 1))
    yield from timed(grid, f"{name}: scroll", lambda _: hand.wheel(next(notches)), baseline)
    hand.press(centre)
    yield from timed(grid, f"{name}: window/level", lambda _: hand.slide(5, 1), baseline)
    hand.release()
    hand.press(centre, RIGHT)
    yield from timed(
        grid, f"{name}: zoom", lambda step: hand.slide(0, -5 if step < STEPS / 2 else 5), baseline
    )
    hand.release(RIGHT)
    grid.active.fit()
    grid.set_tool(Tool.FREEHAND)
    stroke = arc(centre, frame.height / 5, end=350, count=1000)
    hand.press(stroke[0])
    hand.trace(stroke[:-STEPS])
    yield from timed(
        grid, f"{name}: drawing, 1,000 points in", lambda step: hand.move(stroke[step - STEPS]), baseline
    )
    grid.cancel_drawing()
    hand.release()


def run(size: str) -> Iterator[Row]:
    _application = QApplication.instance() or QApplication(["thyroview", "-platform", "offscreen"])
    scale = 10 if size == "large" else 1
    with tempfile.TemporaryDirectory() as folder, Casebook(Path(folder)) as casebook:
        studies = {f"{200 * scale}-frame cine": cine(200 * scale), f"{300 * scale}-slice CT": ct(300 * scale)}
        for series in studies.values():
            annotate(casebook, series)
        grid = ViewportGrid(casebook)
        grid.resize(1920, 1080)
        grid.show()
        try:
            for name, series in studies.items():
                yield from interact(grid, name, series)
        finally:
            grid.shutdown()
            grid.close()
