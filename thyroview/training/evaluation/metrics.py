"""Scores for classifiers and outlines. `truth` is true for the positive class; positive is `score >= cut`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.analysis.result import Cut

LOW_SENSITIVITY = 0.95
HIGH_SPECIFICITY = 0.90
Floats = NDArray[np.float64]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Confusion:
    """Counts, and the figures that follow from them; NaN where one is undefined."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def sensitivity(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def accuracy(self) -> float:
        return _ratio(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)


def confusion(truth: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> Confusion:
    cell = 2 * np.asarray(truth, bool) + (np.asarray(scores, float) >= threshold)
    tn, fp, fn, tp = np.bincount(cell, minlength=4).tolist()
    return Confusion(tp, fp, fn, tn)


def _by_class(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    positive, values = np.asarray(truth, bool), np.asarray(scores, float)
    return np.sort(values[~positive]), np.sort(values[positive])


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve, ties counting half; NaN without both classes."""
    negatives, positives = _by_class(truth, scores)
    wins = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return _ratio(float(wins.sum()) / 2, len(negatives) * len(positives))


def roc_curve(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Return false positive rates, true positive rates and their thresholds, from (0, 0) to (1, 1)."""
    negatives, positives = _by_class(truth, scores)
    thresholds = np.append(np.inf, np.unique(np.asarray(scores, float))[::-1])
    false, true = (1 - np.searchsorted(side, thresholds) / len(side) for side in (negatives, positives))
    return false, true, thresholds


def threshold_at_sensitivity(truth: ArrayLike, scores: ArrayLike, target: float = LOW_SENSITIVITY) -> float:
    """Return the highest threshold that keeps at least this sensitivity."""
    positives = _by_class(truth, scores)[1]
    return float(positives[int(len(positives) * (1 - target) + 1e-9)]) if len(positives) else math.nan


def threshold_at_specificity(truth: ArrayLike, scores: ArrayLike, target: float = HIGH_SPECIFICITY) -> float:
    """Return the lowest threshold that keeps at least this specificity."""
    negatives = _by_class(truth, scores)[0]
    if not len(negatives):
        return math.nan
    return float(np.nextafter(negatives[math.ceil(len(negatives) * target - 1e-9) - 1], np.inf))


def specificity_at_sensitivity(truth: ArrayLike, scores: ArrayLike, target: float = LOW_SENSITIVITY) -> float:
    threshold = threshold_at_sensitivity(truth, scores, target)
    return math.nan if math.isnan(threshold) else confusion(truth, scores, threshold).specificity


def best_threshold(truth: ArrayLike, scores: ArrayLike) -> float:
    """Return the threshold with the largest sum of sensitivity and specificity, midway between two scores."""
    false, true, thresholds = roc_curve(truth, scores)
    best = 1 + int(np.argmax((true - false)[1:]))
    return float(thresholds[best : best + 2].mean())


def measure_cut(truth: ArrayLike, scores: ArrayLike, threshold: float) -> Cut:
    """Return a cut with what it achieves on these cases, which should not be those it was fitted on."""
    counts = confusion(truth, scores, threshold)
    sensitivity, specificity = (
        None if math.isnan(x) else x for x in (counts.sensitivity, counts.specificity)
    )
    return Cut(threshold, sensitivity, specificity)


def fit_cuts(
    truth: ArrayLike,
    scores: ArrayLike,
    threshold: float = 0.5,
    sensitivity: float = LOW_SENSITIVITY,
    specificity: float = HIGH_SPECIFICITY,
) -> tuple[Cut, Cut]:
    """Return the low and the high cut, without figures: those come from `measure_cut` on other cases.

    Each is moved outward as far as the label's `threshold`, so that a band never contradicts its label.
    Without both classes nothing can be fitted, and every score is indeterminate.
    """
    low = threshold_at_sensitivity(truth, scores, sensitivity)
    high = threshold_at_specificity(truth, scores, specificity)
    if math.isnan(low) or math.isnan(high):
        return Cut(0.0), Cut(1.0)
    return Cut(min(low, threshold)), Cut(min(max(high, threshold), 1.0))


def brier(truth: ArrayLike, scores: ArrayLike) -> float:
    return float(np.mean((np.asarray(scores, float) - np.asarray(truth, float)) ** 2))


def calibration(truth: ArrayLike, scores: ArrayLike, bins: int = 10) -> tuple[Floats, Floats, Floats]:
    """Return each filled bin's mean score, share of positives and count, over equal bins of 0..1."""
    values = np.asarray(scores, float)
    place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], values)
    counts = np.bincount(place, minlength=bins).astype(float)
    filled = counts > 0
    mean, share = (
        np.bincount(place, x, bins)[filled] / counts[filled] for x in (values, np.asarray(truth, float))
    )
    return mean, share, counts[filled]


def calibration_error(truth: ArrayLike, scores: ArrayLike) -> float:
    """Return the mean gap between score and share of positives, over the bins of `calibration`."""
    mean, share, counts = calibration(truth, scores)
    return float(np.average(np.abs(mean - share), weights=counts))


def iou(a: ArrayLike, b: ArrayLike) -> float:
    """Return the intersection over union of two masks; 1 where both are empty."""
    union = np.count_nonzero(np.logical_or(a, b))
    return float(np.count_nonzero(np.logical_and(a, b)) / union) if union else 1.0


def dice(a: ArrayLike, b: ArrayLike) -> float:
    overlap = iou(a, b)
    return 2 * overlap / (1 + overlap)


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, which is None where the cases are too few to give one."""

    value: float
    interval: tuple[float, float] | None

    def __str__(self) -> str:
        bounds = f" ({self.interval[0]:.3f} to {self.interval[1]:.3f})" if self.interval else ""
        return f"{self.value:.3f}{bounds}"


def estimate(
    statistic: Callable[..., Any],
    *columns: ArrayLike,
    patients: Sequence[object] | None = None,
    draws: int = 1000,
) -> Estimate:
    """Return `statistic(*columns)` with a seeded percentile bootstrap that draws whole patients.

    >>> estimate(auc, [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], patients="aabb").value
    0.75
    """
    arrays = [np.asarray(column) for column in columns]
    rows = np.arange(len(arrays[0]))
    patient = (
        rows if patients is None else np.unique([str(name) for name in patients], return_inverse=True)[1]
    )
    count = len(set(patient.tolist()))
    value = float(statistic(*arrays))
    if count < 2 or math.isnan(value):
        return Estimate(value, None)
    random = np.random.default_rng(0)
    samples = np.empty(draws)
    for draw in range(draws):
        chosen = np.repeat(rows, np.bincount(random.integers(count, size=count), minlength=count)[patient])
        samples[draw] = statistic(*(array[chosen] for array in arrays))
    if np.isnan(samples).mean() > 0.5:
        return Estimate(value, None)
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    # Draws that all agree, as after no mistake on a few cases, say nothing of the next case.
    return Estimate(value, (float(low), float(high)) if low < high else None)


def share(hits: ArrayLike, patients: Sequence[object]) -> Estimate:
    """Return the share of true values. Where all or none are true, the interval is Wilson's, by patient."""
    values = np.asarray(hits, float)
    if not len(values):
        return Estimate(math.nan, None)
    if values.min() < values.max():
        return estimate(np.mean, values, patients=patients)
    reach = 1.96**2 / (len(set(patients)) + 1.96**2)
    return Estimate(1.0, (1 - reach, 1.0)) if values[0] else Estimate(0.0, (0.0, reach))
