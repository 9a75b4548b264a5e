"""How readers did without and with the model's help, and the model alone, all on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyroview.reader_study.sitting import Reading, readings, same_name
from thyroview.reader_study.study import Design, Study, StudyError, Truth
from thyroview.training.evaluation.metrics import Confusion, Estimate, confusion, estimate


@dataclass(frozen=True)
class Performance:
    """Recall, precision and F1 are means over the two classes. A class that is never named has precision 0."""

    counts: Confusion
    median_seconds: float | None = None

    @property
    def recall(self) -> float:
        return self._mean_over_classes("sensitivity")

    @property
    def precision(self) -> float:
        return self._mean_over_classes("precision")

    @property
    def f1(self) -> float:
        return self._mean_over_classes("f1")

    def _mean_over_classes(self, figure: str) -> float:
        counts = self.counts
        mirrored = Confusion(tp=counts.tn, fp=counts.fn, fn=counts.fp, tn=counts.tp)
        return float(np.nan_to_num([getattr(counts, figure), getattr(mirrored, figure)]).mean())


@dataclass(frozen=True)
class Comparison:
    """A reader, or several with their answers pooled."""

    name: str
    group: str
    readers: int
    unaided: Performance
    aided: Performance
    corrected: int
    misled: int
    gain: Estimate
    """In accuracy, with an interval over cases."""
    p_value: float


@dataclass(frozen=True)
class Results:
    design: Design
    positives: int
    readers: tuple[Comparison, ...]
    groups: tuple[Comparison, ...]
    """Each experience group, then all readers together where there are several groups."""
    model: Performance
    unfinished: tuple[Reading, ...]


def paired_p_value(gains: ArrayLike) -> float:
    """Return the exact two-sided p-value that help changes accuracy.

    `gains` holds, for each case, how many more readers were right with help than without. If help does
    nothing, each is as likely to have the other sign. Flipping whole cases allows for readers erring on the
    same ones. For one reader this is McNemar's exact test.
    """
    signed = np.asarray(gains, dtype=int)
    sizes = np.abs(signed[signed != 0])
    chances = np.ones(1)  # of each sum of the sizes that fall positive
    for size in sizes.tolist():
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    totals = 2 * np.arange(len(chances)) - sizes.sum()
    return min(float(chances[np.abs(totals) >= abs(signed.sum())].sum()), 1.0)


def results(study: Study) -> Results:
    """Count finished readers alone: running figures would tell a reader the truth, case by case."""
    truth, everyone = study.truth(), list(readings(study).values())
    finished = sorted(
        (each for each in everyone if each.finished),
        key=lambda each: (same_name(each.group), same_name(each.reader)),
    )
    if not finished:
        raise StudyError("No reader has finished this study yet.")
    members: dict[str, list[Reading]] = {}
    for reading in finished:
        members.setdefault(same_name(reading.group), []).append(reading)
    groups = [_compare(each[0].group, each[0].group, each, truth) for each in members.values()]
    if len(groups) > 1:
        groups.append(_compare("All readers", "", finished, truth))
    return Results(
        study.design,
        sum(truth.positive),
        tuple(_compare(one.reader, each[0].group, [one], truth) for each in members.values() for one in each),
        tuple(groups),
        Performance(confusion(truth.positive, truth.model_positive)),
        tuple(each for each in everyone if not each.finished),
    )


def _compare(name: str, group: str, who: Sequence[Reading], truth: Truth) -> Comparison:
    def judged(aided: bool) -> tuple[NDArray[np.int_], Performance]:
        replies = [reading.by_case(aided) for reading in who]
        said = np.array([[reply.positive for reply in each] for each in replies])
        seconds = float(np.median([reply.seconds for each in replies for reply in each]))
        counts = confusion(np.tile(truth.positive, len(who)), said.ravel())
        return (said == np.array(truth.positive)).astype(int), Performance(counts, seconds)

    (right_before, unaided), (right_after, aided) = judged(False), judged(True)
    change = right_after - right_before
    corrected, misled = int((change > 0).sum()), int((change < 0).sum())
    gain = estimate(np.mean, change.mean(axis=0))
    return Comparison(
        name, group, len(who), unaided, aided, corrected, misled, gain, paired_p_value(change.sum(axis=0))
    )
