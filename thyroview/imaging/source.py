"""What a series needs from a file of any format."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from thyroview.imaging import identity
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.plane import Plane

if TYPE_CHECKING:
    from pydicom import Dataset


class NotAnImage(Exception):
    """A sound file that holds no image. The message says what it is instead."""


class Source(ABC):
    """A file whose frames, numbered from 0, decode on demand from any thread. It pickles without them.

    Attributes:
        whole_frames: Below `frame_count` in a file that is cut short.
        reads_in_order: Whether frames come from one decoder, so that more threads only slow it.
    """

    location: Location | None = None
    frame_count: int = 1
    whole_frames: int = 1
    frame_times_ms: tuple[float, ...] | None = None
    reads_in_order: bool = False
    states_modality: bool = False

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of this file."""
        if self.whole_frames == self.frame_count:
            return ()
        return (
            f"The file is cut short: only {self.whole_frames} of its {self.frame_count} frames are there.",
        )

    @abstractmethod
    def frame(self, number: int) -> Frame:
        """Decode one frame."""

    @abstractmethod
    def label(self, number: int) -> str:
        """Return the first half of a frame's key, without reading pixels."""

    @abstractmethod
    def content(self, number: int) -> str:
        """Return the second half of a frame's key, without decoding where the format allows."""

    def key(self, number: int) -> str:
        """Return a frame's key."""
        return identity.frame_key(self.label(number), self.content(number))

    def calibration(self, number: int) -> Calibration:
        """Return a frame's scale."""
        return Calibration()

    def plane(self, number: int) -> Plane | None:
        """Return a frame's place in the patient."""
        return None

    def dataset(self) -> "Dataset | None":
        """Return a fresh copy of the DICOM header."""
        return None


class FrameRef(NamedTuple):
    """One frame of one file."""

    source: Source
    number: int


class MemorySource(Source):
    """A frame that has no file."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def frame(self, number: int) -> Frame:
        return self._frame

    def label(self, number: int) -> str:
        return identity.label_in(self._frame.key)

    def content(self, number: int) -> str:
        return self._frame.key

    def key(self, number: int) -> str:
        return self._frame.key

    def calibration(self, number: int) -> Calibration:
        return self._frame.calibration

    def plane(self, number: int) -> Plane | None:
        return self._frame.plane
