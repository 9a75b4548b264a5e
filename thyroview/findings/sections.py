"""A nodule over the slices of a volume: interpolation, volume and Hounsfield statistics."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from thyroview import geometry
from thyroview.findings.marks import Form, Outline, Plane
from thyroview.findings.measure import Density, Slab, density, measure
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.volume import slab_thicknesses

_AXIAL_COSINE = math.cos(math.radians(35))  # beyond any gantry's tilt
_LEAST_REACH_MM = 15.0
_REACH_IN_PICTURES = 5  # slices exported as pictures have no positions


@dataclass(frozen=True)
class Solid:
    """A nodule's extent over the slices of one series. One slice alone gives neither length nor volume."""

    slices: int
    length_mm: float | None
    volume_ml: float | None
    density: Density | None


def is_volume(series: Series) -> bool:
    return series.kind is SeriesKind.VOLUME and series.plane(0) is not None


def placed(outline: Outline, series: Series, index: int) -> Outline:
    """Return the outline with its slab, and as transverse where the slices are axial."""
    plane = series.plane(index)
    if plane is None:
        return outline
    first = max(index - 1, 0)
    neighbours = [near for near in map(series.plane, range(first, min(index + 2, len(series)))) if near]
    thickness = float(slab_thicknesses(neighbours)[index - first]) if is_volume(series) else 0.0
    slab = Slab(series.key, plane.position_mm, thickness, density(series[index], outline.border))
    axial = abs(plane.normal[2]) >= _AXIAL_COSINE
    return replace(outline, slab=slab, plane=Plane.TRANSVERSE if axial else outline.plane)


def by_index(series: Series, outlines: Iterable[Outline]) -> dict[int, Outline]:
    """Return those of a nodule's outlines that lie in `series`, in slice order."""
    found = {series.index_of(outline.frame_key): outline for outline in outlines}
    return {index: found[index] for index in sorted(index for index in found if index is not None)}


def interpolate(series: Series, drawn: dict[int, Outline]) -> dict[int, Outline]:
    """Return an outline for each slice between two drawn ones, by the slices' true positions."""
    filled = {}
    for low, high in itertools.pairwise(sorted(drawn)):
        below, above = series.plane(low), series.plane(high)
        for index in range(low + 1, high):
            plane, frame = series.plane(index), series[index]
            assert below and above and plane
            points = geometry.interpolate_contours(
                plane.to_pixels(below.to_patient(drawn[low].border)),
                plane.to_pixels(above.to_patient(drawn[high].border)),
                (plane.position_mm - below.position_mm) / (above.position_mm - below.position_mm),
            )
            outline = Outline(
                frame.key, drawn[low].nodule_id, points, measure(frame, points), Form.INTERPOLATED
            )
            filled[index] = placed(outline, series, index)
    return filled


def continued_nodule(index: int, new: Outline, others: Iterable[tuple[int, Outline]]) -> str | None:
    """Return the nodule that a new section continues: the nearest that it overlaps from another slice."""
    box, candidates, taken = geometry.bounding_box(new.points), [], set()
    for other_index, other in others:
        if new.slab and other.slab:
            reach = max(_LEAST_REACH_MM, 1.5 * other.size.long.length, 1.5 * new.size.long.length)
            near = abs(other.slab.position_mm - new.slab.position_mm) <= reach
        else:
            near = abs(other_index - index) <= _REACH_IN_PICTURES
        if other_index == index and other.form is not Form.INTERPOLATED:
            taken.add(other.nodule_id)
        elif near and (overlap := geometry.box_iou(box, geometry.bounding_box(other.points))):
            candidates.append((abs(other_index - index), -overlap, other.nodule_id))
    return next((nodule_id for *_, nodule_id in sorted(candidates) if nodule_id not in taken), None)


def solid(outlines: Iterable[Outline]) -> Solid | None:
    """Add up a nodule's sections. Where it is outlined in several series, the one with most slices counts."""
    stacks: dict[str, list[tuple[Slab, float]]] = {}
    # A case merged from two workstations can hold a slice twice. It counts once, and drawn if it can.
    drawn_last = sorted(outlines, key=lambda outline: outline.form is not Form.INTERPOLATED)
    for outline in {outline.frame_key: outline for outline in drawn_last}.values():
        if outline.slab and outline.size.in_mm:
            stacks.setdefault(outline.slab.series_key, []).append((outline.slab, outline.size.area))
    if not stacks:
        return None
    stack = max(stacks.values(), key=len)
    if len(stack) == 1 or not all(slab.thickness_mm for slab, _ in stack):  # stills have no depth
        return Solid(len(stack), None, None, _pooled(stack))
    shares = [(slab, area * slab.thickness_mm) for slab, area in stack]
    volume_ml = sum(share for _, share in shares) / 1000
    return Solid(len(stack), sum(slab.thickness_mm for slab, _ in stack), volume_ml, _pooled(shares))


def _pooled(shares: list[tuple[Slab, float]]) -> Density | None:
    parts = [(slab.density, share) for slab, share in shares if slab.density and share]
    if not parts:
        return None
    weights = [share for _, share in parts]
    mean = float(np.average([part.mean for part, _ in parts], weights=weights))
    variance = np.average([part.deviation**2 + (part.mean - mean) ** 2 for part, _ in parts], weights=weights)
    return Density(
        mean, math.sqrt(variance), min(p.minimum for p, _ in parts), max(p.maximum for p, _ in parts)
    )
