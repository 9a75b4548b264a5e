"""Daily work on a store of 1,000 (small) or 10,000 (large) studies, beside the same work on an empty one."""

import datetime
import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, median_ms
from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.export.report import build_report, report_text
from thyroview.export.report_pdf import report_pdf
from thyroview.findings.answer import Answer
from thyroview.findings.backup import back_up
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Exam, Nodule, Person, digest
from thyroview.findings.image import Image
from thyroview.findings.marks import Outline
from thyroview.findings.measure import measure
from thyroview.findings.patients import delete_patient, search_exams
from thyroview.geometry import Box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.imaging.study import Patient, Study
from thyroview.simulation.ultrasound import simulate_frame

STUDIES = {"small": 1_000, "large": 10_000}
_CONTOUR = ellipse_points(Box(200, 150, 320, 240))
_DAY = datetime.date(2026, 1, 15)


def run(size: str) -> Iterator[Row]:
    count = STUDIES[size]
    frame = Frame.from_array(simulate_frame(0).pixels, spacing_mm=0.1)
    series = Series.from_frames([frame], patient=Patient("NEW", "SIMULATED^New"), study=Study("1.2", _DAY))
    with (
        tempfile.TemporaryDirectory() as folder,
        Casebook(Path(folder, "empty")) as empty,
        Casebook(Path(folder, "full")) as full,
    ):
        _fill(full, frame, count)
        baselines = _daily_work(empty, series)
        for name, action in _daily_work(full, series).items():
            yield Row(
                f"{name}, {count:,} studies",
                median_ms(action, 9),
                "ms",
                median_ms(baselines[name], 9),
                "empty store",
            )
        yield Row(
            f"Search patients, {count:,} studies", median_ms(lambda: search_exams(full.store, "sim 42"))
        )
        yield Row(f"Back up, {count:,} studies", median_ms(lambda: back_up(full.store.folder), 1, 0))
        key = full.exam(series, frame).patient_key
        yield Row(
            f"Delete a patient with one backup, {count:,} studies",
            median_ms(lambda: delete_patient(full, key), 1, 0),
        )
        yield Row(f"Store size, {count:,} studies", full.store.path.stat().st_size / 1e6, "MB")


def _finding(shape: tuple[int, int]) -> Finding:
    rows, columns = np.indices(shape)
    heatmap = np.exp(-(((rows - 195) / 30) ** 2) - ((columns - 260) / 40) ** 2).astype(np.float32)
    stamp = Stamp("benchmark", "Benchmark", ("a", "b"), False)
    return Finding(0.9, "b", Band.HIGH, stamp, _CONTOUR, heatmap=heatmap)


def _fill(casebook: Casebook, frame: Frame, count: int) -> None:
    """Each study has one nodule, outlined on two images; every tenth has an answer with a heatmap."""
    size, finding, store = measure(frame, _CONTOUR), _finding(frame.grey.shape).packed(), casebook.store
    with store.transaction():
        for number in range(count):
            person = Person(f"SIM-{number // 2}", f"SIMULATED, {number // 2}")
            exam = Exam(digest(number), digest(person), person, _DAY - datetime.timedelta(number % 3650))
            nodule = Nodule(exam.id, 1)
            images = [Image(f"{digest(number, view)}-{view}", exam.id) for view in range(2)]
            outlines = [Outline(image.id, nodule.id, _CONTOUR, size) for image in images]
            answers = [] if number % 10 else [Answer(images[0].id, finding, outlines[0].id)]
            for record in (exam, nodule, *images, *outlines, *answers):
                store.put(record)


def _daily_work(casebook: Casebook, series: Series) -> dict[str, Callable[[], object]]:
    frame, shifts = series[0], itertools.count(1)
    outline, finding = casebook.add_outline(series, frame, _CONTOUR), _finding(frame.grey.shape)
    exam = casebook.exam(series, frame)

    def reopen() -> None:
        with Casebook(casebook.store.folder) as again:
            again.marked_frames(series)
            again.on_frame(frame.key)

    def undo_and_redo() -> None:
        casebook.undo()
        casebook.redo()

    return {
        "Save an edited outline": lambda: casebook.reshape(
            series, frame, outline.id, _CONTOUR + next(shifts)
        ),
        "Undo and redo": undo_and_redo,
        "Save an answer with its heatmap": lambda: casebook.attach(
            outline, replace(finding, score=1 / next(shifts))
        ),
        "Open the store and read a frame's findings": reopen,
        "Report as text": lambda: report_text(build_report(casebook, exam, [series])),
        "Report as PDF": lambda: report_pdf(build_report(casebook, exam, [series])),
    }
