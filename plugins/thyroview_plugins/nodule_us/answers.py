"""From the networks' nodules to findings, with the checks that stand between them."""

import cv2
import numpy as np

from thyroview.analysis.model import Model, logit
from thyroview.analysis.result import Band, Finding
from thyroview.geometry import Box, Points, bounding_box, box_points
from thyroview.imaging.frame import Frame
from thyroview_plugins.nodule_us.inference import Examination, Nodule, Reading, sigmoid
from thyroview_plugins.nodule_us.settings import FINDER, READER, Settings
from thyroview_plugins.nodule_us.views import Map
from thyroview_plugins.screening.check import DOPPLER, content_reason
from thyroview_plugins.screening.doppler import shows_doppler

NOTHING_FOUND = "The model found no nodule. That does not rule one out: outline any that you see."
_NEAR_THRESHOLD = 1.2  # in logits; only answers this close are tried with the outline moved


def examine(frame: Frame, model: Model) -> Examination:
    return Examination(frame, model.network(FINDER), model.network(READER), model.settings(Settings))


def unaided(frame: Frame, model: Model) -> tuple[Examination, list[Nodule]] | str:
    """Find the frame's nodules, or say why there is no answer."""
    screened = model.card.screened
    if screened and (reason := content_reason(frame)):
        return reason
    examination = examine(frame, model)
    nodules = examination.find()
    # Colour may also hide a nodule, so finding none under it is no answer either.
    regions: list[Points | None] = [nodule.outline for nodule in nodules] or [None]
    if screened and any(shows_doppler(frame, region) for region in regions):
        return DOPPLER
    return examination, nodules


def finding_of(examination: Examination, nodule: Nodule, model: Model) -> Finding:
    def score(nodule: Nodule) -> float:
        return model.adapted(float(sigmoid(nodule.logit)), nodule.reading.features)

    card = model.card
    doubtful = abs(logit(score(nodule)) - logit(card.threshold)) < _NEAR_THRESHOLD
    unstable = (
        doubtful
        and card.band(score(nodule)) is not Band.INDETERMINATE
        and any(card.label(score(moved)) != card.label(score(nodule)) for moved in examination.moved(nodule))
    )
    return model.finding(
        sigmoid(nodule.logit),
        unstable=unstable,
        contour=nodule.outline,
        confidence=nodule.confidence,
        heatmap=grad_cam(nodule.reading, nodule.logit >= 0, examination.frame),
        seen=nodule.reading.seen,
        features=nodule.reading.features,
    )


def grad_cam(reading: Reading, positive: bool, frame: Frame) -> Map:
    """Lay the reader's evidence for one class over the frame, stretched to 0..1 and faded toward the crop's edge."""
    evidence = np.maximum(reading.evidence if positive else -reading.evidence, 0)
    fade = np.minimum(np.hanning(len(evidence) + 2)[1:-1] * 2.5, 1)
    evidence = ((evidence - evidence.min()) * np.outer(fade, fade)).astype(np.float32)
    grid = reading.view.scaled(len(evidence) / reading.view.size[0])
    heatmap = np.zeros((frame.height, frame.width), np.float32)
    covered = bounding_box(grid.to_frame(box_points(Box(-1, -1, *grid.size)))).intersection(reading.panel)
    rows, columns = (covered or reading.panel).slices
    part = heatmap[rows, columns]
    matrix = grid.matrix[:2].copy()
    matrix[:, 2] += matrix[:, :2] @ (columns.start, rows.start)
    part[:] = cv2.warpAffine(
        evidence, matrix, part.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    part /= max(float(part.max()), 1e-6)
    return heatmap
