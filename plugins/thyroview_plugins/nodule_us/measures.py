"""Fits the proposal threshold on held-out training cases, and measures finding and outlining for the card."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic_core import to_jsonable_python

from thyroview.analysis.card import LabelKind, Score, write_card
from thyroview.analysis.result import Result
from thyroview.analysis.run import analyze
from thyroview.geometry import (
    Box,
    Mask,
    Points,
    axes,
    bounding_box,
    box_iou,
    contour_to_mask,
    ellipse_points,
    resample,
)
from thyroview.imaging.frame import Frame
from thyroview.training.calipers import with_calipers, without_calipers
from thyroview.training.data.case import Case
from thyroview.training.data.splits import Split
from thyroview.training.evaluation.metrics import auc, dice, estimate
from thyroview.training.finish import card_score, draft_card, finish_classifier
from thyroview.training.job import TrainingJob
from thyroview_plugins.nodule_us.samples import CALIPER_ARM_PER_DEPTH
from thyroview_plugins.nodule_us.settings import Settings

_MISSES_ALLOWED = 0.01  # of the nodules that the networks do find
_HIGHEST_CONFIDENCE_CUT = 0.5
_LOOSEST = 0.25


def finish(job: TrainingJob, split: Split, settings: Settings) -> None:
    card = draft_card(job, split, "ThyroView nodule model", settings=to_jsonable_python(settings))
    card = finish_classifier(job, split, card, with_outline=True)
    firsts = [(case, _unaided(job, case).findings[:1]) for case in split.tune if case.regions]
    hits = [first[0].confidence for case, first in firsts if first and _overlaps(first[0].contour, case)]
    cut = min(float(np.quantile(hits, _MISSES_ALLOWED)), _HIGHEST_CONFIDENCE_CUT) if hits else 0.0
    card = write_card(
        job.out, card.changed(settings=to_jsonable_python(replace(settings, least_confidence=cut)))
    )

    scores = []
    for name in dict.fromkeys(split.sources[case].name for case in split.test):
        cases = [case for case in split.test if split.sources[case].name == name and case.regions]
        data = f"held-out images of {name}"
        scores += _unaided_scores(job, cases, split, data) + _assisted_scores(job, cases, data)
    scores += _grade_scores(job, split) + _caliper_scores(job, split)
    for score in scores:
        job.say(f"{score.name}: {score.value} {score.interval} on {score.cases} {score.data}")
    write_card(job.out, card.changed(scores=(*card.scores, *scores)))


def _unaided(job: TrainingJob, case: Case) -> Result:
    return analyze(case.load(), job.plugin, model=job.out)


def _overlaps(outline: Points | None, case: Case) -> bool:
    return outline is not None and any(
        box_iou(bounding_box(outline), region.box) >= 0.5 for region in case.regions
    )


def _means(rows: dict[str, list[float]], patients: Sequence[str], data: str) -> list[Score]:
    estimates = {
        name: estimate(np.mean, values, patients=patients) for name, values in rows.items() if values
    }
    return [
        score for name, value in estimates.items() for score in card_score(name, value, data, len(patients))
    ]


def _unaided_scores(job: TrainingJob, cases: Sequence[Case], split: Split, data: str) -> list[Score]:
    rows: dict[str, list[float]] = defaultdict(list)
    truth, scores, patients = [], [], []
    for case in cases:
        result = _unaided(job, case)
        outlines = [finding.contour for finding in result.findings if finding.contour is not None]
        rows["Frames declined"].append(result.declined is not None)
        rows["Proposals a frame"].append(len(outlines))
        rows["First finding overlaps the box (IoU >= 0.5)"].append(
            bool(outlines) and _overlaps(outlines[0], case)
        )
        if all(region.traced for other in cases for region in other.regions):
            shape = case.load().pixels.shape
            drawn = [region.outline for region in case.regions]
            rows["Dice, unaided"].append(dice(_union(outlines, shape), _union(drawn, shape)))
        if case.label:
            truth.append(split.target(case.label))
            scores.append(result.findings[0].score if result.findings else 0.0)  # no finding ranks lowest
            patients.append(case.patient or case.name)
    ranked = (
        card_score("AUC unaided", estimate(auc, truth, scores, patients=patients), data, len(truth))
        if truth
        else []
    )
    return ranked + _means(rows, [case.patient or case.name for case in cases], data)


def _union(outlines: Sequence[Points], shape: tuple[int, ...]) -> Mask:
    return np.asarray(
        np.any([np.zeros(shape[:2], bool), *(contour_to_mask(o, shape) for o in outlines)], axis=0)
    )


def _assisted_scores(job: TrainingJob, cases: Sequence[Case], data: str) -> list[Score]:
    """Outline each traced nodule from a loose box. An ellipse in that box scores well too, so it stands beside."""
    rng = np.random.default_rng(job.seed)
    rows: dict[str, list[float]] = defaultdict(list)
    patients = []
    traced = [(case, region) for case in cases for region in case.regions if region.traced]
    for case, region in traced:
        frame, tight = case.load(), region.box
        slack = rng.uniform(0, _LOOSEST, 4) * (-tight.width, -tight.height, tight.width, tight.height)
        box = Box(*(np.array(tight) + slack).tolist())
        findings = analyze(frame, job.plugin, box=box, model=job.out).findings
        if not findings or findings[0].contour is None:
            continue
        shrunk = ellipse_points(box.grown(-0.1 * box.width, -0.1 * box.height))
        for name, outline in (
            ("from a loose box", findings[0].contour),
            ("of an ellipse in that box", shrunk),
        ):
            shape = frame.pixels.shape
            rows[f"Dice {name}"].append(dice(_union([outline], shape), _union([region.outline], shape)))
            rows[f"Mean boundary distance in pixels {name}"].append(
                _boundary_distance(outline, region.outline)
            )
            rows[f"Relative diameter error {name}"].append(
                abs(axes(outline)[0].length / axes(region.outline)[0].length - 1)
            )
        patients.append(case.patient or case.name)
    return _means(rows, patients, data)


def _outline_score(job: TrainingJob, frame: Frame, outline: Points) -> float | None:
    findings = analyze(frame, job.plugin, contour=outline, model=job.out).findings
    return findings[0].score if findings else None


def _grade_scores(job: TrainingJob, split: Split) -> list[Score]:
    """An outside test: radiologists' grades are not learnt beside firmer labels, though their outlines are."""
    scores = []
    for source in {source.name: source for source in split.sources.values()}.values():
        if source.label_kind is LabelKind.GRADES and split.label_kind is not LabelKind.GRADES:
            answers = [
                (case.label == source.classes[1], score, case.patient or case.name)
                for case in source.cases
                if case.label and case.regions
                if (score := _outline_score(job, case.load(), case.regions[0].outline)) is not None
            ]
            if answers:
                truth, values, patients = zip(*answers, strict=True)
                ranked = estimate(auc, truth, values, patients=patients)
                scores += card_score("AUC against grades", ranked, f"images of {source.name}", len(truth))
    return scores


