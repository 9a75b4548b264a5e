"""DINOv2-small (Oquab et al., 2023), in the Transformers library's layout."""

import cv2
import keras
import numpy as np
from keras import layers, ops

from thyroview.training.networks.pretrained import LayerSource, Tensor

PATCH = 14
WIDTH = 384
BLOCKS = 12
_HEADS = 6
_TRAINED_GRID = 37


class _Tokens(layers.Layer):  # type: ignore[misc]
    """Turns a map of patches into a sequence that starts with the class token, and adds positions."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.patches = shape[1] * shape[2]
        self.positions = self.add_weight(
            (1, self.patches + 1, WIDTH), keras.initializers.RandomNormal(0, 0.02), name="positions"
        )

    def call(self, x: Tensor) -> Tensor:
        return ops.pad(ops.reshape(x, (-1, self.patches, WIDTH)), ((0, 0), (1, 0), (0, 0))) + self.positions


class _Attention(layers.Layer):  # type: ignore[misc]
    def call(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        def heads(x: Tensor, order: tuple[int, ...]) -> Tensor:
            return ops.transpose(ops.reshape(x, (-1, query.shape[1], _HEADS, WIDTH // _HEADS)), order)

        scores = ops.matmul(heads(query, (0, 2, 1, 3)), heads(key, (0, 2, 3, 1))) * (WIDTH // _HEADS) ** -0.5
        shares = ops.cast(ops.softmax(ops.cast(scores, "float32")), value.dtype)
        mixed = ops.matmul(shares, heads(value, (0, 2, 1, 3)))
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, query.shape[1], WIDTH))


def dinov2_small(
    source: LayerSource, x: Tensor, prompt: Tensor | None = None, blocks: int = BLOCKS, drop_path: float = 0.0
) -> list[Tensor]:
    """Return each block's patch tokens as a map at stride 14, the last one normalised.

    `prompt` is a map at the same stride; it is added to the patches through a layer that starts at zero.
    """
    x = source.conv(
        x, "embeddings.patch_embeddings.projection", WIDTH, (PATCH, PATCH), PATCH, padded=False, bias=True
    )
    if prompt is not None:
        x = x + layers.Conv2D(WIDTH, 1, kernel_initializer="zeros", use_bias=False)(prompt)
    rows, columns = x.shape[1:3]
    tokens = _Tokens(name=source.name("embeddings.tokens"))
    x = tokens(x)
    if source.weights is not None:
        trained = source.weights["embeddings.position_embeddings"][0]
        planes = trained[1:].T.reshape(WIDTH, _TRAINED_GRID, _TRAINED_GRID)
        resized = np.stack(
            [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes]
        )
        first = trained[:1] + source.weights["embeddings.cls_token"][0]
        tokens.set_weights([np.concatenate([first, resized.reshape(WIDTH, -1).T])[None]])
    outputs = []
    for number in range(blocks):
        x = _block(source, x, f"encoder.layer.{number}", drop_path * number / BLOCKS)
        outputs.append(x)
    outputs[-1] = source.layer_norm(x, "layernorm")
    return [layers.Reshape((rows, columns, WIDTH))(output[:, 1:]) for output in outputs]


def _gelu(x: Tensor) -> Tensor:
    # TensorFlow's own GELU uses an operator that ONNX lacks. ONNX Runtime fuses this form.
    return x * (ops.erf(x / 2**0.5) + 1) * 0.5


def _block(source: LayerSource, x: Tensor, key: str, drop_path: float) -> Tensor:
    def added(x: Tensor, y: Tensor) -> Tensor:
        return x + layers.Dropout(drop_path, noise_shape=(None, 1, 1))(y)

    y = source.layer_norm(x, f"{key}.norm1")
    y = _Attention()(
        *(source.dense(y, f"{key}.attention.attention.{part}", WIDTH) for part in ("query", "key", "value"))
    )
    x = added(x, source.dense(y, f"{key}.attention.output.dense", WIDTH, f"{key}.layer_scale1.lambda1"))
    y = source.dense(source.layer_norm(x, f"{key}.norm2"), f"{key}.mlp.fc1", 4 * WIDTH)
    y = layers.Activation(_gelu)(y)
    return added(x, source.dense(y, f"{key}.mlp.fc2", WIDTH, f"{key}.layer_scale2.lambda1"))
