"""Train the network that finds burned-in text."""

from pathlib import Path

import cv2
import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from thyroview.imaging.frame import Frame
from thyroview.imaging.loading import load
from thyroview.imaging.scan_area import scan_panels
from thyroview.imaging.typed_text import STRIDE
from thyroview.imaging.window import CT_PRESETS
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.training.data.splits import for_each
from thyroview.training.fit import Network, Sample, Samples, Schedule, fit
from thyroview.training.job import TrainingJob
from thyroview.training.networks.pretrained import Tensor
from thyroview.training.text_finder.painting import SIDE, paint_sample

_SAMPLES_AN_EPOCH = 32_000
_MISS_COST = 1.5


def build(_pretrained: bool) -> Network:
    """RGB in 0..255, with sides that are multiples of 8, to one logit for each cell of `STRIDE` pixels."""

    def block(x: Tensor, width: int, size: int = 3, stride: int = 1, dilation: int = 1) -> Tensor:
        padded = layers.ZeroPadding2D(dilation * (size - 1) // 2)(x)
        convolved = layers.Conv2D(width, size, stride, dilation_rate=dilation, use_bias=False)(padded)
        return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(convolved))

    picture = keras.Input((None, None, 3))
    fine = block(block(layers.Rescaling(1 / 128)(picture), 16, 4, 2), 16)
    fine = block(block(fine, 32, 4, 2), 32)
    wide = block(fine, 48, 4, 2)
    for dilation in (1, 2, 3):
        wide = wide + block(wide, 48, dilation=dilation)
    merged = block(fine + layers.UpSampling2D(interpolation="bilinear")(block(wide, 32, 1)), 16)
    prior = keras.initializers.Constant(-2)
    return keras.Model(picture, layers.Conv2D(1, 1, bias_initializer=prior, dtype="float32")(merged))


def _loss(target: Tensor, logits: Tensor) -> Tensor:
    weights = 1 + (_MISS_COST - 1) * target
    return ops.mean(weights * ops.binary_crossentropy(target, logits, from_logits=True), (1, 2, 3))


def _middle(frame: Frame) -> NDArray[np.uint8]:
    """Leave out the sides and the foot of the image, where scanners print text of their own."""
    panel = scan_panels(frame)[0]
    inner = panel.grown(-0.15 * panel.width, 0)._replace(y1=panel.y1 - 0.22 * panel.height)
    return frame.grey[inner.slices].copy()


def _backgrounds(job: TrainingJob, ct: Path) -> list[NDArray[np.uint8]]:
    cases = [case for dataset in job.read() for case in dataset.cases if not case.held_back]
    tissue = for_each(cases, lambda case: _middle(case.load()), "tissue")
    slices = [
        frame.display(window)
        for series in load(ct)
        for frame in series
        for window in (None, *CT_PRESETS.values())
    ]
    simulated = [simulate_frame(seed).pixels for seed in range(len(tissue) // 40)]
    return [picture for picture in (*tissue, *slices * 4, *simulated) if min(picture.shape) >= SIDE // 2]


def train(job: TrainingJob, ct: Path, lettering: Path) -> None:
    """Fit on `job.data` and the CT slices in `ct`, and write text_finder.onnx."""
    with np.load(lettering) as stored:
        inks = list(stored.values())
    backgrounds = _backgrounds(job, ct)

    def draw(_: int, rng: np.random.Generator) -> Sample:
        picture, mask = paint_sample(rng, backgrounds[rng.integers(len(backgrounds))], inks)
        cells = cv2.resize(mask, (SIDE // STRIDE,) * 2, interpolation=cv2.INTER_AREA)
        return (picture,), (cells[..., None] / np.float32(255),)

    job.claim_checkpoints()
    samples = Samples(job.limit or _SAMPLES_AN_EPOCH, draw)
    network = fit(job, "text_finder", build, samples, [_loss], Schedule(7, 6e-3, 32))
    if not job.fit_only:
        from thyroview.training.onnx_export import Precision, export_onnx

        examples = np.stack([draw(0, np.random.default_rng(seed))[0][0] for seed in range(4)])
        export_onnx(network, job.out / "text_finder.onnx", [examples], Precision.FLOAT)
