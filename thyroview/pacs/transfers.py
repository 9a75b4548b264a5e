"""What arrives from an archive and what leaves for one, each with a true account of how it went."""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

from thyroview.errors import ThyroViewError
from thyroview.export.files import write_file
from thyroview.imaging import identity
from thyroview.imaging.dicom.header import parse
from thyroview.pacs.matches import SeriesMatch, StudyMatch

Progress = Callable[[int, int], object]
"""Hears how many objects are done and of how many; the second is 0 while unknown."""


def meaning(status: int, table: dict[int, tuple[str, str]]) -> str:
    """Put a status in words, by one of pynetdicom's tables."""
    category, words = table.get(status, ("Failure", ""))
    return f"{(words or category).lower()} (status 0x{status:04X})"


@dataclass(frozen=True)
class Retrieval:
    """The files that arrived whole. `problem` is empty only if that is all of them."""

    files: tuple[Path, ...]
    expected: int | None
    problem: str = ""

    def __str__(self) -> str:
        if not self.problem:
            return f"Retrieved {len(self.files)} of {len(self.files)} objects."
        total = f" of {self.expected}" if self.expected and self.expected > len(self.files) else ""
        return f"Incomplete: {len(self.files)}{total} objects arrived. {self.problem}"


@dataclass(frozen=True, eq=False)
class Outgoing:
    """An object to send. `title` holds no identity; `read` gives it with its file meta."""

    title: str
    sop_class: str
    syntax: str
    read: Callable[[], Dataset]

    @classmethod
    def of(cls, dataset: Dataset, title: str = "") -> "Outgoing":
        title = title or dataset.SOPClassUID.name.removesuffix(" Storage")
        return cls(title, dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID, lambda: dataset)


@dataclass(frozen=True)
class Receipt:
    """`stored` is True only where the archive said so. `remark` is why not, or what it changed."""

    item: Outgoing
    stored: bool
    remark: str = ""

    @classmethod
    def of(cls, item: Outgoing, stored: bool, status: int) -> "Receipt":
        """Explain a storage status, which both protocols share."""
        verdict = "Stored with a warning" if stored else "The archive refused it"
        return cls(
            item, stored, f"{verdict}: {meaning(status, STORAGE_SERVICE_CLASS_STATUS)}." if status else ""
        )


@dataclass(frozen=True)
class Delivery:
    """A receipt for every object, in order."""

    receipts: tuple[Receipt, ...]

    @property
    def unsent(self) -> list[Outgoing]:
        return [receipt.item for receipt in self.receipts if not receipt.stored]

    @property
    def remarks(self) -> list[str]:
        """A line for each distinct failure or warning."""
        titles: dict[str, dict[str, None]] = {}
        for receipt in self.receipts:
            if receipt.remark:
                titles.setdefault(receipt.remark, {})[receipt.item.title] = None
        return [f"{', '.join(names)}: {remark}" for remark, names in titles.items()]

    def __str__(self) -> str:
        total, unsent = len(self.receipts), len(self.unsent)
        summary = f"The archive confirmed {total - unsent} of {total} objects."
        return f"Not all sent. {summary}" if unsent else summary


@dataclass
class Inbox:
    """Takes the objects of the one study or series that was asked for, and nothing else."""

    study: StudyMatch
    series: SeriesMatch | None
    folder: Path
    progress: Progress
    expected: int | None = None
    problems: list[str] = field(default_factory=list)
    files: dict[Path, None] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def take(self, file: bytes) -> bool:
        """Keep a DICOM file if it was asked for and can be written, and tell whether it was kept."""
        header = parse(io.BytesIO(file)).header
        asked = {
            "StudyInstanceUID": self.study.study.uid,
            "SeriesInstanceUID": self.series and self.series.uid,
        }
        if any(value and header.text(keyword) != value for keyword, value in asked.items()):
            self.problems.append("The archive sent an object that was not asked for, which was refused.")
            return False
        if self.study.patient.id and header.text("PatientID") != self.study.patient.id:
            self.problems.append(
                "The archive sent another patient's object in this study, which was refused."
            )
            return False
        # Named by content: no name from outside reaches the disk, and a file that is open is never replaced.
        content = identity.label_of(header.text("SOPInstanceUID"), identity.content_of(file))
        series, instance = (header.integer(keyword) % 10**6 for keyword in ("SeriesNumber", "InstanceNumber"))
        path = self.folder / f"{series}-{instance}-{content}.dcm"
        with self._lock:
            try:
                if not (path.exists() and path.read_bytes() == file):
                    write_file(path, file, replace=True, durable=False)  # the archive keeps the original
                self.files[path] = None
            except ThyroViewError as error:
                self.problems.append(f"{error}.")
                return False
            self.progress(len(self.files), self.expected or 0)
        return True

    def expect(self, count: int) -> None:
        """Note a count that the archive gave. The highest one stands."""
        self.expected = max(self.expected or 0, count)

    def outcome(self) -> Retrieval:
        problems = list(dict.fromkeys(self.problems))
        if not problems and len(self.files) < (self.expected or 1):
            problems = ["The archive reported no error, but did not send them all."]
        return Retrieval(tuple(self.files), self.expected, " ".join(problems))
