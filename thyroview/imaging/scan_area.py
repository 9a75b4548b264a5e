"""Where the tissue lies on a frame."""

from weakref import WeakKeyDictionary

from thyroview.geometry import Box, bounding_box
from thyroview.imaging.calibration import RegionKind
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area_echoes import find_echoes
from thyroview.imaging.scan_area_panels import find_panels

_panels: WeakKeyDictionary[Frame, list[Box]] = WeakKeyDictionary()


def scan_panels(frame: Frame) -> list[Box]:
    """Return the inclusive box of each tissue image, from left to right: two on a split screen.

    There is always one. It is the whole frame for a picture that is already cropped, for a screen with no
    echoes, and for anything but ultrasound.
    """
    if frame.modality != "US":
        return [Box(0, 0, frame.width - 1, frame.height - 1)]
    if frame not in _panels:
        limit = _regions_box(frame, RegionKind.TISSUE)
        _panels[frame] = find_panels(frame.grey, find_echoes(frame.grey, limit))
    return list(_panels[frame])


def _regions_box(frame: Frame, *kinds: RegionKind) -> Box | None:
    corners = [(r.x0, r.y0, r.x1, r.y1) for r in frame.regions if r.kind in kinds]
    return bounding_box(corners) if corners else None
