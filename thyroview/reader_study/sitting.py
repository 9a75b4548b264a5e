"""One reader's way through a study. Every answer is on disk before the next picture shows."""

import random
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

from thyroview.export.files import safe_name
from thyroview.reader_study.study import Study, StudyError, read_record, write_record

LONGEST_NAME = 32


@dataclass(frozen=True)
class Reply:
    positive: bool
    seconds: float


@dataclass(frozen=True)
class Reading:
    """`replies` follows `order`, two for each case: unaided, then with the model's help."""

    study_id: str
    reader: str
    group: str
    order: tuple[int, ...]
    replies: tuple[Reply, ...] = ()

    @property
    def cases_done(self) -> int:
        return len(self.replies) // 2

    @property
    def finished(self) -> bool:
        return self.cases_done == len(self.order)

    def by_case(self, aided: bool) -> list[Reply]:
        """Return a finished reading's replies in the study's own order of cases."""
        replies = dict(zip(self.order, self.replies[aided::2], strict=True))
        return [replies[index] for index in range(len(self.order))]


def same_name(name: str) -> str:
    """Return what is left of a name without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def readings(study: Study) -> dict[Path, Reading]:
    """Return every reader's file. Those from copies of the study on other machines may be put beside them."""
    found: dict[str, tuple[Path, Reading]] = {}
    for path in sorted((study.folder / "readers").glob("[!.]*.json")):
        reading, count = read_record(Reading, path), study.design.count
        if reading.study_id != study.design.id:
            raise StudyError(f"{path} belongs to another study.")
        if sorted(reading.order) != list(range(count)) or len(reading.replies) > 2 * count:
            raise StudyError(f"{path} is damaged.")
        if twin := found.get(same_name(reading.reader)):
            raise StudyError(
                f"{twin[0].name} and {path.name} are both by {reading.reader}. Keep one in {path.parent}."
            )
        found[same_name(reading.reader)] = path, reading
    return dict(found.values())


class Sitting:
    """Carries on where this reader stopped, or starts them on an order of their own."""

    def __init__(self, study: Study, reader: str, group: str) -> None:
        self.study = study
        reader, group = " ".join(reader.split()), " ".join(group.split())
        for path, reading in readings(study).items():
            if same_name(reading.reader) == same_name(reader):
                self._path, self.reading = path, reading
                return
        if not reader or not group or max(len(reader), len(group)) > LONGEST_NAME:
            raise StudyError(
                f"Give the reader and the experience group a name of up to {LONGEST_NAME} letters."
            )
        order = random.SystemRandom().sample(range(study.design.count), study.design.count)
        self.reading = Reading(study.design.id, reader, group, tuple(order))
        self._path = write_record(study.folder / "readers" / f"{safe_name(reader)}.json", self.reading)

    @property
    def case_index(self) -> int:
        return self.reading.order[self.reading.cases_done]

    @property
    def aided(self) -> bool:
        """Whether this case's unaided answer is in. It is final, even if the reader then leaves."""
        return len(self.reading.replies) % 2 == 1

    def answer(self, positive: bool, seconds: float) -> None:
        if self.reading.finished:
            raise StudyError(f"{self.reading.reader} has read every case.")
        if read_record(Reading, self._path) != self.reading:
            raise StudyError(f"{self.reading.reader} is also reading in another window. Leave this one.")
        answered = replace(self.reading, replies=(*self.reading.replies, Reply(positive, round(seconds, 2))))
        write_record(self._path, answered, replace=True)
        self.reading = answered
