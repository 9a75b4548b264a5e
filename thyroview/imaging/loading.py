"""From paths to series."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from thyroview.errors import LoadError
from thyroview.imaging.location import Location
from thyroview.imaging.pictures import PictureFile
from thyroview.imaging.series import Series
from thyroview.imaging.source import FrameRef

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Preview:
    """The first file that opened, to show at once. A later Series holds its frames under the same keys."""

    series: Series


@dataclass(frozen=True)
class Progress:
    """How many of the files found so far have been read."""

    done: int
    total: int


@dataclass(frozen=True)
class Skipped:
    """A file that holds no image, or repeats one. Not an error."""

    name: str
    reason: str


@dataclass(frozen=True)
class Failed:
    """A file that should have opened. `message` names it and the cause."""

    name: str
    message: str


ScanEvent = Series | Preview | Progress | Skipped | Failed


def scan(
    paths: Iterable[PathLike], modality: str | None = None, cancelled: Callable[[], bool] = lambda: False
) -> Iterator[ScanEvent]:
    """Yield what the paths hold, as it is found."""
    for path in paths:
        location = Location.of(Path(path))
        with location.blamed(), location.open() as stream:
            yield Series((FrameRef(PictureFile(location, stream), 0),), modality or "US")


def load(path: PathLike, modality: str | None = None) -> list[Series]:
    """Return the series in a file."""
    series = [event for event in scan([path], modality) if isinstance(event, Series)]
    if not series:
        raise LoadError(f"{path}: no image")
    return series
