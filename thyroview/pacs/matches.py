"""What is asked of an archive, and what it finds."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydicom import Dataset
from pydicom.multival import MultiValue

from thyroview.imaging.study import Patient, Study
from thyroview.pacs.nodes import PacsError

Keys = dict[str, str]
"""Query keys by DICOM keyword. An empty value asks for the attribute without matching on it."""

Match = TypeVar("Match")


@dataclass(frozen=True)
class Query:
    """`name` is the start of the family name, then optionally a comma and the start of the given name.

    `patient_id` and `accession_number` match whole.
    """

    name: str = ""
    patient_id: str = ""
    accession_number: str = ""
    modality: str = ""
    since: datetime.date | None = None
    until: datetime.date | None = None

    def as_keys(self) -> Keys:
        """Return the keys of a study-level query."""
        for text in (self.name, self.patient_id, self.accession_number):
            if "\\" in text or not text.isprintable() or len(text) > 64:
                raise PacsError("A search term holds at most 64 characters, and no backslash.")
        names = [part.strip() for part in re.split("[,^]", self.name)] if self.name.strip() else []
        days = [f"{day:%Y%m%d}" if day else "" for day in (self.since, self.until)]
        return {
            "PatientName": "^".join(f"{part.rstrip('*')}*" for part in names),
            "PatientID": self.patient_id.strip(),
            "AccessionNumber": self.accession_number.strip(),
            "ModalitiesInStudy": self.modality,
            "StudyDate": "-".join(days) if any(days) else "",
            "StudyInstanceUID": "",
            "StudyDescription": "",
            "PatientBirthDate": "",
            "PatientSex": "",
            "NumberOfStudyRelatedInstances": "",
        }

    def admits(self, match: "StudyMatch") -> bool:
        """DICOM cannot quote `*` or `?`, and archives ignore keys they lack, so identifiers are checked here."""
        pairs = (self.patient_id, match.patient.id), (self.accession_number, match.study.accession_number)
        return all(asked.strip().casefold() in ("", found.casefold()) for asked, found in pairs)


@dataclass(frozen=True)
class StudyMatch:
    """`instances` is None where the archive does not count."""

    patient: Patient
    study: Study
    modalities: str = ""
    instances: int | None = None

    @classmethod
    def of(cls, found: Dataset) -> "StudyMatch":
        name, born = text(found, "PatientName"), _date(found, "PatientBirthDate")
        study = Study(
            text(found, "StudyInstanceUID"),
            _date(found, "StudyDate"),
            text(found, "StudyDescription"),
            text(found, "AccessionNumber"),
        )
        patient = Patient(text(found, "PatientID"), name, born, text(found, "PatientSex"))
        return cls(
            patient, study, text(found, "ModalitiesInStudy"), _count(found, "NumberOfStudyRelatedInstances")
        )

    def series_keys(self) -> Keys:
        """Return the keys that ask for this study's series."""
        wanted = ("SeriesInstanceUID", "SeriesNumber", "Modality", "SeriesDescription")
        return {"StudyInstanceUID": self.study.uid} | dict.fromkeys(
            (*wanted, "NumberOfSeriesRelatedInstances"), ""
        )


@dataclass(frozen=True)
class SeriesMatch:
    uid: str
    number: int | None = None
    modality: str = ""
    description: str = ""
    instances: int | None = None

    @classmethod
    def of(cls, found: Dataset) -> "SeriesMatch":
        return cls(
            text(found, "SeriesInstanceUID"),
            _count(found, "SeriesNumber"),
            text(found, "Modality"),
            text(found, "SeriesDescription"),
            _count(found, "NumberOfSeriesRelatedInstances"),
        )


@dataclass(frozen=True)
class Matches(Generic[Match]):
    """`problem` says why the list may be incomplete."""

    found: tuple[Match, ...]
    problem: str = ""


def text(dataset: Dataset, keyword: str) -> str:
    """Return a value as text; empty if it is absent or malformed."""
    try:
        value = dataset.get(keyword)
    except ValueError:
        return ""
    if isinstance(value, MultiValue):
        return ", ".join(map(str, value))
    return "" if value is None else str(value).strip()


def _count(dataset: Dataset, keyword: str) -> int | None:
    digits = text(dataset, keyword)
    return int(digits) if digits.isdecimal() else None


def _date(dataset: Dataset, keyword: str) -> datetime.date | None:
    with suppress(ValueError):
        return datetime.date.fromisoformat(text(dataset, keyword))
    return None
