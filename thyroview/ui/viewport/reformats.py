"""A volume as a stack of coronal, sagittal or axial views, and 3D nodules cut by them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.findings.casebook import Casebook
from thyroview.geometry import Points, as_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview.imaging.volume import Axis, Volume
from thyroview.render.builders import finding_colour
from thyroview.render.colours import DRAWN, Colour

COORDINATE = {Axis.SAGITTAL: 0, Axis.CORONAL: 1, Axis.AXIAL: 2}
"""Which patient coordinate is the same all over a view."""


@dataclass(frozen=True, eq=False)
class Body:
    """A nodule or proposal in a volume: its outline on each slice, in patient coordinates (N x 3)."""

    id: str
    title: str
    colour: Colour
    proposed: bool
    rings: Mapping[int, NDArray[np.float64]]


def bodies(casebook: Casebook, series: Series, volume: Volume) -> Iterator[Body]:
    for exam_id in {image.exam_id for image in casebook.images(series).values()}:
        for nodule in casebook.nodules(exam_id):
            if sections := casebook.sections(series, nodule.id):
                fresh = [answer.finding for answer in casebook.answers(nodule.id) if not answer.stale]
                rings = {index: volume.to_patient(index, each.points) for index, each in sections.items()}
                yield Body(
                    nodule.id, nodule.title, finding_colour(fresh[-1]) if fresh else DRAWN, False, rings
                )
    for answer in casebook.proposals(series):
        if (finding := answer.finding).contour is not None:
            outlines = {**finding.sections, finding.frame_index: finding.contour}
            rings = {index: volume.to_patient(index, points) for index, points in outlines.items()}
            yield Body(answer.id, f"{finding.verdict}, proposed", finding_colour(finding), True, rings)


def cut(body: Body, volume: Volume, plane: Plane) -> list[Points]:
    """Return the outlines, in the pixels of `plane`, where it passes through a body.

    Each slice gives the chords that the plane cuts from its ring. Chords that overlap on neighbouring slices
    are joined, and the first and last of a run reach half a slice further.
    """
    runs: list[list[tuple[int, Points]]] = []
    normal = np.array(volume.planes[0].normal)
    along = np.cross(normal, plane.normal)
    for index in sorted(body.rings):
        for chord in _chords(body.rings[index], plane, along):
            low, high = chord @ along
            last = (run for run in runs if run[-1][0] == index - 1)
            run = next(
                (run for run in last if run[-1][1][0] @ along <= high and low <= run[-1][1][1] @ along), None
            )
            if run is None:
                runs.append(run := [])
            run.append((index, chord))
    outlines = []
    for run in runs:
        chords = [chord for _, chord in run]
        below, above = (normal * volume.slab_mm[run[end][0]] / 2 for end in (0, -1))
        ends = np.array([chords[0] - below, *chords, chords[-1] + above])
        outlines.append(as_points(plane.to_pixels(np.vstack([ends[:, 0], ends[::-1, 1]]))))
    return outlines


def _chords(ring: NDArray[np.float64], plane: Plane, along: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return K x 2 x 3: the ends of each stretch of a ring's inside that lies on `plane`."""
    height = (ring - plane.origin) @ plane.normal
    after, rise = np.roll(ring, -1, axis=0), np.roll(height, -1) - height
    crossing = (height > 0) != np.roll(height > 0, -1)
    points = ring[crossing] - (after - ring)[crossing] * (height[crossing] / rise[crossing])[:, None]
    return np.asarray(points[np.argsort(points @ along)].reshape(-1, 2, 3))


class Reformats:
    """Views lie at fixed steps, so that a ruler on one is there again the next time."""

    def __init__(self, series: Series, volume: Volume, axis: Axis) -> None:
        self.series, self.volume, self.axis = series, volume, axis
        self.coordinate = COORDINATE[axis]
        self._first, last = map(float, volume.bounds[:, self.coordinate])
        self._step = volume.step_mm(axis)
        self._count = math.floor((last - self._first) / self._step + 1e-6) + 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Frame:
        return self.volume.reformat(self.axis, np.full(3, self.position_mm(index)))

    def cached(self, index: int) -> Frame | None:
        return None

    def position_mm(self, index: int) -> float:
        return self._first + index * self._step

    def index_through(self, point: ArrayLike) -> int:
        steps = (float(np.asarray(point)[self.coordinate]) - self._first) / self._step
        return min(max(round(steps), 0), self._count - 1)

    def place(self, index: int) -> str:
        return f"{self.axis.capitalize()} reformat  ·  {self.position_mm(index):.1f} mm"

    def marks(self, casebook: Casebook) -> tuple[set[int], set[int]]:
        """Return the views that cut a nodule, and those that cut a proposal."""
        drawn, found = set[int](), set[int]()
        for body in bodies(casebook, self.series, self.volume):
            points = np.vstack(list(body.rings.values()))
            first, last = self.index_through(points.min(axis=0)), self.index_through(points.max(axis=0))
            (found if body.proposed else drawn).update(range(first, last + 1))
        return drawn, found
