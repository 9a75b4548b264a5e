"""Write the report of each exam that some series belong to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.files import write_file
from thyroview.export.formats import Format
from thyroview.export.report import Report, build_report, report_text
from thyroview.export.report_images import KeyImage
from thyroview.export.report_pdf import report_pdf
from thyroview.export.screenshot import Style, compose
from thyroview.findings.answer import Answer
from thyroview.findings.exam import Exam
from thyroview.findings.image import stands_alone
from thyroview.findings.measure import measure
from thyroview.findings.reading import Reader
from thyroview.render.builders import findings_on
from thyroview.render.images import ensure_application, to_qimage

_MOST_FRESH_IMAGES = 4


def write_reports(
    casebook: Reader, studies: Sequence[AnnotatedSeries], kind: Format, folder: Path, fresh: bool = False
) -> list[Path]:
    """With `fresh`, the series' proposals are listed as unreviewed model output, apart from the assessment."""
    ensure_application()
    exams: dict[str, tuple[Exam, list[tuple[AnnotatedSeries, int]]]] = {}
    anything_marked = any(annotated.marked for annotated in studies)
    for annotated in studies:
        series = annotated.series
        unmarked = range(len(series) if stands_alone(series) else 1)
        for index in annotated.marked if anything_marked else unmarked:
            exam = casebook.exam(series, series[index])
            exams.setdefault(exam.id, (exam, []))[1].append((annotated, index))
    paths = []
    for number, (exam, frames) in enumerate(exams.values(), 1):
        report = build_report(casebook, exam, [annotated.series for annotated in studies])
        report = _with_proposals(report, frames) if fresh else report
        content = report_pdf(report) if kind is Format.PDF else report_text(report).encode()
        paths.append(
            write_file(folder / f"report-{number}.{'pdf' if kind is Format.PDF else 'txt'}", content)
        )
    return paths


def _with_proposals(report: Report, frames: Sequence[tuple[AnnotatedSeries, int]]) -> Report:
    answers, images = list[tuple[str, Answer]](), list[KeyImage]()
    for annotated, index in frames:
        own = [finding for finding in findings_on(index, annotated.proposals) if finding.frame_index == index]
        for finding in own:
            frame = annotated[index].frame
            size = "whole image" if finding.contour is None else measure(frame, finding.contour).label
            answers.append((f"UNREVIEWED proposal {len(answers) + 1}, {size}", Answer(frame.key, finding)))
        if own and len(images) < _MOST_FRESH_IMAGES:
            picture = to_qimage(compose(annotated[index], Style(heatmaps=False), None))
            images.append(KeyImage("UNREVIEWED model output", picture))
    return replace(report, answers=(*report.answers, *answers), images=(*report.images, *images))
