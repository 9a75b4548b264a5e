"""From stored values to real ones, such as Hounsfield units, and the window that the file asks for."""

from dataclasses import dataclass

import numpy as np

from thyroview.imaging.dicom.colour import look_up
from thyroview.imaging.dicom.header import Header
from thyroview.imaging.window import EIGHT_BIT, Pixels, Window


@dataclass(frozen=True)
class Rescale:
    """A straight line, or a Modality LUT of little-endian words that starts at `table_first`."""

    slope: float = 1.0
    intercept: float = 0.0
    table: bytes = b""
    table_first: int = 0

    def apply(self, stored: Pixels) -> Pixels:
        """Return real values: int16 or int32 where they are whole, float32 otherwise."""
        if self.table:
            return look_up(np.frombuffer(self.table, "<u2"), self.table_first, stored)
        slope, intercept = self.slope, self.intercept
        if stored.dtype.kind in "iu" and slope == 1 and intercept.is_integer():
            reach = int(stored.min()) + intercept, int(stored.max()) + intercept, intercept
            if stored.itemsize == 2 and min(reach) >= -(1 << 15) and max(reach) < 1 << 15:
                signed = stored.view(np.int16)  # Any wrap-around here is undone by the sum's.
                return signed + np.int16(intercept) if intercept else signed
            if max(map(abs, reach)) < 1 << 31:
                return stored.astype(np.int32) + np.int32(intercept)
        return stored.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def rescale_of(header: Header, signed: bool, is_ct: bool) -> Rescale | None:
    """Return a frame's rescale, or None where its stored values stand as they are."""
    item = header.item("ModalityLUTSequence")
    if (
        item
        and len(descriptor := item.numbers("LUTDescriptor")) == 3
        and len(data := item.raw("LUTData")) > 1
    ):
        words = np.frombuffer(data, "<u2" if item.little_endian else ">u2", len(data) // 2).astype("<u2")
        if len(data) == descriptor[0]:
            words = words.view(np.uint8).astype("<u2")
        return Rescale(table=words.tobytes(), table_first=_first_mapped(descriptor[1], signed))
    slope, intercept = header.number("RescaleSlope"), header.number("RescaleIntercept")
    if (slope is None and header.text("RescaleSlope")) or (
        intercept is None and header.text("RescaleIntercept")
    ):
        raise ValueError("its rescale slope or intercept is not a number")
    rescale = Rescale(slope or 1.0, float(intercept or 0))
    return rescale if rescale != Rescale() or (is_ct and intercept is not None) else None


def window_of(header: Header) -> Window | None:
    """Return the first window, or the range of the first VOI table."""
    level, width = header.number("WindowCenter"), header.number("WindowWidth")
    if level is not None and width is not None and 0 < width < 1e12 and abs(level) < 1e12:
        is_identity = abs(width - 255) <= 1 and abs(level - 127.5) <= 0.5
        return EIGHT_BIT if is_identity else Window(width, level)
    item = header.item("VOILUTSequence")
    if item and len(descriptor := item.numbers("LUTDescriptor")) == 3:
        first = _first_mapped(descriptor[1], signed=True)
        return Window.spanning(first, first + (descriptor[0] % 65536 or 65536) - 1)
    return None


def _first_mapped(value: float, signed: bool) -> int:
    return int(value - 65536 if signed and value >= 32768 else value)
