"""Answers for a frame, a box, a click, an outline or a whole cine."""

from thyroview.analysis.model import Model
from thyroview.analysis.request import Request
from thyroview.analysis.result import Result
from thyroview.geometry import Box
from thyroview_plugins.nodule_us.answers import NOTHING_FOUND, examine, finding_of, unaided
from thyroview_plugins.nodule_us.cine import follow
from thyroview_plugins.screening import decline_reason


def analyze(request: Request, model: Model) -> Result:
    frame = request.frame
    if request.contour is None and request.box is None and request.point is None:
        if request.series is not None:
            return follow(request.series, model, request.progress)
        found = unaided(frame, model)
        if isinstance(found, str):
            return Result(declined=found)
        examination, nodules = found
        findings = [finding_of(examination, nodule, model) for nodule in nodules]
        return Result(findings, note="" if findings else NOTHING_FOUND)

    clicked = request.point and Box(*request.point, *request.point).grown(12, 12)
    if reason := decline_reason(frame, model, request.box or clicked or request.contour):
        return Result(declined=reason)
    examination = examine(frame, model)
    if request.contour is not None:
        nodule = examination.score(request.contour)
    elif request.box:
        nodule = examination.outline_in(request.box)
    elif request.point:
        nodule = examination.outline_at(request.point)
        if reason := decline_reason(frame, model, nodule.outline):
            return Result(declined=reason)
    return Result([finding_of(examination, nodule, model)])
