"""Grad-CAM without gradients.

Behind global average pooling and a linear layer, the gradient of the logit is the same at every cell of the
last feature map: the layer's weights. So the networks give the weighted sum of that map as a second output.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.model import Model
from thyroview_plugins.whole_frame.scale import sigmoid
from thyroview_plugins.whole_frame.views import Grey, Map


@dataclass(frozen=True, eq=False)
class Answer:
    """One network's outputs for one view."""

    score: float
    """0..1 toward the positive class."""
    evidence: Map
    """Each cell's pull toward the positive class (above zero) or the negative one (below)."""
    features: NDArray[np.float32]


def ask(model: Model, network: str, image: Grey) -> Answer:
    logit, evidence, features = model.network(network)(image[None, :, :, None].astype(np.float32))
    return Answer(sigmoid(logit).item(), evidence[0, :, :, 0], features[0])


def grad_cam(evidence: Map, positive: bool) -> Map:
    """Return what speaks for one class, with 1 at its peak; all zeros where nothing does."""
    return to_peak(np.maximum(evidence if positive else -evidence, 0))


def to_peak(values: Map) -> Map:
    peak = values.max()
    return np.asarray(values / peak, np.float32) if peak > 0 else values
