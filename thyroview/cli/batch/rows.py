"""One line of a batch's outcome: a finding, or why a frame has none."""

from dataclasses import astuple, dataclass, fields, replace
from enum import StrEnum

from thyroview.analysis.result import Finding, Result
from thyroview.findings.measure import measure
from thyroview.geometry import bounding_box
from thyroview.imaging.frame import Frame


class Status(StrEnum):
    FINDING = "finding"
    NOTHING_FOUND = "nothing found"
    DECLINED = "declined"
    UNREADABLE = "unreadable"
    FAILED = "failed"


@dataclass(frozen=True)
class Row:
    """`frame` counts from 0 within the file, or within the series where that was analysed whole."""

    file: str
    frame: int | None
    status: Status
    plugin: str = ""
    model: str = ""
    finding: int | None = None
    score: float | None = None
    label: str = ""
    band: str = ""
    verdict: str = ""
    x0: float | None = None
    y0: float | None = None
    x1: float | None = None
    y1: float | None = None
    long_axis: float | None = None
    short_axis: float | None = None
    unit: str = ""
    details: str = ""
    message: str = ""
    review: str = ""
    picture: str = ""

    def cells(self) -> tuple[str | float | None, ...]:
        return astuple(self)

    def __str__(self) -> str:
        place = self.file + (f", frame {self.frame}" if self.frame else "")
        if self.status is not Status.FINDING:
            return f"{place}: {self.status}" + (f": {self.message}" if self.message else "")
        where = "the whole frame"
        if self.unit:
            box = ",".join(f"{side:g}" for side in (self.x0, self.y0, self.x1, self.y1))
            where = f"{self.long_axis:g} x {self.short_axis:g} {self.unit} at {box}"
        return "; ".join(
            filter(None, (f"{place}: {self.verdict}, score {self.score:.2f}", where, self.message))
        )


COLUMNS = tuple(column.name for column in fields(Row))


def empty_row(start: Row, result: Result) -> Row:
    """Describe a result that has no findings."""
    status = Status.DECLINED if result.declined else Status.NOTHING_FOUND
    return replace(start, status=status, message=result.declined or result.note)


def finding_row(start: Row, number: int, finding: Finding, frame: Frame) -> Row:
    row = replace(
        start,
        model=finding.stamp.name,
        finding=number,
        score=round(finding.score, 4),
        label=finding.label,
        band=finding.band.value,
        verdict=finding.verdict,
        details="; ".join(map(str, finding.values)),
        message=finding.stamp.caveat,
        review="unreviewed",
    )
    if finding.contour is None:
        return row
    x0, y0, x1, y1 = (round(side, 1) for side in bounding_box(finding.contour))
    size = measure(frame, finding.contour)
    long, short = round(size.long.length, 1), round(size.short.length, 1)
    return replace(row, x0=x0, y0=y0, x1=x1, y1=y1, long_axis=long, short_axis=short, unit=size.unit)
