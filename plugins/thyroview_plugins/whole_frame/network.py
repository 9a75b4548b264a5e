"""A pretrained backbone under global average pooling and a linear layer, and its losses."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
from keras import layers, ops

from thyroview.training.fit import Network
from thyroview.training.networks.backbones import BackboneName, backbone
from thyroview.training.networks.losses import cross_entropy
from thyroview.training.networks.pretrained import BATCH_NORM_MOMENTUM, Tensor

Loss = Callable[[Tensor, Tensor], Tensor]
LAST_MAP = "last_map"
CELL_CLASSES = 3  # no nodule, a negative one, a positive one


@dataclass(frozen=True)
class Design:
    backbone: BackboneName
    size: int
    added_units: int = 0
    """A dense layer with ReLU on every cell of the backbone's last map."""
    batch_norm: bool = False
    dropout: float = 0.0

    def build(self, pretrained: bool, frozen: float = 0.0) -> Network:
        """Return the network to train. It gives the logit, and the cell classes that `guidance_loss` reads.

        `frozen` is the share of the backbone's layers, from the input on, that training leaves as they are.
        """
        image = keras.Input((self.size, self.size, 1))
        cells = backbone(self.backbone, image, pretrained)[-1]
        if self.added_units:
            cells = layers.Conv2D(self.added_units, 1, activation="relu")(cells)
        cells = layers.Identity(name=LAST_MAP)(cells)
        x = layers.GlobalAveragePooling2D(name="features")(cells)
        if self.batch_norm:
            x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="head_norm", dtype="float32")(x)
        x = layers.Dropout(self.dropout)(x)
        logit = layers.Dense(1, kernel_initializer="zeros", name="logit", dtype="float32")(x)
        guide = layers.Conv2D(CELL_CLASSES, 1, kernel_initializer="zeros", dtype="float32")(cells)
        network = keras.Model(image, [logit, guide])
        borrowed = [layer for layer in network.layers if layer.name.startswith("backbone_")]
        for layer in borrowed[: round(frozen * len(borrowed))]:
            layer.trainable = False
        return network

    def for_export(self, network: Network) -> Network:
        """Return the trained network with the outputs of `grad_cam.Answer`: logit, evidence, features."""
        weights, bias = network.get_layer("logit").get_weights()
        if self.batch_norm:
            norm = network.get_layer("head_norm")
            gamma, beta, mean, variance = norm.get_weights()
            gain = gamma / np.sqrt(variance + norm.epsilon)
            weights, bias = weights * gain[:, None], bias + (beta - mean * gain) @ weights
        features = network.get_layer("features").output
        linear, per_cell = layers.Dense(1), layers.Conv2D(1, 1, use_bias=False)
        outputs = [linear(features), per_cell(network.get_layer(LAST_MAP).output), features]
        linear.set_weights([weights, bias])
        per_cell.set_weights([weights[None, None]])
        return keras.Model(network.input, outputs)


def weighted_cross_entropy(negative_weight: float, positive_weight: float) -> Loss:
    def loss(target: Tensor, logit: Tensor) -> Tensor:
        weight = ops.where(target > 0.5, float(positive_weight), float(negative_weight))
        return ops.mean(weight * cross_entropy(target, logit), -1)

    return loss


def focal_loss(alpha: float, gamma: float) -> Loss:
    """Lin et al.'s loss: `alpha` weighs the positive class, and `gamma` quiets the easy cases."""

    def loss(target: Tensor, logit: Tensor) -> Tensor:
        toward_truth = ops.where(target > 0.5, logit, -logit)
        weight = ops.where(target > 0.5, alpha, 1 - alpha) * ops.exp(gamma * ops.log_sigmoid(-toward_truth))
        return ops.mean(-weight * ops.log_sigmoid(toward_truth), -1)

    return loss


def guidance_loss(weight: float) -> Loss:
    """Teach each cell of the last map whether it shows a nodule, and of which class.

    The target is a square map of the cell classes, all zeros for a case without an outline or a box. The
    nodule counts as much as everything around it, however small it is.
    """

    def loss(target: Tensor, logits: Tensor) -> Tensor:
        shares = ops.image.resize(target, logits.shape[1:3], antialias=True)
        misfit = -shares * ops.log_softmax(logits)

        def mean_over(classes: slice) -> Tensor:
            return ops.sum(misfit[..., classes], (1, 2, 3)) / (
                ops.sum(shares[..., classes], (1, 2, 3)) + 1e-3
            )

        return weight * (mean_over(slice(0, 1)) + mean_over(slice(1, None)))

    return loss
