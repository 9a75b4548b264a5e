"""From one frame's stored bytes to its samples: H x W stored values, or H x W x 3 RGB."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from thyroview.imaging import jpeg
from thyroview.imaging.dicom.colour import ybr_to_rgb
from thyroview.imaging.dicom.layout import Layout
from thyroview.imaging.window import Pixels

RLE = "1.2.840.10008.1.2.5"
_ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"
_JPEG_XL_LOSSLESS = "1.2.840.10008.1.2.4.110"
_J2K_START = b"\xff\x4f\xff\x51"


def is_video(syntax: str) -> bool:
    """Tell whether a transfer syntax is MPEG-2, H.264 or HEVC."""
    return syntax.startswith(tuple(f"1.2.840.10008.1.2.4.{number}" for number in range(100, 109)))


def decode(data: bytes, layout: Layout, number: int) -> Pixels:
    """Decode frame `number`. Colour is converted exactly once, whichever of codec and header asks for it."""
    if not layout.encapsulated or layout.syntax == _ENCAPSULATED_UNCOMPRESSED:
        samples, is_ybr = _native(data, layout, 0 if layout.encapsulated else number), _says_ybr(layout)
    else:
        samples, is_ybr = _codec_for(data, layout)(data, layout)
    _check_size(layout, *samples.shape[:2])
    if samples.ndim == 2:
        return samples
    if samples.shape[2] != 3:
        raise ValueError(f"pixels of {samples.shape[2]} samples are not supported")
    if samples.itemsize > 1:
        samples = samples >> max(layout.bits_stored - 8, 0)
    samples = np.ascontiguousarray(samples, dtype=np.uint8)
    return ybr_to_rgb(samples, partial="PARTIAL" in layout.photometric) if is_ybr else samples


def _codec_for(data: bytes, layout: Layout) -> Callable[[bytes, Layout], tuple[Pixels, bool]]:
    """Go by the data's own signature: archives relabel files without converting them."""
    if data.startswith(b"\xff\xd8"):
        return _jpeg
    if data.startswith((_J2K_START, b"\0\0\0\x0cjP")):
        return _jpeg_2000
    if data.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL")):
        return _jpeg_xl
    if layout.syntax == RLE:
        return _rle
    raise ValueError(f"its pixel data is damaged, or in an unsupported transfer syntax ({layout.syntax})")


def _says_ybr(layout: Layout) -> bool:
    return layout.photometric.startswith(("YBR_FULL", "YBR_PARTIAL"))


def _check_size(layout: Layout, rows: int, columns: int) -> None:
    if (rows, columns) != (layout.rows, layout.columns):
        stated = f"{layout.columns} x {layout.rows}"
        raise ValueError(f"its header says {stated} pixels, but its pixel data is {columns} x {rows}")


def _stored_bits(samples: Pixels, bits: int, signed: bool, low_bit: int = 0) -> Pixels:
    """Keep the stored bits, since the others may hold an overlay, and extend the sign."""
    width = 8 * samples.itemsize
    samples = samples.view(f"{'i' if signed else 'u'}{samples.itemsize}")
    if bits >= width:
        return samples
    kept = samples << (width - bits - low_bit)
    kept >>= width - bits
    return kept


