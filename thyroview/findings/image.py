"""What the store knows of an annotated image: its exam, its manual scale, and where it was last seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from thyroview.errors import LoadError
from thyroview.findings.exam import Exam, Person, digest
from thyroview.imaging import identity
from thyroview.imaging.calibration import Spacing
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind


@dataclass(frozen=True)
class Image:
    """`id` is the frame's key. `path` may be a ZIP, and is empty for a frame that came from no file."""

    id: str
    exam_id: str
    path: str = ""
    modality: str = "US"
    manual_spacing: Spacing | None = None
    key_image: bool = False

    @property
    def label(self) -> str:
        return identity.label_in(self.id)

    def calibrate(self, frame: Frame) -> Frame:
        return frame.with_calibration(self.manual_spacing) if self.manual_spacing else frame

    def locate(self, opened: Iterable[Series] = ()) -> tuple[Series, int]:
        """Find the frame in the open series, or else where it was last seen. Raises LoadError."""
        from thyroview.imaging.loading import load

        for series in opened:
            if (index := series.index_of(self.id)) is not None:
                return series, index
        for series in load(Path(self.path), self.modality) if self.path else ():
            if (index := series.index_of(self.id)) is not None:
                return series, index
        raise LoadError(f"{self.path or 'An image'}: the annotated image is no longer there; open it again")

    def load(self, opened: Iterable[Series] = ()) -> Frame:
        """Return the frame that `locate` finds, with its manual calibration."""
        series, index = self.locate(opened)
        return self.calibrate(series[index])


def source_path(series: Series, index: int) -> str:
    path = series.path(index)
    return str(path.absolute()) if path else ""


def person_of(series: Series) -> Person:
    patient = series.patient
    return Person(patient.id, patient.display_name, patient.birth_date, patient.sex)


def names_patient(series: Series) -> bool:
    return bool(series.patient.id or series.patient.name)


def _names_study(series: Series) -> bool:
    return bool(series.study.uid or (series.patient.id and series.study.date))


def stands_alone(series: Series) -> bool:
    """Tell whether these are plain pictures, of which each may be another patient's."""
    return not _names_study(series) and series.kind is SeriesKind.STILLS and series.modality != "CT"


def exam_id_of(series: Series, index: int) -> str:
    if _names_study(series):
        person = person_of(series)
        return digest(series.study.uid or str(series.study.date), person.key or (person.id, person.name))
    return digest(series.frame_key(index if stands_alone(series) else 0))


def exam_of(series: Series, frame: Frame) -> Exam:
    """Return the exam as the files describe it. A plain picture is an exam of its own, and nobody's."""
    person, exam_id = person_of(series), exam_id_of(series, frame.index)
    typed = not names_patient(series)
    return Exam(
        exam_id, person.key or exam_id, person, series.study.date, series.modality, series.patient.age, typed
    )
