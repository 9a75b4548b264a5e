"""Find the nodules in a CT series, and give each one label."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thyroview.analysis.model import Model
from thyroview.analysis.request import Progress, Request
from thyroview.analysis.result import Finding, Result
from thyroview.geometry import Points, area, bounding_box, box_points, contains
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview_plugins.nodule_ct.close_up import redrawn
from thyroview_plugins.nodule_ct.components import Component, components, on_canvas, views
from thyroview_plugins.nodule_ct.joining import Nodule, join, overlap
from thyroview_plugins.nodule_ct.measures import measures
from thyroview_plugins.nodule_ct.sections import (
    Grey,
    Placement,
    Settings,
    Values,
    in_patient,
    is_cut_as_picture,
    is_measurable,
    neighbours_of,
    on_picture,
    section,
    with_scale,
)
from thyroview_plugins.nodule_ct.slices import Neck, decoded, is_axial, locate_neck, positions_of

NOTHING_MARKED = "The model marked nothing. That does not rule out a nodule: read the slices as usual."
NO_NECK = "This scan does not seem to include the neck: no trachea was found at the level of the thyroid."
_WIDER = 1.35
_STAGES = (0, 150, 850, 1000)  # of the progress bar: finding the neck, outlining, labelling


def analyze(request: Request, model: Model) -> Result:
    series, settings = request.series, model.settings(Settings)
    assert series is not None
    if request.frame.modality != settings.modality:
        return Result(
            declined=f"{model.card.name} was trained on {settings.modality} images, and cannot read CT."
        )
    if not is_axial(request.frame):
        return Result(declined="These slices are not axial. Run the plugin on the axial series.")
    if is_cut_as_picture(request.frame, settings):
        neck = Neck(positions_of(series), dict.fromkeys(range(len(series)), (0.0, 0.0)))
    else:
        neck = locate_neck(series, settings, _stage(request.progress, 0))
    if not neck.centres or (request.contour is not None and request.frame.index not in neck.centres):
        return Result(declined=NO_NECK)

    reader = _Reader(series, neck, model, settings)
    if request.contour is not None:
        nodules = [Nodule({request.frame.index: Component(request.contour, 1.0)})]
    else:
        found = dict(reader.outline_all(_stage(request.progress, 1)))
        nodules = [
            nodule
            for nodule in join(found, neck.positions_mm)
            if _is_kept(nodule, series, settings)
            and _is_asked_for(nodule, request)
            and reader.confirms(nodule)
        ]
    findings = []
    for done, nodule in enumerate(nodules):
        _stage(request.progress, 2)(done, len(nodules))
        findings.append(reader.label(nodule))
    request.progress(_STAGES[-1], _STAGES[-1])
    notes = [] if findings else [NOTHING_MARKED]
    if settings.modality == "CT" and not request.frame.has_hounsfield_units:
        notes.append("A picture holds no HU: it was taken to show window {:g}/{:g}.".format(*settings.window))
    return Result(findings, note=" ".join(notes))


def _stage(progress: Progress, number: int) -> Progress:
    start, end = _STAGES[number : number + 2]
    return lambda done, total: progress(start + (end - start) * done // total, _STAGES[-1])


def _is_kept(nodule: Nodule, series: Series, settings: Settings) -> bool:
    index = nodule.largest
    outline = nodule.sections[index].outline
    spacing = series.calibration(index).spacing_for(outline) if settings.modality == "CT" else None
    large = spacing is None or 2 * math.sqrt(area(outline, spacing) / math.pi) >= settings.min_diameter_mm
    return large and nodule.confidence >= settings.min_confidence


def _is_asked_for(nodule: Nodule, request: Request) -> bool:
    outlines = [part.outline for part in nodule.sections.values()]
    if request.box is not None:
        return any(overlap(outline, box_points(request.box)) > 0.5 for outline in outlines)
    return request.point is None or any(contains(outline, request.point) for outline in outlines)


@dataclass(frozen=True)
class _Reader:
    series: Series
    neck: Neck
    model: Model
    settings: Settings

    def outline_all(self, progress: Progress) -> Iterator[tuple[int, list[Component]]]:
        """Yield the sections on each slice of the neck, holding only a few frames at a time."""
        seen = {index: self._seen_with(index) for index in sorted(self.neck.centres)}
        last_use = {other: index for index, others in seen.items() for other in others}
        frames = decoded(self.series, sorted(last_use))
        held: dict[int, Frame] = {}
        for done, (index, others) in enumerate(seen.items()):
            progress(done, len(seen))
            while max(others) not in held:
                other, frame = next(frames)
                held[other] = self._prepared(frame)
            held = {other: frame for other, frame in held.items() if last_use[other] >= index}
            yield index, self._outline(index, held, others)

    def confirms(self, nodule: Nodule) -> bool:
        """A nodule on one slice must show on that slice alone, or it is the ghost of something on the next."""
        index = nodule.largest
        if len(nodule.sections) > 1 or len(set(self._seen_with(index))) == 1:
            return True
        alone = self._outline(index, {index: self._prepared(self.series[index])}, (index,) * 3)
        return any(overlap(part.outline, nodule.sections[index].outline) > 0.5 for part in alone)

    def _seen_with(self, index: int) -> tuple[int, ...]:
        return neighbours_of(index, self.neck.positions_mm) if self.settings.neighbours else (index,)

    def _prepared(self, frame: Frame) -> Frame:
        return frame if is_cut_as_picture(frame, self.settings) else with_scale(frame, self.settings)

    def _placement(self, index: int, frame: Frame, zoom_out: float = 1.0) -> Placement:
        settings = self.settings
        if is_cut_as_picture(frame, settings):
            return on_picture(frame, settings)
        return in_patient(
            frame, self.neck.centres[index], settings.size, zoom_out * settings.field_mm / settings.size
        )

    def _outline(self, index: int, frames: Mapping[int, Frame], seen: Sequence[int]) -> list[Component]:
        for zoom_out in (1.0, _WIDER):  # a goitre can reach past the usual square
            placement = self._placement(index, frames[index], zoom_out)
            image = np.stack([section(frames[other], placement, self.settings) for other in seen], axis=-1)
            logits = self._logits(image)
            if parts := components(logits, self.settings):  # few slices have any, so a second look is cheap
                parts = components((logits + self._logits(image[:, ::-1])[:, ::-1]) / 2, self.settings)
            if not is_measurable(frames[index]) or all(self._fits(part.outline) for part in parts):
                break
        if self.settings.traced:
            pixel_mm = zoom_out * self.settings.field_mm / self.settings.size
            parts = [
                replace(part, outline=redrawn(part.outline, image, pixel_mm, self._trace)) for part in parts
            ]
        return [replace(part, outline=placement.to_frame(part.outline)) for part in parts]

    def _trace(self, close_ups: Values) -> Values:
        return np.asarray(self.model.network("tracer")(close_ups)[0])

    def _logits(self, image: Grey) -> Values:
        return np.asarray(self.model.network("segmenter")(image[None].astype(np.float32))[0][0, ..., 0])

    def _fits(self, outline: Points) -> bool:
        box = bounding_box(outline)
        return min(box.x0, box.y0) > 0.5 and max(box.x1, box.y1) < self.settings.size - 1.5

    def _canvas(self, index: int, outline: Points) -> Grey:
        frame = self._prepared(self.series[index])
        placement = self._placement(index, frame)
        if not self._fits(placement.from_frame(outline)):
            box = bounding_box(outline)
            placement = Placement.around(box.centre, placement.matrix[:, :2], placement.size)
        return on_canvas(section(frame, placement, self.settings), placement.from_frame(outline))

    def label(self, nodule: Nodule) -> Finding:
        index = nodule.largest
        outlines = {place: part.outline for place, part in nodule.sections.items()}
        canvas = self._canvas(index, outlines[index])
        logits, features = self.model.network("classifier")(views(canvas))
        return self.model.finding(
            float(np.mean(0.5 + 0.5 * np.tanh(logits / 2))),
            contour=outlines[index],
            frame_index=index,
            confidence=nodule.confidence,
            sections=outlines,
            seen=canvas,
            features=features.mean(axis=0),
            values=measures(self.series, outlines, index),
        )
