"""What a JPEG's markers say, and whether its data is all there."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thyroview.imaging.window import Pixels

END = b"\xff\xd9"
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_LOSSLESS_MARKERS = {0xC3, 0xC7, 0xCB, 0xCF}
_JPEG_LS_MARKER = 0xF7


@dataclass(frozen=True)
class JpegHeader:
    """`is_ycbcr` is None where the markers leave the colour space open."""

    rows: int
    columns: int
    precision: int
    is_lossless: bool
    is_jpeg_ls: bool
    is_ycbcr: bool | None
    scan_offset: int


def read_header(data: bytes) -> JpegHeader:
    """Read the markers before the first scan of a JPEG or JPEG-LS codestream."""
    segments: dict[int, bytes] = {}
    offset = 2
    while 0 <= (offset := data.find(b"\xff", offset)) < len(data) - 4 and data[offset + 1] != 0xDA:
        marker, length = struct.unpack_from(">BH", data, offset + 1)
        if marker in (0x00, 0xFF):
            offset += 1
            continue
        segments.setdefault(marker, data[offset + 4 : offset + 2 + length])
        offset += 2 + length
    kind = next((marker for marker in segments if marker in _FRAME_MARKERS), None)
    if kind is None or len(segments[kind]) < 9:
        raise ValueError("its JPEG header is damaged or cut short")
    precision, rows, columns = struct.unpack_from(">BHH", segments[kind])
    names, sampling, adobe = segments[kind][6::3], segments[kind][7::3], segments.get(0xEE, b"")
    is_ycbcr = None
    if adobe.startswith(b"Adobe") and len(adobe) >= 12:
        is_ycbcr = adobe[11] == 1
    elif names.upper() == b"RGB":
        is_ycbcr = False
    elif len(set(sampling)) > 1 or segments.get(0xE0, b"").startswith(b"JFIF"):
        is_ycbcr = True
    lossless = kind in _LOSSLESS_MARKERS
    return JpegHeader(rows, columns, precision, lossless, kind == _JPEG_LS_MARKER, is_ycbcr, offset)


def decode_whole(data: bytes, header: JpegHeader, decode: Callable[[bytes], Pixels]) -> Pixels:
    """Return `decode(data)`, or raise ValueError where the data ran out.

    libjpeg fills what is missing with mid-grey and raises nothing. So an image that ends in that grey, or has
    no end marker, is decoded again with filler after its data: only one that ran out changes.
    """
    end = data.rfind(END, header.scan_offset)
    pixels = decode(data if end >= 0 else data + END)
    last = pixels[-1, -1]
    if end < 0 or (last == 1 << (header.precision - 1)).all():
        filled = (data[:end] if end >= 0 else data) + b"\x55\xaa\x33" * 64 + END
        if not np.array_equal(pixels, decode(filled)):
            raise ValueError("its JPEG data is cut short")
    return pixels
