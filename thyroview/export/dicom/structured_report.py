"""Outlines, measurements and categories as a TID 1500 Measurement Report."""

from collections.abc import Iterator, Mapping, Sequence

import highdicom as hd
import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from thyroview.analysis.result import Finding
from thyroview.export.annotated import AnnotatedFrame, AnnotatedSeries, Section, Structure
from thyroview.export.dicom.segmentation import tracking_uid
from thyroview.export.dicom.sources import MAKER, Source, adopted, stable_uid
from thyroview.findings.exam import Side
from thyroview.findings.marks import Ruler
from thyroview.findings.measure import measure, ruler_length
from thyroview.findings.summary import NoduleSummary
from thyroview.geometry import as_points, resample
from thyroview.render.builders import finding_words
from thyroview.render.scene import NOTICE

Group = sr.MeasurementsAndQualitativeEvaluations | sr.PlanarROIMeasurementsAndQualitativeEvaluations
_SERIES_NUMBER = 903
_MOST_POINTS = 8000
"""A list of coordinates must fit in 64 kB."""
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_LENGTHS = {"mm": codes.UCUM.Millimeter, "px": _PIXELS}
_AREAS = {"mm": codes.UCUM.SquareMillimeter, "px": _PIXELS}
_SIDES = {Side.RIGHT: codes.SCT.Right, Side.LEFT: codes.SCT.Left, Side.ISTHMUS: None, None: None}


def structured_report(annotated: AnnotatedSeries, sources: Mapping[int, Source]) -> Dataset | None:
    """Report on the frames in `sources`; None if they bear no outline, ruler or answer."""
    groups = [group for index, source in sources.items() for group in _frame_groups(annotated, index, source)]
    for structure in annotated.structures:
        if (summary := annotated.summary_of(structure)) and any(
            s.index in sources for s in structure.sections
        ):
            groups.append(_nodule_group(annotated, structure, summary))
    if not groups:
        return None
    device = sr.DeviceObserverIdentifyingAttributes(stable_uid("observer"), f"{MAKER}. {NOTICE}")
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device))
    content = sr.MeasurementReport(context, codes.SCT.ImagingProcedure, groups)
    evidence = {source.header.SOPInstanceUID: source.header for source in sources.values()}
    stamp = "UNREVIEWED " * any(annotated[index].unreviewed for index in sources)
    report = sr.ComprehensiveSR(
        list(evidence.values()), content, hd.UID(), _SERIES_NUMBER, hd.UID(), 1, MAKER,
        series_description=f"{stamp}Thyroid measurements (research software)",
    )  # fmt: skip
    return adopted(report, next(iter(sources.values())))


def _frame_groups(annotated: AnnotatedSeries, index: int, source: Source) -> Iterator[Group]:
    shown, header = annotated[index], source.header
    numbers = [source.frame_number] if source.frame_number else None
    image = sr.SourceImageForRegion(header.SOPClassUID, header.SOPInstanceUID, numbers)
    for structure, section in annotated.sections.get(index, []):
        yield _section_group(annotated, shown, structure, section, image)
    for ruler in shown.stored.rulers:
        yield _ruler_group(shown, ruler, image)
    if answers := annotated.whole_frame_answers(index):
        whole = sr.SourceImageForMeasurementGroup(header.SOPClassUID, header.SOPInstanceUID, numbers)
        identifier = sr.TrackingIdentifier(hd.UID(), "Whole frame")
        yield _commented(
            sr.MeasurementsAndQualitativeEvaluations(identifier, source_images=[whole]), _words(answers)
        )


def _section_group(
    annotated: AnnotatedSeries,
    shown: AnnotatedFrame,
    structure: Structure,
    section: Section,
    image: sr.SourceImageForRegion,
) -> Group:
    size, border = measure(shown.frame, section.border), section.border
    border = resample(border, _MOST_POINTS) if len(border) > _MOST_POINTS else border
    # DICOM counts from the top-left pixel's corner, and closes a polygon by repeating its first point.
    polygon = np.clip(np.vstack([border, border[:1]]) + 0.5, 0, (shown.frame.width, shown.frame.height))
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(tracking_uid(annotated, structure), structure.name),
        sr.ImageRegion(sr.GraphicTypeValues.POLYLINE, polygon, image),
        finding_type=codes.SCT.Nodule,
        finding_sites=[_site(structure)],
        measurements=[
            _number(codes.SCT.LongAxis, size.long.length, _LENGTHS[size.unit]),
            _number(codes.SCT.ShortAxis, size.short.length, _LENGTHS[size.unit]),
            _number(codes.SCT.Area, size.area, _AREAS[size.unit]),
        ],
    )
    plane = section.outline.plane if section.outline else None
    notes = [f"{plane} plane".capitalize()] * bool(plane) + ["Manual calibration"] * size.manual
    return _commented(group, notes + _words(annotated.answers_about(structure, section)))


def _ruler_group(shown: AnnotatedFrame, ruler: Ruler, image: sr.SourceImageForRegion) -> Group:
    length, unit = ruler_length(shown.frame, ruler.start, ruler.end)
    ends = as_points([ruler.start, ruler.end]) + 0.5
    line = sr.CoordinatesForMeasurement(sr.GraphicTypeValues.POLYLINE, ends, image)
    measurement = sr.Measurement(
        codes.SCT.Length, round(length, 2), _LENGTHS[unit], referenced_coordinates=[line]
    )
    identifier = sr.TrackingIdentifier(stable_uid(ruler.id), "Ruler")
    group = sr.MeasurementsAndQualitativeEvaluations(identifier, measurements=[measurement])
    manual = unit == "mm" and shown.stored.image is not None and shown.stored.image.manual_spacing is not None
    return _commented(group, ["Manual calibration"] * manual)


def _nodule_group(annotated: AnnotatedSeries, structure: Structure, summary: NoduleSummary) -> Group:
    """What holds for the nodule over all its views."""
    names = codes.SCT.LongAxis, codes.SCT.ShortAxis, codes.SCT.Length
    axes = zip(names, summary.sizes.axes.values, strict=True)
    measurements = [_number(name, value, codes.UCUM.Millimeter) for name, value in axes if value]
    if volume := summary.sizes.volume_ml:
        measurements.append(_number(codes.SCT.Volume, 1000 * volume, Code("mm3", "UCUM", "cubic millimeter")))
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(tracking_uid(annotated, structure), structure.name),
        finding_type=codes.SCT.Nodule,
        finding_sites=[_site(structure)],
        measurements=measurements or None,
    )
    categories = [category.describe() for category in summary.categories.values()]
    return _commented(
        group, [summary.nodule.location, summary.sizes.describe(), *categories, summary.advice_text]
    )


def _site(structure: Structure) -> sr.FindingSite:
    return sr.FindingSite(codes.SCT.Thyroid, _SIDES[structure.nodule.side if structure.nodule else None])


def _number(name: Code, value: float, unit: Code) -> sr.Measurement:
    return sr.Measurement(name, round(float(value), 2), unit)


def _words(answers: Sequence[tuple[Finding, bool]]) -> list[str]:
    return [
        f"{'Accepted' if accepted else 'UNREVIEWED'} output of the model {finding.stamp.name}: "
        f"{finding_words(finding)}. A score is not a patient's risk. {finding.stamp.caveat}".strip()
        for finding, accepted in answers
    ]


def _commented(group: Group, comments: Sequence[str]) -> Group:
    for comment in filter(None, comments):
        text = comment.replace("\t", " ")  # which DICOM text may not hold
        group[0].ContentSequence.append(sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS"))
    return group
