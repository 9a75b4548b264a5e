"""Splitting encoded DICOM into its elements (PS3.5 section 7), without looking inside their values.

pydicom's reader builds an object for every element and nested item, which costs more than reading a CT
slice's pixels. This one steps over sequences, and leaves them to be split if anyone asks.
"""

import struct
from typing import NamedTuple

UNDEFINED_LENGTH = 0xFFFFFFFF
Element = tuple[bytes, bytes]
"""A value representation, empty where it is implicit, and the value as stored."""

_LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_VRS = _LONG_VRS | frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_DELIMITERS = (0xFFFEE00D, 0xFFFEE0DD)
_UNPACK = {
    little: (struct.Struct(f"{order}HH2sH").unpack_from, struct.Struct(f"{order}L").unpack_from)
    for little, order in ((True, "<"), (False, ">"))
}


class Stop(NamedTuple):
    """The element at which splitting was asked to stop: where it and its value start, and its length."""

    tag: int
    vr: bytes
    start: int
    offset: int
    length: int


class Split(NamedTuple):
    """`is_cut` says that the data ended, or turned to zeros, in the middle of an element."""

    elements: list[tuple[int, Element]]
    stop: Stop | None
    is_cut: bool


def is_implicit(data: bytes, offset: int) -> bool:
    """Tell whether the element at `offset` lacks a value representation. Files misstate this."""
    return data[offset + 4 : offset + 6] not in _VRS


def split(data: bytes, offset: int, little_endian: bool, stop_at: range = range(0)) -> Split:
    """Return the outermost elements from `offset` on, or a sequence's items, up to a tag in `stop_at`."""
    unpack_head, unpack_length = _UNPACK[little_endian]
    implicit, size = is_implicit(data, offset), len(data)
    is_items = data[offset : offset + 2] == (b"\xfe\xff" if little_endian else b"\xff\xfe")
    elements: list[tuple[int, Element]] = []
    depth, opened = 0, (0, b"", 0)
    while offset + 8 <= size:
        group, number, vr, length = unpack_head(data, offset)
        tag, start = group << 16 | number, offset
        offset += 8
        if group == 0xFFFE or vr not in _VRS or (implicit and not is_items):
            vr, (length,) = b"", unpack_length(data, start + 4)
            if not tag and not length:
                break
        elif vr in _LONG_VRS:
            if offset + 4 > size:
                break
            (length,) = unpack_length(data, offset)
            offset += 4
        if depth:
            if tag in _DELIMITERS:
                depth -= 1
                if not depth:
                    elements.append((opened[0], (opened[1], data[opened[2] : start])))
            elif length == UNDEFINED_LENGTH:
                depth += 1
            else:
                offset += length
        elif tag in stop_at:
            return Split(elements, Stop(tag, vr, start, offset, length), False)
        elif length == UNDEFINED_LENGTH:
            depth, opened = 1, (tag, vr, offset)
        else:
            elements.append((tag, (vr, data[offset : offset + length])))
            offset += length
    return Split(elements, None, offset != size or depth > 0)