def _caliper_scores(job: TrainingJob, split: Split) -> list[Score]:
    """Paint calipers out of the images that have them, and into the others. The score should not move."""
    rng = np.random.default_rng(job.seed)
    shifts: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for case in [case for case in split.test if case.label and case.regions]:
        grey, outline = case.load().grey, case.regions[0].outline
        way, changed = "out", without_calipers(grey)
        if changed is None:
            way, changed = "in", with_calipers(grey, outline, rng, CALIPER_ARM_PER_DEPTH * len(grey))
        before, after = (
            _outline_score(job, Frame.from_array(picture), outline) for picture in (grey, changed)
        )
        if before is not None and after is not None:
            shifts[way].append((after - before, case.patient or case.name))
    scores = []
    for way, pairs in shifts.items():
        moves, name = [move for move, _ in pairs], f"shift of the score by painting calipers {way}"
        rows = {f"Mean {name}": moves, f"Mean absolute {name}": list(map(abs, moves))}
        scores += _means(rows, [patient for _, patient in pairs], "held-out images")
    return scores


def _boundary_distance(a: Points, b: Points) -> float:
    gaps = np.linalg.norm(resample(a, 400)[:, None] - resample(b, 400), axis=2)
    return float(gaps.min(axis=0).mean() + gaps.min(axis=1).mean()) / 2
