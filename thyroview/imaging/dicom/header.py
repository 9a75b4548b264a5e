"""A DICOM header whose values are converted only where asked.

A missing or malformed value reads as an empty one, with no warning that could quote a patient's details.
"""

import datetime
import math
import struct
import zlib
from dataclasses import dataclass
from functools import cache
from typing import IO

from pydicom import uid
from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, tag_for_keyword

from thyroview.imaging import limits
from thyroview.imaging.dicom.elements import Element, Stop, is_implicit, split

PIXEL_DATA = 0x7FE00010
_PIXEL_TAGS = range(0x7FE00008, PIXEL_DATA + 1)
_AFTER_META = range(0x00030000, 1 << 32)
_ITEM = 0xFFFEE000
_BINARY_CODES = {
    **dict.fromkeys((b"US", b"US or SS", b"AT"), "H"),
    **{b"SS": "h", b"UL": "L", b"SL": "l", b"FL": "f", b"FD": "d"},
}
_TEXT_DELIMITERS = set(b"\r\n\t\f^=")
_ABSENT: Element = (b"", b"")


@cache
def _tag(keyword: str) -> int:
    tag = tag_for_keyword(keyword)
    if tag is None:
        raise KeyError(keyword)
    return tag


@cache
def _usual_vr(keyword: str) -> bytes:
    return dictionary_VR(keyword).encode()


@dataclass(slots=True)
class Header:
    """A data set's elements, by keyword."""

    elements: dict[int, Element]
    little_endian: bool = True
    inherited_character_set: bytes = b""

    def __contains__(self, keyword: str) -> bool:
        return _tag(keyword) in self.elements

    def raw(self, keyword: str) -> bytes:
        """Return a value as stored."""
        return self.elements.get(_tag(keyword), _ABSENT)[1]

    def text(self, keyword: str) -> str:
        """Return text without its padding; several values stay joined by backslashes."""
        raw = self.raw(keyword).rstrip(b"\0 ")
        if raw.isascii() and b"\x1b" not in raw:
            return raw.decode().lstrip()
        names = [name.strip("\0 ") for name in self._character_set().decode("latin-1").split("\\")]
        return decode_bytes(raw, convert_encodings(names), _TEXT_DELIMITERS).strip()

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """Return every value of a numeric element; none if any is not a finite number."""
        vr, value = self.elements.get(_tag(keyword), _ABSENT)
        if not value:
            return ()
        if code := _BINARY_CODES.get(_usual_vr(keyword) if vr in (b"", b"UN") else vr):
            order = "<" if self.little_endian or vr == b"UN" else ">"
            values = struct.unpack_from(f"{order}{len(value) // struct.calcsize(order + code)}{code}", value)
        else:
            try:
                # Software running under some locales writes decimal commas.
                values = tuple(map(float, value.strip(b"\0 \\").replace(b",", b".").split(b"\\")))
            except ValueError:
                return ()
        return values if math.isfinite(sum(values)) else ()

    def number(self, keyword: str) -> float | None:
        """Return the first value of a numeric element."""
        values = self.numbers(keyword)
        return values[0] if values else None

    def integer(self, keyword: str, default: int = 0) -> int:
        """Return the first value of a numeric element as a whole number."""
        values = self.numbers(keyword)
        return int(values[0]) if values else default

    def date(self, keyword: str) -> datetime.date | None:
        """Return a date, in today's form or the older one with dots."""
        try:
            return datetime.date.fromisoformat(self.text(keyword).replace(".", ""))
        except ValueError:
            return None

    def items(self, keyword: str) -> list["Header"]:
        """Return the items of a sequence."""
        vr, value = self.elements.get(_tag(keyword), _ABSENT)
        if not value:
            return []
        little, inherited = self.little_endian or vr == b"UN", self._character_set()
        items = [item for tag, (_, item) in split(value, 0, little).elements if tag == _ITEM]
        return [Header(dict(split(item, 0, little).elements), little, inherited) for item in items]

    def item(self, keyword: str) -> "Header | None":
        """Return the first item of a sequence."""
        return next(iter(self.items(keyword)), None)

    def _character_set(self) -> bytes:
        return self.raw("SpecificCharacterSet") or self.inherited_character_set


@dataclass(frozen=True)
class ParsedFile:
    """Everything up to the pixel data.

    Attributes:
        pixels: Where the pixel data lies: in the file or, if that is deflated, in its inflated body.
        inflate_from: Where a deflated file's body starts.
        is_cut: Whether the file ends in the middle of its header.
    """

    header: Header
    meta: Header
    syntax: str
    pixels: Stop | None
    inflate_from: int | None
    is_cut: bool


def parse(stream: IO[bytes]) -> ParsedFile:
    """Read a file's header, with or without its preamble and meta group, from the stream's start."""
    data = stream.read(1 << 14)
    while not (parsed := _parse(data)).pixels and (more := stream.read(3 * len(data))):
        data += more
        if len(data) > limits.MAX_HEADER_BYTES:
            raise ValueError(f"its header is over the limit of {limits.MAX_HEADER_BYTES >> 20} MB")
    return parsed


def inflate(body: bytes, most: int) -> bytes:
    """Return at most the first `most` bytes of a deflated body."""
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(body, most)


def _parse(data: bytes) -> ParsedFile:
    offset = 132 if data[128:132] == b"DICM" else 4 if data[:4] == b"DICM" else 0
    meta, after_meta, _ = split(data, offset, True, _AFTER_META)
    offset = after_meta.start if after_meta else len(data)
    syntax, inflate_from = Header(dict(meta)).text("TransferSyntaxUID"), None
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        inflate_from = offset
        data, offset = inflate(data[offset:], 16 * len(data)), 0
    little = syntax != uid.ExplicitVRBigEndian if syntax else data[offset : offset + 2] != b"\0\x08"
    if not syntax:
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        syntax = str(uid.ImplicitVRLittleEndian if is_implicit(data, offset) else explicit)
    elements, pixels, is_cut = split(data, offset, little, _PIXEL_TAGS)
    return ParsedFile(
        Header(dict(elements), little), Header(dict(meta)), syntax, pixels, inflate_from, is_cut
    )
