"""From a frame to the square that the networks see. Training and inference share all of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Point, Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview.imaging.window import Window

Grey = NDArray[np.uint8]
Values = NDArray[np.float32]

AIR_HU = -1000.0
_PICTURE_WIDTH_MM = 300.0  # between the usual fields of view of a neck and of a chest
_NEAREST_NEIGHBOUR_MM = 0.9
_FARTHEST_NEIGHBOUR_MM = 3.2


@dataclass(frozen=True)
class Settings:
    """What a model's card says of its preprocessing. The defaults are the paper's."""

    size: int = 256
    """Pixels along each side of the segmenter's input."""
    field_mm: float = 128.0
    """Millimetres along each side, around the trachea."""
    window_width: float = 500.0
    window_level: float = 60.0
    central_crop: bool = False
    """Whether a CT picture is cut at its centre, as in the paper, and not around its trachea."""
    neighbours: bool = False
    """Whether the segmenter also sees the slices below and above."""
    threshold: float = 0.3
    outline_level: float | None = None
    """A higher probability at which to draw what the threshold has found."""
    traced: bool = False
    """Whether a third network redraws each outline from a close-up."""
    min_area_px: float = 12.0
    max_aspect: float = 4.0
    min_diameter_mm: float = 4.0
    min_confidence: float = 0.0
    modality: str = "CT"

    @property
    def window(self) -> Window:
        return Window(self.window_width, self.window_level)


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a square of `size` pixels lies on a frame: `matrix` (2 x 3) takes its pixels to the frame's."""

    matrix: NDArray[np.float64]
    size: int

    @classmethod
    def around(cls, centre: Point, steps: NDArray[np.float64], size: int) -> "Placement":
        """The columns of `steps` are the moves on the frame of one pixel to the right and one down."""
        return cls(np.column_stack([steps, centre - steps.sum(axis=1) * (size - 1) / 2]), size)

    def to_frame(self, points: Points) -> Points:
        return np.asarray(points @ self.matrix[:, :2].T + self.matrix[:, 2])

    def from_frame(self, points: Points) -> Points:
        return np.asarray((points - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T)

    def cut(self, image: NDArray[np.generic], outside: float, smooth: bool = True) -> Values:
        """Resample `image`. `smooth` first averages away detail that the square is too coarse to hold."""
        values = image.astype(np.float32)
        step = float(np.sqrt(abs(np.linalg.det(self.matrix[:, :2]))))
        if smooth and step > 1.4:
            values = np.asarray(cv2.GaussianBlur(values, (0, 0), 0.4 * step), np.float32)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        shape = (self.size, self.size)
        return np.asarray(cv2.warpAffine(values, self.matrix, shape, flags=flags, borderValue=(outside,)))


def is_measurable(frame: Frame) -> bool:
    """Whether the frame holds HU on a known grid, which a CT exported as a picture does not."""
    return frame.has_hounsfield_units and frame.spacing_at((0, 0)) is not None


def is_cut_as_picture(frame: Frame, settings: Settings) -> bool:
    return frame.modality != "CT" or (settings.central_crop and not is_measurable(frame))


def with_scale(frame: Frame, settings: Settings) -> Frame:
    """Return a CT frame in HU and with a spacing, guessing what a picture has lost. Measure nothing on it."""
    if is_measurable(frame):
        return frame
    hu = frame.pixels
    if not frame.has_hounsfield_units:
        width, level = settings.window
        hu = np.where(frame.grey < 8, AIR_HU, (frame.grey / 255 - 0.5) * width + level).astype(np.float32)
    spacing = _PICTURE_WIDTH_MM / max(frame.width, 512)
    return Frame.from_array(hu, "CT", frame.spacing_at((0, 0)) or spacing, frame.plane)


def in_patient(frame: Frame, centre: Point, size: int, pixel_mm: float) -> Placement:
    """Place a square with the patient's front at the top, however the patient lay."""
    spacing = frame.spacing_at((0, 0))
    assert spacing is not None
    axes = np.eye(2) if frame.plane is None else np.array([frame.plane.x_axis[:2], frame.plane.y_axis[:2]])
    axes = axes / np.linalg.norm(axes, axis=0)
    return Placement.around(centre, axes * pixel_mm / np.array(spacing)[:, None], size)


def on_picture(frame: Frame, settings: Settings) -> Placement:
    """Place the square on a frame that shows no trachea to go by.

    That is the paper's crop, the central half of a CT picture, or else the whole of an ultrasound's scan area.
    """
    if frame.modality == "CT":
        centre = ((frame.width - 1) / 2, (frame.height - 1) / 2)
        shorter = min(frame.width, frame.height)
        side = shorter / 2 if shorter > 384 else shorter  # a small picture has been cropped already
    else:
        boxes = np.array(scan_panels(frame), float)
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        centre, side = tuple((low + high) / 2), (high - low).max() + 1
    return Placement.around(centre, np.eye(2) * side / settings.size, settings.size)


def windowed(hu: Values, settings: Settings) -> Grey:
    window = settings.window
    gain = 255 / window.width
    return np.asarray(
        cv2.addWeighted(hu, gain, hu, 0, 127.5 - window.level * gain, dtype=cv2.CV_8U), np.uint8
    )


def section(frame: Frame, placement: Placement, settings: Settings) -> Grey:
    """Return the square of one frame. A picture is taken to be windowed already."""
    if frame.has_hounsfield_units:
        return windowed(placement.cut(frame.pixels, AIR_HU), settings)
    grey = frame.grey
    if frame.modality != "CT":
        grey = np.zeros_like(grey)  # text printed around the scan can give the diagnosis away
        for panel in scan_panels(frame):
            grey[panel.slices] = frame.grey[panel.slices]
    return np.rint(placement.cut(grey, 0)).astype(np.uint8)


def neighbours_of(index: int, positions_mm: Sequence[float]) -> tuple[int, int, int]:
    """Return the slices seen below, at and above `index`. A slice stands in for one that is too far away."""

    def beyond(step: int) -> int:
        other = index + step
        while 0 <= other < len(positions_mm):
            gap = abs(positions_mm[other] - positions_mm[index])
            if gap >= _NEAREST_NEIGHBOUR_MM:
                return other if gap <= _FARTHEST_NEIGHBOUR_MM else index
            other += step
        return index

    return beyond(-1), index, beyond(1)
