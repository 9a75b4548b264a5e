"""Trains the shared input check: thyroid scans against simulated strangers and any pictures that are no ultrasound."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import keras
import numpy as np
from keras import layers

from thyroview.analysis.card import LabelKind, write_card
from thyroview.analysis.model import load_model
from thyroview.imaging.loading import load
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.training.augment import other_scanner, posed, random_pose
from thyroview.training.data.splits import Split, for_each
from thyroview.training.evaluation.metrics import estimate
from thyroview.training.finish import card_score, draft_card
from thyroview.training.fit import Network, Sample, Samples, Schedule, fit
from thyroview.training.job import TrainingJob
from thyroview.training.networks.backbones import backbone
from thyroview.training.onnx_export import Precision, export_onnx
from thyroview_plugins.screening import strangers
from thyroview_plugins.screening.check import (
    NETWORK,
    SIZE,
    Content,
    Settings,
    content_chances,
    scan_area,
    thumbnail,
)
from thyroview_plugins.screening.strangers import Grey

_KEPT_SIZE = (strangers.WIDTH, strangers.HEIGHT)
_MOST_DECLINED = 0.005
_HIGHEST_CUT = 0.8  # label smoothing keeps a thyroid's chance near 0.95


@dataclass(frozen=True)
class Options:
    not_ultrasound: Path | None = None  # a folder of photographs, CT slices and the like


@dataclass(frozen=True)
class _Source:
    content: Content
    share: float
    pictures: Sequence[Grey]
    smallest_crop: float


def build(pretrained: bool) -> Network:
    image = keras.Input((SIZE[1], SIZE[0], 1))
    features = layers.GlobalAveragePooling2D()(backbone("resnet18", image, pretrained)[-2])
    return keras.Model(image, layers.Dense(len(Content))(features))


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    split = job.split()
    sources = _sources(split, options, np.random.default_rng(job.seed))
    shares = np.array([source.share for source in sources])

    def draw(_: int, rng: np.random.Generator) -> Sample:
        source = sources[rng.choice(len(sources), p=shares / shares.sum())]
        image = other_scanner(thumbnail(_framed(source, rng)), rng, 1.3)
        return (image[..., None],), (np.eye(len(Content), dtype=np.float32)[source.content],)

    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.05)
    network = fit(job, NETWORK, build, Samples(2 * len(split.fit), draw), [loss], Schedule(10, 1e-3, 64))
    if job.fit_only:
        return
    rng = np.random.default_rng(job.seed)
    export_onnx(
        network,
        job.out / f"{NETWORK}.onnx",
        [np.stack([draw(0, rng)[0][0] for _ in range(96)])],
        Precision.INT8,
    )
    _finish(job, split)


def _sources(split: Split, options: Options, rng: np.random.Generator) -> list[_Source]:
    def kept(grey: Grey) -> Grey:
        return np.asarray(cv2.resize(grey, _KEPT_SIZE, interpolation=cv2.INTER_AREA), np.uint8)

    def made(make: Callable[[np.random.Generator], Grey], share: float) -> list[Grey]:
        return [make(rng) for _ in range(max(int(len(split.fit) * share), 4))]

    by_dataset: dict[str, list[Grey]] = {}
    for case, scan in zip(
        split.fit, for_each(split.fit, lambda case: kept(scan_area(case.load())), "cropping"), strict=True
    ):
        by_dataset.setdefault(split.sources[case].name, []).append(scan)
    scans = [scan for group in by_dataset.values() for scan in group]
    weights = np.sqrt([len(group) for group in by_dataset.values()])  # a small hospital's scanner counts too

    def any_scan(rng: np.random.Generator) -> Grey:
        return scans[rng.integers(len(scans))]

    sources = [
        *(
            _Source(Content.THYROID, 0.44 * w / weights.sum(), g, 0.55)
            for w, g in zip(weights, by_dataset.values(), strict=True)
        ),
        _Source(
            Content.THYROID,
            0.05,
            made(lambda r: kept(simulate_frame(int(r.integers(2**31))).pixels), 0.05),
            0.7,
        ),
        _Source(Content.OTHER_ULTRASOUND, 0.14, made(strangers.deep_organ, 0.5), 0.8),
        _Source(Content.OTHER_ULTRASOUND, 0.07, made(lambda r: strangers.fanned(any_scan(r), r), 0.3), 0.95),
        _Source(
            Content.OTHER_ULTRASOUND,
            0.04,
            made(lambda r: kept(np.rot90(any_scan(r), int(r.integers(1, 4)))), 0.3),
            0.8,
        ),
        _Source(Content.OTHER_ULTRASOUND, 0.03, made(strangers.trace, 0.1), 0.7),
        _Source(Content.NO_TISSUE, 0.08, made(strangers.probe_in_air, 0.2), 0.7),
        _Source(Content.NOT_ULTRASOUND, 0.05, made(strangers.no_kind, 0.3), 0.6),
    ]
    if options.not_ultrasound:
        others = [kept(frame.grey) for series in load(options.not_ultrasound) for frame in series]
        sources.append(_Source(Content.NOT_ULTRASOUND, 0.12, others, 0.3))
    return sources


def _framed(source: _Source, rng: np.random.Generator) -> Grey:
    """Crop, tilt, pair or border a picture in the same ways whatever its class, so that none of these tells it."""
    panels = []
    for _ in range(2 if rng.random() < 0.12 else 1):
        picture = source.pictures[int(rng.integers(len(source.pictures)))]
        width, height = (
            np.array(_KEPT_SIZE) * rng.uniform(source.smallest_crop, 1.15, 2).clip(max=1)
        ).astype(int)
        left, top = rng.integers(_KEPT_SIZE[0] - width + 1), int((_KEPT_SIZE[1] - height) * rng.random() ** 3)
        panels.append(cv2.resize(picture[top : top + height, left : left + width], _KEPT_SIZE))
    image = np.asarray(np.hstack(panels), np.uint8)
    if rng.random() < 0.15:
        image = np.pad(image, (rng.integers(0, 30, 2), rng.integers(0, 50, 2)))
    return posed(image, random_pose(rng, (image.shape[1], image.shape[0]), 3, 0.02, 0.01))


def _finish(job: TrainingJob, split: Split) -> None:
    card = draft_card(
        job,
        split,
        "Input check",
        classes=("other", "thyroid ultrasound"),
        label_kind=LabelKind.NONE,
        fingerprints=(),
        notes=("It has seen no real ultrasound of another organ: those were simulated.",),
    )
    write_card(job.out, card)
    model = load_model(job.out)
    tune, test = (
        np.array([content_chances(model, case.load())[Content.THYROID] for case in cases])
        for cases in (split.tune, split.test)
    )
    cut = min(float(np.quantile(tune, _MOST_DECLINED)), _HIGHEST_CUT)
    declined = estimate(np.mean, test < cut)
    job.say(f"Thyroid frames declined: {declined} at {cut:.3f}")
    scores = card_score("Thyroid frames declined", declined, "held-out images", len(test))
    write_card(job.out, card.changed(settings=asdict(Settings(cut)), scores=scores))
