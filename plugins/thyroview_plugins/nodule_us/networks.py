"""The two networks and their losses.

The finder is a U-Net over the whole scan area, with a nodule map and a malignancy map. The reader is a vision
transformer over one crop: it outlines the nodule in the box, says whether there is one, and scores it.
"""

import keras
from keras import layers, ops

from thyroview.training.fit import Network
from thyroview.training.networks.backbones import backbone
from thyroview.training.networks.dinov2 import PATCH
from thyroview.training.networks.losses import cross_entropy
from thyroview.training.networks.pretrained import Tensor
from thyroview.training.networks.unet import conv_unit, unet_decoder
from thyroview_plugins.nodule_us.settings import READER_STRIDE

_SMOOTHING = 0.04
_DETAIL = 8
_MAP_AXES = (1, 2)


def build_finder(size: tuple[int, int], pretrained: bool) -> Network:
    """Grey picture to (nodule logit, malignancy logit) maps at a quarter of its size."""
    image = keras.Input((size[1], size[0], 1))
    *fine, coarse = backbone("resnet18", image, pretrained)
    stages = [*fine, conv_unit(layers.SpatialDropout2D(0.1)(coarse), 128, 1)]
    return keras.Model(image, layers.Conv2D(2, 1)(unet_decoder(stages, (96, 48, 32), convolutions=1)))


def build_reader(side: int, blocks: int, pretrained: bool) -> Network:
    """Crop and box to the outline's logit map, the malignancy logit and the logit that there is a nodule."""
    stacked = keras.Input((side, side, 2))
    scaled = layers.Rescaling(1 / 128, -0.5)(stacked)
    prompt = layers.AveragePooling2D(PATCH)(scaled[..., 1:])
    tokens = backbone(
        "dinov2_small", stacked[..., :1], pretrained, prompt=prompt, blocks=blocks, drop_path=0.15
    )
    features = layers.GlobalAveragePooling2D(name="features")(layers.Identity(name="tokens")(tokens[-1]))

    # Each patch draws its own small piece of the outline; the picture's edges then sharpen it.
    cells, grid = PATCH // READER_STRIDE, side // PATCH
    x = layers.Reshape((grid, grid, cells, cells, _DETAIL))(layers.Dense(cells * cells * _DETAIL)(tokens[-1]))
    x = layers.Reshape((grid * cells, grid * cells, _DETAIL))(layers.Permute((1, 3, 2, 4, 5))(x))
    edges = layers.Conv2D(_DETAIL, 4, READER_STRIDE, padding="same", activation="relu")(scaled)
    x = conv_unit(conv_unit(layers.Concatenate()([x, edges]), 16), 16)

    small = keras.initializers.RandomNormal(0, 0.01)
    score = layers.Dense(1, kernel_initializer=small, name="score")(layers.Dropout(0.1)(features))
    presence = layers.Dense(1, kernel_initializer=small)(features)
    return keras.Model(stacked, [layers.Conv2D(1, 3, padding="same")(x), score, presence])


def with_explanation(reader: Network) -> Network:
    """Add two outputs: each patch's term of the score, which is Grad-CAM before its ReLU, and the pooled features."""
    evidence = layers.Dense(1, use_bias=False)
    per_patch = evidence(reader.get_layer("tokens").output)
    evidence.set_weights(reader.get_layer("score").get_weights()[:1])
    return keras.Model(reader.input, [*reader.outputs, per_patch, reader.get_layer("features").output])


def outline_loss(target: Tensor, logits: Tensor) -> Tensor:
    """Weighted Dice and cross-entropy, and a pull on the outline to span the same rows and columns as the truth.

    `target` holds the truth and each pixel's weight, both 0 to 255. Where only a box is known, the pixels near
    its ellipse weigh little: the box fixes the extent, and traced outlines teach where the border runs.
    """
    truth, weight, logits = target[..., 0] / 255, target[..., 1] / 255, logits[..., 0]
    found = ops.sigmoid(logits)
    overlap = 2 * ops.sum(weight * found * truth, _MAP_AXES) + 1
    loss = 1 - overlap / (ops.sum(weight * (found + truth), _MAP_AXES) + 1)
    loss += 2 * ops.mean(weight * cross_entropy(truth, logits), _MAP_AXES)
    for axis in _MAP_AXES:
        loss += 0.5 * ops.mean(cross_entropy(ops.max(truth, axis), ops.max(logits, axis)), 1)
    return loss


def answer_loss(target: Tensor, logits: Tensor) -> Tensor:
    """Smoothed cross-entropy; `target` holds the class and its weight, which is zero where the class is unknown."""
    return target[:, 1] * cross_entropy(target[:, 0] * (1 - 2 * _SMOOTHING) + _SMOOTHING, logits[:, 0])


def finder_loss(target: Tensor, logits: Tensor) -> Tensor:
    """`target` adds two maps to the outline's: the nodule whose class is known, and that class."""
    under = target[..., 2] / 255
    area = ops.sum(under, _MAP_AXES)
    pooled = ops.sum(under * logits[..., 1], _MAP_AXES) / (area + 1e-3)
    answer = ops.stack([ops.max(target[..., 3], _MAP_AXES) / 255, ops.minimum(area, 1)], axis=1)
    return outline_loss(target, logits) + answer_loss(answer, pooled[:, None])
