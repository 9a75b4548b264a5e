"""JPEG, PNG, BMP, TIFF, GIF and WebP. They have no millimetres: their DPI says nothing of the patient."""

import io
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from thyroview.imaging import identity, jpeg, limits
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.source import Source
from thyroview.imaging.window import Pixels

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "GIF", "WEBP")
_ENDINGS = (jpeg.END, b"IEND\xaeB`\x82")


class PictureFile(Source):
    """A picture, or the pages of a TIFF or an animation."""

    location: Location

    def __init__(self, location: Location, stream: IO[bytes]) -> None:
        self.location = location
        image = _open(stream)
        # A camera's JPEG may carry previews as further pages.
        self.frame_count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        self.whole_frames = self.frame_count
        limits.check_size(*image.size, self.frame_count)
        if self.frame_count > 1 and image.format != "TIFF":
            self.reads_in_order = True
            times = tuple(float(page.info.get("duration") or 0) for page in ImageSequence.Iterator(image))
            self.frame_times_ms = times if all(times) else None
        stream.seek(max(location.size - 16, 0))
        if self.frame_count == 1 and not stream.read().rstrip(b"\0").endswith(_ENDINGS):
            self.frame(0)  # It may be cut short: better said now than when it is shown.

    def frame(self, number: int) -> Frame:
        with self.location.open() as stream:
            image = _open(stream)
            if image.format in ("JPEG", "MPO"):
                stream.seek(0)
                data = stream.read()
                pixels = jpeg.decode_whole(
                    data, jpeg.read_header(data), lambda whole: _pixels(_open(io.BytesIO(whole)))
                )
            else:
                image.seek(number)
                limits.check_size(*image.size)
                pixels = _pixels(image)  # Pillow turns a TIFF itself, and then drops the tag.
            turn = image.getexif().get(ExifTags.Base.Orientation)
        return Frame(_upright(pixels, turn), self.key(number))

    def label(self, number: int) -> str:
        return identity.label_of(self.location.size, number)

    def content(self, number: int) -> str:
        return self.location.digest


def _open(stream: IO[bytes]) -> Image.Image:
    try:
        return Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("the picture's header is damaged or cut short") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it is over the limit of {limits.MAX_FRAME_PIXELS:,} pixels a frame") from None


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        return deep.astype(deep.dtype.newbyteorder("="))
    plain = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        # What is transparent is shown on black, as the rest of an ultrasound screen is.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == plain else image.convert(plain))
