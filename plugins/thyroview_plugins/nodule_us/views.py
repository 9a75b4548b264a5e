"""What the networks see of a frame. Training and inference both go through here."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box, Points, as_points, bounding_box, box_points, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels

Grey = NDArray[np.uint8]
Map = NDArray[np.float32]
_CROP_PER_NODULE = 1.35
_CROP_PER_DEPTH = 0.1  # so that a small nodule keeps some of the gland around it


@dataclass(frozen=True, eq=False)
class Tissue:
    """A part of the scan area, cut out so that no banner or printed diagnosis reaches a network."""

    pixels: Grey
    box: Box  # where it lies on the frame
    pixel_aspect: float = 1.0

    @classmethod
    def of(cls, frame: Frame, box: Box | None = None) -> "Tissue":
        """Cut out `box`, by default the whole scan area."""
        rows, columns = (box or bounding_box(scan_panels(frame))).slices
        pixels = frame.grey[rows, columns]
        placed = Box(
            columns.start, rows.start, columns.start + pixels.shape[1] - 1, rows.start + pixels.shape[0] - 1
        )
        return cls(pixels, placed, frame.pixel_aspect)


@dataclass(frozen=True, eq=False)
class View:
    """A network's input as a window on the frame: `matrix` takes frame pixels to input pixels."""

    matrix: NDArray[np.float64]
    size: tuple[int, int]  # width, height

    @classmethod
    def centred(
        cls, centre: tuple[float, float], scale: float, pixel_aspect: float, size: tuple[int, int]
    ) -> "View":
        matrix = np.diag([scale, scale * pixel_aspect, 1.0])
        matrix[:2, 2] = (np.array(size) - 1) / 2 - matrix[:2, :2] @ centre
        return cls(matrix, size)

    def then(self, matrix: NDArray[np.float64]) -> "View":
        return View(matrix @ self.matrix, self.size)

    def scaled(self, factor: float) -> "View":
        """The same window with `factor` times as many pixels a side."""
        matrix = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
        return View(matrix @ self.matrix, (round(self.size[0] * factor), round(self.size[1] * factor)))

    def mirrored(self) -> "View":
        return self.then(np.array([[-1.0, 0, self.size[0] - 1], [0, 1, 0], [0, 0, 1]]))

    def from_frame(self, points: Points) -> Points:
        return as_points(points @ self.matrix[:2, :2].T + self.matrix[:2, 2])

    def to_frame(self, points: Points) -> Points:
        return as_points((points - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T)

    def look(self, tissue: Tissue) -> Grey:
        """Resample the tissue, black beyond it. Shrinking averages, or speckle would alias."""
        shrink = 1 / math.hypot(*self.matrix[0, :2])
        factor = min(math.ceil(shrink / 1.45), 8)
        fine = self.scaled(factor)
        matrix = fine.matrix[:2].copy()
        matrix[:, 2] += matrix[:, :2] @ tissue.box[:2]
        image = cv2.warpAffine(tissue.pixels, matrix, fine.size)
        return np.asarray(cv2.resize(image, self.size, interpolation=cv2.INTER_AREA), np.uint8)

    def cover(self, outline: Points) -> Grey:
        """Return how much of each pixel the outline covers, from 0 to 255."""
        fine = self.scaled(2)
        canvas = np.zeros(fine.size[::-1], np.uint8)
        cv2.fillPoly(canvas, [np.round(fine.from_frame(outline) * 8).astype(np.int32)], 255, shift=3)
        return np.asarray(cv2.resize(canvas, self.size, interpolation=cv2.INTER_AREA), np.uint8)


def finder_view(tissue: Tissue, size: tuple[int, int]) -> View:
    """Fit all of the tissue into `size`, in true proportions."""
    rows, columns = tissue.pixels.shape
    scale = min(size[0] / columns, size[1] / (rows * tissue.pixel_aspect))
    return View.centred(tissue.box.centre, scale, tissue.pixel_aspect, size)


def reader_view(tissue: Tissue, box: Box, side: int) -> View:
    """A square around the box, which keeps the nodule's shape and surroundings."""
    longer = max(box.width, box.height * tissue.pixel_aspect)
    extent = _CROP_PER_NODULE * longer + _CROP_PER_DEPTH * tissue.pixels.shape[0] * tissue.pixel_aspect
    return View.centred(box.centre, side / extent, tissue.pixel_aspect, (side, side))


def reader_input(image: Grey, view: View, box: Box) -> Grey:
    """Stack the crop with the upright box that says which nodule is meant."""
    # A round nodule's box does not grow when training turns the view, as the box's own corners would.
    upright = view.to_frame(box_points(bounding_box(view.from_frame(ellipse_points(box, 32)))))
    return np.stack([image, view.cover(upright)], axis=-1)
