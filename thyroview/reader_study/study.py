"""A study's folder. Readers need all of it but `truth.json`, and none of it names a patient or a source file.

study.json          the question, the model and how the cases were chosen
cases/0001.json     a blanked image with the model's answer, under a number drawn at random
truth.json          each case's true class
readers/NAME.json   one reader's answers
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.result import Finding, Stamp
from thyroview.errors import ThyroViewError
from thyroview.export.files import write_file
from thyroview.findings import codec
from thyroview.geometry import Box

FORMAT = 2
STUDY_FILE = "study.json"
TRUTH_FILE = "truth.json"
T = TypeVar("T")


class StudyError(ThyroViewError):
    """A study cannot be made, read or saved. The message names the cause."""


@dataclass(frozen=True, eq=False)
class BlindCase:
    """All that a reader may see. Coordinates are in `pixels`, which is cut down to the scan area."""

    pixels: NDArray[np.uint8]
    pixel_aspect: float
    mm_per_column: float | None
    subject: Box | None
    """A loose box round the nodule in question, where the data marks one."""
    finding: Finding | None
    """None where the model found no nodule."""


@dataclass(frozen=True)
class Design:
    id: str
    """Ties readers' files and the truth to this study and no other."""
    model: Stamp
    count: int
    notes: tuple[str, ...]
    """How the cases were chosen, for the report."""


@dataclass(frozen=True)
class Truth:
    """For each case in order, whether it is of the positive class, and whether the model says so."""

    study_id: str
    positive: tuple[bool, ...]
    model_positive: tuple[bool, ...]


@dataclass(frozen=True)
class Study:
    folder: Path
    design: Design

    @classmethod
    def open(cls, folder: Path) -> "Study":
        if not (folder / STUDY_FILE).is_file():
            raise StudyError(f"{folder} holds no reader study: it has no {STUDY_FILE}.")
        return cls(folder, read_record(Design, folder / STUDY_FILE))

    def case(self, index: int) -> BlindCase:
        return read_record(BlindCase, case_path(self.folder, index))

    def truth(self) -> Truth:
        path = self.folder / TRUTH_FILE
        if not path.is_file():
            raise StudyError(f"The results need the true classes: put {TRUTH_FILE} back in {self.folder}.")
        truth = read_record(Truth, path)
        if truth.study_id != self.design.id:
            raise StudyError(f"{path} belongs to another study.")
        return truth


def case_path(folder: Path, index: int) -> Path:
    return folder / "cases" / f"{index + 1:04}.json"


def write_record(path: Path, record: object, *, replace: bool = False) -> Path:
    return write_file(
        path, json.dumps({"format": FORMAT, "record": codec.encode(record)}).encode(), replace=replace
    )


def read_record(kind: type[T], path: Path) -> T:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise StudyError(f"{path} was written by a newer ThyroView; upgrade to use it.")
        return codec.decode(kind, stored["record"])
    except OSError as error:
        raise StudyError(f"Could not read {path}: {error.strerror or error}") from error
    except codec.ERRORS as error:
        raise StudyError(f"{path} is damaged.") from error
