"""The words on and above a viewport: corner text, the pointer's value, and whose image it is."""

import datetime
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from thyroview.findings.exam import Exam
from thyroview.findings.image import person_of
from thyroview.geometry import Point
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.window import Window
from thyroview.render.scene import Corners

_LONGEST_LINE = 44
_PRIOR = "#f0b849"
_PATIENTS = ("#ff9f43", "#c9a0ff", "#b5e853", "#ff9ecb")  # blue and red are kept for suspicion


class Banner(NamedTuple):
    text: str = ""
    colour: str = ""


def corners(series: Series, frame: Frame, place: str, window: Window | None, zoom: float) -> Corners:
    """`place` names the frame, such as "Frame 3 of 40"."""
    patient, (width, level) = series.patient, window or frame.window
    details = [
        patient.id and f"ID {patient.id}",
        patient.sex,
        "" if patient.age is None else f"{patient.age} y",
    ]
    who = [
        patient.display_name if patient.name or patient.id else series.file_name(frame.index),
        " · ".join(filter(None, details)),
    ]
    digits = 0 if width >= 20 else 2
    scale = frame.calibration
    return Corners(
        _lines(who),
        _lines([str(series.study.date or ""), series.description if patient.name or patient.id else ""]),
        _lines([place, f"W {width:.{digits}f}  L {level:.{digits}f}  ·  {zoom:.0%}"]),
        _lines(["" if scale else "Uncalibrated: sizes in pixels"]),
    )


def place_in(series: Series, frame: Frame) -> str:
    if len(series) == 1:
        return ""
    word = {SeriesKind.VOLUME: "Slice", SeriesKind.CINE: "Frame"}.get(series.kind, "Image")
    where = f"  ·  {frame.plane.position_mm:.1f} mm" if frame.plane else ""
    untimed = series.kind is SeriesKind.CINE and not series.frame_times_ms
    return f"{word} {frame.index + 1} of {len(series)}{where}" + ("  ·  rate unknown" if untimed else "")


def pointer_text(frame: Frame | None, point: Point | None) -> str:
    if frame is None or point is None:
        return ""
    x, y = round(point[0]), round(point[1])
    if not (0 <= x < frame.width and 0 <= y < frame.height):
        return ""
    value = ", ".join(f"{part:.5g}" for part in np.atleast_1d(frame.pixels[y, x]).tolist())
    return f"x {x}  y {y}    " + (
        f"{value} HU" if frame.has_hounsfield_units else f"{'RGB' if frame.is_colour else 'Value'} {value}"
    )


def banners(shown: Sequence[Exam], opened: Iterable[Series]) -> list[Banner]:
    """Return a banner for each exam on screen, empty where it is the latest of the only patient."""
    patients = list(dict.fromkeys(exam.patient_key for exam in shown))
    latest: dict[str | None, datetime.date] = {}
    dated = [(person_of(series).key, series.study.date) for series in opened]
    for key, date in [*dated, *((exam.patient_key, exam.date) for exam in shown)]:
        if date:
            latest[key] = max(date, latest.get(key, date))
    named = len({exam.patient_key for exam in shown if exam.patient.key}) > 1
    known_to_differ = named or len({exam.patient_id for exam in shown if exam.patient_id}) > 1

    def banner(exam: Exam) -> Banner:
        prior = f"PRIOR  {exam.date}" if exam.date and exam.date < latest[exam.patient_key] else ""
        if len(patients) == 1:
            return Banner(prior, _PRIOR if prior else "")
        warning = "DIFFERENT PATIENTS" if known_to_differ and exam.patient_id else "MAY BE DIFFERENT PATIENTS"
        text = "  ·  ".join(filter(None, [warning, prior, exam.patient.describe()]))
        return Banner(text, _PATIENTS[patients.index(exam.patient_key)])

    return [banner(exam) for exam in shown]


def _lines(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(
        text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…" for text in texts if text
    )