def _native(data: bytes, layout: Layout, number: int) -> Pixels:
    rows, columns, size = layout.rows, layout.columns, layout.bits_allocated // 8
    if layout.bits_allocated == 1:
        bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
        return bits[number * layout.frame_bits % 8 :][: rows * columns].reshape(rows, columns)
    if layout.swaps_bytes:
        data = np.frombuffer(data, np.uint16).byteswap().tobytes()[number * layout.frame_bits // 8 % 2 :]
    dtype = np.dtype(f"{'f' if layout.is_float else 'u'}{size}")
    stored = dtype.newbyteorder("<" if layout.little_endian else ">")
    flat = np.frombuffer(data, stored, layout.frame_bits // layout.bits_allocated).astype(dtype, copy=False)
    if layout.half_chroma:
        pairs = flat.reshape(-1, 4)
        return pairs.take([0, 2, 3, 1, 2, 3], axis=1).reshape(rows, columns, 3)
    if layout.samples == 3:
        planes = flat.reshape(3, rows, columns).transpose(1, 2, 0)
        return planes if layout.planar else flat.reshape(rows, columns, 3)
    if not layout.is_float:
        low_bit = layout.high_bit + 1 - layout.bits_stored if layout.high_bit < layout.bits_allocated else 0
        flat = _stored_bits(flat, layout.bits_stored, layout.signed, max(low_bit, 0))
    return flat.reshape(rows, columns)


def _rle(data: bytes, layout: Layout) -> tuple[Pixels, bool]:
    import imagecodecs

    size, count = max(layout.bits_allocated // 8, 1), layout.rows * layout.columns
    segments, *offsets = struct.unpack_from("<16L", data.ljust(64, b"\0"))
    if segments != layout.samples * size:
        raise ValueError("its RLE data does not match its header")
    planes = np.empty((count, layout.samples, size), np.uint8)
    ends = [*offsets[1:segments], len(data)]
    for index, (start, end) in enumerate(zip(offsets, ends, strict=False)):
        try:
            plane = imagecodecs.packbits_decode(data[start:end])
        except imagecodecs.PackbitsError:
            # A segment is padded to an even length with a byte that reads as the start of another run.
            plane = imagecodecs.packbits_decode(data[start : end - 1])
        if len(plane) < count:
            raise ValueError("its RLE data is cut short")
        if len(plane) >= count + layout.columns + 2:
            raise ValueError("its RLE data does not match its header")
        planes[:, index // size, index % size] = np.frombuffer(plane, np.uint8, count)
    samples = planes.view(f">u{size}").astype(f"u{size}", copy=False).reshape(layout.rows, layout.columns, -1)
    if layout.samples == 3:
        return samples, _says_ybr(layout)
    return _stored_bits(samples[..., 0], layout.bits_stored, layout.signed), False


def _jpeg(data: bytes, layout: Layout) -> tuple[Pixels, bool]:
    import imagecodecs

    header = jpeg.read_header(data)
    _check_size(layout, header.rows, header.columns)
    is_ybr = _says_ybr(layout)
    if header.is_jpeg_ls:
        samples = imagecodecs.jpegls_decode(data)
        if samples.shape == (3, layout.rows, layout.columns) != (layout.rows, layout.columns, 3):
            samples = samples.transpose(1, 2, 0)
    else:
        colour: dict[str, Any] = {}
        if layout.samples == 3:
            is_ycbcr = is_ybr if header.is_ycbcr is None else header.is_ycbcr
            convert = is_ycbcr and not header.is_lossless
            colour = {"colorspace": "YCbCr" if convert else "RGB", "outcolorspace": "RGB"}
            is_ybr = is_ybr and header.is_lossless
        samples = jpeg.decode_whole(data, header, lambda whole: imagecodecs.jpeg8_decode(whole, **colour))
    if samples.ndim == 2:
        bits = min(header.precision, layout.bits_stored)
        samples = _stored_bits(samples, bits, True) if layout.signed else samples
    return samples, is_ybr


def _jpeg_2000(data: bytes, layout: Layout) -> tuple[Pixels, bool]:
    import imagecodecs

    # Without the JP2 wrapper, which DICOM forbids but some write, the codec applies no colour space of its own.
    stream = data[max(data.find(_J2K_START), 0) :]
    if len(stream) < 44 or jpeg.END not in stream[-64:].rstrip(b"\0") + stream.rstrip(b"\0")[-2:]:
        raise ValueError("its JPEG 2000 data is cut short")
    right, bottom, left, top = struct.unpack_from(">4L", stream, 8)
    _check_size(layout, bottom - top, right - left)
    samples = imagecodecs.jpeg2k_decode(stream)  # OpenJPEG, which also gets High-Throughput data right.
    if samples.ndim == 2:
        bits = min((stream[42] & 0x7F) + 1, layout.bits_stored)
        return _stored_bits(
            samples, bits, True
        ) if layout.signed and samples.dtype.kind == "u" else samples, False
    coding_style = stream.find(b"\xff\x52", 42)
    return samples, _says_ybr(layout) and not stream[coding_style + 8]


def _jpeg_xl(data: bytes, layout: Layout) -> tuple[Pixels, bool]:
    import imagecodecs

    samples = imagecodecs.jpegxl_decode(data)
    if samples.ndim == 2 and layout.signed:
        samples = _stored_bits(samples, layout.bits_stored, True)
    return samples, _says_ybr(layout) and layout.syntax == _JPEG_XL_LOSSLESS
