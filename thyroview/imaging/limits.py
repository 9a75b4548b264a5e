"""Sizes past which a file is refused, each well above any real study."""

MAX_FRAME_PIXELS = 100_000_000
MAX_FRAMES = 100_000
MAX_FRAGMENTS = 2_000_000
MAX_HEADER_BYTES = 256 << 20
MAX_FILES = 200_000
MAX_UNPACKED_BYTES = 4 << 30
"""For what must be unpacked whole: a volume, a deflated DICOM file or one member of a ZIP."""
MAX_ZIP_BYTES = 64 << 30
MAX_ZIP_NESTING = 3
FRAME_CACHE_BYTES = 384 << 20


def check_size(width: int, height: int, frames: int = 1) -> None:
    """Raise ValueError for an image that is empty or too large."""
    if min(width, height, frames) < 1:
        raise ValueError(f"its size is given as {width} x {height} pixels in {frames} frames")
    if width * height > MAX_FRAME_PIXELS:
        raise ValueError(f"{width} x {height} pixels is over the limit of {MAX_FRAME_PIXELS:,} a frame")
    if frames > MAX_FRAMES:
        raise ValueError(f"{frames:,} frames is over the limit of {MAX_FRAMES:,}")


def check_unpacked(size: int) -> None:
    """Raise ValueError for something too large to unpack whole."""
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
