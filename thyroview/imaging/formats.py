"""Which format a file is in, by its first bytes: scanners and CDs use any extension or none."""

import struct
import zlib
from enum import Enum, auto


class Format(Enum):
    """A kind of file that may hold images."""

    DICOM = auto()
    HEADERLESS_DICOM = auto()
    PICTURE = auto()
    VIDEO = auto()
    NIFTI = auto()
    NIFTI_GZIP = auto()
    NRRD = auto()
    ZIP = auto()


HEAD_BYTES = 1024
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".gif", ".webp")
SUFFIXES = (
    *(".dcm", ".dicom", ".ima", *PICTURE_SUFFIXES),
    *(".mp4", ".m4v", ".mov", ".avi", ".nii", ".nii.gz", ".nrrd", ".zip"),
)
"""For file dialogs, and to tell a damaged image from a stray file."""

_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"II+\0", b"GIF87a", b"GIF89a")
_STILL_IMAGE_BRANDS = (b"heic", b"heix", b"mif1", b"avif")


def format_of(head: bytes) -> Format | None:
    """Name the format of a file that starts with `head`."""
    # DICOM comes first, since its preamble may be a TIFF header.
    if b"DICM" in (head[128:132], head[:4]):
        return Format.DICOM
    riff = head[8:12] if head.startswith(b"RIFF") else b""
    if head.startswith(_PICTURE_STARTS) or riff == b"WEBP" or (head[:2] == b"BM" and head[15:18] == bytes(3)):
        return Format.PICTURE
    if riff == b"AVI " or (
        head[4:8] in (b"ftyp", b"moov", b"mdat") and head[8:12] not in _STILL_IMAGE_BRANDS
    ):
        return Format.VIDEO
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return Format.ZIP
    if head.startswith(b"NRRD000"):
        return Format.NRRD
    if _is_nifti(head):
        return Format.NIFTI
    if head.startswith(b"\x1f\x8b") and _is_nifti(_gunzip_start(head)):
        return Format.NIFTI_GZIP
    return Format.HEADERLESS_DICOM if _starts_with_element(head) else None


def _is_nifti(head: bytes) -> bool:
    return head[344:348] == b"n+1\0" or head[4:8] == b"n+2\0"


def _gunzip_start(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
    except zlib.error:
        return b""


def _starts_with_element(head: bytes) -> bool:
    if len(head) < 16:
        return False
    group, element, length = struct.unpack_from(">HHL" if head[:2] == b"\0\x08" else "<HHL", head)
    has_vr = head[4:6].isalpha() and head[4:6].isupper()
    return group in (2, 8) and element <= 0x0070 and (has_vr or length <= 256)
