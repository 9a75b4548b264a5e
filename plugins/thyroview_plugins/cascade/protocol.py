"""The paper's experiment: five folds by patient, to be run on DDTI."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.panels import TablePanel
from thyroview.training.evaluation import metrics
from thyroview.training.job import TrainingJob
from thyroview_plugins.cascade.decision import NETWORKS, Rule
from thyroview_plugins.cascade.recipe import Floats, Options, fft_scores, fit_networks, fit_settings
from thyroview_plugins.whole_frame.training import EPOCHS, Trainer, keras_scores

FOLDS = 5
PAPER_ROW = ("Nguyen et al. on DDTI, MAX rule", "92.05", "96.07", "65.69", "")


@dataclass(frozen=True)
class ProtocolOptions(Options):
    fold: Annotated[int, Field(ge=1, le=FOLDS)] | None = None
    """Run this fold alone, so that several processes can share the work."""


class Outcomes(NamedTuple):
    """A fold's test images, one a row."""

    patients: NDArray[np.intp]
    """Numbered within the fold."""
    truth: NDArray[np.bool_]
    scores: Floats
    """One column for each `Rule`."""
    by_fft: NDArray[np.bool_]


def run(job: TrainingJob) -> TablePanel:
    """Train and test each fold that `job.out` does not hold yet, and return our rows beside the paper's."""
    options = job.options(ProtocolOptions)
    shared = {name: text for name, text in job.given_options.items() if name != "fold"}
    folds = []
    for fold in [options.fold] if options.fold else range(1, FOLDS + 1):
        job.say(f"Fold {fold} of {FOLDS}")
        fold_job = replace(job, out=job.out / f"fold-{fold}", given_options=shared)
        trainer = options.trainer(fold_job, fold_job.split(fold=(fold - 1, FOLDS)))
        kept = fold_job.checkpoints / "outcomes.npz"
        if not kept.is_file():
            np.savez(kept, *_test_fold(trainer, options))
            for name in NETWORKS:  # 450 MB in all, and of no further use
                (fold_job.checkpoints / f"{name}.npz").unlink()
        with np.load(kept) as arrays:
            folds.append(Outcomes(*arrays.values()))
    title = f"Fold {options.fold} of {FOLDS}" if options.fold else f"{FOLDS} folds by patient"
    note = replace(options, fold=None).departures(job, EPOCHS)
    return summarise(title, folds, trainer.split.classes[1], note)


def summarise(title: str, folds: Sequence[Outcomes], positive_class: str, note: str) -> TablePanel:
    _, truth, scores, by_fft = (np.concatenate(column) for column in zip(*folds, strict=True))
    patients = [(number, patient) for number, fold in enumerate(folds) for patient in fold.patients.tolist()]

    def row(name: str, values: Floats) -> tuple[str, ...]:
        counts = metrics.confusion(truth, values)
        shares = (f"{100 * share:.2f}" for share in (counts.accuracy, counts.sensitivity, counts.specificity))
        return name, *shares, str(metrics.estimate(metrics.auc, truth, values, patients=patients))

    ours = [row(f"Ours, {rule} rule", values) for rule, values in zip(Rule, scores.T, strict=True)]
    return TablePanel(
        title,
        ("Method", "Accuracy %", "Sensitivity %", "Specificity %", "AUC"),
        (PAPER_ROW, *ours, (*row(f'Always "{positive_class}"', np.ones(len(truth)))[:-1], "0.500")),
        f"{len(truth)} images of {len(set(patients))} patients, pooled over the folds. "
        f"The FFT score decided {by_fft.sum()}. {note}",
    )


def _test_fold(trainer: Trainer, options: Options) -> Outcomes:
    cases = trainer.split.test
    tune_truth, tune_images = trainer.held_out(trainer.split.tune)
    # As in the viewer, nothing tells which half of a split screen holds the nodule: the higher score counts.
    halves = [trainer.examples(replace(case, regions=()), options.size) for case in cases]
    images = [*tune_images, *(example.view.image for some in halves for example in some)]
    scores = np.array([keras_scores(network, images) for network in fit_networks(trainer, options).values()])
    fft, tuned = fft_scores(images, options.radius), len(tune_images)
    settings = fit_settings(options, tune_truth, fft[:tuned], list(scores[:, :tuned]))

    early = [settings.shortcut.decide(share) for share in fft[tuned:]]
    final = [
        [settings.scaled(rule, *pair) if score is None else score for rule in Rule]
        for score, pair in zip(early, scores.T[tuned:], strict=True)
    ]
    starts = np.cumsum([0, *map(len, halves[:-1])])
    return Outcomes(
        np.unique([case.patient or case.name for case in cases], return_inverse=True)[1],
        np.array([trainer.split.target(case.label) for case in cases], bool),
        np.maximum.reduceat(final, starts),
        np.logical_and.reduceat([score is not None for score in early], starts),
    )
