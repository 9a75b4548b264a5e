"""Video, in its own file or inside DICOM, decoded by OpenCV's FFmpeg from a stream and never from a path."""

import bisect
import itertools
import os
import statistics
import threading
from collections.abc import Callable
from typing import IO, cast

# FFmpeg's complaints about damaged data would go to the terminal; ours reach the user.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

import cv2
import numpy as np

from thyroview.imaging import identity, limits
from thyroview.imaging.formats import HEAD_BYTES, Format, format_of
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.source import Source
from thyroview.imaging.window import Pixels

_FARTHEST_READ_AHEAD = 32
_FRAMES_COMPARED = 4
_FRAMES_SPOILT_BY_A_CUT = 5


class _Decoder:
    """A capture with its stream. `next` is the number of the frame that `grab` would give."""

    def __init__(self, stream: IO[bytes], demux_only: bool = False) -> None:
        self._stream = stream
        options = [cv2.CAP_PROP_FORMAT, -1] if demux_only else [cv2.CAP_PROP_N_THREADS, 1]
        self.capture = cv2.VideoCapture(cast(cv2.IStreamReader, stream), cv2.CAP_FFMPEG, options)
        self.next = 0
        if not self.capture.isOpened():
            raise ValueError("the video is damaged, cut short or in an unsupported format")

    def times_ms(self, most: int | None = None) -> list[float]:
        """Step through the next frames, and return their time stamps."""
        times: list[float] = []
        while len(times) < (most or limits.MAX_FRAMES + 1) and self.capture.grab():
            times.append(self.capture.get(cv2.CAP_PROP_POS_MSEC))
        return times

    def agrees_at_both_ends(self, times: list[float]) -> bool:
        """Tell whether the first and last decoded frames bear these time stamps."""
        if self.times_ms(_FRAMES_COMPARED) != times[:_FRAMES_COMPARED]:
            return False
        self.capture.set(cv2.CAP_PROP_POS_MSEC, times[-_FRAMES_COMPARED:][0])
        return self.times_ms()[-1:] == times[-1:]

    def __del__(self) -> None:
        # Not `release()`, which lets go of the stream without holding the interpreter's lock.
        self.__dict__.pop("capture", None)
        self._stream.close()


class Clip:
    """Frames of one video by number. Reading in order is fastest."""

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open_stream = open_stream
        self._content: str | None = None
        self._lock = threading.Lock()
        self._decoder: _Decoder | None = None
        with open_stream() as stream:
            has_index = format_of(stream.read(HEAD_BYTES)) is Format.VIDEO
            self.is_cut = has_index and _is_cut_short(stream)
        demuxer = _Decoder(open_stream(), demux_only=True)
        read = demuxer.capture.get
        self.stated_frames, self._rate = int(read(cv2.CAP_PROP_FRAME_COUNT)), read(cv2.CAP_PROP_FPS)
        limits.check_size(int(read(cv2.CAP_PROP_FRAME_WIDTH)), int(read(cv2.CAP_PROP_FRAME_HEIGHT)))
        # Listing packets is quick, but they are not the frames of a trimmed, cut or unindexed video.
        times = sorted(demuxer.times_ms())
        if self.is_cut or not (has_index and times and _Decoder(open_stream()).agrees_at_both_ends(times)):
            times = _Decoder(open_stream()).times_ms()
        limits.check_size(1, 1, len(times))
        is_timed = has_index and all(b > a for a, b in itertools.pairwise(times))
        self._starts_ms = times if is_timed else []
        # Near a cut, frames may be partial or out of turn, and FFmpeg would fill them in unannounced.
        self.whole_frames = max(len(times) - _FRAMES_SPOILT_BY_A_CUT * self.is_cut, 0)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_lock": None, "_decoder": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def frame_times_ms(self, frames: int) -> tuple[float, ...] | None:
        """Return how long each frame lasts, by its time stamp or else by the frame rate."""
        gaps = [b - a for a, b in itertools.pairwise(self._starts_ms)]
        if not gaps and not 0 < self._rate < 10_000:
            return None
        usual = statistics.fmean(gaps) if gaps else 1000 / self._rate
        return tuple((gaps + [usual] * frames)[:frames])

    def content(self) -> str:
        """Return a digest of the whole video."""
        if self._content is None:
            with self._open_stream() as stream:
                self._content = identity.content_of_file(stream)
        return self._content

    def pixels(self, number: int) -> Pixels:
        """Return one frame as RGB."""
        if number >= self.whole_frames:
            raise ValueError("the video is cut short")
        with self._lock:
            decoder, self._decoder = self._decoder, None
            decoder = decoder or _Decoder(self._open_stream())
            if not 0 <= number - decoder.next <= _FARTHEST_READ_AHEAD and not self._seek(decoder, number):
                decoder = _Decoder(self._open_stream())
            while decoder.next <= number and decoder.capture.grab():
                decoder.next += 1
            found, bgr = decoder.capture.retrieve()
            if decoder.next <= number or not found:
                raise ValueError("the video is damaged or cut short")
            self._decoder = decoder
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    def _seek(self, decoder: _Decoder, number: int) -> bool:
        """Move to `number` or before. OpenCV seeks as if the rate were fixed, so see where it landed."""
        if not self._starts_ms or number <= _FARTHEST_READ_AHEAD:
            return False
        capture = decoder.capture
        if not (capture.set(cv2.CAP_PROP_POS_MSEC, self._starts_ms[number - 2]) and capture.grab()):
            return False
        now = capture.get(cv2.CAP_PROP_POS_MSEC)
        landed = bisect.bisect_left(self._starts_ms, now - 0.5)
        decoder.next = landed + 1
        return 0 < landed <= number and abs(self._starts_ms[landed] - now) < 0.5


class VideoFile(Source):
    """An MP4, MOV or AVI file."""

    location: Location
    reads_in_order = True

    def __init__(self, location: Location) -> None:
        self.location = location
        self._clip = Clip(location.open)
        self.frame_count = self.whole_frames = self._clip.whole_frames
        if not self.whole_frames:
            raise ValueError("the video is cut short")
        if self._clip.is_cut:
            self.frame_count = max(self.whole_frames + 1, self._clip.stated_frames)
            limits.check_size(1, 1, self.frame_count)
        self.frame_times_ms = self._clip.frame_times_ms(self.frame_count)

    def frame(self, number: int) -> Frame:
        return Frame(self._clip.pixels(number), self.key(number))

    def label(self, number: int) -> str:
        return identity.label_of(self.location.size, number)

    def content(self, number: int) -> str:
        return self._clip.content()


def _is_cut_short(stream: IO[bytes]) -> bool:
    """Tell whether the last top-level chunk of an AVI, or box of an MP4, runs past the file's end."""
    offset, size = 0, stream.seek(0, os.SEEK_END)
    while offset < size:
        stream.seek(offset)
        head = stream.read(16)
        if head.startswith(b"RIFF"):
            length = 8 + int.from_bytes(head[4:8], "little")
        elif head[4:8].isalnum():
            length = int.from_bytes(head[8:16] if head[:4] == b"\0\0\0\1" else head[:4], "big")
        else:
            return False
        if length < 8:
            return False
        offset += length
    return offset > size
