"""A series' findings as DICOM objects in the source's study. They keep the patient's identity."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import highdicom as hd
from pydicom import Dataset

from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.dicom.segmentation import segmentation
from thyroview.export.dicom.sources import Source, secondary_capture, source_of
from thyroview.export.dicom.structured_report import structured_report
from thyroview.export.formats import Format
from thyroview.export.screenshot import Style, compose
from thyroview.imaging.series import SeriesKind

_CAPTURE_SERIES_NUMBER = 901


def dicom_objects(annotated: AnnotatedSeries, kind: Format, indices: Iterable[int]) -> Iterator[Dataset]:
    """Yield SC of the frames at `indices`, or SEG or SR of all findings.

    A source that is not DICOM follows the SEG or SR that refers to it, as an unmarked Secondary Capture.
    """
    if kind is Format.SC:
        return _captures(annotated, indices)
    return {Format.SEG: _segmentations, Format.SR: _structured_reports}[kind](annotated)


def _captures(annotated: AnnotatedSeries, indices: Iterable[int]) -> Iterator[Dataset]:
    """Yield a Secondary Capture of each frame, with its marks and notes, and nothing blanked."""
    series_uids: dict[str, str] = {}
    for index in indices:
        shown, source = annotated[index], source_of(annotated, index)
        series_uid = series_uids.setdefault(source.header.StudyInstanceUID, hd.UID())
        picture = compose(shown, Style(notes=True), None)
        image = secondary_capture(picture, source, series_uid, _CAPTURE_SERIES_NUMBER, index + 1)
        image.SeriesDescription = "Thyroid key images (research software)"
        if shown.unreviewed:
            image.ImageComments = "UNREVIEWED model output"
        if source.unmarked is None:
            image.SourceImageSequence = [source.reference()]
        yield image


def _segmentations(annotated: AnnotatedSeries) -> Iterator[Dataset]:
    """Yield one Segmentation for a cine or a volume, and one for each outlined still."""
    stills = annotated.series.kind is SeriesKind.STILLS
    for sources in _grouped(annotated, annotated.sections, lambda index, _: index if stills else None):
        yield segmentation(annotated, sources)
        yield from _unmarked(sources)


def _structured_reports(annotated: AnnotatedSeries) -> Iterator[Dataset]:
    """Yield one Measurement Report for each study: plain pictures are each a study of their own."""
    for sources in _grouped(annotated, annotated.marked, lambda _, source: source.header.StudyInstanceUID):
        if (report := structured_report(annotated, sources)) is not None:
            yield report
            yield from _unmarked(sources)


def _grouped(
    annotated: AnnotatedSeries, indices: Iterable[int], key: Callable[[int, Source], object]
) -> list[dict[int, Source]]:
    groups: dict[object, dict[int, Source]] = {}
    for index in indices:
        source = source_of(annotated, index)
        groups.setdefault(key(index, source), {})[index] = source
    return list(groups.values())


def _unmarked(sources: Mapping[int, Source]) -> list[Dataset]:
    return [source.unmarked for source in sources.values() if source.unmarked is not None]
