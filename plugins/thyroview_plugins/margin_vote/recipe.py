"""Trains the patch classifier on a fresh sample of each outline's patches in every epoch, and fits alpha."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.card import write_card
from thyroview.analysis.model import Model
from thyroview.geometry import Points, as_points, bounding_box, resample
from thyroview.training import augment
from thyroview.training.calipers import with_calipers
from thyroview.training.data.case import Case, DataError, Region
from thyroview.training.data.splits import Split
from thyroview.training.evaluation import metrics
from thyroview.training.finish import draft_card, finish_classifier
from thyroview.training.fit import Sample, Samples, fit, predict
from thyroview.training.job import TrainingJob
from thyroview_plugins.margin_vote.network import build_for_training, for_export
from thyroview_plugins.margin_vote.outlines import outline_boxes
from thyroview_plugins.margin_vote.patches import (
    PATCH,
    TRAINING_ALPHA,
    Grey,
    at_patch_scale,
    cut_patches,
    nearest,
    normalise,
)
from thyroview_plugins.margin_vote.plugin import NETWORK, PAPER_ALPHAS, Settings, shares_by_alpha
from thyroview_plugins.paper_options import PaperOptions
from thyroview_plugins.whole_frame.network import weighted_cross_entropy

EPOCHS = 380
_TUNING_PATCHES = 64


@dataclass(frozen=True)
class Options(PaperOptions):
    batch_size: Annotated[int, Field(ge=2)] = 400
    """In patches."""
    patches: Annotated[int, Field(ge=1, le=256)] = 16
    """From each nodule in each epoch."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    span: Annotated[int, Field(ge=PATCH // 2, le=PATCH * 8)] = PATCH
    boxes: Literal["nodule-us", "ellipse"] = "nodule-us"
    """What stands in for an outline where the data gives only a box."""


@dataclass(frozen=True, eq=False)
class Nodule:
    """The surroundings of an outline at the patches' scale, and evenly spaced points of the outline on them."""

    image: Grey
    outline: Points

    @classmethod
    def of(cls, case: Case, region: Region, span: int) -> "Nodule":
        image, outline = at_patch_scale(case.load(), resample(region.outline, 4 * _TUNING_PATCHES), span)
        rows, columns = bounding_box(outline).grown(PATCH, PATCH).slices
        if not image[rows, columns].size:
            raise DataError(f"The outline of {case.name} lies outside its image.")
        return cls(image[rows, columns].copy(), as_points(outline - (columns.start, rows.start)))

    def even_patches(self) -> Grey:
        return cut_patches(self.image, nearest(resample(self.outline, _TUNING_PATCHES)))

    def random_patches(self, count: int, strength: float, rng: np.random.Generator) -> Grey:
        """Return patches from all round the outline, each a little off it, as another hand would draw it."""
        size = self.image.shape[::-1]
        pose = augment.random_pose(rng, (size[0], size[1]), 12 * strength, 0.2 * strength, 0)[:2]
        image = np.asarray(
            cv2.warpAffine(self.image, pose, size, borderMode=cv2.BORDER_REFLECT_101), np.uint8
        )
        outline = self.outline @ pose[:, :2].T + pose[:, 2]
        if rng.random() < 0.25 * strength:
            image = with_calipers(image, outline, rng, 5)
        if strength:
            image = augment.other_scanner(image, rng, strength)
        stops = ((np.arange(count) + rng.random(count)) * len(outline) / count).astype(int)
        return cut_patches(image, nearest(outline[stops] + rng.normal(0, 1.5, (count, 2))))


def train(job: TrainingJob) -> None:
    options = job.options(Options)
    split = _outlined(job.split())
    notes = [options.departures(job, EPOCHS)]
    if any(not region.traced for case in split.fit for region in case.regions):
        if options.boxes == "nodule-us":
            split = outline_boxes(job, split)
            notes.append(
                "Where the data gave boxes, the outlines were model-labelled by nodule-us inside them."
            )
        else:
            notes.append("Where the data gave boxes, the ellipse in each stood in for its outline.")

    marks, targets = _marks(split, split.fit)
    nodule = cache(lambda index: Nodule.of(*marks[index], options.span))

    def draw(index: int, rng: np.random.Generator) -> Sample:
        patches = nodule(index).random_patches(options.patches, options.augment, rng)
        return (normalise(patches),), (np.full(options.patches, float(targets[index])),)

    # The paper balances its training patches; without that, the commoner class would win every vote.
    loss = weighted_cross_entropy(0.5 / float(np.mean(~targets)), 0.5 / float(np.mean(targets)))
    schedule = replace(options.schedule(EPOCHS), batch_size=max(options.batch_size // options.patches, 1))
    trained = fit(
        job,
        NETWORK,
        lambda pretrained: build_for_training(options.patches, options.dropout),
        Samples(len(marks), draw),
        [loss],
        schedule,
    )
    network = for_export(trained)
    tune_marks, truth = _marks(split, split.tune)
    held_out = [Nodule.of(*mark, options.span).even_patches() for mark in tune_marks]
    if job.fit_only:
        shares = [
            np.mean(predict(network, [normalise(patches)], _TUNING_PATCHES)[0] > 0) for patches in held_out
        ]
        job.say(f"AUC on held-out training nodules: {metrics.auc(truth, shares):.4f}")
        return

    from thyroview.training.onnx_export import Precision, export_onnx  # fitting alone needs no ONNX

    export_onnx(network, job.out / f"{NETWORK}.onnx", [normalise(nodule(0).even_patches())], Precision.FLOAT)
    negative, positive = split.classes
    card = write_card(
        job.out, draft_card(job, split, f"Margin vote: {negative} or {positive}"[:200], notes=notes)
    )
    alphas = (TRAINING_ALPHA, *PAPER_ALPHAS)
    model = Model(card, job.out)
    shares_at = np.array([shares_by_alpha(model, patches, alphas) for patches in held_out])
    settings = Settings(span=options.span, alpha=alphas[best_column(truth, shares_at)])
    job.say(f"Alpha: {settings.alpha:g}")
    card = card.changed(settings=settings.model_dump(mode="json"))
    finish_classifier(job, split, card, with_outline=True)


def best_column(truth: NDArray[np.bool_], shares: NDArray[np.float64]) -> int:
    """Return the column of vote shares nearest the truth, both classes counting alike; the first if in doubt.

    The squared error ranks the columns more steadily than the majority's accuracy does on few nodules.
    """
    if len(set(truth)) < 2:
        return 0
    return int(np.argmin(np.mean(shares[~truth] ** 2, axis=0) + np.mean((1 - shares[truth]) ** 2, axis=0)))


def _outlined(split: Split) -> Split:
    """Return the split's cases that have a label and an outline or a box."""
    split.require_classes()
    fit_, tune, test = (
        tuple(case for case in part if case.label and case.regions)
        for part in (split.fit, split.tune, split.test)
    )
    if len(set(_marks(split, fit_)[1])) < 2:
        raise DataError(
            "The margin vote learns from outlines or boxes, and needs some of each class. "
            "Use LabelMe files, masks, or cases outlined in ThyroView."
        )
    return replace(split, fit=fit_, tune=tune, test=test)


def _marks(split: Split, cases: Sequence[Case]) -> tuple[list[tuple[Case, Region]], NDArray[np.bool_]]:
    marks = [(case, region) for case in cases for region in case.regions if case.label_of(region)]
    return marks, np.array([split.target(case.label_of(region)) for case, region in marks], bool)
