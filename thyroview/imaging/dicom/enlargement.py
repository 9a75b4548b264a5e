"""Tell an ultrasound that was enlarged after its regions were written: they still fit, but its echoes have moved."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thyroview.imaging.calibration import Region

_USUAL_REACH = 0.92  # scanners' own regions reach this far across the screen or down it, or nearly
_GAP = 3  # pixels either side of an edge, where a frame may be drawn
_CROSSED_SHARE = 0.25
_LEAST_CORRELATION = 0.3


def end_early(regions: Sequence[Region], width: int, height: int) -> bool:
    """Tell whether the regions leave enough room on both axes to make a look at the pixels worth its time."""
    return bool(regions) and all(
        region.x1 < _USUAL_REACH * width and region.y1 < _USUAL_REACH * height for region in regions
    )


def was_enlarged(grey: NDArray[np.uint8], regions: Sequence[Region]) -> bool:
    """Enlarging moves the echoes right and down: out through the regions' far edges, and away from the near ones."""
    x0, y0 = min(region.x0 for region in regions), min(region.y0 for region in regions)
    x1, y1 = max(region.x1 for region in regions), max(region.y1 for region in regions)
    columns, rows = grey[:, x0:x1], grey[y0:y1].T
    near = {_is_crossed(columns, y0), _is_crossed(rows, x0)} - {None}
    return near == {False} and bool(_is_crossed(columns, y1) or _is_crossed(rows, x1))


def _is_crossed(strip: NDArray[np.uint8], row: int) -> bool | None:
    """Tell whether the same echoes lie on both sides of a row; None where it is too near the image's edge."""
    depth = max(4, len(strip) // 60)
    if not strip.size or not _GAP + depth <= row <= len(strip) - _GAP - depth:
        return None
    bands = np.stack([strip[row - _GAP - depth : row - _GAP], strip[row + _GAP : row + _GAP + depth]])
    spread = np.ptp(bands, axis=1)
    speckled = ((spread > 2) & (spread < 120)).all(axis=0)  # neither a flat fill nor lettering
    profiles = bands.mean(axis=1)
    if speckled.mean() < _CROSSED_SHARE or not np.ptp(profiles, axis=1).all():
        return False
    return bool(np.corrcoef(profiles)[0, 1] > _LEAST_CORRELATION)
