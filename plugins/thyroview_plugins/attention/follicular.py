"""Trains the follicular carcinoma paper's ResNet50, on whichever two classes the data names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from thyroview.training.data.case import Case
from thyroview.training.job import TrainingJob
from thyroview_plugins.attention.recipe import train_classifier
from thyroview_plugins.whole_frame.network import Design, weighted_cross_entropy
from thyroview_plugins.whole_frame.training import Trainer, WholeFrameOptions, labelled

TEST_SHARE = 0.25


@dataclass(frozen=True)
class Options(WholeFrameOptions):
    balanced: bool = False
    """Leave out images of the commoner class, at random, until both classes have as many."""
    added_units: Annotated[int, Field(gt=0, le=4096)] = 512


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    split = labelled(job.split(TEST_SHARE))
    if options.balanced:
        fit, tune, test = (balance(part, job.seed) for part in (split.fit, split.tune, split.test))
        split = replace(split, fit=fit, tune=tune, test=test, left_out=())
        job.say(f"Balanced: {split.summary()}")
    design = Design("resnet50", options.size, added_units=options.added_units)
    # The name promises no follicular carcinoma: the data may never have shown one.
    train_classifier(
        Trainer(job, split, options), "ResNet50 with Grad-CAM", design, weighted_cross_entropy(1.0, 1.0)
    )


def balance(cases: Sequence[Case], seed: int) -> tuple[Case, ...]:
    """Return as many cases of each class as the rarer one has."""
    by_label: dict[str | None, list[Case]] = {}
    for index in np.random.default_rng(seed).permutation(len(cases)):
        by_label.setdefault(cases[index].label, []).append(cases[index])
    return tuple(case for pair in zip(*by_label.values(), strict=False) for case in pair)
