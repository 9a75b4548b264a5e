"""A random neck in one plane, as outlines in millimetres: x from the probe's centre, y down from the skin."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from thyroview.geometry import Box, Point, Points, as_points, ellipse_points, spline


class ScanPlane(StrEnum):
    TRANSVERSE = "transverse"
    SAGITTAL = "sagittal"


@dataclass(frozen=True)
class NoduleSpec:
    """A nodule to simulate. `echo_db` is its brightness against the gland."""

    width_mm: float
    height_mm: float
    irregular: bool = False
    echo_db: float = -9.0
    cystic: bool = False
    halo: bool = False
    calcifications: int = 0

    @classmethod
    def random(cls, rng: Generator, irregular: bool | None = None) -> "NoduleSpec":
        """Draw a nodule whose margin says nothing of its size, brightness or contents."""
        width = float(np.exp(rng.uniform(np.log(4.5), np.log(20))))
        echo = rng.uniform(-17, -5) if rng.random() < 0.85 else rng.uniform(-3, 4)
        return cls(
            width,
            min(width * rng.uniform(0.55, 1.2), 16),
            bool(rng.random() < 0.5) if irregular is None else irregular,
            echo,
            cystic=bool(rng.random() < 0.2),
            halo=bool(echo > -5 or rng.random() < 0.2),
            calcifications=int(rng.integers(2, 9)) if rng.random() < 0.3 else 0,
        )


@dataclass(frozen=True, eq=False)
class Neck:
    gland: Points
    nodules: tuple[Points, ...]
    carotids: tuple[Points, ...] = ()
    jugulars: tuple[Points, ...] = ()
    trachea: Points | None = None
    muscles: tuple[Points, ...] = ()
    """Those behind and beside the gland. The strap muscles fill the space above it."""


def lay_out(rng: Generator, plane: ScanPlane, specs: Sequence[NoduleSpec], width_mm: float) -> Neck:
    """Build a gland large enough for `specs`, with every nodule in the probe's view."""
    top = rng.uniform(5.5, 10.5)
    return (_transverse if plane is ScanPlane.TRANSVERSE else _sagittal)(rng, specs, top, width_mm)


def _blob(rng: Generator, centre: Point, width: float, height: float, wobble: float) -> Points:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    radius = 1 + sum(rng.normal(0, wobble / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 4))
    return as_points(
        np.column_stack([np.cos(angles) * radius * width, np.sin(angles) * radius * height]) / 2 + centre
    )


def _nodule(rng: Generator, spec: NoduleSpec, centre: Point) -> Points:
    outline = _blob(rng, (0, 0), 1, 1, 0.07)
    if spec.irregular:
        turns = np.linspace(0, 1, len(outline), endpoint=False)
        tips = np.sort(rng.uniform(0, 1, rng.integers(14, 26)))
        heights = rng.uniform(0.05, 0.22, len(tips)) * (-1) ** np.arange(len(tips))
        outline *= 1 + np.interp(turns, tips, heights, period=1)[:, None]
    low, high = outline.min(axis=0), outline.max(axis=0)
    return as_points(((outline - low) / (high - low) - 0.5) * (spec.width_mm, spec.height_mm) + centre)


def _transverse(rng: Generator, specs: Sequence[NoduleSpec], top: float, view: float) -> Neck:
    radius, isthmus, side = rng.uniform(6.5, 10), rng.uniform(2, 4.5), rng.choice([-1, 1])
    width = max(rng.uniform(11, 18), *(spec.width_mm + 3.5 for spec in specs), 0)
    stack = sum(spec.height_mm + 1.2 for spec in specs)
    depth = max(rng.uniform(13, 21), stack + 4.5)
    lobe = radius + width / 2
    room = max(view / 2 - max((spec.width_mm for spec in specs), default=8) / 2 - 3.5, 0)
    midline = -side * (lobe + float(np.clip(rng.normal(-2, 4), -room, room)))

    def placed(across: float, down: float, towards: int) -> Point:
        return midline + towards * across, top + down

    halves, carotids, jugulars, muscles = [], [], [], []
    for towards in (side, -side):
        shape = [
            (-0.15, -0.02),
            (0.45, 0.0),
            (0.92, 0.16),
            (1.02, 0.5),
            (0.8, 0.9),
            (0.35, 1.0),
            (-0.1, 0.88),
        ]
        knots = as_points(shape) + rng.normal(0, 0.03, (len(shape), 2))
        halves.append([placed(radius + u * width, v * depth, towards) for u, v in knots])
        artery, level = rng.uniform(5.5, 8), depth * rng.uniform(0.35, 0.7)
        beside = radius + width + artery * 0.45
        carotids.append(_blob(rng, placed(beside, level, towards), artery, artery, 0.03))
        vein = rng.uniform(7, 13)
        centre = placed(beside + artery * 0.45 + vein * 0.5, level - rng.uniform(2, 4.5), towards)
        jugulars.append(_blob(rng, centre, vein, rng.uniform(2, 6.5), 0.2))
        muscles.append(_blob(rng, placed(radius + width * 0.7, depth + 5.5, towards), 16, 8, 0.15))
    ring = [placed(0, rng.uniform(0, 1.5), 1), *halves[0], placed(0, depth * 0.7, 1), *halves[1][::-1]]
    nodules, y = [], (depth - stack) * rng.uniform(0.35, 0.6)
    for spec in specs:
        slack = min((width - spec.width_mm - 3) / 3, 2.5) * rng.uniform(-1, 1)
        nodules.append(_nodule(rng, spec, placed(lobe + slack, y + 0.6 + spec.height_mm / 2, side)))
        y += spec.height_mm + 1.2
    trachea = ellipse_points(
        Box(midline - radius, top + isthmus, midline + radius, top + isthmus + 2.1 * radius)
    )
    return Neck(spline(ring), tuple(nodules), tuple(carotids), tuple(jugulars), trachea, tuple(muscles))


def _sagittal(rng: Generator, specs: Sequence[NoduleSpec], top: float, view: float) -> Neck:
    row = sum(spec.width_mm + 1.5 for spec in specs)
    length = max(rng.uniform(40, 58), row + 20)
    depth = max(rng.uniform(11, 18), *(spec.height_mm + 4 for spec in specs), 0)
    side, shift = rng.choice([-1, 1]), rng.uniform(-4, 4)
    shape = [(-0.5, 0.3), (-0.3, 0.03), (0, 0), (0.33, 0.08), (0.5, 0.55), (0.3, 1), (0, 1), (-0.3, 0.8)]
    knots = (as_points(shape) + rng.normal(0, 0.02, (len(shape), 2))) * (side * length, depth) + (shift, top)
    nodules, x = [], -row / 2 + rng.uniform(-1, 1) * max(min(view - row - 2, length * 0.6 - row), 0) / 2
    for spec in specs:
        y = top + depth / 2 + rng.uniform(-1, 1) * (depth - spec.height_mm - 3) / 3
        nodules.append(_nodule(rng, spec, (x + 0.75 + spec.width_mm / 2, y)))
        x += spec.width_mm + 1.5
    muscle = _blob(rng, (rng.uniform(-10, 10), top + depth + rng.uniform(4, 6)), 90, rng.uniform(4, 7), 0.1)
    return Neck(spline(knots), tuple(nodules), muscles=(muscle,))
