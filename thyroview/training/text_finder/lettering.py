"""Made-up names, numbers and dates, drawn in the fonts of this computer."""

import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager, ft2font
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from thyroview.training.text_finder.painting import Ink


def _letters(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


_LATIN = string.ascii_lowercase + "aeiouaeioulnrst"
_SCRIPTS = {
    _LATIN: 0.64,
    _letters("\u0430", "\u044f"): 0.05,
    _letters("\u03b1", "\u03c9"): 0.03,
    _letters("\u4e00", "\u9fa0"): 0.11,
    _letters("\u3041", "\u3093"): 0.03,
    _letters("\uac00", "\ud7a3"): 0.04,
    _letters("\u0627", "\u063a") + _letters("\u0641", "\u064a"): 0.04,
    _letters("\u05d0", "\u05ea"): 0.02,
    _letters("\u0e01", "\u0e2e"): 0.02,
    _letters("\u0915", "\u0939"): 0.02,
}
_NOT_LETTERS = ("cmex", "cmsy", "D050000L", "Symbol", "STIXSiz", "Display", "LastResort")
_HELD_OUT = ("URW", "P052", "NotoSerifCJK", "NotoNaskh")


def installed_fonts(held_out: bool) -> list[Path]:
    """Return the fonts to train on, or the few families that are kept for measuring."""
    paths = {Path(font.fname) for font in font_manager.fontManager.ttflist}
    usable = sorted(path for path in paths if not any(word in path.name for word in _NOT_LETTERS))
    return [path for path in usable if path.name.startswith(_HELD_OUT) == held_out]


def _words(rng: Generator, letters: str) -> str:
    def run(alphabet: str, shortest: int, longest: int) -> str:
        return "".join(
            alphabet[i] for i in rng.integers(len(alphabet), size=rng.integers(shortest, longest + 1))
        )

    if len(letters) > 1000:
        return run(letters, 2, 4)
    if letters == _LATIN and rng.random() < 0.25:
        return str(rng.choice(["", "-", "/", ".", ":"])).join(
            run(string.digits, 2, 4) for _ in range(rng.integers(2, 4))
        )
    text = str(rng.choice([" ", ", ", "  "])).join(run(letters, 2, 7) for _ in range(rng.integers(1, 3)))
    return [text.upper(), text.upper(), text.title(), text][rng.integers(4)]


def _draw(rng: Generator, text: str, font: Path, size: int, latin: bool) -> Ink:
    page = Image.new("L", (size * (len(text) + 2) * 2, size * 3))
    if latin and rng.random() < 0.15:  # the blocky type of older scanners
        ImageDraw.Draw(page).text((2, 2), text, 255, ImageFont.load_default_imagefont())
        across, down = rng.integers(1, 3, 2)
        return np.asarray(page).repeat(across, axis=1).repeat(max(across, down), axis=0)
    if latin and rng.random() < 0.06:
        ink = np.array(page)
        line = int(rng.choice([cv2.LINE_8, cv2.LINE_AA]))
        cv2.putText(ink, text, (2, 2 * size), int(rng.integers(5)), size / 30, 255, 1 + size // 20, line)
        return ink
    pen, face = ImageDraw.Draw(page), ImageFont.truetype(font, size)
    pen.fontmode = "1" if size >= 10 and rng.random() < 0.4 else "L"
    if rng.random() < 0.85:
        pen.text((2, size // 2), text, 255, face)
    else:
        pitch = max(map(face.getlength, text)) * rng.uniform(1, 1.4)
        for place, letter in enumerate(text):
            pen.text((2 + place * pitch, size // 2), letter, 255, face)
    return np.asarray(page)


def lettering(rng: Generator, fonts: Sequence[Path], sizes: tuple[int, int] = (8, 48)) -> Iterator[Ink]:
    """Yield lines of text without end, in each script that some font covers."""
    covers: dict[str, list[Path]] = {letters: [] for letters in _SCRIPTS}
    for font in fonts:
        known = ft2font.FT2Font(str(font)).get_charmap()
        for letters, found in covers.items():
            # The many faces made for one script all repeat the same Latin letters.
            if (
                ord(letters[0]) in known
                and ord(letters[-1]) in known
                and (letters != _LATIN or 0xE9 in known)
            ):
                found.append(font)
    scripts = [letters for letters, found in covers.items() if found]
    shares = np.array([_SCRIPTS[letters] for letters in scripts])
    while True:
        letters = scripts[rng.choice(len(scripts), p=shares / shares.sum())]
        size = round(sizes[0] * (sizes[1] / sizes[0]) ** rng.beta(1.4, 2.2))
        font = covers[letters][rng.integers(len(covers[letters]))]
        ink = _draw(rng, _words(rng, letters), font, size, letters == _LATIN)
        x, y, width, height = cv2.boundingRect((ink > 40).view(np.uint8))
        if height >= 5 and width >= 10:
            yield ink[y : y + height, x : x + width].copy()
