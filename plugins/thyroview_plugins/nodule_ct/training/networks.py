"""Eff-UNet and CNN-F. Both take grey values from 0 to 255 and give logits."""

from typing import Literal

import keras
from keras import layers

from thyroview.training.fit import Network
from thyroview.training.networks.backbones import backbone
from thyroview.training.networks.pretrained import Tensor
from thyroview.training.networks.unet import conv_unit, unet_decoder
from thyroview_plugins.nodule_ct.close_up import SIDE
from thyroview_plugins.nodule_ct.components import CANVAS
from thyroview_plugins.nodule_ct.sections import Settings

Encoder = Literal["b4", "b0", "b0-short"]
Branches = Literal["fused", "shallow", "deep"]

_FEATURES = "features"
_RARE_LOGIT = -4.0  # nodules cover a few percent of a section


def eff_unet(settings: Settings, encoder: Encoder, pretrained: bool) -> Network:
    """Return the segmenter. The short encoder is B0 down to stride 16, with a quarter of its weights."""
    image = keras.Input((settings.size, settings.size, 3 if settings.neighbours else 1))
    stages = backbone("efficientnet_b4" if encoder == "b4" else "efficientnet_b0", image, pretrained)
    widths: tuple[int, ...] = (256, 128, 64, 32, 16)
    if encoder == "b0-short":
        stages, widths = stages[:-1], (80, 48, 32, 16)
    # The encoder starts at half resolution; a small nodule's outline needs the full one.
    detail = conv_unit(layers.Rescaling(1 / 32, -4)(image), 8)
    x = unet_decoder([detail, *stages], widths)
    head = layers.Conv2D(1, 1, bias_initializer=keras.initializers.Constant(_RARE_LOGIT), dtype="float32")
    return keras.Model(image, head(x))


def close_up_unet(pretrained: bool) -> Network:
    """Return the plain U-Net that outlines the nodule in the middle of a close-up. It has no pretrained part."""
    slices = keras.Input((SIDE, SIDE, 3))
    stages = [conv_unit(layers.Rescaling(1 / 32, -4)(slices), 16)]
    for width in (32, 64, 96):
        stages.append(conv_unit(conv_unit(layers.AveragePooling2D(2)(stages[-1]), width), width))
    x = unet_decoder(stages, (64, 32, 16), convolutions=1)
    return keras.Model(slices, layers.Conv2D(1, 1, dtype="float32")(x))


def cnn_f(branches: Branches, pretrained: bool) -> Network:
    """Return the fused network, or one of its branches with an output of its own."""
    canvas = keras.Input((CANVAS, CANVAS, 1))
    if branches == "fused":
        x = layers.Concatenate()([_shallow(canvas), _deep(canvas, pretrained)])
        x = layers.Dense(256, activation="relu")(x)
    else:
        x = _shallow(canvas) if branches == "shallow" else _deep(canvas, pretrained)
    return keras.Model(canvas, layers.Dense(1, dtype="float32")(layers.Identity(name=_FEATURES)(x)))


def with_features(classifier: Network) -> Network:
    """Add the vector under the score as a second output, from which a site can fit a new head."""
    return keras.Model(classifier.input, [classifier.output, classifier.get_layer(_FEATURES).output])


def _shallow(canvas: Tensor) -> Tensor:
    x = layers.Rescaling(1 / 255)(canvas)
    for filters, pool in ((8, 4), (32, 4), (64, 4)):
        x = layers.MaxPooling2D(pool)(conv_unit(x, filters))
    x = layers.Dense(256, activation="relu")(layers.Flatten()(layers.Dropout(0.2)(x)))
    return layers.Dense(128, activation="relu")(layers.Dropout(0.3)(x))


def _deep(canvas: Tensor, pretrained: bool) -> Tensor:
    x = layers.GlobalAveragePooling2D()(backbone("inception_v3", canvas, pretrained)[-1])
    return layers.Dense(128, activation="relu")(x)
