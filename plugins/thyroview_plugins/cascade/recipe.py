"""Trains the cascade: two networks, then the thresholds of both stages on held-out training cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, SupportsFloat, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.card import Score, write_card
from thyroview.analysis.model import Model
from thyroview.training.data.splits import Split
from thyroview.training.evaluation import metrics
from thyroview.training.finish import draft_card, finish_classifier
from thyroview.training.fit import Network
from thyroview.training.job import TrainingJob
from thyroview.training.networks.backbones import BackboneName
from thyroview_plugins.cascade.crop import thyroid_region
from thyroview_plugins.cascade.decision import NETWORKS, Rule, Settings, fit_shortcut, fuse
from thyroview_plugins.cascade.spectrum import fft_score, power_spectrum
from thyroview_plugins.whole_frame.grad_cam import ask
from thyroview_plugins.whole_frame.network import Design, weighted_cross_entropy
from thyroview_plugins.whole_frame.scale import Scale
from thyroview_plugins.whole_frame.training import (
    EPOCHS,
    Trainer,
    WholeFrameOptions,
    keras_scores,
    labelled,
    quantiles,
)
from thyroview_plugins.whole_frame.views import Grey

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Options(WholeFrameOptions):
    size: Annotated[int, Field(ge=75, le=1024)] = 224
    rare_weight: Annotated[float, Field(gt=0, lt=1)] = 0.7
    """The loss's weight on the rarer class; the other gets the rest of one."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    fusion: Rule = Rule.MAX
    radius: Annotated[int, Field(gt=0)] = 8
    threshold_share: Annotated[float, Field(gt=0, le=1)] = 1.0

    def design(self, name: str) -> Design:
        return Design(cast(BackboneName, name), self.size, batch_norm=True, dropout=self.dropout)

    def trainer(self, job: TrainingJob, split: Split) -> Trainer:
        return Trainer(
            job, labelled(split), self, partial(thyroid_region, threshold_share=self.threshold_share)
        )


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    trainer = options.trainer(job, job.split())
    networks = fit_networks(trainer, options)
    truth, images = trainer.held_out(trainer.split.tune)
    if job.fit_only:
        _say_aucs(job, truth, [keras_scores(network, images) for network in networks.values()])
        return
    for name, network in networks.items():
        trainer.export(name, options.design(name), network)
    card = draft_card(job, trainer.split, "Cascade of FFT, ResNet50 and InceptionV3")
    model = Model(write_card(job.out, card), job.out)
    scores = [np.array([ask(model, name, image).score for image in images]) for name in NETWORKS]
    _say_aucs(job, truth, scores)
    settings = fit_settings(options, truth, fft_scores(images, options.radius), scores)
    card = card.changed(
        settings=settings.model_dump(mode="json"),
        notes=(options.departures(job, EPOCHS),),
        scores=_fft_figures(trainer, settings),
    )
    finish_classifier(job, trainer.split, card, with_outline=False)


def fit_networks(trainer: Trainer, options: Options) -> Mapping[str, Network]:
    split = trainer.split
    weights = (options.rare_weight, 1 - options.rare_weight)
    mostly_positive = np.mean([split.target(case.label) for case in split.fit]) >= 0.5
    loss = weighted_cross_entropy(*(weights if mostly_positive else weights[::-1]))
    samples = trainer.samples()
    return {name: trainer.fit(name, options.design(name), loss, samples) for name in NETWORKS}


def fft_scores(images: Sequence[Grey], radius: int) -> Floats:
    return np.array([fft_score(power_spectrum(image), radius) for image in images])


def fit_settings(
    options: Options, truth: NDArray[np.bool_], fft: Floats, scores: Sequence[Floats]
) -> Settings:
    """Fit both stages on held-out images; `scores` holds one array a network."""
    return Settings(
        size=options.size,
        threshold_share=options.threshold_share,
        radius=options.radius,
        fusion=options.fusion,
        shortcut=fit_shortcut(truth, fft),
        scales={rule: Scale.fitted(truth, _fused(rule, scores)) for rule in Rule},
        fft_quantiles=(quantiles(fft[~truth]), quantiles(fft[truth])),
    )


def _fused(rule: Rule, scores: Sequence[Floats]) -> Floats:
    return np.array([fuse(rule, *pair) for pair in zip(*scores, strict=True)])


def _say_aucs(job: TrainingJob, truth: NDArray[np.bool_], scores: Sequence[Floats]) -> None:
    named = dict(zip(NETWORKS.values(), scores, strict=True)) | {
        rule.value: _fused(rule, scores) for rule in Rule
    }
    aucs = ", ".join(f"{name} {metrics.auc(truth, values):.4f}" for name, values in named.items())
    job.say(f"AUC on held-out training images: {aucs}")


def _fft_figures(trainer: Trainer, settings: Settings) -> list[Score]:
    """Return how good the first stage's score is, and how often it decides, on the images to report on."""
    truth, images = trainer.held_out(trainer.split.test)
    if len(set(truth)) < 2:
        return []
    fft = fft_scores(images, settings.radius)
    figures: dict[str, SupportsFloat] = {
        "FFT score alone: AUC": metrics.auc(truth, fft),
        "Share decided by the FFT score": np.mean(
            [settings.shortcut.decide(score) is not None for score in fft]
        ),
    }
    return [
        Score(name=name, value=round(float(value), 4), data="held-out images", cases=len(fft))
        for name, value in figures.items()
    ]
