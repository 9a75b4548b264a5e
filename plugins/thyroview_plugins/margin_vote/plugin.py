"""Lets a patch on every pixel of an outline vote, and takes the majority."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.manifest import Part
from thyroview.analysis.model import Model
from thyroview.analysis.panels import Curve, Marker, OutlinePanel, PlotPanel, TablePanel, Tone
from thyroview.analysis.request import Progress, Request
from thyroview.analysis.result import Result, Value
from thyroview.geometry import as_points, bounding_box
from thyroview_plugins.margin_vote.patches import (
    PATCH,
    TRAINING_ALPHA,
    Grey,
    Pixels,
    at_patch_scale,
    cut_patches,
    nearest,
    normalise,
    outline_pixels,
)
from thyroview_plugins.screening import decline_reason

NETWORK = "patch"
PAPER_ALPHAS = tuple(round(0.3 * step, 1) for step in range(-5, 6))
SWEEP_PATCHES = 32
FEWEST_VOTES = 30
"""A shorter outline's patches are nearly one and the same, so their agreement means nothing."""
_BATCH = 128


class Settings(Part):
    """What a margin-vote model's card holds."""

    span: int = Field(default=PATCH, ge=PATCH // 2, le=PATCH * 8)
    """How many of the frame's columns a patch covers."""
    alpha: float = Field(default=TRAINING_ALPHA, ge=-1.5, le=1.5)


def analyze(request: Request, model: Model) -> Result:
    frame, contour = request.frame, request.contour
    assert contour is not None  # the manifest needs one
    if reason := decline_reason(frame, model, bounding_box(contour)):
        return Result(declined=reason)
    pixels = as_points(outline_pixels(contour, frame.grey.shape))
    if not len(pixels):
        return Result(declined="No part of the outline's line lies on the image.")
    settings = model.settings(Settings)
    alpha = float(request.options.get("alpha", settings.alpha))
    image, points = at_patch_scale(frame, pixels, settings.span)
    centres = nearest(points)
    votes, features = _vote(model, image, centres, alpha, request.progress)
    count, total = int(votes.sum()), len(votes)
    negative, positive = model.card.classes
    tally = (
        (positive, str(count), f"{count / total:.0%}"),
        (negative, str(total - count), f"{1 - count / total:.0%}"),
    )
    finding = model.finding(
        count / total,
        unstable=total < FEWEST_VOTES,
        contour=contour,
        seen=image[bounding_box(centres).grown(PATCH // 2, PATCH // 2).slices].copy(),
        features=features,
        panels=(
            OutlinePanel("Votes along the outline", pixels, votes.astype(np.float32), settings.span),
            TablePanel(
                "Tally", ("Class", "Votes", "Share"), tally, "One vote for each pixel of the outline."
            ),
            _alpha_plot(model, cut_patches(image, evenly(centres, SWEEP_PATCHES)), alpha, count / total),
        ),
        values=(Value("Votes", f"{count} of {total} for {positive}"), Value("Alpha", alpha)),
    )
    note = "The outline is too short for its patches to differ." if total < FEWEST_VOTES else ""
    return Result([finding], note=note)


def evenly(centres: Pixels, count: int) -> Pixels:
    """Return at most `count` of the centres, evenly spaced."""
    count = min(count, len(centres))
    return centres[np.arange(count) * len(centres) // count]


def shares_by_alpha(model: Model, patches: Grey, alphas: Sequence[float]) -> list[float]:
    """Return the share of votes for the positive class at each alpha."""
    return [float(np.mean(model.network(NETWORK)(normalise(patches, alpha))[0] > 0)) for alpha in alphas]


def _vote(
    model: Model, image: Grey, centres: Pixels, alpha: float, progress: Progress
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Return each centre's vote, and the mean of their features. Centres that coincide are asked once."""
    distinct, which = np.unique(centres, axis=0, return_inverse=True)
    patches = cut_patches(image, distinct)
    batches = []
    for start in range(0, len(patches), _BATCH):
        progress(start, len(patches))
        batches.append(model.network(NETWORK)(normalise(patches[start : start + _BATCH], alpha)))
    logits, features = (np.concatenate(output)[which] for output in zip(*batches, strict=True))
    return logits[:, 0] > 0, features.mean(axis=0)


def _alpha_plot(model: Model, sample: Grey, alpha: float, share: float) -> PlotPanel:
    positive = model.card.classes[1]
    shares = shares_by_alpha(model, sample, PAPER_ALPHAS)
    return PlotPanel(
        "Votes against alpha",
        x_label="Alpha",
        y_label=f"Share of votes for {positive}",
        curves=(Curve(positive, PAPER_ALPHAS, shares, Tone.POSITIVE),),
        markers=(Marker("majority", y=0.5), Marker("all patches", x=alpha, y=share)),
        caption=f"The curve comes from {len(sample)} evenly spaced patches. "
        f"The model's accuracy was measured at alpha {model.settings(Settings).alpha:g}.",
    )
