"""A cine or a volume as an annotated MP4, with every frame de-identified."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from thyroview.analysis.request import Progress
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.files import ExportError, new_file
from thyroview.export.screenshot import (
    Retouch,
    Style,
    compose,
    export_scene,
    footer_for,
    picture_view,
    retouched,
)
from thyroview.geometry import Mask
from thyroview.imaging.scan_area import scan_area, text_mask
from thyroview.imaging.series import Series

_UNTIMED_MS = 100.0
_LASTING = 0.2
"""What is scan, or is text, in this share of the frames is taken to be so in all."""


class _Survey:
    """A first pass over the clip, so that blanking does not flicker and text missed once stays hidden."""

    def __init__(self, annotated: AnnotatedSeries, style: Style, tick: Callable[[], object]) -> None:
        self.shape = annotated.series[0].grey.shape
        self.footer_height = 0
        self._texts: list[bytes] = []
        scan, text = np.zeros((2, *self.shape), np.int32)
        for frame in annotated.series:
            if frame.grey.shape != self.shape:
                raise ExportError("These images differ in size, so they make no video. Export pictures.")
            written, shown = text_mask(frame, annotated.window), annotated.annotate(frame)
            scan += scan_area(frame, written)
            text += written
            self._texts.append(zlib.compress(np.packbits(written).tobytes(), 1))
            footer = footer_for(shown, style, export_scene(shown, style, None), picture_view(frame, style))
            self.footer_height = max(self.footer_height, footer.height)
            tick()
        lasting = _LASTING * len(self._texts)
        self._keep = (scan >= lasting) & (text < lasting)

    def keep(self, index: int) -> Mask:
        packed = np.frombuffer(zlib.decompress(self._texts[index]), np.uint8)
        return np.asarray(
            self._keep & (np.unpackbits(packed, count=self._keep.size).reshape(self.shape) == 0)
        )


def _timing(series: Series) -> tuple[float, list[int]]:
    """Return one frame rate, and how often to repeat each frame to keep the clip's own timing."""
    durations = np.array(series.frame_times_ms or [_UNTIMED_MS] * len(series))
    shortest = float(durations.min())
    step = float(durations.mean()) if durations.max() <= 1.1 * shortest else max(shortest / 2, 1000 / 120)
    ends = np.round(np.append(0, durations.cumsum()) / step)
    return round(1000 / step, 2), np.maximum(np.diff(ends), 1).astype(int).tolist()


def write_video(
    annotated: AnnotatedSeries,
    path: Path,
    style: Style,
    progress: Progress,
    retouches: Sequence[Retouch] = (),
    replace: bool = False,
) -> Path:
    """Write MPEG-4 video and return where it went. `retouches` apply to every frame."""
    series, done = annotated.series, iter(range(1, 2 * len(annotated.series) + 1))

    def tick() -> None:
        progress(next(done), 2 * len(series))

    survey, (rate, repeats) = _Survey(annotated, style, tick), _timing(series)
    with new_file(path, replace=replace) as file:
        writer = cv2.VideoWriter()
        try:
            for frame, count in zip(series, repeats, strict=True):
                keep = retouched(survey.keep(frame.index), retouches)
                rgb = compose(annotated.annotate(frame), style, keep, survey.footer_height)
                even = cv2.copyMakeBorder(rgb, 0, len(rgb) % 2, 0, rgb.shape[1] % 2, cv2.BORDER_CONSTANT)
                codec, size = cv2.VideoWriter.fourcc(*"mp4v"), even.shape[1::-1]
                if not (writer.isOpened() or writer.open(str(file.draft), cv2.CAP_FFMPEG, codec, rate, size)):
                    raise ExportError(f"Could not write {path}: the video encoder did not start.")
                for _ in range(count):
                    writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))
                tick()
        finally:
            writer.release()
        written = cv2.VideoCapture(str(file.draft))  # the encoder reports no error when the disk is full
        whole = written.get(cv2.CAP_PROP_FRAME_COUNT) == sum(repeats)
        written.release()
        if not whole:
            raise ExportError(f"Could not write {path}: frames are missing. The disk may be full.")
    return file.path
