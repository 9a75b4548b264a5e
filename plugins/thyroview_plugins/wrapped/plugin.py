"""Shows a wrapped network what it was trained on, and reads its first output."""

import cv2
import numpy as np

from thyroview.analysis.model import Model
from thyroview.analysis.request import Request
from thyroview.analysis.result import Finding, Result
from thyroview.analysis.wrapping import NETWORK, Crop, Floats, Wrapping
from thyroview.geometry import (
    Box,
    Points,
    area,
    bounding_box,
    contains,
    contour_to_mask,
    ellipse_points,
    mask_to_contours,
)
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview_plugins.screening import decline_reason

_SMALLEST_NODULE_PIXELS = 16
_MOST_NODULES = 20


def analyze(request: Request, model: Model) -> Result:
    frame, wrapping = request.frame, model.settings(Wrapping)
    if frame.modality != wrapping.modality:
        return Result(
            declined=f"{model.card.name} reads {wrapping.modality} images, and this is {frame.modality}."
        )
    mark = request.box if request.contour is None else bounding_box(request.contour)
    if wrapping.crop is Crop.NODULE and mark is None:
        return Result(declined=f"{model.card.name} needs an outline or a box around the nodule.")
    if frame.modality == "US" and (reason := decline_reason(frame, model, mark)):
        return Result(declined=reason)
    answer = _segment if wrapping.segmenter else _classify
    findings = answer(request, _crops(frame, wrapping, mark), wrapping, model)
    return Result(findings, note="" if findings else "This model outlined nothing, which rules nothing out.")


def _crops(frame: Frame, wrapping: Wrapping, mark: Box | None) -> list[Box]:
    whole = Box(0, 0, frame.width - 1, frame.height - 1)
    if wrapping.crop is Crop.NODULE and mark:
        return [
            mark.grown(wrapping.margin * mark.width, wrapping.margin * mark.height).intersection(whole)
            or whole
        ]
    panels = list(scan_panels(frame)) if wrapping.crop is Crop.SCAN else []
    return [panel for panel in panels if mark and panel.contains(mark.centre)] or panels or [whole]


def _ask(frame: Frame, crop: Box, wrapping: Wrapping, model: Model) -> Floats:
    return wrapping.probabilities(model.network(NETWORK)(wrapping.tensor(frame.display()[crop.slices]))[0])


def _classify(request: Request, crops: list[Box], wrapping: Wrapping, model: Model) -> list[Finding]:
    score, crop = max((float(_ask(request.frame, crop, wrapping, model)[1]), crop) for crop in crops)
    outline = ellipse_points(request.box) if request.box else request.contour
    seen = request.frame.display()[crop.slices]
    return [model.finding(score, contour=outline if wrapping.crop is Crop.NODULE else None, seen=seen)]


def _segment(request: Request, crops: list[Box], wrapping: Wrapping, model: Model) -> list[Finding]:
    frame = request.frame
    nodule, positive = np.zeros((2, frame.height, frame.width), np.float32)
    for crop in crops:
        classes = _ask(frame, crop, wrapping, model)
        for target, values in ((nodule, 1 - classes[..., 0]), (positive, classes[..., -1])):
            target[crop.slices] = cv2.resize(values, target[crop.slices].shape[::-1])
    findings = []
    for outline in _outlines(request, nodule):
        inside = contour_to_mask(outline, nodule.shape)
        if inside.any():
            confidence = float(nodule[inside].mean())
            has_classes = classes.shape[-1] == 3
            score = float(positive[inside].mean()) / max(confidence, 1e-6) if has_classes else confidence
            # Where the network sees no nodule, the ratio of its two classes means nothing.
            unseen = has_classes and confidence < 0.5
            findings.append(
                model.finding(min(score, 1), unstable=unseen, contour=outline, confidence=confidence)
            )
    return findings


def _outlines(request: Request, nodule: Floats) -> list[Points]:
    if request.contour is not None:
        return [request.contour]
    if request.box:
        boxed = np.zeros_like(nodule)
        boxed[request.box.slices] = nodule[request.box.slices]
        return mask_to_contours(boxed)[:1]
    outlines = [
        each for each in mask_to_contours(nodule)[:_MOST_NODULES] if area(each) >= _SMALLEST_NODULE_PIXELS
    ]
    return [each for each in outlines if request.point is None or contains(each, request.point)]
