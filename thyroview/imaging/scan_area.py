"""Where the tissue lies on a frame, and what of the frame may be shared."""

from weakref import WeakKeyDictionary

import numpy as np

from thyroview.geometry import Box, Mask, bounding_box
from thyroview.imaging.calibration import RegionKind
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area_echoes import find_echoes
from thyroview.imaging.scan_area_panels import find_panels
from thyroview.imaging.scan_area_shape import scan_shape
from thyroview.imaging.typed_text import find_text
from thyroview.imaging.window import Window

_panels: WeakKeyDictionary[Frame, list[Box]] = WeakKeyDictionary()


def scan_panels(frame: Frame) -> list[Box]:
    """Return the inclusive box of each tissue image, from left to right: two on a split screen.

    There is always one. It is the whole frame for a picture that is already cropped, for a screen with no
    echoes, and for anything but ultrasound.
    """
    if frame.modality != "US":
        return [Box(0, 0, frame.width - 1, frame.height - 1)]
    if frame not in _panels:
        limit = _regions_box(frame)
        _panels[frame] = find_panels(frame.grey, find_echoes(frame.grey, limit))
    return list(_panels[frame])


def shareable_mask(frame: Frame, window: Window | None = None) -> Mask:
    """Mark the pixels that may leave the hospital: the scan area, less any text typed in it.

    BurnedInAnnotation is never consulted: most files with a name in their pixels do not set it.
    """
    written = text_mask(frame, window)
    return scan_area(frame, written) & ~written


def text_mask(frame: Frame, window: Window | None = None) -> Mask:
    """Mark the text that shows in the frame's own window, or in `window`."""
    written = np.zeros((frame.height, frame.width), np.bool_)
    for each in {frame.window, window or frame.window}:
        for box in find_text(frame.display(each)):
            written[box.slices] = True
    return written


def scan_area(frame: Frame, written: Mask) -> Mask:
    """Mark the scan itself, with any Doppler or M-mode strip. A slice of a volume is all scan."""
    if frame.plane or frame.has_hounsfield_units:
        return np.ones((frame.height, frame.width), np.bool_)
    # Deep blue flow is nearly black as grey.
    brightness = np.maximum(frame.grey, frame.display()[..., 2] // 2) if frame.is_colour else frame.grey
    area = scan_shape(brightness, find_echoes(brightness, _regions_box(frame), written))
    for region in frame.regions:
        if region.is_strip:
            area[region.y0 : region.y1 + 1, region.x0 : region.x1 + 1] = True
    return area


def _regions_box(frame: Frame) -> Box | None:
    corners = [(r.x0, r.y0, r.x1, r.y1) for r in frame.regions if r.kind is RegionKind.TISSUE]
    return bounding_box(corners) if corners else None
