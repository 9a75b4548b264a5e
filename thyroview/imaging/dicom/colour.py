"""Palettes and YBR, both of which end as 8-bit RGB."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from thyroview.imaging.dicom.header import Header
from thyroview.imaging.window import Pixels

_FROM_FULL_YBR = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])
_CHANNELS = ("Red", "Green", "Blue")


def ybr_to_rgb(ybr: NDArray[np.uint8], partial: bool) -> NDArray[np.uint8]:
    """Convert BT.601 luma and chroma, of full range or of video's partial range."""
    import cv2

    matrix = _FROM_FULL_YBR * ((255 / 219, 255 / 224, 255 / 224) if partial else 1)
    offset = -matrix @ (16 if partial else 0, 128, 128)
    return np.asarray(cv2.transform(ybr, np.column_stack([matrix, offset])), dtype=np.uint8)


def look_up(table: Pixels, first: int, values: Pixels) -> Pixels:
    """Apply a DICOM table that starts at `first`. Values beyond its ends take the nearest entry."""
    return table.take(values.astype(np.int32) - first if first else values, axis=0, mode="clip")


@dataclass(frozen=True)
class Palette:
    """A colour table as stored. It is expanded on first use, once for all the files that share it."""

    entries: int
    first: int
    channels: tuple[bytes, ...]
    segmented: bool
    bits: int
    little_endian: bool

    @classmethod
    def of(cls, header: Header) -> "Palette":
        """Read the palette of a PALETTE COLOR image."""
        descriptor = header.numbers("RedPaletteColorLookupTableDescriptor")
        segmented = not header.raw("RedPaletteColorLookupTableData")
        prefix = "Segmented" if segmented else ""
        channels = tuple(header.raw(f"{prefix}{name}PaletteColorLookupTableData") for name in _CHANNELS)
        if len(descriptor) != 3 or not all(channels):
            raise ValueError("its colour palette is missing")
        entries, first, bits = map(int, descriptor)
        return cls(entries % 65536 or 65536, first, channels, segmented, bits, header.little_endian)

    def apply(self, indices: Pixels) -> NDArray[np.uint8]:
        """Return the RGB image that `indices` stand for."""
        return look_up(_table(self), self.first, indices)


@lru_cache(maxsize=8)
def _table(palette: Palette) -> NDArray[np.uint8]:
    channels: list[Pixels] = []
    for data in palette.channels:
        words = np.frombuffer(data, "<u2" if palette.little_endian else ">u2", len(data) // 2).astype("<u2")
        if palette.segmented:
            codes = words.view(np.uint8) if palette.bits == 8 else words
            channels.append(np.array(_expand(codes.tolist(), palette.entries), np.uint16))
        else:
            packed = len(words) < palette.entries and len(data) >= palette.entries
            channels.append((words.view(np.uint8) if packed else words)[: palette.entries])
    if not len(channels[0]) or len({len(channel) for channel in channels}) > 1:
        raise ValueError("its colour palette is damaged")
    table = np.stack(channels, axis=1)
    # Whatever depth they declare, some scanners fill the high byte and some the low.
    return np.asarray(table >> 8 if table.max() > 255 else table, dtype=np.uint8)


def _expand(codes: list[int], entries: int) -> list[int]:
    """Expand discrete, linear and indirect segments (PS3.3 C.7.9.2), stopping at the table's size."""
    table: list[int] = []

    def run(position: int, count: int, may_copy: bool) -> None:
        for _ in range(count):
            if position + 2 >= len(codes) or len(table) >= entries:
                return
            kind, length, value = codes[position : position + 3]
            if kind == 0 and length:
                table.extend(codes[position + 2 : position + 2 + length])
                position += 2 + length
            elif kind == 1 and length and table:
                start = table[-1]
                table.extend(round(start + (value - start) * (i + 1) / length) for i in range(length))
                position += 3
            elif kind == 2 and may_copy:
                run((value | codes[position + 3] << 16) // 2, length, False)
                position += 4
            else:
                raise ValueError("its colour palette is damaged")

    run(0, len(codes), True)
    return table[:entries]
