"""`thyroview train nodule-ct`: fit Eff-UNet and CNN-F, export them and write the card."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from keras import ops
from pydantic import Field

from thyroview.errors import LoadError
from thyroview.geometry import contour_to_mask
from thyroview.imaging.loading import load
from thyroview.imaging.series import Series, SeriesKind
from thyroview.training.checkpoints import Checkpoint
from thyroview.training.data.case import DataError
from thyroview.training.data.splits import split_cases
from thyroview.training.evaluation import metrics
from thyroview.training.fit import Arrays, Network, Samples, Schedule, fit, predict
from thyroview.training.job import TrainingJob
from thyroview.training.networks.losses import cross_entropy, dice_cross_entropy
from thyroview.training.networks.pretrained import Tensor
from thyroview.training.onnx_export import Precision, export_onnx
from thyroview_plugins.nodule_ct.components import components, views
from thyroview_plugins.nodule_ct.sections import Settings, is_measurable
from thyroview_plugins.nodule_ct.training.labelled import LabelledLesson
from thyroview_plugins.nodule_ct.training.lesson import Lesson
from thyroview_plugins.nodule_ct.training.networks import (
    Branches,
    Encoder,
    close_up_unet,
    cnn_f,
    eff_unet,
    with_features,
)
from thyroview_plugins.nodule_ct.training.simulated import SimulatedLesson

_INCEPTION_RATE = 5e-4
_TRACER_RATE, _TRACER_BATCH = 4e-3, 32
_ENCODERS: dict[Encoder, str] = {
    "b4": "EfficientNet-B4, as in the paper",
    "b0": "EfficientNet-B0, smaller than the paper's B4",
    "b0-short": "EfficientNet-B0 down to stride 16, much smaller than the paper's B4",
}


@dataclass(frozen=True)
class Options:
    encoder: Encoder = "b4"
    branches: Branches = "fused"
    size: Annotated[int, Field(ge=64, le=512, multiple_of=32)] = Settings.size
    field_mm: Annotated[float, Field(ge=60, le=250)] = Settings.field_mm
    positive_weight: Annotated[float, Field(gt=0, le=100)] = 3.0
    policy: Literal["one-cycle", "plateau"] = "one-cycle"
    segmenter_epochs: Annotated[int, Field(ge=0)] = 0
    segmenter_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    tracer_epochs: Annotated[int, Field(ge=1)] = 12
    classifier_epochs: Annotated[int, Field(ge=0)] = 0
    head_rate: Annotated[float, Field(gt=0, le=1)] = 1.5e-4  # faster, and the stacked ReLU layers die
    planted_sections: Annotated[int, Field(ge=16, le=200_000)] = 24_000
    batch_size: Annotated[int, Field(ge=2, le=512)] = 16


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    lesson = read_lesson(job, options)
    segmenter = fit_segmenter(job, options, lesson)
    close_ups = lesson.close_ups() if isinstance(lesson, SimulatedLesson) else None
    tracer = close_ups and fit_tracer(job, options, close_ups)
    classifier = fit_classifier(job, options, lesson, tracer)
    if job.fit_only:
        return
    sections, canvases = (
        _stacked(lesson.sections(False), 4)[0],
        _stacked(lesson.canvases(False, tracer), 48)[0],
    )
    export_onnx(segmenter, job.out / "segmenter.onnx", sections, Precision.FLOAT)
    if close_ups:
        export_onnx(tracer, job.out / "tracer.onnx", _stacked(close_ups, 4)[0], Precision.FLOAT)
    precision = Precision.FLOAT if options.branches == "shallow" else Precision.INT8
    export_onnx(with_features(classifier), job.out / "classifier.onnx", canvases, precision)
    lesson.finish("Eff-UNet and CNN-F", (f"The segmenter's encoder is {_ENCODERS[options.encoder]}.",))


def read_lesson(job: TrainingJob, options: Options) -> Lesson:
    """Learn from the data's outlines. Where it is CT without any, plant simulated nodules in it."""
    settings = Settings(size=options.size, field_mm=options.field_mm)
    datasets, problem = [], DataError("This recipe needs outlined nodules, and these cases have none.")
    try:
        datasets = job.read("CT")
    except DataError as error:
        problem = error
    if not any(case.regions for dataset in datasets for case in dataset.cases):
        diagnosed = any("malignant" in dataset.classes for dataset in datasets)
        if diagnosed or not (scans := _ct_volumes(job)):
            raise problem
        job.say(
            f"{problem}\nPlanting simulated nodules instead: the model will tell margins apart, not cancer."
        )
        return SimulatedLesson(job, scans, settings, options.planted_sections)
    split = split_cases(datasets, job.seed)
    job.say(split.summary())
    job.claim_checkpoints(" ".join(f"{case.name} {case.label}" for case in split.fit))
    return LabelledLesson(job, split, settings)


