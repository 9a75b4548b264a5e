"""A DICOM frame's millimetres, believed only where they can be right."""

from dataclasses import replace

from thyroview.imaging.calibration import Calibration, CalibrationSource, Region, RegionKind, Spacing
from thyroview.imaging.dicom.header import Header

_KINDS = {1: RegionKind.TISSUE, 2: RegionKind.M_MODE, 3: RegionKind.SPECTRAL, 4: RegionKind.WAVEFORM}
_CENTIMETRES = 3
_TISSUE, _COLOUR_FLOW = 1, 2
_COLOUR_BARS = (13, 14)
_WIDEST_FIELD_MM, _DEEPEST_FIELD_MM, _FINEST_PIXEL_MM = 650, 420, 0.001
_CORNERS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")
_NOT_CREDIBLE = "the file's scale is not credible for ultrasound"
RESIZED = Calibration(note="the image was resized after its scale was written")


def pixel_spacing(header: Header) -> Spacing | None:
    """Return Pixel Spacing as (x, y). DICOM stores it the other way round: between rows first."""
    values = header.numbers("PixelSpacing")
    if len(values) not in (1, 2) or not 1e-6 < min(values) <= max(values) < 1e3:
        return None
    return values[-1], values[0]


def calibration_of(header: Header, spacing: Spacing | None, has_plane: bool) -> Calibration:
    """Return the scale of the ultrasound regions or, where they give none, of `spacing`."""
    width, height = header.integer("Columns"), header.integer("Rows")
    written = [region for item in header.items("SequenceOfUltrasoundRegions") if (region := _region(item))]
    if written and _was_resized(written, width, height):
        return RESIZED
    regions = tuple(
        replace(
            region,
            x1=min(region.x1, width - 1),
            y1=min(region.y1, height - 1),
            spacing_mm=_if_credible(region.spacing_mm, region.x1 - region.x0, region.y1 - region.y0),
        )
        for region in written
        if region.x0 < width and region.y0 < height
    )
    if any(region.spacing_mm for region in regions):
        return Calibration(CalibrationSource.REGIONS, regions=regions)
    if any(region.spacing_mm for region in written):
        return Calibration(regions=regions, note=_NOT_CREDIBLE)
    if spacing is None:
        return Calibration(regions=regions)
    is_ultrasound = header.text("Modality") == "US"
    if spacing == (1, 1) and (is_ultrasound or not (has_plane or header.text("Modality") in ("CT", "MR"))):
        return Calibration(regions=regions, note="a spacing of exactly 1 mm is a converter's placeholder")
    if is_ultrasound and not _if_credible(spacing, width, height):
        return Calibration(regions=regions, note=_NOT_CREDIBLE)
    return Calibration(CalibrationSource.PIXEL_SPACING, spacing, regions)


def pixel_aspect(header: Header, calibration: Calibration) -> float:
    """Return a pixel's height over its width."""
    ratio = header.numbers("PixelAspectRatio")
    x, y = next(iter(calibration.scales), ratio[::-1] if len(ratio) == 2 else (1, 1))
    return y / x if x > 0 and 0.05 < y / x < 20 else 1.0


def _region(item: Header) -> Region | None:
    x0, y0, x1, y1 = (item.integer(keyword, -1) for keyword in _CORNERS)
    if x0 >= 1 << 31 or y0 >= 1 << 31:  # A negative corner, written unsigned.
        x0, y0 = (0 if corner >= 1 << 31 else corner for corner in (x0, y0))
    if not (0 <= x0 <= x1 < 1 << 16 and 0 <= y0 <= y1 < 1 << 16):
        return None
    content = item.integer("RegionDataType")
    in_centimetres = all(item.integer(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    unstated = (
        RegionKind.TISSUE if in_centimetres and content in (_TISSUE, _COLOUR_FLOW) else RegionKind.OTHER
    )
    kind = (
        RegionKind.OTHER
        if content in _COLOUR_BARS
        else _KINDS.get(item.integer("RegionSpatialFormat"), unstated)
    )
    x, y = (abs(item.number(f"PhysicalDelta{axis}") or 0) * 10 for axis in "XY")
    spacing = (x, y) if kind is RegionKind.TISSUE and in_centimetres and x and y else None
    return Region(x0, y0, x1, y1, kind, spacing)


def _was_resized(regions: list[Region], width: int, height: int) -> bool:
    """Regions that overrun the image were written for a larger one.

    That one was only cropped if they overrun on one axis and end with the image on the other. Scanners
    disagree on whether the last pixel is `width - 1` or `width`.
    """
    right, bottom = max(region.x1 for region in regions), max(region.y1 for region in regions)
    if right > width or bottom > height:
        return not (width - 2 <= right <= width or height - 2 <= bottom <= height)
    # No scanner keeps to the top left of a large screen: such an image was enlarged.
    return width >= 1000 and right < 0.55 * width and bottom < 0.55 * height


def _if_credible(spacing: Spacing | None, width: int, height: int) -> Spacing | None:
    if spacing is None or min(spacing) < _FINEST_PIXEL_MM:
        return None
    return (
        spacing
        if spacing[0] * width <= _WIDEST_FIELD_MM and spacing[1] * height <= _DEEPEST_FIELD_MM
        else None
    )
