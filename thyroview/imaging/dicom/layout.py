"""How a file's pixel data is laid out, and which of its bytes belong to which frame."""

import struct
from dataclasses import dataclass
from typing import IO

from thyroview.imaging import limits
from thyroview.imaging.dicom.elements import UNDEFINED_LENGTH, Stop
from thyroview.imaging.dicom.header import PIXEL_DATA, ParsedFile

Span = tuple[int, int]
"""An offset and a length in bytes."""

_ITEM = b"\xfe\xff\x00\xe0"
_END = b"\xfe\xff\xdd\xe0"
_CODESTREAM_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP", b"\xff\x0a", b"\0\0\0\x0cJXL")


@dataclass(frozen=True)
class Layout:
    """The Image Pixel module, with what old files leave out filled in."""

    syntax: str
    encapsulated: bool
    rows: int
    columns: int
    frames: int
    samples: int
    photometric: str
    bits_allocated: int
    bits_stored: int
    high_bit: int
    signed: bool
    is_float: bool
    planar: bool
    little_endian: bool
    is_words: bool
    half_chroma: bool

    @classmethod
    def of(cls, parsed: ParsedFile, pixels: Stop) -> "Layout":
        """Read and check a file's layout."""
        header = parsed.header
        rows, columns = header.integer("Rows"), header.integer("Columns")
        frames = header.integer("NumberOfFrames") or 1
        limits.check_size(columns, rows, frames)
        photometric = header.text("PhotometricInterpretation").upper()
        samples = header.integer("SamplesPerPixel", 3 if photometric.startswith(("RGB", "YBR")) else 1)
        allocated = header.integer("BitsAllocated")
        if samples not in (1, 3) or allocated not in (1, 8, 16, 32, 64):
            raise ValueError(f"pixels of {samples} samples with {allocated} bits each are not supported")
        stored = min(header.integer("BitsStored") or allocated, allocated)
        full_length = rows * columns * frames * samples * allocated // 8
        return cls(
            parsed.syntax,
            pixels.length == UNDEFINED_LENGTH,
            rows,
            columns,
            frames,
            samples,
            photometric or ("RGB" if samples == 3 else "MONOCHROME2"),
            allocated,
            stored,
            header.integer("HighBit", stored - 1),
            header.integer("PixelRepresentation") == 1,
            pixels.tag != PIXEL_DATA,
            header.integer("PlanarConfiguration") == 1,
            header.little_endian,
            pixels.vr == b"OW",
            # Decompressing tools often leave the "422" on data that they brought to full size.
            samples == 3 and photometric.endswith("_422") and pixels.length < full_length,
        )

    @property
    def frame_bits(self) -> int:
        """The size of one uncompressed frame."""
        return self.rows * self.columns * (2 if self.half_chroma else self.samples) * self.bits_allocated

    @property
    def swaps_bytes(self) -> bool:
        """Whether 8-bit samples lie swapped in pairs, as big-endian words leave them."""
        return self.is_words and not self.little_endian and self.bits_allocated == 8

    def native_span(self, number: int) -> Span:
        """Return the whole bytes, or words, that hold an uncompressed frame, from the pixel data's start."""
        unit = 16 if self.swaps_bytes else 8
        start, end = number * self.frame_bits // unit, -(-(number + 1) * self.frame_bits // unit)
        return start * unit // 8, (end - start) * unit // 8


def fragments_by_frame(stream: IO[bytes], offset: int, size: int, frames: int) -> list[tuple[Span, ...]]:
    """Return the fragments of each whole frame of compressed pixel data; fewer frames if it is cut short.

    Offset tables are often absent or wrong, so frames are found by where codestreams start.
    """
    fragments: list[Span] = []
    starts: list[int] = []
    last_is_partial = False
    stream.seek(offset)
    while (head := stream.read(16))[:4] == _ITEM and len(head) >= 8:
        (length,) = struct.unpack_from("<L", head, 4)
        opens_frame = length > 0 and head.startswith(_CODESTREAM_STARTS, 8)
        if offset + 8 + length > size:
            last_is_partial = not opens_frame and len(starts) < len(fragments) - 1 and bool(starts)
            break
        if opens_frame:
            starts.append(len(fragments))
        fragments.append((offset + 8, length))
        if len(fragments) > limits.MAX_FRAGMENTS:
            raise ValueError(f"its pixel data is in more than the limit of {limits.MAX_FRAGMENTS:,} pieces")
        offset += 8 + length
        stream.seek(offset)
    first = 0 if starts[:1] == [0] else 1  # The first item is the offset table, unless a writer forgot it.
    if frames == 1:
        whole = len(fragments) > first and head[:4] != _ITEM
        return [tuple(fragments[first:])] if whole else []
    if not starts or (len(fragments) - first == frames and head[:4] == _END):
        return [(fragment,) for fragment in fragments[first : first + frames]]
    groups = [tuple(fragments[a:b]) for a, b in zip(starts, [*starts[1:], len(fragments)], strict=True)]
    return groups[: len(groups) - last_is_partial][:frames]
