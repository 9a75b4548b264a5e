"""What DICOM objects for the patient's record refer to, and the identity that they carry over."""

import copy
import datetime
import io
from dataclasses import dataclass

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, config, uid
from pydicom.valuerep import validate_value

from thyroview import __version__
from thyroview.export.annotated import AnnotatedSeries
from thyroview.imaging.series import Series

MAKER = "ThyroView"
_UIDS = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_REQUIRED = ("StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName")
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription", "PatientAge")


def stable_uid(*parts: object) -> uid.UID:
    return uid.generate_uid(entropy_srcs=[MAKER, *map(repr, parts)])


@dataclass(frozen=True, eq=False)
class Source:
    """One frame as DICOM knows it."""

    header: Dataset
    """The UIDs, the patient and the study."""
    frame_number: int | None = None
    frame_of_reference: str = ""
    unmarked: Dataset | None = None
    """For a frame from another format: the image itself, which must travel with whatever refers to it."""

    def reference(self) -> Dataset:
        item = Dataset()
        item.ReferencedSOPClassUID = self.header.SOPClassUID
        item.ReferencedSOPInstanceUID = self.header.SOPInstanceUID
        if self.frame_number:
            item.ReferencedFrameNumber = self.frame_number
        return item


def dicom_header(series: Series, index: int) -> Dataset | None:
    """Return a frame's own header, if it has the UIDs by which to refer to it."""
    header = series.dataset(index)
    return header if header is not None and all(header.get(keyword) for keyword in _UIDS) else None


def instance_uid(series: Series, index: int) -> tuple[str, int | None]:
    """Return the SOP Instance UID and frame number by which exports refer to a frame."""
    if (header := dicom_header(series, index)) is None:
        return stable_uid(series.frame_key(index)), None
    return header.SOPInstanceUID, series.frame_number(index)


def source_of(annotated: AnnotatedSeries, index: int) -> Source:
    series, header = annotated.series, Dataset()
    frame, original = series[index], series.dataset(index) or Dataset()
    exam = annotated.exam(frame)
    header.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if (value := _valid(original, keyword)) or keyword in _REQUIRED:
            setattr(header, keyword, value)
    if original:
        person, date = series.patient, series.study.date
        name, identifier, born, sex = person.name, person.id, person.birth_date, person.sex
    else:
        typed, date = exam.patient, exam.date
        name, identifier, born, sex = typed.name.replace(", ", "^", 1), typed.id, typed.birth_date, typed.sex
    header.PatientName, header.PatientID = name, identifier
    header.PatientSex = sex if sex in ("F", "M", "O") else ""  # hospital systems also write "U"
    header.PatientBirthDate, header.StudyDate = _day(born), _day(date)
    if dicom_header(series, index) is not None:
        for keyword in _UIDS:
            header.add(original[keyword])
        return Source(header, series.frame_number(index), original.get("FrameOfReferenceUID") or "")
    header.StudyInstanceUID = original.get("StudyInstanceUID") or stable_uid(exam.id)
    header.SeriesInstanceUID, header.SOPInstanceUID = stable_uid(exam.id, "images"), stable_uid(frame.key)
    header.SOPClassUID = uid.SecondaryCaptureImageStorage
    image = secondary_capture(frame.display(), Source(header), header.SeriesInstanceUID, 1, index + 1)
    image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = header.SOPInstanceUID
    return Source(header, unmarked=image)


def secondary_capture(
    pixels: NDArray[np.uint8], source: Source, series_uid: str, series: int, number: int
) -> Dataset:
    colours = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    study = source.header.StudyInstanceUID
    image = hd.sc.SCImage(
        pixels,
        colours,
        8,
        "PATIENT",
        study,
        series_uid,
        series,
        hd.UID(),
        number,
        MAKER,
        patient_orientation=("L", "P"),
    )
    for keyword in ("PatientOrientation", "Laterality"):  # highdicom insists on an orientation; none is known
        setattr(image, keyword, None)
    image.ConversionType, image.BurnedInAnnotation = "WSD", "YES"
    return adopted(image, source)


def adopted(dataset: Dataset, source: Source) -> Dataset:
    """Give an object its source's patient and study."""
    for element in source.header:
        if element.keyword not in _UIDS[:3]:
            dataset.add(copy.deepcopy(element))
    dataset.ManufacturerModelName, dataset.SoftwareVersions = MAKER, __version__
    return dataset


def dicom_bytes(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _day(date: datetime.date | None) -> str:
    return date.isoformat().replace("-", "") if date else ""


def _valid(dataset: Dataset, keyword: str) -> str:
    """Return a value as text, unless the scanner wrote one that the standard forbids."""
    try:
        text = str(dataset.get(keyword) or "")
        if text:
            validate_value(dataset[keyword].VR, text, config.RAISE)
    except ValueError:
        return ""
    return text
