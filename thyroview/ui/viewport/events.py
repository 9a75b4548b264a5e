"""What the viewports tell the window. Coordinates are (x, y) in the frame's own pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thyroview.analysis.result import Finding
    from thyroview.geometry import Box, Points
    from thyroview.imaging.frame import Frame
    from thyroview.imaging.series import Series


@dataclass(frozen=True, eq=False)
class OutlineDrawn:
    """An outline was drawn or reshaped, and is already in the casebook."""

    series: Series
    frame: Frame
    nodule_id: str
    outline_id: str
    points: Points


@dataclass(frozen=True, eq=False)
class OutlineWanted:
    """The user asks the model for the outline at `point`, or inside `box`. Nothing is stored yet."""

    series: Series
    frame: Frame
    point: tuple[float, float] | None = None
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class ProposalEdited:
    """The user reshaped the section of a proposal that lies on `frame`. Nothing is stored yet."""

    series: Series
    frame: Frame
    finding: Finding
    points: Points
