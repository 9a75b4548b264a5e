"""JPEG, PNG, BMP, TIFF, GIF and WebP. They have no millimetres: their DPI says nothing of the patient."""

import io
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from thyroview.imaging import identity, limits
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.source import Source
from thyroview.imaging.window import Pixels

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "GIF", "WEBP")


class PictureFile(Source):
    """A picture, or the pages of a TIFF or an animation."""

    location: Location

    def __init__(self, location: Location, stream: IO[bytes]) -> None:
        self.location = location
        self._content: str | None = None
        image = _open(stream)
        # A camera's JPEG may carry previews as further pages.
        self.frame_count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        self.frame_ms: float | None = image.info.get("duration") or None
        limits.check_size(*image.size, self.frame_count)

    def frame(self, number: int) -> Frame:
        with self.location.open() as stream:
            image = _open(stream if self.frame_count > 1 else io.BytesIO(stream.read()))
            image.seek(number)
            limits.check_size(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            return Frame(_pixels(image), self.key(number))

    def label(self, number: int) -> str:
        return identity.label_of(self.location.size, number)

    def content(self, number: int) -> str:
        if self._content is None:
            with self.location.open() as stream:
                self._content = identity.content_of_file(stream)
        return self._content


def _open(stream: IO[bytes]) -> Image.Image:
    try:
        return Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("the picture's header is damaged or cut short") from None


def _pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        return deep.astype(deep.dtype.newbyteorder("="))
    plain = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        # What is transparent is shown on black, as the rest of an ultrasound screen is.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == plain else image.convert(plain))
