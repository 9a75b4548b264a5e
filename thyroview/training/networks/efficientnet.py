"""EfficientNet (Tan and Le, 2019), in timm's layout."""

import math

from keras import layers

from thyroview.training.networks.pretrained import LayerSource, Tensor

# expansion, channels, repeats, stride, kernel
_B0 = (
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 40, 2, 2, 5),
    (6, 80, 3, 2, 3),
    (6, 112, 3, 1, 5),
    (6, 192, 4, 2, 5),
    (6, 320, 1, 1, 3),
)


def efficientnet(source: LayerSource, x: Tensor, width: float, depth: float) -> list[Tensor]:
    """Return the feature maps at strides 2 to 32. The classifier's wide last convolution is left out."""
    x = _swish(source.batch_norm(source.conv(x, "conv_stem", _channels(32, width), (3, 3), 2), "bn1"))
    stages = []
    for stage, (expansion, channels, repeats, stride, kernel) in enumerate(_B0):
        if stride == 2:
            stages.append(x)
        for block in range(math.ceil(repeats * depth)):
            key = f"blocks.{stage}.{block}"
            x = _block(source, x, key, expansion, _channels(channels, width), 1 if block else stride, kernel)
    return [*stages, x]


def _channels(base: int, width: float) -> int:
    return int(base * width + 4) // 8 * 8


def _swish(x: Tensor) -> Tensor:
    return layers.Activation("silu")(x)


def _block(
    source: LayerSource, x: Tensor, key: str, expansion: int, filters: int, stride: int, kernel: int
) -> Tensor:
    norms = (f"{key}.bn{number}" for number in (1, 2, 3))
    y = x
    if expansion > 1:
        y = _swish(
            source.batch_norm(source.conv(y, f"{key}.conv_pw", x.shape[-1] * expansion, (1, 1)), next(norms))
        )
    y = _swish(
        source.batch_norm(source.conv(y, f"{key}.conv_dw", None, (kernel, kernel), stride), next(norms))
    )
    gate = layers.GlobalAveragePooling2D(keepdims=True)(y)
    gate = _swish(source.conv(gate, f"{key}.se.conv_reduce", x.shape[-1] // 4, (1, 1), bias=True))
    gate = source.conv(gate, f"{key}.se.conv_expand", y.shape[-1], (1, 1), bias=True)
    y = y * layers.Activation("sigmoid")(gate)
    projection = f"{key}.conv_pwl" if expansion > 1 else f"{key}.conv_pw"
    y = source.batch_norm(source.conv(y, projection, filters, (1, 1)), next(norms))
    return layers.Add()([x, y]) if stride == 1 and x.shape[-1] == filters else y
