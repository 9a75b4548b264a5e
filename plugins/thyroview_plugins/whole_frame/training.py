"""Fits and exports a whole-frame classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.geometry import Box, Points
from thyroview.imaging.frame import Frame
from thyroview.training import augment
from thyroview.training.calipers import with_calipers
from thyroview.training.data.case import Case
from thyroview.training.data.splits import Split, for_each
from thyroview.training.fit import Network, Sample, Samples, fit, predict
from thyroview.training.job import TrainingJob
from thyroview_plugins.paper_options import PaperOptions
from thyroview_plugins.whole_frame.network import CELL_CLASSES, Design, Loss, guidance_loss
from thyroview_plugins.whole_frame.scale import sigmoid
from thyroview_plugins.whole_frame.views import Grey, View, panels_with

EPOCHS = 30
_GUIDE_SIDE = 40
_CALIBRATION_IMAGES = 64
_OVERSIZE = 1.25  # turning a picture at its final size would blur it


@dataclass(frozen=True)
class WholeFrameOptions(PaperOptions):
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    guidance: Annotated[float, Field(ge=0)] = 0.0
    """The weight of a second loss, on where the data's outlines or boxes put the nodule."""
    frozen: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the pretrained layers that stay as they are, which makes training on a CPU quicker."""


@dataclass(frozen=True, eq=False)
class Example:
    """One tissue image of a case, with its nodules' outlines in 0..1 of the view and their targets."""

    view: View
    target: float
    nodules: tuple[tuple[Points, float], ...]


@dataclass(frozen=True)
class Trainer:
    """`crop(frame, panel)` gives the part of a tissue image that the plugin shows its networks."""

    job: TrainingJob
    split: Split
    options: WholeFrameOptions
    crop: Callable[[Frame, Box], Box] = lambda frame, panel: panel

    def examples(self, case: Case, size: int) -> list[Example]:
        """Cut a split screen in two, and keep the halves that show a nodule, where the data says which."""
        frame = case.load()
        examples = []
        for panel in panels_with(frame, [region.box for region in case.regions]):
            box = self.crop(frame, panel)
            nodules = tuple(
                (
                    (region.outline - box[:2] + 0.5) / (box.width + 1, box.height + 1),
                    self.split.target(label),
                )
                for region in case.regions
                if (label := case.label_of(region))
            )
            examples.append(Example(View.of(frame, box, size), self.split.target(case.label), nodules))
        return examples

    def held_out(self, cases: Sequence[Case]) -> tuple[NDArray[np.bool_], list[Grey]]:
        """Return the truth and the network's input for each tissue image of these cases."""
        lists = for_each(cases, lambda case: self.examples(case, self.options.size), "cropping")
        examples = [example for some in lists for example in some]
        return np.array([example.target for example in examples], bool), [e.view.image for e in examples]

    def samples(self) -> Samples:
        """Return the training samples. Each case is read when it is first drawn."""

        @cache
        def examples(index: int) -> list[Example]:
            return self.examples(self.split.fit[index], round(self.options.size * _OVERSIZE))

        def draw(index: int, rng: np.random.Generator) -> Sample:
            choices = examples(index)
            return _sample(choices[rng.integers(len(choices))], self.options, rng)

        return Samples(len(self.split.fit), draw)

    def fit(self, name: str, design: Design, loss: Loss, samples: Samples) -> Network:
        losses = [loss, guidance_loss(self.options.guidance)]
        build = partial(design.build, frozen=self.options.frozen)
        return fit(self.job, name, build, samples, losses, self.options.schedule(EPOCHS))

    def export(self, name: str, design: Design, network: Network) -> None:
        from thyroview.training.onnx_export import Precision, export_onnx  # fitting alone needs no ONNX

        spread = np.random.default_rng(0).permutation(len(self.split.fit))[:_CALIBRATION_IMAGES]
        _, images = self.held_out([self.split.fit[index] for index in spread])
        path = self.job.out / f"{name}.onnx"
        export_onnx(design.for_export(network), path, [np.stack(images)[..., None]], Precision.INT8)


def labelled(split: Split) -> Split:
    """Return the split without its unlabelled cases, or say why it cannot teach a classifier."""
    split.require_classes()
    fit_, tune, test = (tuple(c for c in part if c.label) for part in (split.fit, split.tune, split.test))
    return replace(split, fit=fit_, tune=tune, test=test)


def keras_scores(network: Network, images: Sequence[Grey]) -> NDArray[np.float64]:
    return sigmoid(predict(network, [np.stack(images)[..., None]])[0][:, 0]) if images else np.empty(0)


def _sample(example: Example, options: WholeFrameOptions, rng: np.random.Generator) -> Sample:
    size, strength = options.size, options.augment
    pose = augment.random_pose(rng, (size, size), zoom=0.05 + 0.2 * strength, shift=0.02 + 0.08 * strength)
    shrink = size / len(example.view.image)
    to_size = np.array([[shrink, 0, (shrink - 1) / 2], [0, shrink, (shrink - 1) / 2], [0, 0, 1]])
    image = np.asarray(cv2.warpAffine(example.view.image, (pose @ to_size)[:2], (size, size)), np.uint8)
    guide = np.zeros((_GUIDE_SIDE, _GUIDE_SIDE, CELL_CLASSES), np.uint8)
    guide[..., 0] = bool(example.nodules)
    for outline, target in example.nodules:
        points = (outline * size - 0.5) @ pose[:2, :2].T + pose[:2, 2]
        corners = np.round((points + 0.5) * _GUIDE_SIDE / size - 0.5).astype(np.int32)
        cv2.fillPoly(guide, [corners], (0, 1 - target, target))
        if rng.random() < 0.15 * strength:
            image = with_calipers(image, points, rng, size / 90)
    if strength:
        image = augment.other_scanner(image, rng, strength)
    return (image[..., None],), (np.array([example.target]), guide)


def quantiles(values: NDArray[np.float64]) -> tuple[float, ...]:
    """Return a distribution in the form that a card keeps for a violin plot."""
    return tuple(np.quantile(values, np.linspace(0, 1, 101)).round(5).tolist()) if len(values) else ()
