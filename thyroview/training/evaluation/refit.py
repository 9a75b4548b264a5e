"""A model's thresholds, cut anew on a site's cases and saved as a model of its own."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thyroview.analysis.card import Score, write_card
from thyroview.analysis.result import Cut
from thyroview.training.data.case import DataError
from thyroview.training.derived import copy_networks, refuse_taken
from thyroview.training.evaluation import metrics
from thyroview.training.evaluation.cohort import Cohort
from thyroview.training.evaluation.figures import TITLES, Section
from thyroview.training.evaluation.observe import Mode, Observation, Subject, observe
from thyroview.training.finish import card_score, cuts_with_margin

FEWEST_PATIENTS = 5
"""Of each class, in the half that the thresholds are fitted on."""


def _to_cut_on(observations: Sequence[Observation]) -> list[Observation]:
    scored = [each for each in observations if each.truth is not None and each.findings]
    return [each for each in scored if each.mode is Mode.OUTLINE] or scored


def refit(subject: Subject, cohort: Cohort, draft: Path) -> Subject:
    """Write the model with thresholds from `cohort` into `draft`. It claims no figure until `publish`."""
    card, cases = subject.card, _to_cut_on(observe([subject], cohort)[subject])
    counts = [len({each.member.patient for each in cases if each.truth is side}) for side in (False, True)]
    if min(counts) < FEWEST_PATIENTS:
        raise DataError(
            f"New thresholds need {2 * FEWEST_PATIENTS} answered patients of each class, half to fit and half to "
            f"check them. The half to fit has {counts[0]} {card.classes[0]} and {counts[1]} {card.classes[1]}."
        )
    truth, scores = [bool(each.truth) for each in cases], [each.score for each in cases]
    threshold = metrics.best_threshold(truth, scores)
    low, high = cuts_with_margin(truth, scores, threshold)
    note = f"Thresholds refitted on {sum(counts)} patients of {cohort.dataset.name}, {cases[0].mode}."
    card = copy_networks(subject.plugin.model(subject.model), draft).changed(
        name=f"{card.name[:170]}, new thresholds",
        threshold=threshold,
        low=low,
        high=high,
        measured_on="",
        site_validated=False,
        scores=(),
        notes=(*card.notes, note),
        fingerprints=sorted({*card.fingerprints, *(member.fingerprint for member in cohort.members)}),
    )
    return replace(subject, model=draft, card=write_card(draft, card))


def publish(subject: Subject, sections: Sequence[Section], cohort: Cohort, draft: Path, folder: Path) -> None:
    """Save the refitted model with what it achieved on the cases that its thresholds never saw."""
    section = next((each for each in sections if each.subject is subject and "auc" in each.figures), None)
    if section is None:
        raise DataError("The half of the cases that checks the new thresholds lacks one of the classes.")
    count, figures = len(section.labelled), section.figures
    data = f"{count} held-out images of {cohort.dataset.name}"
    scores: list[Score] = []
    for name in ("auc", "sensitivity", "specificity", "specificity_at_95_sensitivity"):
        scores += card_score(f"{TITLES[name]}, {section.mode}", figures[name], data, count)
    low, high = (
        Cut(cut.threshold, figures[f"{name}_cut_sensitivity"].value, figures[f"{name}_cut_specificity"].value)
        for name, cut in (("low", subject.card.low), ("high", subject.card.high))
    )
    is_local = not cohort.dataset.credit
    write_card(
        draft,
        subject.card.changed(low=low, high=high, scores=scores, measured_on=data, site_validated=is_local),
    )
    refuse_taken(folder)
    shutil.copytree(draft, folder, dirs_exist_ok=True)
