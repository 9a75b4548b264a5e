"""From observations to figures, each with its interval by patient."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from thyroview.analysis.result import Band
from thyroview.training.evaluation import metrics
from thyroview.training.evaluation.metrics import Confusion, Estimate
from thyroview.training.evaluation.observe import Mode, Observation, Subject

TITLES = {
    "auc": "AUC",
    "auc_difference": "AUC less that of the first model",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "accuracy": "Accuracy",
    "specificity_at_95_sensitivity": "Specificity at 95% sensitivity",
    "low_cut_sensitivity": "Sensitivity of a band above low",
    "low_cut_specificity": "Specificity of a band above low",
    "high_cut_sensitivity": "Sensitivity of the high band",
    "high_cut_specificity": "Specificity of the high band",
    "indeterminate": "Share indeterminate",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "found": "First finding overlaps a true box (IoU at least 0.5)",
    "dice": "Dice",
    "iou": "IoU",
    "boundary_px": "Boundary distance, pixels",
    "diameter_error": "Long-axis error, as a share",
    "ellipse_dice": "Dice of a plain ellipse",
    "ellipse_iou": "IoU of a plain ellipse",
    "ellipse_boundary_px": "Boundary distance of a plain ellipse, pixels",
    "ellipse_diameter_error": "Long-axis error of a plain ellipse",
}


@dataclass(frozen=True)
class Section:
    """One model in one mode, on the cases that every compared model answered."""

    subject: Subject
    mode: Mode
    asked: int
    declined: Mapping[str, int]
    answered: Sequence[Observation]
    figures: dict[str, Estimate] = field(default_factory=dict)

    @property
    def labelled(self) -> list[Observation]:
        return [each for each in self.answered if each.truth is not None]

    @property
    def truth(self) -> list[bool]:
        return [bool(each.truth) for each in self.labelled]

    @property
    def scores(self) -> list[float]:
        return [each.score for each in self.labelled]

    @property
    def confusion(self) -> Confusion:
        return metrics.confusion(self.truth, self.scores, self.subject.card.threshold)

    @property
    def nothing_found(self) -> int:
        return sum(not each.findings for each in self.answered)


def summarise(observed: Mapping[Subject, Sequence[Observation]]) -> list[Section]:
    """Return a section for each mode and each model that answers in it."""
    sections = []
    for mode in Mode:
        asked = {subject: [each for each in all_ if each.mode is mode] for subject, all_ in observed.items()}
        answered = [{each.key for each in own if not each.declined} for own in asked.values()]
        common = set.intersection(*filter(None, answered)) if any(answered) else set()
        compared = [
            Section(
                subject,
                mode,
                len(own),
                dict(Counter(each.declined for each in own if each.declined)),
                [each for each in own if each.key in common and not each.declined],
            )
            for subject, own in asked.items()
            if own
        ]
        for section in compared:
            figures = (
                _classification(section) | _difference(section, compared[0]) | _outlining(section.answered)
            )
            section.figures.update(
                {
                    name: figures[name]
                    for name in TITLES
                    if name in figures and not math.isnan(figures[name].value)
                }
            )
        sections += compared
    return sections


def _patients(observations: Sequence[Observation]) -> list[int]:
    return [each.member.patient for each in observations]


def _classification(section: Section) -> dict[str, Estimate]:
    cases, threshold = section.labelled, section.subject.card.threshold
    if not cases:
        return {}
    truth, called = np.array(section.truth), np.array(section.scores) >= threshold
    patients, bands = np.array(_patients(cases)), np.array([each.band or Band.LOW for each in cases])
    everyone = np.ones(len(cases), bool)
    shares = {
        "sensitivity": (called, truth),
        "specificity": (~called, ~truth),
        "precision": (truth, called),
        "accuracy": (called == truth, everyone),
        "low_cut_sensitivity": (bands != Band.LOW, truth),
        "low_cut_specificity": (bands == Band.LOW, ~truth),
        "high_cut_sensitivity": (bands == Band.HIGH, truth),
        "high_cut_specificity": (bands != Band.HIGH, ~truth),
        "indeterminate": (bands == Band.INDETERMINATE, everyone),
    }
    statistics: dict[str, Callable[..., float]] = {
        "auc": metrics.auc,
        "f1": lambda truth, scores: metrics.confusion(truth, scores, threshold).f1,
        "specificity_at_95_sensitivity": metrics.specificity_at_sensitivity,
        "brier": metrics.brier,
        "calibration_error": metrics.calibration_error,
    }
    return {
        name: metrics.share(hits[among], patients[among].tolist()) for name, (hits, among) in shares.items()
    } | {
        name: metrics.estimate(statistic, truth, section.scores, patients=patients.tolist())
        for name, statistic in statistics.items()
    }


def _difference(section: Section, first: Section) -> dict[str, Estimate]:
    """Both AUCs come from each same draw of patients, so the interval is a paired one."""
    if section is first or not section.labelled or section.truth != first.truth:
        return {}
    gap = metrics.estimate(
        lambda truth, ours, theirs: metrics.auc(truth, ours) - metrics.auc(truth, theirs),
        section.truth,
        section.scores,
        first.scores,
        patients=_patients(section.labelled),
    )
    return {"auc_difference": gap}


def _outlining(observations: Sequence[Observation]) -> dict[str, Estimate]:
    sought = [each for each in observations if each.found is not None]
    figures = {"found": metrics.share([bool(each.found) for each in sought], _patients(sought))}
    for prefix, source in (("", "outline"), ("ellipse_", "ellipse")):
        for name in ("dice", "iou", "boundary_px", "diameter_error"):
            measured = [
                each for each in observations if getattr(getattr(each, source), name, None) is not None
            ]
            if measured:
                values = [getattr(getattr(each, source), name) for each in measured]
                figures[prefix + name] = metrics.estimate(np.mean, values, patients=_patients(measured))
    return figures
