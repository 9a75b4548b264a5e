"""A DICOM header, parsed by pydicom but converted only where asked.

Building a `Dataset` and validating its values costs more than reading a CT slice's pixels, and its warnings
quote patients' details. A missing or malformed value reads here as an empty one.
"""

import datetime
import io
import math
import re
import struct
import zlib
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

from pydicom import uid
from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filereader import data_element_generator
from pydicom.values import convert_SQ

from thyroview.imaging import limits

UNDEFINED_LENGTH = 0xFFFFFFFF
_PIXEL_TAGS = frozenset({0x7FE00008, 0x7FE00009, 0x7FE00010})
_DEFLATED = "1.2.840.10008.1.2.1.99"
_BINARY_CODES = {"US": "H", "SS": "h", "UL": "L", "SL": "l", "FL": "f", "FD": "d", "US or SS": "H", "AT": "H"}
_TEXT_DELIMITERS = set(b"\r\n\t\f^=")

Element = RawDataElement | DataElement


@cache
def _entry(keyword: str) -> tuple[int, str]:
    tag = tag_for_keyword(keyword)
    if tag is None:
        raise KeyError(keyword)
    return tag, dictionary_VR(tag)


class Header:
    """A data set's elements, by keyword."""

    def __init__(self, elements: dict[int, Element], character_set: str | None = None) -> None:
        self.elements = elements
        self._character_set = character_set

    def __contains__(self, keyword: str) -> bool:
        return _entry(keyword)[0] in self.elements

    def raw(self, keyword: str) -> bytes:
        """Return a value as stored."""
        element = self.elements.get(_entry(keyword)[0])
        return element.value if element is not None and isinstance(element.value, bytes) else b""

    def text(self, keyword: str) -> str:
        """Return text without its padding; several values stay joined by backslashes."""
        raw = self.raw(keyword).rstrip(b"\0 ")
        if raw.isascii() and b"\x1b" not in raw:
            return raw.decode().lstrip()
        return decode_bytes(raw, self.encodings(), _TEXT_DELIMITERS).strip()

    def encodings(self) -> list[str]:
        """Return the Python codecs of this data set's text."""
        return convert_encodings([name.strip("\0 ") for name in self._own_character_set().split("\\")])

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """Return every value of a numeric element; none if any is not a finite number."""
        tag, usual_vr = _entry(keyword)
        element = self.elements.get(tag)
        if not isinstance(element, RawDataElement) or not element.value:
            return ()
        known = element.VR and element.VR != "UN"
        try:
            if code := _BINARY_CODES.get(str(element.VR) if known else usual_vr):
                order = ">" if known and not element.is_little_endian else "<"
                count = len(element.value) // struct.calcsize(order + code)
                values = struct.unpack_from(f"{order}{count}{code}", element.value)
            else:
                # Software running under some locales writes decimal commas.
                values = tuple(map(float, element.value.strip(b"\0 \\").replace(b",", b".").split(b"\\")))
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
        element = self.elements.get(_entry(keyword)[0])
        if element is None or not element.value:
            return []
        items: Any = element.value
        if isinstance(element, RawDataElement):
            unknown = element.VR == "UN"
            items = convert_SQ(items, element.is_implicit_VR or unknown, element.is_little_endian or unknown)
        inherited = self._own_character_set()
        return [Header({int(tag): value for tag, value in item.items()}, inherited) for item in items]

    def item(self, keyword: str) -> "Header | None":
        """Return the first item of a sequence."""
        return next(iter(self.items(keyword)), None)

    def _own_character_set(self) -> str:
        return self.raw("SpecificCharacterSet").decode("latin-1") or self._character_set or ""


@dataclass(frozen=True)
class PixelElement:
    """Where the pixel data's value starts, in the file or, if that is deflated, in its inflated body."""

    offset: int
    length: int
    is_float: bool
    is_words: bool


@dataclass(frozen=True)
class ParsedFile:
    """Everything up to the pixel data. `inflate_from` is where a deflated file's body starts."""

    header: Header
    meta: Header
    syntax: str
    implicit_vr: bool
    little_endian: bool
    pixels: PixelElement | None
    inflate_from: int | None
    ends_within_element: bool


def parse(stream: IO[bytes]) -> ParsedFile:
    """Read a file's header, with or without its preamble and meta group, from the stream's start."""
    data = stream.read(1 << 14)
    while True:
        try:
            parsed = _parse(data)
            if parsed.pixels:
                return parsed
            failure = None
        except (OSError, EOFError, ValueError, struct.error, NotImplementedError, zlib.error) as error:
            failure = error
        if len(data) >= limits.MAX_HEADER_BYTES:
            raise ValueError(f"its header is over the limit of {limits.MAX_HEADER_BYTES >> 20} MB")
        more = stream.read(3 * len(data))
        if not more and failure:
            raise ValueError("its DICOM header is damaged or cut short") from failure
        if not more:
            return parsed
        data += more


def inflate(body: bytes, most: int) -> bytes:
    """Return at most the first `most` bytes of a deflated body."""
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(body, most)


def _parse(data: bytes) -> ParsedFile:
    buffer = io.BytesIO(data)
    buffer.seek(132 if data[128:132] == b"DICM" else 4 if data[:4] == b"DICM" else 0)
    meta = Header({})
    if data[buffer.tell() :][:2] == b"\2\0":
        found = data_element_generator(buffer, _is_implicit(buffer), True, lambda tag, *_: tag >> 16 != 2)
        meta = Header({int(element.tag): element for element in found})
    syntax, inflate_from = meta.text("TransferSyntaxUID"), None
    if syntax == _DEFLATED:
        inflate_from = buffer.tell()
        buffer = io.BytesIO(inflate(data[inflate_from:], 16 * len(data)))

    # Files misstate their encoding, so the first element is asked instead.
    implicit = _is_implicit(buffer)
    first_group = buffer.getvalue()[buffer.tell() : buffer.tell() + 2]
    little = syntax != uid.ExplicitVRBigEndian if syntax else first_group != b"\0\x08"
    pixels = None

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        nonlocal pixels
        number = int(tag)
        if number in _PIXEL_TAGS:
            pixels = PixelElement(buffer.tell(), length, number != 0x7FE00010, vr == "OW")
        elif not number and not length:
            raise ValueError("zeros in place of elements")
        return pixels is not None

    found = data_element_generator(buffer, implicit, little, at_pixels)
    header = Header({int(element.tag): element for element in found})
    if not syntax:
        explicit_syntax = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        syntax = str(uid.ImplicitVRLittleEndian if implicit else explicit_syntax)
    last = next(reversed(header.elements.values()), None)
    is_cut = isinstance(last, RawDataElement) and last.value_tell + last.length != len(buffer.getvalue())
    return ParsedFile(header, meta, syntax, implicit, little, pixels, inflate_from, is_cut and not pixels)


def _is_implicit(buffer: io.BytesIO) -> bool:
    start = buffer.tell()
    return not re.fullmatch(b"[A-Z]{2}", buffer.getvalue()[start + 4 : start + 6])
