"""Painting, finding the scan, de-identifying and exporting."""

import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtGui import QPainter

import thyroview
from benchmarks.harness import Row, median_ms
from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.folder import export_to_folder
from thyroview.export.formats import Format
from thyroview.geometry import Box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview.imaging.series import Series
from thyroview.render.builders import finding_items, frame_scene
from thyroview.render.painter import canvas, paint
from thyroview.render.view import View
from thyroview.simulation.ultrasound import simulate_frame

_STAMP = Stamp("benchmark", "Benchmark", ("benign", "malignant"), True)


def run(size: str) -> Iterator[Row]:
    count = 10 if size == "small" else 100
    frames = [
        Frame.from_array(simulate_frame(5, shape=(600, 800), speckle_seed=n).pixels, "US", 0.06)
        for n in range(count)
    ]
    frame, contour = frames[0], ellipse_points(Box(250, 180, 450, 340), 128)
    heat = np.outer(np.hanning(600), np.hanning(800)).astype(np.float32)
    finding = Finding(
        0.9,
        "malignant",
        Band.HIGH,
        _STAMP,
        contour,
        heatmap=heat,
        sections=dict.fromkeys(range(count), contour),
    )
    screen, view = canvas(1920, 1080), View.fit(frame.pixels.shape, 1920, 1080)

    def repaint(findings: list[Finding]) -> None:
        with QPainter(screen) as painter:
            paint(painter, frame_scene(frame, items=finding_items(frame, findings)), view)

    bare = median_ms(partial(repaint, []), 20)
    yield Row(
        "Paint 1920 × 1080 with overlays",
        median_ms(partial(repaint, [finding]), 20),
        "ms",
        bare,
        "image alone",
        "16 ms",
    )
    yield Row("Find the tissue panels", median_ms(lambda: scan_panels(Frame(frame.pixels, "")), 20))
    saving = median_ms(lambda: Image.fromarray(frame.pixels).save(io.BytesIO(), "PNG"))
    yield Row(
        "De-identified screenshot, 800 × 600",
        median_ms(lambda: thyroview.screenshot(frame, [finding])),
        "ms",
        saving,
        "saving the frame as PNG",
    )
    annotated = AnnotatedSeries(Series.from_frames(frames, frame_times_ms=[40] * count), proposals=(finding,))
    for kind in Format:
        if kind not in (Format.PDF, Format.TEXT):
            with tempfile.TemporaryDirectory() as folder:
                taken = median_ms(
                    partial(export_to_folder, [annotated], kind, Path(folder)), 1, int(size == "small")
                )
            yield Row(f"Export {count} outlined frames as {kind}", taken)
