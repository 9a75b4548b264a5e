"""Which slices of a series the networks need to see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from thyroview.analysis.request import Progress, ignore_progress
from thyroview.geometry import Point
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview_plugins.nodule_ct.airway import confirmed, find_trachea, follow_trachea, probes
from thyroview_plugins.nodule_ct.sections import Settings, with_scale

_UNRELATED_MM = 1000.0
_STRAY_MM = 12.0
_STEEPEST_TILT_COSINE = 0.8


@dataclass(frozen=True)
class Neck:
    """Every slice's height, and the trachea's centre in the pixels of each slice that can hold the thyroid."""

    positions_mm: list[float]
    centres: dict[int, Point]


def positions_of(series: Series) -> list[float]:
    """Return each slice's height. Frames that give none are set too far apart to count as neighbours."""
    planes = [plane for index in range(len(series)) if (plane := series.plane(index))]
    if len(planes) == len(series):
        return [plane.position_mm for plane in planes]
    return [index * _UNRELATED_MM for index in range(len(series))]


def is_axial(frame: Frame) -> bool:
    return frame.plane is None or frame.plane.normal[2] > _STEEPEST_TILT_COSINE


def decoded(series: Series, indices: Sequence[int]) -> Iterator[tuple[int, Frame]]:
    """Yield these frames, decoded ahead on all cores."""
    return zip(indices, replace(series, refs=tuple(series.refs[index] for index in indices)), strict=True)


def locate_neck(series: Series, settings: Settings, progress: Progress = ignore_progress) -> Neck:
    positions = positions_of(series)
    chosen = probes(positions)
    looked, stray_px = {}, 0.0
    for done, (index, frame) in enumerate(decoded(series, chosen)):
        progress(done, len(chosen))
        scaled = with_scale(frame, settings)
        looked[index] = find_trachea(scaled) if is_axial(frame) else None
        stray_px = _STRAY_MM / (scaled.distance_mm((0, 0), (1, 0)) or 1)
    return Neck(positions, follow_trachea(positions, confirmed(positions, looked, stray_px)))
