"""What the viewports tell the window. Coordinates are (x, y) in the frame's own pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thyroview.findings.marks import Outline
    from thyroview.geometry import Box
    from thyroview.imaging.frame import Frame
    from thyroview.imaging.series import Series


@dataclass(frozen=True, eq=False)
class OutlineDrawn:
    """An outline was drawn or reshaped, and is already in the casebook."""

    series: Series
    frame: Frame
    outline: Outline


@dataclass(frozen=True, eq=False)
class OutlineWanted:
    """The user asks the model for the outline at `point`, or inside `box`. Nothing is stored yet."""

    series: Series
    frame: Frame
    point: tuple[float, float] | None = None
    box: Box | None = None
