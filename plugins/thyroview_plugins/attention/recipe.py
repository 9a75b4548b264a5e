"""Trains ResNet18 with focal loss, and measures the shapes of its hot regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.stats import mannwhitneyu

from thyroview.analysis.card import write_card
from thyroview.analysis.model import Model
from thyroview.analysis.request import Request
from thyroview.training.data.case import Case
from thyroview.training.data.splits import Split
from thyroview.training.evaluation import metrics
from thyroview.training.finish import draft_card, finish_classifier
from thyroview.training.job import TrainingJob
from thyroview_plugins.attention.plugin import NETWORK, Settings, Spread, analyze
from thyroview_plugins.attention.shape import MEASURE_TITLES, measure_shape
from thyroview_plugins.whole_frame.grad_cam import ask
from thyroview_plugins.whole_frame.network import Design, Loss, focal_loss
from thyroview_plugins.whole_frame.scale import Scale
from thyroview_plugins.whole_frame.training import (
    EPOCHS,
    Trainer,
    WholeFrameOptions,
    keras_scores,
    labelled,
    quantiles,
)


@dataclass(frozen=True)
class Options(WholeFrameOptions):
    focal_alpha: Annotated[float, Field(gt=0, lt=1)] = 0.25
    focal_gamma: Annotated[float, Field(ge=0)] = 2.0


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    trainer = Trainer(job, labelled(job.split()), options)
    loss = focal_loss(options.focal_alpha, options.focal_gamma)
    train_classifier(trainer, "ResNet18 with Grad-CAM", Design("resnet18", options.size), loss)


def train_classifier(trainer: Trainer, name: str, design: Design, loss: Loss) -> None:
    """Fit, export and measure a model for this plugin."""
    job, split = trainer.job, trainer.split
    network = trainer.fit(NETWORK, design, loss, trainer.samples())
    truth, images = trainer.held_out(split.tune)
    if job.fit_only:
        job.say(f"AUC on held-out training images: {metrics.auc(truth, keras_scores(network, images)):.4f}")
        return
    trainer.export(NETWORK, design, network)
    card = write_card(job.out, draft_card(job, split, name))
    model = Model(card, job.out)
    scale = Scale.fitted(truth, np.array([ask(model, NETWORK, image).score for image in images]))
    settings = Settings(size=design.size, scale=scale)
    model = Model(card.changed(settings=settings.model_dump(mode="json"), screened=False), job.out)
    settings = Settings(size=design.size, scale=scale, spreads=_spreads(model, split, split.tune))
    notes = [trainer.options.departures(job, EPOCHS)]
    for title, spread in zip(MEASURE_TITLES, _spreads(model, split, split.test) or (), strict=False):
        notes.append(
            f"{title} of the hot region, on the images reported on: median {np.median(spread.negative):.4f} for "
            f"{split.classes[0]} and {np.median(spread.positive):.4f} for {split.classes[1]}; "
            f"AUC {spread.auc:.3f}, Mann-Whitney p = {spread.p_value:.2g}."
        )
    card = card.changed(settings=settings.model_dump(mode="json"), notes=notes)
    finish_classifier(job, split, card, with_outline=False)


def _spreads(model: Model, split: Split, cases: Sequence[Case]) -> tuple[Spread, Spread, Spread] | None:
    """Compare the shapes of the hot regions between the true classes; None without both."""
    shapes, targets = [], []
    for case in cases:
        frame = case.load()
        for finding in analyze(Request(frame), model).findings:
            if finding.hot_regions:
                shapes.append(measure_shape(finding.hot_regions[0], frame.pixel_aspect))
                targets.append(split.target(case.label))
    if len(set(targets)) < 2:
        return None
    truth = np.array(targets, bool)
    form, area, perimeter = (
        Spread(
            negative=quantiles(values[~truth]),
            positive=quantiles(values[truth]),
            auc=round(metrics.auc(truth, values), 4),
            p_value=float(np.nan_to_num(mannwhitneyu(values[~truth], values[truth]).pvalue, nan=1.0)),
        )
        for values in np.array(shapes).T
    )
    return form, area, perimeter
