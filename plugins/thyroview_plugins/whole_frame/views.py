"""The part of a frame that a classifier sees, and the way back from its maps to the frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.request import Request
from thyroview.geometry import Box, bounding_box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels

Grey = NDArray[np.uint8]
Map = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class View:
    """An inclusive box of a frame, stretched to the square that a network takes."""

    box: Box
    image: Grey

    @classmethod
    def of(cls, frame: Frame, box: Box, size: int) -> "View":
        return cls(box, stretched(frame.grey[box.slices], size))

    def on_frame(self, values: Map, frame: Frame) -> Map:
        """Stretch a map that covers the view back over the frame, with zeros around it."""
        canvas = np.zeros((frame.height, frame.width), np.float32)
        part = canvas[self.box.slices]
        part[:] = cv2.resize(values, (part.shape[1], part.shape[0]))
        return canvas


def stretched(image: Grey, size: int) -> Grey:
    return np.asarray(cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def marked_box(request: Request) -> Box | None:
    """Return the box around whatever the request points at."""
    if request.contour is not None:
        return bounding_box(request.contour)
    return bounding_box(request.point) if request.point is not None else request.box


def panels_with(frame: Frame, marks: list[Box]) -> list[Box]:
    """Return the frame's tissue images; of a split screen, those that hold a mark, if any does."""
    panels = scan_panels(frame)
    return [panel for panel in panels if any(panel.contains(mark.centre) for mark in marks)] or panels


def whole_frame_note(panel_count: int) -> str:
    if panel_count > 1:
        return "Each image of the split screen was scored as a whole. This is the one with the higher score."
    return "The score is for the whole image, not for one nodule on it."
