"""What is recorded of one examination: its patient, gland, nodes and nodules. Sizes are in millimetres."""

import datetime
import hashlib
import itertools
import math
import secrets
import time
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum

from thyroview.findings.worksheet import Worksheet

_serial = itertools.count()


def new_id() -> str:
    """Return an identifier that is unique across workstations and sorts by time of creation."""
    return f"{time.time_ns():016x}{next(_serial) % 0x10000:04x}{secrets.token_hex(6)}"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Side(StrEnum):
    RIGHT = "right"
    ISTHMUS = "isthmus"
    LEFT = "left"


class Pole(StrEnum):
    UPPER = "upper"
    MIDDLE = "middle"
    LOWER = "lower"


class Cytology(StrEnum):
    """The Bethesda categories."""

    NONDIAGNOSTIC = "Bethesda I, nondiagnostic"
    BENIGN = "Bethesda II, benign"
    ATYPIA = "Bethesda III, atypia of undetermined significance"
    FOLLICULAR_NEOPLASM = "Bethesda IV, follicular neoplasm"
    SUSPICIOUS = "Bethesda V, suspicious for malignancy"
    MALIGNANT = "Bethesda VI, malignant"


class Treatment(StrEnum):
    BIOPSY = "biopsy"
    ABLATION = "ablation"


class NodeStatus(StrEnum):
    NOT_ASSESSED = "not assessed"
    NORMAL = "normal"
    SUSPICIOUS = "suspicious"


class System(StrEnum):
    ACR = "ACR TI-RADS 2017"
    EU = "EU-TIRADS 2017"
    K = "K-TIRADS 2021"
    ATA = "ATA 2015"


def printed(millimetres: float) -> float:
    """Return a size as a report prints it. Thresholds apply to this value."""
    return float(f"{millimetres:.1f}")


@dataclass(frozen=True)
class Axes:
    """The longest diameter on the transverse image, the longest across that, and the sagittal length."""

    long: float | None = None
    short: float | None = None
    length: float | None = None

    @property
    def values(self) -> tuple[float | None, float | None, float | None]:
        return self.long, self.short, self.length

    @property
    def volume_ml(self) -> float | None:
        """The ellipsoid's volume from the printed sizes; None while an axis is missing."""
        known = [printed(value) for value in self.values if value is not None]
        return math.pi / 6 * math.prod(known) / 1000 if len(known) == 3 else None

    def describe(self) -> str:
        return " × ".join("?" if value is None else f"{value:.1f}" for value in self.values) + " mm"


@dataclass(frozen=True)
class Person:
    """A patient as the files name them, or as the user typed."""

    id: str = ""
    name: str = ""
    birth_date: datetime.date | None = None
    sex: str = ""

    @property
    def key(self) -> str | None:
        """Equal only where ID, name and birth date all agree. None without both an ID and a name."""
        words = (
            unicodedata.normalize("NFKC", self.name).casefold().replace("^", " ").replace(",", " ").split()
        )
        return digest(self.id.strip(), words, str(self.birth_date)) if self.id.strip() and words else None

    def describe(self) -> str:
        born = f"born {self.birth_date}" if self.birth_date else ""
        return ", ".join(filter(None, [self.name, self.id and f"ID {self.id}", born])) or "Unnamed patient"


@dataclass(frozen=True)
class Exam:
    """One study. Exams that share a `patient_key` are one patient's. No file names a `typed` patient."""

    id: str
    patient_key: str
    patient: Person = Person()
    date: datetime.date | None = None
    modality: str = "US"
    age_years: int | None = None
    typed: bool = False
    right_lobe: Axes = Axes()
    left_lobe: Axes = Axes()
    isthmus_mm: float | None = None
    nodes: NodeStatus = NodeStatus.NOT_ASSESSED
    node_levels: str = ""
    clinical_risk: bool | None = None
    limited_life_expectancy: bool | None = None
    system: System = System.ACR
    indication: str = ""
    impression: str = ""
    impression_basis: str = ""
    """The generated impression at the time the clinician wrote their own, to notice later changes."""
    author: str = ""

    @property
    def patient_id(self) -> str:
        return self.patient.id.strip()

    @property
    def age(self) -> int | None:
        """Whole years on the day of the exam."""
        born, day = self.patient.birth_date, self.date
        if self.age_years is None and born and day and born <= day:
            return day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        return self.age_years


@dataclass(frozen=True)
class Nodule:
    """A nodule in one exam. Those that the clinician confirmed as the same across exams share a `lineage`."""

    exam_id: str
    number: int
    modality: str = "US"
    side: Side | None = None
    pole: Pole | None = None
    worksheet: Worksheet = field(default_factory=Worksheet)
    typed: Axes = Axes()
    invasive: bool | None = None
    """Local invasion on CT."""
    treatment: Treatment | None = None
    cytology: Cytology | None = None
    histology: str = ""
    advice: str = ""
    """The clinician's own words, which take the place of the guideline's."""
    advice_basis: str = ""
    """The guideline's advice at the time the clinician wrote their own, to notice later changes."""
    lineage: str = field(default_factory=new_id)
    id: str = field(default_factory=new_id)

    @property
    def title(self) -> str:
        return f"Nodule {self.number}"

    @property
    def location(self) -> str:
        """Such as "right lobe, upper pole"; empty until the side is set."""
        if self.side in (None, Side.ISTHMUS):
            return self.side or ""
        level = {None: "", Pole.MIDDLE: ", middle third"}.get(self.pole, f", {self.pole} pole")
        return f"{self.side} lobe{level}"

    @property
    def blank(self) -> bool:
        """Whether nothing was entered beyond its outlines."""
        return self == Nodule(self.exam_id, self.number, self.modality, lineage=self.lineage, id=self.id)
