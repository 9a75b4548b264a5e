"""The end of a recipe: fit the cuts and measure the exported files through the product's own path."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from thyroview.analysis.card import DataCredit, ModelCard, Score, write_card
from thyroview.analysis.result import Cut
from thyroview.analysis.run import analyze
from thyroview.training.data.case import Case
from thyroview.training.data.splits import Split
from thyroview.training.evaluation import metrics
from thyroview.training.job import TrainingJob

# Where the shared input check declines more of a model's own data, it does not describe that model's field.
_MOST_DECLINED = 0.1
# The bands promise 95% and 90%. A cut fitted exactly there on a few hundred cases breaks that promise half the time.
_LOW_SENSITIVITY = 0.975
_HIGH_SPECIFICITY = 0.94


@dataclass(frozen=True)
class Scored:
    """The labelled cases that got an answer."""

    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    patients: list[str]
    declined: int


def draft_card(job: TrainingJob, split: Split, name: str, **fields: Any) -> ModelCard:
    """Return a card with the job's classes, data credit, command and fingerprints; `fields` add to it."""
    learnt = (*split.fit, *split.tune)
    counts = Counter((split.sources[case].name, split.sources[case].credit) for case in learnt)
    known = {
        "plugin": job.plugin,
        "recipe": job.recipe,
        "name": name,
        "classes": split.classes,
        "label_kind": split.label_kind,
        "data": [
            DataCredit(name=source, credit=credit, cases=count) for (source, credit), count in counts.items()
        ],
        "command": job.command,
        "fingerprints": sorted({split.fingerprints[case] for case in learnt}),
    }
    return ModelCard.model_validate(known | fields)


def score_cases(job: TrainingJob, split: Split, cases: Sequence[Case], with_outline: bool) -> Scored:
    """Run the model in `job.out`. With outlines each labelled nodule counts; without, each frame's first finding."""
    truth, scores, patients, declined = [], [], [], 0
    for case in tqdm([case for case in cases if case.label], "scoring", unit="image", mininterval=2, delay=1):
        frame = case.load()
        for contour, label in case.questions(with_outline):
            result = analyze(frame, job.plugin, contour=contour, model=job.out)
            declined += result.declined is not None
            if result.findings:
                truth.append(label == split.classes[1])
                scores.append(result.findings[0].score)
                patients.append(case.patient or case.name)
    return Scored(np.array(truth, bool), np.array(scores, float), patients, declined)


def cuts_with_margin(truth: ArrayLike, scores: ArrayLike, threshold: float) -> tuple[Cut, Cut]:
    return metrics.fit_cuts(truth, scores, threshold, _LOW_SENSITIVITY, _HIGH_SPECIFICITY)


def card_score(name: str, estimate: metrics.Estimate, data: str, cases: int) -> list[Score]:
    """Return the figure as a card's row, or no row where the cases could not give it."""
    if np.isnan(estimate.value):
        return []
    interval = estimate.interval and (round(estimate.interval[0], 4), round(estimate.interval[1], 4))
    return [Score(name=name, value=round(estimate.value, 4), interval=interval, data=data, cases=cases)]


def finish_classifier(job: TrainingJob, split: Split, card: ModelCard, with_outline: bool) -> ModelCard:
    """Cut the bands on `split.tune`, measure them on `split.test`, and write the card. Its own scores follow ours."""
    card = write_card(job.out, card)
    tune = score_cases(job, split, split.tune, with_outline)
    if card.screened and tune.declined > _MOST_DECLINED * (tune.declined + len(tune.scores)):
        job.say(
            "These images do not look like thyroid ultrasound, so this model will not check its input for that."
        )
        card = write_card(job.out, card.changed(screened=False))
        tune = score_cases(job, split, split.tune, with_outline)
    low, high = cuts_with_margin(tune.truth, tune.scores, card.threshold)

    test = score_cases(job, split, split.test, with_outline)
    names = " and ".join(dict.fromkeys(split.sources[case].name for case in split.test if case.label))
    measured_on = f"{len(test.scores)} held-out images of {names}" if names else ""
    scores = []
    for name, statistic in (
        ("AUC", metrics.auc),
        ("Specificity at 95% sensitivity", metrics.specificity_at_sensitivity),
    ):
        estimate = metrics.estimate(statistic, test.truth, test.scores, patients=test.patients)
        scores += card_score(name, estimate, measured_on, len(test.scores))
        job.say(f"{name}: {estimate} on {measured_on}; {test.declined} declined")
    return write_card(
        job.out,
        card.changed(
            low=metrics.measure_cut(test.truth, test.scores, low.threshold),
            high=metrics.measure_cut(test.truth, test.scores, high.threshold),
            measured_on=measured_on,
            scores=(*scores, *card.scores),
        ),
    )
