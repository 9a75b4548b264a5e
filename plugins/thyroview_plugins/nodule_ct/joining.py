"""Join the sections found on single slices into nodules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from thyroview.geometry import Points, area, bounding_box, contour_to_mask, interpolate_contours
from thyroview_plugins.nodule_ct.components import Component

_LEAST_OVERLAP = 0.35
_WIDEST_GAP_MM = 10.5  # between neighbouring slices
_WIDEST_BRIDGE_MM = 3.0  # across slices on which a nodule was missed


@dataclass(eq=False)
class Nodule:
    """At most one section a slice, by slice index, in the frame's pixels."""

    sections: dict[int, Component] = field(default_factory=dict)

    @property
    def largest(self) -> int:
        return max(self.sections, key=lambda index: area(self.sections[index].outline))

    @property
    def confidence(self) -> float:
        return max(section.confidence for section in self.sections.values())


def join(found: Mapping[int, Sequence[Component]], positions_mm: Sequence[float]) -> list[Nodule]:
    """Grow each nodule from its largest section, so that a fragment beside it cannot lead it astray."""
    free = {index: list(parts) for index, parts in found.items()}
    seeds = [(index, part) for index, parts in found.items() for part in parts]
    nodules = []
    for index, part in sorted(seeds, key=lambda seed: -area(seed[1].outline)):
        if part in free[index]:
            free[index].remove(part)
            nodule = Nodule({index: part})
            for step in (-1, 1):
                _grow(nodule, index, step, free, positions_mm)
            nodules.append(Nodule(dict(sorted(nodule.sections.items()))))
    return nodules


def _grow(
    nodule: Nodule, last: int, step: int, free: dict[int, list[Component]], positions_mm: Sequence[float]
) -> None:
    index = last + step
    while 0 <= index < len(positions_mm):
        reach = _WIDEST_GAP_MM if index == last + step else _WIDEST_BRIDGE_MM
        if abs(positions_mm[index] - positions_mm[last]) > reach:
            return
        outline = nodule.sections[last].outline
        touching = [part for part in free.get(index, ()) if overlap(part.outline, outline) >= _LEAST_OVERLAP]
        if touching:
            free[index] = [part for part in free[index] if part not in touching]
            nodule.sections[index] = max(touching, key=lambda part: area(part.outline))
            for missed in range(last + step, index, step):
                share = (missed - last) / (index - last)
                between = interpolate_contours(outline, nodule.sections[index].outline, share)
                nodule.sections[missed] = Component(between, 0.0)
            last = index
        index += step


def overlap(a: Points, b: Points) -> float:
    """Return the share of the smaller outline that lies in the other."""
    if bounding_box(a).intersection(bounding_box(b)) is None:
        return 0.0
    both = bounding_box(np.vstack([a, b]))
    scale = 64 / max(both.width, both.height)
    first, second = (contour_to_mask((points - both[:2]) * scale, (65, 65)) for points in (a, b))
    return float((first & second).sum() / max(min(first.sum(), second.sum()), 1))
