"""The messages between the viewer and its worker processes. What is heavy is imported on the far side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from thyroview.analysis.request import Progress
from thyroview.analysis.result import Result
from thyroview.geometry import Box, Point, Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series


@dataclass(frozen=True)
class Progressed:
    number: int
    done: int
    total: int


@dataclass(frozen=True)
class Answered:
    number: int
    result: Result


@dataclass(frozen=True)
class Failed:
    number: int
    message: str


Event = Progressed | Answered | Failed


@dataclass(frozen=True, eq=False)
class Job:
    """The arguments of `analyze`."""

    target: Frame | Series
    plugin: str | None = None
    box: Box | None = None
    point: Point | None = None
    contour: Points | None = None
    model: str | Path | None = None
    options: Mapping[str, object] = field(default_factory=dict)

    def perform(self, number: int, progress: Progress) -> Answered:
        from thyroview.analysis.run import analyze

        result = analyze(
            self.target,
            self.plugin,
            box=self.box,
            point=self.point,
            contour=self.contour,
            model=self.model,
            options=self.options,
            progress=progress,
        )
        return Answered(number, result)


@dataclass(frozen=True)
class WarmUp:
    """Load a plugin and its model, and run them once. The answer has no findings, but names the device."""

    plugin: str
    model: str | Path | None = None

    def perform(self, number: int, progress: Progress) -> Answered:
        from thyroview.analysis.warm_up import warm_up

        return Answered(number, warm_up(self.plugin, self.model, progress))
