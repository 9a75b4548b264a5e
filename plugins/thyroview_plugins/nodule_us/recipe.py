"""Trains the finder and the reader from boxes, outlines and classes, whichever each case has."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from thyroview.training.data.case import DataError
from thyroview.training.data.splits import for_each
from thyroview.training.fit import Samples, Schedule, fit
from thyroview.training.job import TrainingJob
from thyroview.training.onnx_export import Precision, export_onnx
from thyroview_plugins.nodule_us import networks, samples
from thyroview_plugins.nodule_us.measures import finish
from thyroview_plugins.nodule_us.settings import FINDER, READER, Settings


@dataclass(frozen=True)
class Options:
    finder_width: int = 256  # both multiples of 32
    finder_height: int = 192
    finder_epochs: int = 30
    finder_rate: float = 2e-3
    reader_side: int = 140  # a multiple of 14
    reader_blocks: int = 12
    reader_epochs: int = 16
    reader_rate: float = 6e-5
    augmentation: float = 1.0
    simulated_share: float = 0.1  # simulated necks added, as a share of the real images
    traced_repeats: int = 3  # times an epoch, where traced outlines are few beside boxes
    batch_size: int = 32


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    split = job.split()
    positive = split.require_classes()[1]
    marked = [case for case in split.fit if case.regions]
    if not marked:
        raise DataError(
            "nodule-us learns from outlines or boxes, and these cases have none. Try the attention recipe."
        )
    scans = for_each(marked, partial(samples.scan_of, positive=positive), "cropping")
    if not all(nodule.traced for scan in scans for nodule in scan.nodules):
        scans += [scan for scan in scans if scan.nodules[0].traced] * (options.traced_repeats - 1)
    scans += [samples.simulated_scan(seed) for seed in range(int(len(marked) * options.simulated_share))]

    settings = Settings((options.finder_width, options.finder_height), options.reader_side)
    finder_samples = Samples(
        len(scans),
        lambda index, rng: samples.finder_sample(
            scans[index].either(rng), settings.finder_size, options.augmentation, rng
        ),
    )
    reader_samples = Samples(
        len(scans),
        lambda index, rng: samples.reader_sample(
            scans[index].either(rng), settings.reader_side, options.augmentation, rng
        ),
    )
    finder = fit(
        job,
        FINDER,
        partial(networks.build_finder, settings.finder_size),
        finder_samples,
        [networks.finder_loss],
        Schedule(options.finder_epochs, options.finder_rate, options.batch_size, weight_decay=0.05),
    )
    head_rate = 1e-3
    reader = fit(
        job,
        READER,
        partial(networks.build_reader, options.reader_side, options.reader_blocks),
        reader_samples,
        [networks.outline_loss, networks.answer_loss, networks.answer_loss],
        Schedule(
            options.reader_epochs,
            head_rate,
            options.batch_size,
            backbone_rate=options.reader_rate / head_rate,
        ),
    )
    if job.fit_only:
        return
    export_onnx(finder, job.out / f"{FINDER}.onnx", _examples(finder_samples), Precision.INT8)
    export_onnx(
        networks.with_explanation(reader),
        job.out / f"{READER}.onnx",
        _examples(reader_samples),
        Precision.INT8_MATMUL,
    )
    finish(job, split, settings)


def _examples(source: Samples) -> list[NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    return [np.stack([source.draw(index, rng)[0][0] for index in rng.permutation(source.count)[:64]])]
