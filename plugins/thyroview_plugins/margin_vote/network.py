"""The patch classifier: AlexNet's order of five convolutions and two poolings, slim enough for a live vote."""

import keras
from keras import layers, ops

from thyroview.training.fit import Network
from thyroview.training.networks.pretrained import BATCH_NORM_MOMENTUM, Tensor
from thyroview_plugins.margin_vote.patches import PATCH

_PATCH_NETWORK = "patch_network"


def build_for_training(patches_per_nodule: int, dropout: float) -> Network:
    """Return a network that takes several patches of each nodule, and gives each its own logit."""
    stacks = keras.Input((patches_per_nodule, PATCH, PATCH, 1))
    logits, _ = _patch_network(dropout)(ops.reshape(stacks, (-1, PATCH, PATCH, 1)))
    return keras.Model(stacks, ops.reshape(logits, (-1, patches_per_nodule)))


def for_export(network: Network) -> Network:
    """Return the part that takes N x 50 x 50 x 1 patches, and gives their logits and features."""
    return network.get_layer(_PATCH_NETWORK)


def _patch_network(dropout: float) -> Network:
    patch = keras.Input((PATCH, PATCH, 1))
    x = layers.MaxPooling2D(3, 2)(_convolve(patch, 24, 6, "valid", stride=2))
    x = layers.MaxPooling2D(3, 2)(_convolve(x, 48, 3, "same"))
    x = _convolve(_convolve(_convolve(x, 64, 3, "same"), 64, 3, "same"), 96, 3, "valid")
    features = layers.Dense(128, "relu")(layers.Flatten()(x))
    logit = layers.Dense(1, dtype="float32")(layers.Dropout(dropout)(features))
    return keras.Model(patch, [logit, features], name=_PATCH_NETWORK)


def _convolve(x: Tensor, filters: int, kernel: int, padding: str, stride: int = 1) -> Tensor:
    x = layers.Conv2D(filters, kernel, stride, padding, use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM)(x))
