"""Box the tissue images on a scanner's screen."""

import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box
from thyroview.imaging.scan_area_echoes import Echoes


def find_panels(grey: NDArray[np.uint8], echoes: Echoes) -> list[Box]:
    """Return inclusive boxes from left to right: two on a split screen, the whole frame if none is seen."""
    rows, columns = grey.shape
    if np.count_nonzero(echoes.tissue) < 0.02 * echoes.tissue.size or min(rows, columns) < 32:
        return [Box(0, 0, columns - 1, rows - 1)]
    whole = _panel(grey, echoes, 0, echoes.tissue.shape[1])
    seam = _seam(grey, echoes, whole)
    if seam is None:
        return [whole]
    cut = -(-seam // echoes.step)
    left, right = _panel(grey, echoes, 0, cut), _panel(grey, echoes, cut, echoes.tissue.shape[1])
    halves = whole._replace(x1=seam - 1).intersection(left), whole._replace(x0=seam).intersection(right)
    return [half for half in halves if half] or [whole]


def _extent(cover: NDArray[np.float64]) -> tuple[int, int, bool]:
    """From the share of tissue in each line, return the first and last, and whether the last is an edge.

    A short, sparse tail beyond a straight edge is text or a grey bar that touches the image.
    """
    found = np.flatnonzero(cover)
    first, last = int(found[0]), int(found[-1])
    padded = np.pad(cover / cover.max(), 2)
    reach = (last - first) // 7
    for edge in range(first + reach, first, -1):
        if padded[edge + 2] - padded[edge + 1] > 0.55 and padded[: edge + 2].max() < 0.4:
            first = edge
            break
    for edge in range(last - reach, last + 1):
        if padded[edge + 1 : edge + 3].max() - padded[edge + 3] > 0.6 and padded[edge + 3 :].max() < 0.3:
            return first, edge, True
    return first, last, False


def _panel(grey: NDArray[np.uint8], echoes: Echoes, start: int, stop: int) -> Box:
    step, tissue = echoes.step, echoes.tissue[:, start:stop]
    left, right, _ = _extent(np.count_nonzero(tissue, axis=0) / len(tissue))
    top, bottom, sharp = _extent(np.count_nonzero(tissue[:, left : right + 1], axis=1) / tissue.shape[1])
    left, right = left + start, right + start
    sharp = sharp and bool(
        echoes.grey[bottom, left : right + 1].mean() > echoes.black + 1.5
    )  # or an even fade
    if not sharp:
        bottom = _faded_bottom(echoes, left, right, bottom)
    x0, y0 = max((left - 1) * step + 1, 0), max((top - 1) * step + 1, 0)
    x1, y1 = min((right + 1) * step, grey.shape[1]) - 1, min((bottom + 1) * step, grey.shape[0]) - 1
    # An edge lies somewhere between two samples: drop the empty lines on its outer side.
    window, dark = grey[y0 : y1 + 1, x0 : x1 + 1], echoes.black + 2

    def empty(lines: NDArray[np.uint8]) -> int:
        return int(np.append(lines[: step - 1].mean(axis=1) <= dark, False).argmin())

    lowest = y1 - empty(window[::-1]) if sharp else y1
    return Box(x0 + empty(window.T), y0 + empty(window), x1 - empty(window.T[::-1]), lowest)


def _faded_bottom(echoes: Echoes, left: int, right: int, bottom: int) -> int:
    """Where echoes fade to black, the image goes on unseen: down to a line of text, or to the limit."""
    below = echoes.grey[bottom + 1 : int(echoes.limit.y1) + 1, left : right + 1]
    written = np.flatnonzero(np.count_nonzero(below > 128, axis=1) >= 6)
    return bottom + (max(int(written[0]) - 2, 0) if len(written) else len(below))


def _seam(grey: NDArray[np.uint8], echoes: Echoes, whole: Box) -> int | None:
    """Return the first column of a second image: past an empty gutter, or where speckle breaks off."""
    step, width = echoes.step, whole.width
    start, stop = round(whole.x0 + 0.38 * width), round(whole.x0 + 0.62 * width)
    if stop - start < 24:
        return None
    rows = slice(int(whole.y0) // step, int(whole.y1) // step + 1)
    band = grey[::step, start:stop][rows].astype(np.int16)
    # Compared across a gap, so that a drawn line, the same on both sides, is no break.
    change = np.abs(band[:, 3:] - band[:, :-3])
    beside = np.maximum(np.roll(change, 4, axis=1), np.roll(change, -4, axis=1))
    breaks = np.count_nonzero(change > 2 * beside + 4, axis=0)[4:-4] / len(band)
    gutter = np.flatnonzero(band.max(axis=0) <= echoes.black + 4)
    if len(gutter):
        seam = start + int(gutter[len(gutter) // 2])
    else:
        held = np.minimum(np.minimum(breaks[:-2], breaks[1:-1]), breaks[2:])
        seam = start + int(held.argmax()) + 7
        expected = abs(seam - whole.centre[0]) <= 3 and width > 1.55 * whole.height
        if held.max() < (0.1 if expected else 0.2):
            return None
    halves = np.split(echoes.tissue, [-(-seam // step)], axis=1)
    return seam if min(map(np.count_nonzero, halves)) > 0.02 * echoes.tissue.size else None
