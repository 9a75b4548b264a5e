"""One DICOM image file."""

import io
from dataclasses import replace
from typing import IO, TYPE_CHECKING

from pydicom import Dataset, dcmread
from pydicom.config import IGNORE
from pydicom.uid import UID

from thyroview.imaging import identity, jpeg, limits
from thyroview.imaging.calibration import Calibration
from thyroview.imaging.dicom import codecs, details, enlargement, scale
from thyroview.imaging.dicom.colour import Palette
from thyroview.imaging.dicom.header import ParsedFile, inflate
from thyroview.imaging.dicom.layout import Layout, Span, fragments_by_frame
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.plane import Plane
from thyroview.imaging.source import NotAnImage, Source
from thyroview.imaging.window import Pixels

if TYPE_CHECKING:
    from thyroview.imaging.video import Clip

_CUT_SHORT = "the file is cut short"
_PADDING_BYTES = 256
_IMAGE_GROUP = 0x0028


class DicomFile(Source):
    """The header's essentials, and where each frame's bytes lie."""

    location: Location
    states_modality = True

    def __init__(self, location: Location, stream: IO[bytes], parsed: ParsedFile) -> None:
        header = parsed.header
        self.sop_class = parsed.meta.text("MediaStorageSOPClassUID") or header.text("SOPClassUID")
        if parsed.pixels is None:
            raise _no_pixels(parsed, self.sop_class)
        self.location = location
        self.layout = Layout.of(parsed, parsed.pixels)
        self.frame_count = self.layout.frames
        self.patient = details.patient_of(header)
        self.study = details.study_of(header)
        self.modality = header.text("Modality").upper()
        self.series_uid = header.text("SeriesInstanceUID")
        self.series_number = header.integer("SeriesNumber") if header.numbers("SeriesNumber") else None
        self.description = header.text("SeriesDescription") or header.text("ProtocolName")
        self.instance_uid = header.text("SOPInstanceUID")
        self.instance_number = header.integer("InstanceNumber")
        self.acquisition = details.acquisition_of(header)
        self.frame_times_ms = details.frame_times_ms(header, self.frame_count)
        self._details = details.frame_details(header, self.layout)
        is_indexed = self.layout.photometric.startswith("PALETTE") and self.layout.samples == 1
        self._palette = Palette.of(header) if is_indexed else None
        self._offset, self._inflate_from = parsed.pixels.offset, parsed.inflate_from
        self._inflated: bytes | None = None
        self._contents: dict[int, str] = {}
        self._fragments: list[tuple[Span, ...]] = []
        self._clip: Clip | None = None
        if self.layout.encapsulated:
            self._find_fragments(stream)
        else:
            self._measure_native(parsed.pixels.length)
        if not self.whole_frames:
            raise ValueError(_CUT_SHORT)
        if self._was_enlarged():
            self._details = [replace(own, calibration=scale.RESIZED) for own in self._details]

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_inflated": None}

    def details(self, number: int) -> details.FrameDetails:
        """Return one frame's attributes."""
        return self._details[number if len(self._details) > 1 else 0]

    def frame(self, number: int) -> Frame:
        own = self.details(number)
        pixels = self._clip_frame(self._clip, number) if self._clip else self._decode(number)
        return Frame(
            pixels,
            self.key(number),
            self.modality,
            number,
            own.calibration,
            own.pixel_aspect,
            own.window if pixels.ndim == 2 else None,
            self.layout.photometric == "MONOCHROME1",
            own.plane,
            self.acquisition,
        )

    def label(self, number: int) -> str:
        plane = self.plane(number)
        place = [round(100 * part) for part in plane.origin] if plane else ""
        # The name counts only without an ID, so that correcting its spelling orphans no work.
        return identity.label_of(self.patient.id or self.patient.name, self.instance_uid, number, place)

    def content(self, number: int) -> str:
        if self._clip:
            return self._clip.content()
        if number not in self._contents:
            self._contents[number] = identity.content_of(self._bytes(number))
        return self._contents[number]

    def calibration(self, number: int) -> Calibration:
        return self.details(number).calibration

    def plane(self, number: int) -> Plane | None:
        return self.details(number).plane

    def dataset(self) -> Dataset:
        with self.location.open(skim=True) as stream:
            head = stream.read(self._offset if self._inflate_from is None else self.location.size)
        dataset = dcmread(io.BytesIO(head), stop_before_pixels=True, force=True)
        dataset.file_meta.TransferSyntaxUID = UID(self.layout.syntax, IGNORE)
        return dataset

    def _was_enlarged(self) -> bool:
        regions = self.calibration(0).regions
        in_doubt = enlargement.end_early(regions, self.layout.columns, self.layout.rows)
        return in_doubt and enlargement.was_enlarged(self.frame(0).grey, regions)

    def _measure_native(self, length: int) -> None:
        needed = sum(self.layout.native_span(self.frame_count - 1))
        # Some files are padded, but a length that fits a wider image would be shown sheared.
        spare, per_column = length - needed, max(needed // self.layout.columns, 2)
        is_wider = (
            spare > _PADDING_BYTES and spare % per_column < 2 and spare * 8 % self.layout.frame_bits > 8
        )
        if spare < 0 or is_wider:
            short = "is cut short" if spare < 0 else "is too long"
            size = f"{self.layout.columns} x {self.layout.rows} x {self.frame_count}"
            raise ValueError(f"its pixel data {short} for the {size} pixels that its header states")
        if self._inflate_from is None:
            present = max(self.location.size - self._offset, 0)
            self.whole_frames = min(present * 8 // self.layout.frame_bits, self.frame_count)
        else:
            limits.check_unpacked(self._offset + needed)
            self.whole_frames = self.frame_count

    def _find_fragments(self, stream: IO[bytes]) -> None:
        is_video = codecs.is_video(self.layout.syntax)
        frames = 1 if is_video else self.frame_count
        self._fragments = fragments_by_frame(stream, self._offset, self.location.size, frames)
        self.whole_frames = len(self._fragments)
        if is_video and self._fragments:
            from thyroview.imaging.video import Clip

            self._clip = Clip(self._open_video)
            self.whole_frames = min(self._clip.whole_frames, self.frame_count)
            self.frame_times_ms = self.frame_times_ms or self._clip.frame_times_ms(self.frame_count)
            self.reads_in_order = True
        elif frames == self.whole_frames == 1 and self.layout.syntax != codecs.RLE:
            offset, length = self._fragments[0][-1]
            stream.seek(offset + max(length - 16, 0))
            if jpeg.END not in stream.read(min(length, 16)):
                self._decode(0)  # Probably cut short: better said now than when it is shown.

    def _open_video(self) -> IO[bytes]:
        return io.BytesIO(self._bytes(0))

    def _clip_frame(self, clip: "Clip", number: int) -> Pixels:
        pixels, rows, columns = clip.pixels(number), self.layout.rows, self.layout.columns
        # Video codecs pad a picture to whole blocks of 16.
        if not (0 <= pixels.shape[0] - rows < 16 and 0 <= pixels.shape[1] - columns < 16):
            raise ValueError(f"its video is not the {columns} x {rows} pixels that its header states")
        return pixels[:rows, :columns].copy()

    def _decode(self, number: int) -> Pixels:
        data = self._bytes(number)
        if number not in self._contents:
            self._contents[number] = identity.content_of(data)
        samples = codecs.decode(data, self.layout, number)
        if samples.ndim == 3:
            return samples
        if self._palette:
            return self._palette.apply(samples)
        rescale = self.details(number).rescale
        return rescale.apply(samples) if rescale else samples

    def _bytes(self, number: int) -> bytes:
        if number >= self.whole_frames:
            raise ValueError(_CUT_SHORT)
        if self._fragments:
            spans = self._fragments[number]
        else:
            start, length = self.layout.native_span(number)
            spans = ((self._offset + start, length),)
        pieces = []
        with self._open() as stream:
            for offset, length in spans:
                stream.seek(offset)
                pieces.append(stream.read(length))
                if len(pieces[-1]) < length:
                    raise ValueError(_CUT_SHORT)
        return b"".join(pieces)

    def _open(self) -> IO[bytes]:
        if self._inflate_from is None:
            return self.location.open()
        end = self._offset + sum(self.layout.native_span(self.frame_count - 1))
        body = self._inflated or inflate(self.location.read()[self._inflate_from :], end)
        if self.frame_count > 1:
            self._inflated = body
        return io.BytesIO(body)


def _no_pixels(parsed: ParsedFile, sop_class: str) -> Exception:
    name = UID(sop_class, IGNORE).name
    if name == sop_class or "Image Storage" in name:
        stops_early = max(parsed.header.elements, default=0) >> 16 <= _IMAGE_GROUP
        if parsed.is_cut or (stops_early and (name != sop_class or "Modality" not in parsed.header)):
            return ValueError(_CUT_SHORT)
        return NotAnImage("DICOM without pixel data")
    return NotAnImage(f"DICOM without an image ({name.removesuffix(' Storage')})")
