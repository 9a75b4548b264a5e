"""A nodule's diameters, volume and density."""

from collections.abc import Mapping

import numpy as np

from thyroview.analysis.result import Value
from thyroview.geometry import Points, area, axes, contour_to_mask
from thyroview.imaging.series import Series, SeriesKind
from thyroview.imaging.volume import slab_thicknesses


def measures(series: Series, sections: Mapping[int, Points], largest: int) -> tuple[Value, ...]:
    """Return only what the scan can tell: no millimetres without a spacing, no volume from a lone slice."""
    values = []
    spacing = series[largest].spacing_for(sections[largest])
    if spacing:
        long, short = axes(sections[largest], spacing)
        values += [
            Value("Long axis", round(long.length, 1), "mm"),
            Value("Short axis", round(short.length, 1), "mm"),
        ]
    if spacing and series.kind is SeriesKind.VOLUME:
        first = max(min(sections) - 1, 0)
        planes = [
            plane for plane in map(series.plane, range(first, min(max(sections) + 2, len(series)))) if plane
        ]
        slabs = dict(enumerate(slab_thicknesses(planes), first))
        volume = sum(area(outline, spacing) * slabs[index] for index, outline in sections.items())
        cut_off = ", at least" if min(sections) == 0 or max(sections) == len(series) - 1 else ""
        values += [
            Value(f"Length{cut_off}", round(float(sum(slabs[index] for index in sections)), 1), "mm"),
            Value(f"Volume{cut_off}", round(float(volume) / 1000, 3), "mL"),
        ]
    if series[largest].has_hounsfield_units:
        frames = {index: series[index].pixels for index in sections}
        inside = np.concatenate(
            [hu[contour_to_mask(sections[index], hu.shape)] for index, hu in frames.items()]
        )
        if inside.size:
            values += [
                Value("Mean density", round(float(inside.mean())), "HU"),
                Value("Standard deviation", round(float(inside.std())), "HU"),
            ]
    return tuple(values)
