"""InceptionV3 (Szegedy et al., 2016), in torchvision's layout."""

from collections.abc import Sequence

from keras import layers

from thyroview.training.networks.pretrained import LayerSource, Tensor

_Step = tuple[int, tuple[int, int]]  # filters, kernel
_POINT, _SQUARE, _ROW, _COLUMN = (1, 1), (3, 3), (1, 7), (7, 1)


def inception_v3(source: LayerSource, x: Tensor) -> list[Tensor]:
    """Return the last feature map of each resolution. Unpadded convolutions make their sizes uneven."""
    x = _unit(source, x, "Conv2d_1a_3x3", 32, _SQUARE, 2, padded=False)
    x = _unit(source, x, "Conv2d_2a_3x3", 32, _SQUARE, padded=False)
    first = _unit(source, x, "Conv2d_2b_3x3", 64, _SQUARE)
    x = _unit(source, layers.MaxPooling2D(3, 2)(first), "Conv2d_3b_1x1", 80, _POINT)
    second = _unit(source, x, "Conv2d_4a_3x3", 192, _SQUARE, padded=False)
    third = layers.MaxPooling2D(3, 2)(second)
    for key, pooled in (("Mixed_5b", 32), ("Mixed_5c", 64), ("Mixed_5d", 64)):
        third = _mixed_5(source, third, key, pooled)
    fourth = _reduce_6(source, third)
    for key, width in (("Mixed_6b", 128), ("Mixed_6c", 160), ("Mixed_6d", 160), ("Mixed_6e", 192)):
        fourth = _mixed_6(source, fourth, key, width)
    fifth = _mixed_7(source, _mixed_7(source, _reduce_7(source, fourth), "Mixed_7b"), "Mixed_7c")
    return [first, second, third, fourth, fifth]


def _unit(
    source: LayerSource,
    x: Tensor,
    key: str,
    filters: int,
    kernel: tuple[int, int],
    stride: int = 1,
    padded: bool = True,
) -> Tensor:
    x = source.conv(x, f"{key}.conv", filters, kernel, stride, padded=padded)
    return layers.ReLU()(source.batch_norm(x, f"{key}.bn"))


def _branch(
    source: LayerSource, x: Tensor, key: str, steps: Sequence[_Step], reduces: bool = False
) -> Tensor:
    for number, (filters, kernel) in enumerate(steps, 1):
        halves = reduces and number == len(steps)
        name = f"{key}_{number}" if len(steps) > 1 else key
        x = _unit(source, x, name, filters, kernel, 2 if halves else 1, padded=not halves)
    return x


def _pooled(source: LayerSource, x: Tensor, key: str, filters: int) -> Tensor:
    # PyTorch counts the padding in the average; Keras's "same" does not.
    x = layers.AveragePooling2D(3, 1)(layers.ZeroPadding2D(1)(x))
    return _unit(source, x, f"{key}.branch_pool", filters, _POINT)


def _mixed_5(source: LayerSource, x: Tensor, key: str, pooled: int) -> Tensor:
    return layers.Concatenate()(
        [
            _branch(source, x, f"{key}.branch1x1", [(64, _POINT)]),
            _branch(source, x, f"{key}.branch5x5", [(48, _POINT), (64, (5, 5))]),
            _branch(source, x, f"{key}.branch3x3dbl", [(64, _POINT), (96, _SQUARE), (96, _SQUARE)]),
            _pooled(source, x, key, pooled),
        ]
    )


def _reduce_6(source: LayerSource, x: Tensor) -> Tensor:
    return layers.Concatenate()(
        [
            _branch(source, x, "Mixed_6a.branch3x3", [(384, _SQUARE)], reduces=True),
            _branch(
                source, x, "Mixed_6a.branch3x3dbl", [(64, _POINT), (96, _SQUARE), (96, _SQUARE)], reduces=True
            ),
            layers.MaxPooling2D(3, 2)(x),
        ]
    )


def _mixed_6(source: LayerSource, x: Tensor, key: str, width: int) -> Tensor:
    double = [(width, _POINT), (width, _COLUMN), (width, _ROW), (width, _COLUMN), (192, _ROW)]
    return layers.Concatenate()(
        [
            _branch(source, x, f"{key}.branch1x1", [(192, _POINT)]),
            _branch(source, x, f"{key}.branch7x7", [(width, _POINT), (width, _ROW), (192, _COLUMN)]),
            _branch(source, x, f"{key}.branch7x7dbl", double),
            _pooled(source, x, key, 192),
        ]
    )


def _reduce_7(source: LayerSource, x: Tensor) -> Tensor:
    long = [(192, _POINT), (192, _ROW), (192, _COLUMN), (192, _SQUARE)]
    return layers.Concatenate()(
        [
            _branch(source, x, "Mixed_7a.branch3x3", [(192, _POINT), (320, _SQUARE)], reduces=True),
            _branch(source, x, "Mixed_7a.branch7x7x3", long, reduces=True),
            layers.MaxPooling2D(3, 2)(x),
        ]
    )


def _mixed_7(source: LayerSource, x: Tensor, key: str) -> Tensor:
    def fork(y: Tensor, name: str) -> list[Tensor]:
        return [_unit(source, y, f"{name}a", 384, (1, 3)), _unit(source, y, f"{name}b", 384, (3, 1))]

    single = _unit(source, x, f"{key}.branch3x3_1", 384, _POINT)
    double = _branch(source, x, f"{key}.branch3x3dbl", [(448, _POINT), (384, _SQUARE)])
    return layers.Concatenate()(
        [
            _branch(source, x, f"{key}.branch1x1", [(320, _POINT)]),
            *fork(single, f"{key}.branch3x3_2"),
            *fork(double, f"{key}.branch3x3dbl_3"),
            _pooled(source, x, key, 192),
        ]
    )
