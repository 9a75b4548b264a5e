"""The paper's link between its two networks: from a map of logits to single nodules on a black canvas."""

from dataclasses import dataclass

import cv2
import numpy as np

from thyroview.analysis.model import logit
from thyroview.geometry import Points, area, mask_to_contours
from thyroview_plugins.nodule_ct.sections import Grey, Settings, Values

CANVAS = 256
_SUBPIXEL_BITS = 4
_LEAST_KEPT = 0.4


@dataclass(frozen=True, eq=False)
class Component:
    """One nodule on one section. `confidence` is the mean probability inside `outline`."""

    outline: Points
    confidence: float


def components(logits: Values, settings: Settings) -> list[Component]:
    """Threshold, split into connected parts and drop specks and slivers. Outlines run between pixels."""
    level = logit(settings.threshold)
    if logits.max() <= level:
        return []
    found = []
    for outline in mask_to_contours(logits - level + 0.5):
        if area(outline) < settings.min_area_px:
            continue
        short, long = sorted(cv2.minAreaRect(outline.astype(np.float32))[1])
        if long <= settings.max_aspect * short:
            outline = _tightened(outline, logits, settings)
            inside = logits[filled(outline, len(logits)) > 0]
            found.append(Component(outline, float(np.mean(0.5 + 0.5 * np.tanh(inside / 2)))))
    return found


def _tightened(outline: Points, logits: Values, settings: Settings) -> Points:
    """Redraw a part at the outline's own level, unless that would break it up: a low threshold overstates size."""
    if settings.outline_level is None:
        return outline
    raised = logits - logit(settings.outline_level) + 0.5
    inner = mask_to_contours(np.where(filled(outline, len(logits)), raised, np.minimum(raised, 0)))
    return inner[0] if inner and area(inner[0]) >= _LEAST_KEPT * area(outline) else outline


def filled(outline: Points, size: int) -> Grey:
    """Return 1 in every pixel of a square that `outline` covers or touches."""
    polygon = np.rint(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    return np.asarray(
        cv2.fillPoly(np.zeros((size, size), np.uint8), [polygon], 1, shift=_SUBPIXEL_BITS), np.uint8
    )


def on_canvas(section: Grey, outline: Points) -> Grey:
    """Return the classifier's input: this nodule alone, at its own place, on black."""
    scale = CANVAS / len(section)
    return np.asarray(cv2.resize(section, (CANVAS, CANVAS)) * filled((outline + 0.5) * scale - 0.5, CANVAS))


def views(canvas: Grey) -> Values:
    """Return what the score is averaged over: the canvas, its two mirror images and a quarter turn."""
    return np.stack([canvas, canvas[:, ::-1], canvas[::-1], np.rot90(canvas)])[..., None].astype(np.float32)
