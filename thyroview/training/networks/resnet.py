"""ResNet18 and ResNet50 (He et al., 2016), in timm's layout."""

from keras import layers

from thyroview.training.networks.pretrained import LayerSource, Tensor


def resnet(source: LayerSource, x: Tensor, depths: tuple[int, ...], bottleneck: bool) -> list[Tensor]:
    """Return the feature maps at strides 2 to 32."""
    x = layers.ReLU()(source.batch_norm(source.conv(x, "conv1", 64, (7, 7), 2), "bn1"))
    stages = [x]
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))  # zeros are safe after a ReLU
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage and not block else 1
            x = _block(source, x, f"layer{stage + 1}.{block}", 64 << stage, stride, bottleneck)
        stages.append(x)
    return stages


def _block(source: LayerSource, x: Tensor, key: str, width: int, stride: int, bottleneck: bool) -> Tensor:
    plan = (
        [(width, 1, 1), (width, 3, stride), (width * 4, 1, 1)]
        if bottleneck
        else [(width, 3, stride), (width, 3, 1)]
    )
    y = x
    for number, (filters, kernel, step) in enumerate(plan, 1):
        y = source.conv(y, f"{key}.conv{number}", filters, (kernel, kernel), step)
        y = source.batch_norm(y, f"{key}.bn{number}")
        if number < len(plan):
            y = layers.ReLU()(y)
    if stride > 1 or x.shape[-1] != y.shape[-1]:
        x = source.conv(x, f"{key}.downsample.0", y.shape[-1], (1, 1), stride)
        x = source.batch_norm(x, f"{key}.downsample.1")
    return layers.ReLU()(layers.Add()([x, y]))
