"""The decoder half of a U-Net."""

from collections.abc import Sequence

from keras import layers

from thyroview.training.networks.pretrained import BATCH_NORM_MOMENTUM, Tensor


def conv_unit(x: Tensor, filters: int, kernel: int = 3) -> Tensor:
    """Convolution, batch norm and ReLU."""
    x = layers.Conv2D(filters, kernel, padding="same", use_bias=False, kernel_initializer="he_normal")(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM)(x))


def unet_decoder(stages: Sequence[Tensor], widths: Sequence[int], convolutions: int = 2) -> Tensor:
    """Double the last stage's resolution once per width, joining the encoder's stage of that size where one is left."""
    *skips, x = stages
    for width in widths:
        x = layers.UpSampling2D(2, interpolation="bilinear")(x)
        if skips:
            x = layers.Concatenate()([x, skips.pop()])
        for _ in range(convolutions):
            x = conv_unit(x, width)
    return x
