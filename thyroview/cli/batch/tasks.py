"""The pieces into which a batch is cut, and what a worker process does with one."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.request import Progress
from thyroview.analysis.result import Finding
from thyroview.cli.batch.rows import Row, Status, empty_row, finding_row
from thyroview.errors import LoadError
from thyroview.geometry import Box
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.settings import load_settings

_FRAMES_A_PIECE = 16


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Question:
    """What every image of the batch is asked."""

    plugin: str | None
    model: str | None
    box: Box | None
    options: Mapping[str, str]


@dataclass(frozen=True)
class Piece:
    """A series that a plugin takes whole, or a few frames of one file."""

    series: Series
    whole: bool
    plugin: str | None

    def file(self, index: int = 0) -> str:
        return str(self.series.refs[index].source.location)

    @cached_property
    def place(self) -> str:
        """Stays the same from run to run, from any working folder."""
        source, number = self.series.refs[0]
        member = source.location.member if source.location else ""
        return digest(Path(self.series.path() or "").resolve(), member, number)

    @cached_property
    def version(self) -> str:
        """Changes when one of the files does."""
        locations = (ref.source.location for ref in self.series.refs)
        return digest(self.place, *((each.size, each.modified_ns) for each in locations if each))


def by_file(series: Series, plugin: str | None) -> Iterator[Piece]:
    for _, group in itertools.groupby(series.refs, lambda ref: id(ref.source)):
        refs = tuple(group)
        for start in range(0, len(refs), _FRAMES_A_PIECE):
            yield Piece(Series(refs[start : start + _FRAMES_A_PIECE], series.modality), False, plugin)


@dataclass(frozen=True)
class Finished:
    number: int
    rows: tuple[Row, ...]
    device_notice: str = ""


@dataclass(frozen=True)
class BatchTask:
    """`pictures` is the start of each picture's path. It is made from numbers: a file's name may name a patient."""

    piece: Piece
    question: Question
    pictures: Path | None
    threads: int | None
    """This process's share of the cores, where several run."""

    @property
    def plugin(self) -> str | None:
        return self.piece.plugin

    def perform(self, number: int, progress: Progress) -> Finished:
        if self.threads:
            _share_cores(self.threads)
        series = self.piece.series
        parts = [self._analyse(series, 0, progress)] if self.piece.whole else []
        for index in () if self.piece.whole else range(len(series)):
            progress(index, len(series))
            try:
                parts.append(self._analyse(series[index], index, progress))
            except LoadError as error:
                cause = str(error).removeprefix(self.piece.file()).lstrip(":, ")
                parts.append(([replace(self._row(index, Status.UNREADABLE), message=cause)], ""))
        return Finished(number, tuple(row for rows, _ in parts for row in rows), parts[-1][1])

    def _analyse(self, target: Frame | Series, index: int, progress: Progress) -> tuple[list[Row], str]:
        from thyroview.analysis.run import analyze

        asked, series = self.question, self.piece.series
        result = analyze(
            target, self.plugin, box=asked.box, model=asked.model, options=asked.options, progress=progress
        )
        for frame in (target if isinstance(target, Series) else [target]) if self.pictures else ():
            progress(frame.index, len(series))
            self._draw(frame, result.findings)
        rows = [
            finding_row(self._row(finding.frame_index), number, finding, series[finding.frame_index])
            for number, finding in enumerate(result.findings, 1)
        ]
        return rows or [empty_row(self._row(index), result)], result.device_notice

    def _frame_number(self, index: int) -> int:
        return index if self.piece.whole else self.piece.series.refs[index].number

    def _picture(self, index: int) -> Path:
        return Path(f"{self.pictures}-{self._frame_number(index):04}.png")

    def _row(self, index: int, status: Status = Status.FINDING) -> Row:
        picture = self._picture(index).name if self.pictures and status is not Status.UNREADABLE else ""
        return Row(
            self.piece.file(index), self._frame_number(index), status, self.plugin or "", picture=picture
        )

    def _draw(self, frame: Frame, findings: list[Finding]) -> None:
        from thyroview.export.files import write_file
        from thyroview.export.screenshot import encode_picture, screenshot

        # The name holds a digest of the file and the question, so only an interrupted run's copy is replaced.
        write_file(
            self._picture(frame.index), encode_picture(screenshot(frame, findings), ".png"), replace=True
        )


def _share_cores(threads: int) -> None:
    """A frame to each core beats all cores on each frame, and many processes would only queue for one GPU."""
    import cv2

    from thyroview.analysis.runtime import POLICY

    cv2.setNumThreads(threads)
    POLICY.threads = threads
    if load_settings(AnalysisSettings).device is Device.AUTO:
        POLICY.device = Device.CPU
