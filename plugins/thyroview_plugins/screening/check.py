"""Declines by the header, then by what the picture looks like, then by colour Doppler."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.analysis.model import Model, load_model
from thyroview.geometry import bounding_box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview_plugins.screening.doppler import shows_doppler

MODEL_FOLDER = Path(__file__).parent / "model"
NETWORK = "screening"
SIZE = (128, 96)
DOPPLER = (
    "Colour Doppler covers the tissue. The models read grey-scale images only: choose a frame without colour."
)

_SMALLEST_SIDE = 48
_DEEPEST_MM = 100
_OTHER_PROBES = ("PHASED", "ENDOCAV", "IV_", "SECTOR")
_OTHER_ORGANS = frozenset(
    "ABDOMEN BLADDER BREAST FETUS GALLBLADDER HEART KIDNEY LIVER OVARY PELVIS PROSTATE SCROTUM TESTIS UTERUS".split()  # noqa: SIM905
)


class Content(IntEnum):
    """The network's classes."""

    THYROID = 0
    OTHER_ULTRASOUND = 1
    NO_TISSUE = 2
    NOT_ULTRASOUND = 3


_REASONS = {
    Content.OTHER_ULTRASOUND: "This does not look like the neck seen with a linear probe.",
    Content.NO_TISSUE: "The image shows no tissue: the probe may be off the skin.",
    Content.NOT_ULTRASOUND: "This does not look like a thyroid ultrasound image.",
}


@dataclass(frozen=True)
class Settings:
    least_thyroid: float  # a frame whose chance of being a thyroid scan is lower is declined


def decline_reason(frame: Frame, model: Model, region: ArrayLike | None = None) -> str | None:
    """Say why `model` should give no answer, or return None. Doppler counts in `region`, by default anywhere."""
    if not model.card.screened:
        return None
    return content_reason(frame) or (DOPPLER if shows_doppler(frame, region) else None)


def content_reason(frame: Frame) -> str | None:
    """Say why the frame is no thyroid scan, or return None."""
    header = frame.acquisition
    if min(frame.height, frame.width) < _SMALLEST_SIDE:
        return "The image is too small to analyse."
    if any(kind in header.transducer for kind in _OTHER_PROBES):
        return "The file names a sector or cavity probe, and the models know linear probes only."
    if header.body_part in _OTHER_ORGANS:
        return f"The file names another body part ({header.body_part.lower()})."
    if (header.depth_mm or 0) > _DEEPEST_MM:
        return f"The scan is {header.depth_mm:.0f} mm deep, too deep for a thyroid."
    screening = load_model(MODEL_FOLDER)
    chances = content_chances(screening, frame)
    if chances[Content.THYROID] >= screening.settings(Settings).least_thyroid:
        return None
    return _REASONS[Content(1 + int(chances[1:].argmax()))]


def content_chances(screening: Model, frame: Frame) -> NDArray[np.float64]:
    logits = screening.network(NETWORK)(thumbnail(scan_area(frame))[None, ..., None].astype(np.float32))[0][0]
    odds = np.exp(logits.astype(np.float64) - logits.max())
    return np.asarray(odds / odds.sum())


def scan_area(frame: Frame) -> NDArray[np.uint8]:
    return frame.grey[bounding_box(scan_panels(frame)).slices]


def thumbnail(grey: NDArray[np.uint8], size: tuple[int, int] = SIZE) -> NDArray[np.uint8]:
    # Two steps, because OpenCV averages fast only by whole factors.
    fine = cv2.resize(grey, (size[0] * 3, size[1] * 3))
    return np.asarray(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), np.uint8)
