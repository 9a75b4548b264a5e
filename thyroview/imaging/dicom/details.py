"""What a header says of the patient, the study, timing, and each frame."""

import math
import re
import statistics
from dataclasses import dataclass

from thyroview.imaging.calibration import Calibration, Spacing
from thyroview.imaging.dicom import scale
from thyroview.imaging.dicom.header import Header
from thyroview.imaging.dicom.layout import Layout
from thyroview.imaging.dicom.values import Rescale, rescale_of, window_of
from thyroview.imaging.frame import Acquisition
from thyroview.imaging.plane import Plane
from thyroview.imaging.study import Patient, Study
from thyroview.imaging.window import Window

_FUNCTIONAL_GROUPS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "FrameContentSequence",
)
_PHASE_MARKERS = (
    "AcquisitionNumber",
    "FrameAcquisitionNumber",
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "StackID",
    "EchoNumbers",
    "ContrastBolusAgent",
    "ConvolutionKernel",
    "SeriesDescription",
    "AcquisitionTime",
)
_UNITS_IN_A_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1, "": 1}
_FRAME_TIME_TAG = (0x0018, 0x1063)


@dataclass(frozen=True)
class FrameDetails:
    """One frame's attributes. `phase` holds the values that may tell two passes over the same place apart."""

    calibration: Calibration
    pixel_aspect: float
    plane: Plane | None
    rescale: Rescale | None
    window: Window | None
    phase: tuple[bytes, ...]


def frame_details(header: Header, layout: Layout) -> list[FrameDetails]:
    """Return the details of each frame, or one entry that holds for all."""
    shared = _with_groups(header, header.item("SharedFunctionalGroupsSequence"))
    own = header.items("PerFrameFunctionalGroupsSequence")
    if own and len(own) < layout.frames:
        raise ValueError(f"it describes only {len(own)} of its {layout.frames} frames")
    if own:
        return [_details(_with_groups(shared, groups), layout, True) for groups in own[: layout.frames]]
    return [_details(shared, layout, layout.frames == 1)]


def patient_of(header: Header) -> Patient:
    """Return the patient, with their age on the day of the study."""
    born, seen = header.date("PatientBirthDate"), header.date("StudyDate")
    age = None
    if born and seen and born <= seen:
        age = seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
    elif stated := re.fullmatch(r"(\d{1,3})([DWMY]?)", header.text("PatientAge")):
        age = int(stated[1]) // _UNITS_IN_A_YEAR[stated[2]]
    name = header.text("PatientName").rstrip("=")
    return Patient(header.text("PatientID"), name, born, header.text("PatientSex").upper(), age)


def study_of(header: Header) -> Study:
    """Return the study."""
    date = header.date("StudyDate") or header.date("SeriesDate") or header.date("ContentDate")
    return Study(
        header.text("StudyInstanceUID"), date, header.text("StudyDescription"), header.text("AccessionNumber")
    )


def acquisition_of(header: Header) -> Acquisition:
    """Return the hints on how an image was made."""
    return Acquisition(
        header.text("TransducerType").upper(),
        header.text("BodyPartExamined").upper(),
        header.number("DepthOfScanField"),
        tuple(filter(None, header.text("ImageType").upper().split("\\"))),
    )


def frame_times_ms(header: Header, frames: int) -> tuple[float, ...] | None:
    """Return how long each frame lasts. The last, for which a vector says nothing, gets the mean."""
    if frames < 2:
        return None
    fixed = header.number("FrameTime") or 0
    # Each entry of the vector is the time since the frame before, so the first means nothing.
    vector = header.numbers("FrameTimeVector")
    gaps = vector if len(vector) == frames - 1 and vector[0] else vector[1:frames]
    usable = [gap for gap in gaps if gap > 0]
    if usable and not (fixed > 0 and header.numbers("FrameIncrementPointer") == _FRAME_TIME_TAG):
        mean = statistics.fmean(usable)
        return tuple(gap if gap > 0 else mean for gap in gaps) + (mean,) * (frames - len(gaps))
    if fixed > 0:
        return (fixed,) * frames
    rate = header.number("CineRate") or header.number("RecommendedDisplayFrameRate") or 0
    return (1000 / rate,) * frames if rate > 0 else None


def _with_groups(header: Header, groups: Header | None) -> Header:
    """Lift an enhanced image's functional groups to where a classic image has the same attributes."""
    if groups is None:
        return header
    elements = dict(header.elements)
    for keyword in _FUNCTIONAL_GROUPS:
        if item := groups.item(keyword):
            elements.update(item.elements)
    return Header(elements, header.little_endian)


def _details(header: Header, layout: Layout, is_one_slice: bool) -> FrameDetails:
    modality = header.text("Modality")
    spacing = scale.pixel_spacing(header)
    plane = _plane(header, spacing) if spacing and is_one_slice and modality != "US" else None
    calibration = scale.calibration_of(header, spacing, plane is not None)
    rescale = window = None
    if layout.photometric.startswith("MONOCHROME"):
        is_ct = modality == "CT" and layout.bits_allocated > 8
        rescale = rescale_of(header, layout.signed, is_ct)
        window = window_of(header)
    phase = tuple(map(header.raw, _PHASE_MARKERS))
    return FrameDetails(calibration, scale.pixel_aspect(header, calibration), plane, rescale, window, phase)


def _plane(header: Header, spacing: Spacing) -> Plane | None:
    origin, axes = header.numbers("ImagePositionPatient"), header.numbers("ImageOrientationPatient")
    if len(origin) != 3 or len(axes) != 6 or max(map(abs, origin)) > 1e6:
        return None
    a, b, c, d, e, f = axes
    x, y = math.hypot(a, b, c), math.hypot(d, e, f)
    if max(abs(x - 1), abs(y - 1), abs(a * d + b * e + c * f)) > 0.02:
        return None
    thickness = header.number("SliceThickness") or 0
    return Plane(
        origin, spacing, (a / x, b / x, c / x), (d / y, e / y, f / y), thickness if thickness > 0 else None
    )
