"""Learning from outlined cases: CT pictures, CT slices, or ultrasound as a check of the method."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from thyroview.analysis.card import ModelCard, Score, write_card
from thyroview.analysis.model import load_model
from thyroview.analysis.request import Request
from thyroview.geometry import Points, contour_to_mask
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.training.augment import other_scanner, other_tone, posed, random_pose
from thyroview.training.data.case import Case, DataError
from thyroview.training.data.splits import Split, for_each
from thyroview.training.evaluation import metrics
from thyroview.training.finish import card_score, draft_card, finish_classifier
from thyroview.training.fit import Network, Sample, Samples
from thyroview.training.job import TrainingJob
from thyroview_plugins.nodule_ct import plugin
from thyroview_plugins.nodule_ct.airway import find_trachea
from thyroview_plugins.nodule_ct.components import on_canvas
from thyroview_plugins.nodule_ct.sections import (
    Grey,
    Settings,
    in_patient,
    is_cut_as_picture,
    is_measurable,
    on_picture,
    section,
    with_scale,
)
from thyroview_plugins.nodule_ct.training.lesson import any_view


@dataclass(frozen=True, eq=False)
class _Cut:
    """A case's section, with the outlines that lie on it, in its pixels, and their labels."""

    case: Case
    grey: Grey
    nodules: list[tuple[Points, str | None]]

    @property
    def traced(self) -> bool:
        return bool(self.nodules) and all(region.traced for region in self.case.regions)


class LabelledLesson:
    segmenter_epochs = 60
    classifier_epochs = 12

    def __init__(self, job: TrainingJob, split: Split, settings: Settings) -> None:
        split.require_classes()
        self._job, self._split = job, split
        sample = [case.load() for case in split.fit[:: max(len(split.fit) // 20, 1)]]
        modalities = {frame.modality for frame in sample}
        if len(modalities) > 1:
            raise DataError(f"One model cannot learn from {' and '.join(sorted(modalities))} together.")
        pictures = not all(is_measurable(frame) for frame in sample)
        self.settings = replace(settings, modality=modalities.pop(), central_crop=pictures)
        self._fit, self._test = self._cuts(split.fit), self._cuts(split.test)
        if len({label for cut in self._fit for _, label in cut.nodules if label}) < 2:
            raise DataError("This recipe needs outlined nodules of both classes inside the central crop.")
        self._has_tracings = any(cut.traced for cut in self._fit)

    def _cuts(self, cases: tuple[Case, ...]) -> list[_Cut]:
        cuts = for_each(cases, self._cut, "cutting")
        for case, cut in zip(cases, cuts, strict=True):
            if cut is None:
                self._job.say(f"  left out: {case.name}: no trachea was found on it")
            elif len(cut.nodules) < len(case.regions):
                self._job.say(f"  left out: an outline on {case.name}: it lies outside the crop")
        return [cut for cut in cuts if cut]

    def _cut(self, case: Case) -> _Cut | None:
        frame, settings = case.load(), self.settings
        if is_cut_as_picture(frame, settings):
            placement = on_picture(frame, settings)
        else:
            frame = with_scale(frame, settings)
            if (centre := find_trachea(frame)) is None:
                return None
            placement = in_patient(frame, centre, settings.size, settings.field_mm / settings.size)
        nodules = [(placement.from_frame(region.outline), case.label_of(region)) for region in case.regions]
        inside = [pair for pair in nodules if np.abs(pair[0].mean(axis=0) / settings.size - 0.5).max() < 0.5]
        return _Cut(case, section(frame, placement, settings), inside)

    def _teaches_outlines(self, cut: _Cut) -> bool:
        if cut.case.regions:
            return cut.traced or not self._has_tracings
        return self.settings.modality == "CT" and cut.case.label is None  # a slice without a nodule

    def _varied(self, cut: _Cut, rng: np.random.Generator) -> _Cut:
        pose = random_pose(rng, (self.settings.size,) * 2, degrees=15)
        grey = posed(cut.grey, pose)
        grey = other_tone(grey, rng, 0.3) if self.settings.modality == "CT" else other_scanner(grey, rng, 0.7)
        return _Cut(
            cut.case, grey, [(points @ pose[:2, :2].T + pose[:2, 2], label) for points, label in cut.nodules]
        )

    def sections(self, held_out: bool) -> Samples:
        cuts = [cut for cut in (self._test if held_out else self._fit) if self._teaches_outlines(cut)]

        def draw(index: int, rng: np.random.Generator) -> Sample:
            cut = cuts[index] if held_out else self._varied(cuts[index], rng)
            mask = np.zeros(cut.grey.shape, bool)
            for outline, _ in cut.nodules:
                mask |= contour_to_mask(outline, mask.shape)
            return (cut.grey[..., None],), (mask[..., None],)

        return Samples(len(cuts), draw)

    def canvases(self, held_out: bool, tracer: Network | None) -> Samples:
        cuts = self._test if held_out else self._fit
        places = [(cut, number) for cut in cuts for number, (_, label) in enumerate(cut.nodules) if label]

        def draw(index: int, rng: np.random.Generator) -> Sample:
            cut, number = places[index]
            cut = cut if held_out else self._varied(cut, rng)
            outline, label = cut.nodules[number]
            canvas = on_canvas(cut.grey, outline)
            canvas = canvas if held_out else any_view(canvas, rng)
            return (canvas[..., None],), (np.array([self._split.target(label)]),)

        return Samples(len(places), draw)

    def finish(self, name: str, notes: tuple[str, ...]) -> ModelCard:
        job = self._job
        card = draft_card(job, self._split, name, settings=asdict(self.settings), screened=False, notes=notes)
        write_card(job.out, card)
        card = card.changed(scores=self._outline_scores())
        if self.settings.modality == "CT":
            return finish_classifier(job, self._split, card, with_outline=True)
        return write_card(job.out, card.changed(caveat="trained on ultrasound, as a check of the method"))

    def _outline_scores(self) -> list[Score]:
        """Return the IoU of all that the exported segmenter finds with all that was outlined, image by image."""
        model = load_model(self._job.out)
        cases = [cut.case for cut in self._test if cut.nodules and self._teaches_outlines(cut)]
        overlaps = []
        for case in cases:
            frame = case.load()
            found = plugin.analyze(Request(frame, Series.from_frames([frame])), model).findings
            ours = _union([finding.contour for finding in found if finding.contour is not None], frame)
            overlaps.append(metrics.iou(ours, _union([region.outline for region in case.regions], frame)))
        if not overlaps:
            return []
        estimate = metrics.estimate(np.mean, overlaps, patients=[case.patient or case.name for case in cases])
        self._job.say(f"IoU: {estimate} on {len(cases)} held-out images")
        return card_score("IoU", estimate, "held-out images", len(cases))


def _union(outlines: list[Points], frame: Frame) -> np.ndarray:
    return np.asarray(np.any([contour_to_mask(outline, frame.pixels.shape) for outline in outlines], axis=0))
