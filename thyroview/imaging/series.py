"""A sequence of frames that decode on demand."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, overload

from thyroview.errors import ThyroViewError
from thyroview.imaging import identity
from thyroview.imaging.cache import FrameCache
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import blamed
from thyroview.imaging.plane import Plane
from thyroview.imaging.source import FrameRef, MemorySource
from thyroview.imaging.study import Patient, Study

if TYPE_CHECKING:
    from pydicom import Dataset

_THREADS = min(os.cpu_count() or 1, 8)
_BATCH = 4


class SeriesKind(StrEnum):
    """How a series' frames relate."""

    STILLS = "stills"
    CINE = "cine"
    VOLUME = "volume"


@dataclass(frozen=True, eq=False, repr=False)
class Series(Sequence[Frame]):
    """Frames in viewing order; a volume's run inferior to superior.

    Indexing decodes, from any thread, and raises LoadError for a damaged frame. A pickle holds no pixels
    of a file: the other process reads them again.

    Attributes:
        uid: The Series Instance UID, which several series may share; empty for other formats.
        frame_times_ms: How long each frame of a cine lasts, or None where the file does not say.
        notes: What the user should know, such as missing slices.
    """

    refs: tuple[FrameRef, ...]
    modality: str = "US"
    kind: SeriesKind = SeriesKind.STILLS
    patient: Patient = field(default_factory=Patient)
    study: Study = field(default_factory=Study)
    description: str = ""
    uid: str = ""
    number: int | None = None
    frame_times_ms: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    _cache: FrameCache = field(default_factory=FrameCache, init=False)

    @classmethod
    def from_frames(
        cls,
        frames: Iterable[Frame],
        *,
        frame_times_ms: Iterable[float] | None = None,
        description: str = "",
        patient: Patient | None = None,
        study: Study | None = None,
    ) -> "Series":
        """Hold frames in memory, in the order given: a cine if timed, a volume if each has a plane."""
        held = list(frames)
        if not held:
            raise ThyroViewError("A series needs at least one frame.")
        times = None if frame_times_ms is None else tuple(frame_times_ms)
        kind = SeriesKind.CINE if times else SeriesKind.STILLS
        if not times and len(held) > 1 and all(frame.plane for frame in held):
            kind = SeriesKind.VOLUME
        refs = tuple(FrameRef(MemorySource(frame), 0) for frame in held)
        patient, study = patient or Patient(), study or Study()
        return cls(refs, held[0].modality, kind, patient, study, description, frame_times_ms=times)

    def __repr__(self) -> str:
        return f"<Series {self.modality} {self.kind}, {len(self)} frames>"

    def __len__(self) -> int:
        return len(self.refs)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...
    def __getitem__(self, index: int | slice) -> Frame | list[Frame]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        return self._cache.get(index) or self._cache.keep(index, self._decode(index))

    def __iter__(self) -> Iterator[Frame]:
        """Yield every frame, decoding a few ahead on all cores and leaving the cache as it is."""
        if len(self) <= _BATCH:
            yield from self[:]
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        pool = ThreadPoolExecutor(1 if self.refs[0].source.reads_in_order else _THREADS, "decode")
        ahead: deque[Future[list[Frame | ThyroViewError]]] = deque()
        starts = iter(range(0, len(self), _BATCH))
        try:
            while True:
                while len(ahead) <= _THREADS and (start := next(starts, None)) is not None:
                    ahead.append(pool.submit(self._decode_batch, start))
                if not ahead:
                    return
                for outcome in ahead.popleft().result():
                    if isinstance(outcome, ThyroViewError):
                        raise outcome
                    yield outcome
        finally:
            pool.shutdown(cancel_futures=True)

    @property
    def patient_name(self) -> str:
        """The name as DICOM writes it; empty for a plain picture."""
        return self.patient.name

    @property
    def is_plain_picture(self) -> bool:
        """Whether the files state no modality, so that the user may choose it."""
        return not self.refs[0].source.states_modality

    def with_modality(self, modality: str) -> "Series":
        """Return the same frames, under the same keys, as another modality."""
        return replace(self, modality=modality)

    @cached_property
    def key(self) -> str:
        """This series' identity, made from that of its first frame."""
        return identity.label_of(self.frame_key(0), len(self))

    def cached(self, index: int) -> Frame | None:
        """Return a frame only if that needs no decoding."""
        return self._cache.get(index)

    def frame_key(self, index: int) -> str:
        """Return a frame's key. This reads its bytes once: to find marked frames, use `index_of`."""
        source, number = self.refs[index]
        with self._blamed(index):
            return source.key(number)

    def index_of(self, key: str) -> int | None:
        """Return the index of the frame with this key, reading no other frame."""
        candidates = self._indices_by_label.get(identity.label_in(key), ())
        return next((index for index in candidates if self.frame_key(index) == key), None)

    def calibration(self, index: int) -> Calibration:
        """Return a frame's scale without decoding it."""
        source, number = self.refs[index]
        return source.calibration(number)

    def plane(self, index: int) -> Plane | None:
        """Return a frame's place in the patient without decoding it."""
        source, number = self.refs[index]
        return source.plane(number)

    def path(self, index: int = 0) -> Path | None:
        """Return the file on disk that holds a frame, which may be a ZIP."""
        location = self.refs[index].source.location
        return location.path if location else None

    def file_name(self, index: int = 0) -> str:
        """Return the name of a frame's own file. It may hold a patient's name."""
        location = self.refs[index].source.location
        return location.name if location else ""

    def frame_number(self, index: int) -> int | None:
        """Return a frame's number in its multi-frame file, from 1 as DICOM counts; None if it is alone."""
        source, number = self.refs[index]
        return number + 1 if source.frame_count > 1 else None

    def dataset(self, index: int = 0) -> "Dataset | None":
        """Return a fresh copy of a frame's DICOM header, without pixels; None for other formats."""
        with self._blamed(index):
            return self.refs[index].source.dataset()

    @cached_property
    def _indices_by_label(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, (source, number) in enumerate(self.refs):
            if number < source.whole_frames:  # a frame that is cut off has no key
                indices.setdefault(source.label(number), []).append(index)
        return indices

    def _blamed(self, index: int) -> AbstractContextManager[None]:
        location, number = self.refs[index].source.location, self.frame_number(index)
        return blamed(f"{location}, frame {number}" if number else location)

    def _decode(self, index: int) -> Frame:
        source, number = self.refs[index]
        with self._blamed(index):
            frame = source.frame(number)
        if source.location:
            frame.pixels.flags.writeable = False
        return replace(frame, index=index, modality=self.modality)

    def _decode_batch(self, start: int) -> list[Frame | ThyroViewError]:
        outcomes: list[Frame | ThyroViewError] = []
        try:
            for index in range(start, min(start + _BATCH, len(self))):
                outcomes.append(self._cache.get(index) or self._decode(index))
        except ThyroViewError as error:
            outcomes.append(error)
        return outcomes
