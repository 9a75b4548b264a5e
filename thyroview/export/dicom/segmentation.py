"""Outlines as a binary DICOM Segmentation.

highdicom's own class refuses a cine, and takes its geometry from headers that may be wrong, so the frames
are described here.
"""

from collections.abc import Mapping, Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.tag import Tag
from pydicom.valuerep import DSfloat

from thyroview import __version__
from thyroview.export.annotated import AnnotatedSeries, Section, Structure
from thyroview.export.dicom.sources import MAKER, Source, adopted, stable_uid
from thyroview.findings.marks import Form
from thyroview.geometry import contour_to_mask
from thyroview.imaging.plane import Plane

_SERIES_NUMBER = 902


def tracking_uid(annotated: AnnotatedSeries, structure: Structure) -> str:
    """Return the UID under which SEG and SR name the same nodule, in this exam and in those linked to it."""
    if structure.nodule:
        return stable_uid(structure.nodule.lineage)
    first = structure.sections[0]
    return stable_uid(annotated.series.frame_key(first.index), first.points.tobytes())


def segmentation(annotated: AnnotatedSeries, sources: Mapping[int, Source]) -> Dataset:
    """Describe what is outlined on the frames in `sources`, which must be of one size."""
    first = next(iter(sources.values()))
    frame = annotated.series[next(iter(sources))]
    seg = hd.SOPClass(
        first.header.StudyInstanceUID, hd.UID(), _SERIES_NUMBER, hd.UID(), uid.SegmentationStorage, 1, "SEG", MAKER,
        transfer_syntax_uid=uid.ExplicitVRLittleEndian, device_serial_number="0",
    )  # fmt: skip
    structures = [each for each in annotated.structures if any(s.index in sources for s in each.sections)]
    parts = [
        (number, section)
        for number, structure in enumerate(structures, 1)
        for section in structure.sections
        if section.index in sources
    ]
    placed = bool(first.frame_of_reference and frame.plane)
    if placed:
        seg.FrameOfReferenceUID, seg.PositionReferenceIndicator = first.frame_of_reference, None
    stamp = "UNREVIEWED " * any(structure.proposal for structure in structures)
    seg.SeriesDescription = f"{stamp}Thyroid nodules (research software)"
    seg.ContentLabel, seg.ContentDescription = "NODULES", "Research software, not a medical device"
    seg.ContentCreatorName = seg.PatientOrientation = None
    seg.ImageType, seg.SegmentationType = ["DERIVED", "PRIMARY"], "BINARY"
    seg.LossyImageCompression = "00"
    seg.SegmentSequence = [_segment(annotated, number, each) for number, each in enumerate(structures, 1)]
    _add_dimensions(seg, placed)
    seg.SharedFunctionalGroupsSequence = [
        _shared_groups(frame.plane) if placed and frame.plane else Dataset()
    ]
    order = {index: place for place, index in enumerate(sources, 1)}
    seg.PerFrameFunctionalGroupsSequence = [
        _frame_groups(
            number, order[s.index], sources[s.index], annotated.series.plane(s.index) if placed else None
        )
        for number, s in parts
    ]
    seg.ReferencedSeriesSequence = _referenced_series(list(sources.values()))
    _add_pixels(seg, [section for _, section in parts], frame.height, frame.width)
    return adopted(seg, first)


def _item(**values: object) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _decimals(*values: float) -> list[DSfloat]:
    return [DSfloat(value, auto_format=True) for value in values]


def _segment(annotated: AnnotatedSeries, number: int, structure: Structure) -> Dataset:
    forms = {section.outline.form for section in structure.sections if section.outline}
    kind = "AUTOMATIC" if structure.proposal else "SEMIAUTOMATIC" if Form.MODEL in forms else "MANUAL"
    name = structure.proposal.stamp.plugin if structure.proposal else MAKER
    family = codes.DCM.ArtificialIntelligence
    return hd.seg.SegmentDescription(
        number,
        structure.name,
        codes.SCT.MorphologicallyAbnormalStructure,
        codes.SCT.Nodule,
        kind,
        None if kind == "MANUAL" else hd.AlgorithmIdentificationSequence(name[:64], family, __version__),
        tracking_uid(annotated, structure),
        structure.name,
        [codes.SCT.Thyroid],
    )


def _add_dimensions(seg: Dataset, placed: bool) -> None:
    organization = hd.UID()
    second = (
        ("ImagePositionPatient", "PlanePositionSequence")
        if placed
        else ("InStackPositionNumber", "FrameContentSequence")
    )
    seg.DimensionOrganizationSequence = [_item(DimensionOrganizationUID=organization)]
    seg.DimensionIndexSequence = [
        _item(
            DimensionOrganizationUID=organization,
            DimensionIndexPointer=Tag(index),
            FunctionalGroupPointer=Tag(group),
        )
        for index, group in (("ReferencedSegmentNumber", "SegmentIdentificationSequence"), second)
    ]


def _shared_groups(plane: Plane) -> Dataset:
    thickness = _decimals(plane.thickness_mm or 1)
    return _item(
        PixelMeasuresSequence=[
            _item(PixelSpacing=_decimals(*plane.spacing_mm[::-1]), SliceThickness=thickness)
        ],
        PlaneOrientationSequence=[_item(ImageOrientationPatient=_decimals(*plane.x_axis, *plane.y_axis))],
    )


def _frame_groups(segment: int, place: int, source: Source, plane: Plane | None) -> Dataset:
    reference, concept = source.reference(), hd.sr.CodedConcept.from_code
    reference.SpatialLocationsPreserved = "YES"
    reference.PurposeOfReferenceCodeSequence = [concept(codes.DCM.SourceImageForImageProcessingOperation)]
    derivation = concept(codes.cid7203.SegmentationImageDerivation)
    content = _item(DimensionIndexValues=[segment, place])
    groups = _item(
        DerivationImageSequence=[_item(SourceImageSequence=[reference], DerivationCodeSequence=[derivation])],
        FrameContentSequence=[content],
        SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=segment)],
    )
    if plane:
        groups.PlanePositionSequence = [_item(ImagePositionPatient=_decimals(*plane.origin))]
    else:
        content.StackID, content.InStackPositionNumber = "1", place
    return groups


def _referenced_series(sources: Sequence[Source]) -> list[Dataset]:
    instances: dict[str, dict[str, Dataset]] = {}
    for header in (source.header for source in sources):
        instances.setdefault(header.SeriesInstanceUID, {})[header.SOPInstanceUID] = Source(header).reference()
    return [
        _item(SeriesInstanceUID=series, ReferencedInstanceSequence=list(items.values()))
        for series, items in instances.items()
    ]


def _add_pixels(seg: Dataset, sections: Sequence[Section], rows: int, columns: int) -> None:
    seg.Rows, seg.Columns, seg.NumberOfFrames = rows, columns, len(sections)
    seg.SamplesPerPixel, seg.PhotometricInterpretation, seg.PixelRepresentation = 1, "MONOCHROME2", 0
    seg.BitsAllocated, seg.BitsStored, seg.HighBit = 1, 1, 0
    packed = bytearray()
    for start in range(0, len(sections), 8):  # frames are not padded, and eight always end on a whole byte
        masks = [contour_to_mask(section.border, (rows, columns)) for section in sections[start : start + 8]]
        packed += np.packbits(masks, bitorder="little").tobytes()
    seg.add_new("PixelData", "OB", bytes(packed) + b"\0" * (len(packed) % 2))