def _ct_volumes(job: TrainingJob) -> list[Series]:
    try:
        found = [series for path in job.data for series in load(path)]
    except LoadError:
        return []
    return [series for series in found if series.kind is SeriesKind.VOLUME and is_measurable(series[0])]


def fit_segmenter(job: TrainingJob, options: Options, lesson: Lesson) -> Network:
    epochs = options.segmenter_epochs or lesson.segmenter_epochs
    schedule = Schedule(epochs, options.segmenter_rate, options.batch_size, options.policy)
    build = partial(eff_unet, lesson.settings, options.encoder)
    network = fit(job, "segmenter", build, lesson.sections(False), [dice_cross_entropy], schedule)
    if (held_out := lesson.sections(True)).count:
        images, (masks,) = _stacked(held_out)
        overlaps = []
        for logits, mask in zip(predict(network, images)[0][..., 0], masks[..., 0], strict=True):
            parts = [
                contour_to_mask(part.outline, mask.shape) for part in components(logits, lesson.settings)
            ]
            overlaps += [metrics.iou(np.any(parts, axis=0), mask)] if mask.any() else []
        job.say(f"Eff-UNet: IoU {metrics.estimate(np.mean, overlaps)} on {len(overlaps)} held-out sections")
    return network


def fit_tracer(job: TrainingJob, options: Options, close_ups: Samples) -> Network:
    if job.start_from and not Checkpoint(job.start_from, "tracer").finished:
        job = replace(job, start_from=None)  # a model that learnt from real outlines has none
    schedule = Schedule(options.tracer_epochs, _TRACER_RATE, _TRACER_BATCH)
    return fit(job, "tracer", close_up_unet, close_ups, [dice_cross_entropy], schedule)


def fit_classifier(job: TrainingJob, options: Options, lesson: Lesson, tracer: Network | None) -> Network:
    def weighted(target: Tensor, logits: Tensor) -> Tensor:
        return ops.mean((1 + (options.positive_weight - 1) * target) * cross_entropy(target, logits), -1)

    epochs = options.classifier_epochs or lesson.classifier_epochs
    rate = options.head_rate
    schedule = Schedule(
        epochs, rate, options.batch_size, options.policy, backbone_rate=_INCEPTION_RATE / rate
    )
    build = partial(cnn_f, options.branches)
    network = fit(job, "classifier", build, lesson.canvases(False, tracer), [weighted], schedule)
    if (held_out := lesson.canvases(True, tracer)).count:
        (canvases,), (truth,) = _stacked(held_out)
        logits = predict(network, [np.concatenate([views(canvas[..., 0]) for canvas in canvases])])[0]
        scores = (0.5 + 0.5 * np.tanh(logits / 2)).reshape(len(canvases), -1).mean(axis=1)
        counts = metrics.confusion(truth[:, 0], scores)
        job.say(
            f"CNN-F ({options.branches}): AUC {metrics.estimate(metrics.auc, truth[:, 0], scores)}, accuracy "
            f"{counts.accuracy:.3f}, sensitivity {counts.sensitivity:.3f} and specificity "
            f"{counts.specificity:.3f} at 0.5, on {len(scores)} held-out nodules"
        )
    return network


def _stacked(samples: Samples, most: int = 2000) -> tuple[Arrays, Arrays]:
    rng = np.random.default_rng(0)
    drawn = [samples.draw(int(index), rng) for index in rng.permutation(samples.count)[:most]]
    return (np.stack([inputs[0] for inputs, _ in drawn]),), (np.stack([targets[0] for _, targets in drawn]),)
