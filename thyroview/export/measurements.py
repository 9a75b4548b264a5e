"""Findings as a table for sharing: no identity, date, file name or free text."""

from collections.abc import Iterator, Sequence

from thyroview.analysis.result import Finding
from thyroview.export.annotated import AnnotatedSeries, Section, Structure
from thyroview.export.table import csv_bytes
from thyroview.findings.exam import System
from thyroview.findings.measure import measure, ruler_length
from thyroview.geometry import Box, bounding_box
from thyroview.imaging.frame import Frame
from thyroview.render.scene import NOTICE

Cells = dict[str, object]
_COLUMNS = (
    *("series", "frame", "item", "status", "location", "plane"),
    *("long_axis", "short_axis", "width", "height", "area", "unit", "calibration", *Box._fields),
    *("nodule_volume_ml", *(f"{system.name.lower()}_category" for system in System)),
    *("model", "answer", "band", "score", "answer_status", "caveat", "notice"),
)


def measurements_csv(studies: Sequence[AnnotatedSeries]) -> bytes:
    """Return a row for each outline and answer about it, ruler and whole-frame answer. All count from 1."""
    rows = (
        {"series": number, "frame": index + 1, "notice": NOTICE, **cells}
        for number, annotated in enumerate(studies, 1)
        for index in annotated.marked
        for cells in _frame_rows(annotated, index)
    )
    return csv_bytes(_COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))


def _frame_rows(annotated: AnnotatedSeries, index: int) -> Iterator[Cells]:
    shown = annotated[index]
    for structure, section in annotated.sections.get(index, []):
        cells = _section(shown.frame, structure, section) | _nodule(annotated, structure)
        answers = [_answer(*answer) for answer in annotated.answers_about(structure, section)]
        yield from (cells | answer for answer in answers or [{}])
    for ruler in shown.stored.rulers:
        length, unit = ruler_length(shown.frame, ruler.start, ruler.end)
        ends = _rounded(Box(*ruler.start, *ruler.end)._asdict() | {"long_axis": length})
        yield {"item": "Ruler", "status": "accepted", **ends, **_scale(shown.frame, unit)}
    for finding, accepted in annotated.whole_frame_answers(index):
        yield {"item": "Whole frame", "status": _status(accepted), **_answer(finding, accepted)}


def _status(accepted: bool) -> str:
    return "accepted" if accepted else "unreviewed"


def _rounded(values: dict[str, float]) -> Cells:
    return {name: round(float(value), 2) for name, value in values.items()}


def _scale(frame: Frame, unit: str) -> Cells:
    return {"unit": unit, "calibration": frame.calibration.source if unit == "mm" else "uncalibrated"}


def _section(frame: Frame, structure: Structure, section: Section) -> Cells:
    size = measure(frame, section.border)
    figures = {"long_axis": size.long.length, "short_axis": size.short.length, "area": size.area}
    figures |= {"width": size.width, "height": size.height, **bounding_box(section.points)._asdict()}
    plane = section.outline.plane if section.outline else None
    names: Cells = {"item": structure.name, "status": _status(structure.nodule is not None), "plane": plane}
    return names | _rounded(figures) | _scale(frame, size.unit)


def _nodule(annotated: AnnotatedSeries, structure: Structure) -> Cells:
    if (summary := annotated.summary_of(structure)) is None:
        return {}
    volume = summary.sizes.volume_ml
    cells: Cells = {"location": summary.nodule.location, "nodule_volume_ml": volume and round(volume, 4)}
    return cells | {
        f"{system.name.lower()}_category": each.name for system, each in summary.categories.items()
    }


def _answer(finding: Finding, accepted: bool) -> Cells:
    return {
        "model": finding.stamp.name,
        "answer": finding.verdict,
        "band": finding.band,
        "score": round(finding.score, 4),
        "answer_status": _status(accepted),
        "caveat": finding.stamp.caveat,
    }
