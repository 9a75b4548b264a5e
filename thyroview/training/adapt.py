"""Adapting a finished model by fitting a new last layer on its features. It needs no TensorFlow."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.card import Head, LabelKind, ModelCard, write_card
from thyroview.analysis.discovery import Plugin
from thyroview.analysis.manifest import Needs
from thyroview.analysis.model import Model, logit
from thyroview.analysis.result import Cut, Finding
from thyroview.analysis.run import analyze
from thyroview.training.data.case import Case, DataError
from thyroview.training.data.splits import Split, for_each, split_cases
from thyroview.training.derived import copy_networks, refuse_taken
from thyroview.training.evaluation.cohort import seen_by
from thyroview.training.finish import draft_card, finish_classifier
from thyroview.training.job import TrainingJob

Floats = NDArray[np.float64]
_PENALTIES = (1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4)
_FOLDS = 4
_MOST_DIRECTIONS = 256
_FEWEST_OF_A_CLASS = 4


def adapt(job: TrainingJob, plugin: Plugin, base: Model) -> None:
    """Write a model into `job.out` that is `base` with a head fitted to the job's data."""
    refuse_taken(job.out)
    split = _unseen_checks(split_cases(job.read(plugin.manifest.modalities[0]), job.seed), base.card)
    job.say(split.summary())
    classes = split.require_classes()
    labelled = [case for case in split.fit if case.label]
    with_outline = 2 * sum(bool(case.regions) for case in labelled) > len(labelled)
    if plugin.manifest.needs is Needs.CONTOUR and not with_outline:
        raise DataError(f"{plugin.name} needs outlines or boxes, and most of the data has none.")
    same_classes = classes == tuple(name.casefold() for name in base.card.classes)
    # The networks under an earlier head may have been taught other classes than its card names.
    keeps_meaning = same_classes and (base.card.head or Head()).keeps_meaning
    with tempfile.TemporaryDirectory() as scratch:
        draft = replace(job, out=Path(scratch))
        shared = copy_networks(base, draft.out)
        # A head that changes nothing: the plugin gives its features as it will for the real one.
        write_card(draft.out, shared.changed(head=Head(), screened=False))
        answers = for_each(labelled, lambda case: _answers(draft, case, with_outline), "features")
        rows = [
            (case, label, finding)
            for case, own in zip(labelled, answers, strict=True)
            for label, finding in own
        ]
        truth = np.array([split.target(label) for _, label, _ in rows])
        if min(truth.sum(), len(truth) - truth.sum()) < _FEWEST_OF_A_CLASS:
            raise DataError(
                f"A new head needs at least {_FEWEST_OF_A_CLASS} answered cases of each class to fit."
            )
        patients = [case.patient or split.fingerprints[case] for case, _, _ in rows]
        head = fit_head([finding for _, _, finding in rows], truth, patients, keeps_meaning)
        finish_classifier(draft, split, _card(job, split, shared, head), with_outline)
        shutil.copytree(draft.out, job.out, dirs_exist_ok=True)


def _unseen_checks(split: Split, base: ModelCard) -> Split:
    """What the first model was trained on may teach the head, but neither cuts nor measures it."""
    cases = list(split.fingerprints)
    seen = {cases[place] for place in seen_by([base], list(split.fingerprints.values()))}
    patients = {case.patient for case in seen} - {None}
    tune, test = (
        tuple(case for case in part if case not in seen and case.patient not in patients)
        for part in (split.tune, split.test)
    )
    dropped = len(split.tune) + len(split.test) - len(tune) - len(test)
    reasons = [f"{dropped} held-out images that {base.name} was trained on"] if dropped else []
    return replace(split, tune=tune, test=test, left_out=(*split.left_out, *reasons))


def _answers(job: TrainingJob, case: Case, with_outline: bool) -> list[tuple[str, Finding]]:
    frame = case.load()
    return [
        (label, finding)
        for contour, label in case.questions(with_outline)
        for finding in analyze(frame, job.plugin, contour=contour, model=job.out).findings[:1]
    ]


def _card(job: TrainingJob, split: Split, base: ModelCard, head: Head) -> ModelCard:
    new = draft_card(job, split, f"{base.name[:170]}, adapted")
    kinds = [split.label_kind, *[base.label_kind] * head.keeps_meaning]
    return base.changed(
        name=new.name,
        classes=new.classes,
        label_kind=max(kinds, key=lambda kind: kind is not LabelKind.PATHOLOGY),
        command=new.command,
        head=head,
        threshold=0.5,
        low=Cut(0.0),
        high=Cut(1.0),
        scores=(),
        site_validated=bool(split.test) and not any(split.sources[case].credit for case in split.test),
        data=(*base.data, *new.data),
        notes=(f"The last layer of {base.name} was fitted anew. Outlines and heatmaps are that model's.",),
        fingerprints=sorted({*base.fingerprints, *new.fingerprints}),
    )


def fit_head(
    findings: Sequence[Finding], truth: Floats, patients: Sequence[str], keeps_meaning: bool
) -> Head:
    """Fit a ridge logistic regression, its penalty chosen by cross-validation over patients.

    Where the classes stay the same, the penalty pulls toward the model as it was, so few cases change little.
    """
    logits = np.array([logit(finding.score) for finding in findings])
    features = [finding.features.ravel() for finding in findings if finding.features is not None]
    has_features = len(features) == len(findings)
    inputs = np.column_stack([*([np.array(features)] if has_features else []), logits])
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    # Features that hardly vary here would be blown up by scaling, and the model's own logit counts as much as all.
    spread = np.maximum(spread, max(0.1 * spread.mean(), 1e-6))
    spread[:-1] *= np.sqrt(max(len(spread) - 1, 1))
    scaled = (inputs - centre) / spread
    directions = np.linalg.svd(scaled, full_matrices=False)[2][:_MOST_DIRECTIONS].T
    design = np.column_stack([scaled @ directions, np.ones(len(truth))])
    offset = logits * keeps_meaning
    fold = np.unique(patients, return_inverse=True)[1] % _FOLDS

    def held_out_loss(penalty: float) -> float:
        guessed = offset.copy()
        for held in (fold == number for number in range(_FOLDS)):
            guessed[held] += design[held] @ _logistic(design[~held], truth[~held], offset[~held], penalty)
        return float(_log_loss(guessed, truth))

    fitted = _logistic(design, truth, offset, min(_PENALTIES, key=held_out_loss))
    weights = directions @ fitted[:-1] / spread
    return Head(
        weights=weights[:-1].tolist(),
        gain=weights[-1] + keeps_meaning,
        bias=fitted[-1] - centre @ weights,
        keeps_meaning=keeps_meaning,
    )


def _log_loss(logits: Floats, truth: Floats) -> float:
    return float(np.sum(np.logaddexp(0, logits) - truth * logits))


def _logistic(design: Floats, truth: Floats, offset: Floats, penalty: float) -> Floats:
    """Newton's method, with steps halved until they help. The last column is the hardly penalised bias."""
    ridge = np.append(np.full(design.shape[1] - 1, penalty * max(len(truth), 1)), 1e-2)

    def cost(weights: Floats) -> float:
        return _log_loss(offset + design @ weights, truth) + float(ridge @ weights**2) / 2

    weights = np.zeros(design.shape[1])
    for _ in range(50):
        scores = 0.5 + 0.5 * np.tanh((offset + design @ weights) / 2)
        curvature = (design.T * scores * (1 - scores)) @ design + np.diag(ridge)
        step = np.linalg.solve(curvature, design.T @ (scores - truth) + ridge * weights)
        while cost(weights - step) > cost(weights) and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-5:
            break
    return weights
