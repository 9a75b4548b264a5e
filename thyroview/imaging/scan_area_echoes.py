"""Tell echoes from the scanner's own graphics, on a thinned copy of the screen.

Echoes fill an area with uneven grey. Text is thin, and banners and menus are flat.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, Mask

_SAMPLES = 280
"""About how many samples are taken along the longer side."""
_THINNEST = 7
"""In samples: anything thinner is taken for text or a line."""


@dataclass(frozen=True, eq=False)
class Echoes:
    step: int
    """Sample (row, column) is pixel (row * step, column * step)."""
    grey: NDArray[np.uint8]
    black: int
    """The highest level that counts as the empty screen."""
    limit: Box
    """The samples that may hold tissue: inside the file's regions and clear of banners."""
    lit: Mask
    """Everything inside `limit` that is not the empty screen."""
    tissue: Mask


def find_echoes(grey: NDArray[np.uint8], limit: Box | None = None, written: Mask | None = None) -> Echoes:
    """Mark tissue within `limit`, a box of pixels. `written` marks the text, where that has been sought."""
    step = max(round(max(grey.shape) / _SAMPLES), 1)
    small = np.ascontiguousarray(grey[::step, ::step])
    rows, columns = small.shape
    black = _black_level(small)
    top, bottom = _banner_depth(small, black), rows - 1 - _banner_depth(small[::-1], black)
    inside = Box(0, top, columns - 1, bottom)
    if limit is not None:
        x0, y0, x1, y1 = (value / step for value in limit)
        inside = inside.intersection(Box(np.ceil(x0), np.ceil(y0), np.floor(x1), np.floor(y1))) or inside
    lit = np.zeros_like(small)
    lit[inside.slices] = small[inside.slices] > black
    if limit is None and (written is None or written.any()):
        lit[_paper(small, black)] = 0
    if written is not None:
        lit[written[::step, ::step]] = 0
    square = np.ones((_THINNEST, _THINNEST), np.uint8)
    solid = cv2.morphologyEx(cv2.medianBlur(lit, 3), cv2.MORPH_OPEN, square)
    return Echoes(step, small, black, inside, lit.view(np.bool_), _main_parts(np.asarray(solid, np.uint8)))


def _black_level(small: NDArray[np.uint8]) -> int:
    """Return the commonest of the darkest levels, plus compression noise."""
    counts = cv2.calcHist([small], [0], None, [256], [0, 256]).ravel()
    darkest = int(np.searchsorted(counts.cumsum(), 0.04 * small.size))
    is_screen = darkest < 40 and counts[darkest] > 0.02 * small.size
    return darkest + 2 if is_screen else 2


def _banner_depth(small: NDArray[np.uint8], black: int) -> int:
    """Count the rows down to the end of a filled bar along the top, such as carries the patient's name."""
    strip = np.sort(small[: len(small) // 5], axis=1, kind="stable")
    if not len(strip):
        return 0
    level = strip[:, strip.shape[1] // 2, None].astype(np.int16)
    evenness = (np.abs(strip - level) <= 1).mean(axis=1)
    filled = level[:, 0] > black + 6
    start = int(filled.argmax())
    if start > len(small) // 16 or not filled[start]:
        return 0
    end = start + int(np.append(filled[start:], False).argmin())
    if start + 3 < end < len(strip) and np.median((np.abs(strip - level) <= 4)[start:end].mean(axis=1)) > 0.5:
        return end  # it stands clear of the image, so compression noise may be forgiven
    even = start + np.flatnonzero(evenness[start:end] > 0.6)
    if len(even) < 2 or even[-1] - start < 3 or np.median(evenness[start : even[-1] + 1]) < 0.45:
        return 0
    if even[-1] >= len(strip) - 2:
        return 0
    if end - even[-1] <= 3:
        return end
    return int(even[-1]) + 1 if evenness[even[-3:]].max() > 0.8 else 0


def _paper(small: NDArray[np.uint8], black: int) -> Mask:
    """Mark bright flat ground that reaches the edge, as around a picture pasted on a page or in a window."""
    flat = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    flat &= small > black + 24
    if np.count_nonzero(flat) < 0.03 * small.size:
        return np.zeros(small.shape, np.bool_)
    joined = cv2.dilate(flat.view(np.uint8), np.ones((3, 3), np.uint8))
    _, labels = cv2.connectedComponents(joined)
    edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    counts = np.bincount(edge)
    counts[0] = 0
    return np.isin(labels, np.flatnonzero(counts > 0.08 * len(edge)))


def _main_parts(solid: NDArray[np.uint8]) -> Mask:
    """Keep the largest patch, any rival to it, and what lies beyond a dark gap above or below those."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    if count == 1:
        return np.zeros(solid.shape, np.bool_)
    left, _, width, height, area = stats[1:].T
    major = (area >= 0.3 * area.max()) & (width >= 0.3 * width[area.argmax()])
    shared = np.minimum(left + width, (left + width)[major].max()) - np.maximum(left, left[major].min())
    sizeable = (area >= 0.004 * solid.size) & ((height > 1.6 * _THINNEST) | (width > 0.5 * width.max()))
    keep = major | (sizeable & (shared >= 0.75 * width))
    return np.asarray(np.append(False, keep).take(np.asarray(labels, np.int32)), np.bool_)
