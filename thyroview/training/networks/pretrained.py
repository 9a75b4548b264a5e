"""Keras layers filled from published PyTorch weights. Every layout difference is handled here."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from keras import layers, ops
from numpy.typing import NDArray
from safetensors.numpy import load_file

from thyroview.errors import ThyroViewError

Tensor = Any  # Keras ships no types
Weights = dict[str, NDArray[np.float32]]
BATCH_NORM_MOMENTUM = 0.9  # PyTorch's; Keras's 0.99 lags behind in short runs


def read_weights(repository: str) -> Weights:
    """Return a Hugging Face repository's weights, from the `THYROVIEW_WEIGHTS` folder where that is set."""
    folder = os.environ.get("THYROVIEW_WEIGHTS")
    file_name = f"{repository.split('/')[1]}.safetensors"
    try:
        path = Path(folder, file_name) if folder else hf_hub_download(repository, "model.safetensors")
        return {key: value.astype(np.float32) for key, value in load_file(path).items()}
    except OSError as error:
        raise ThyroViewError(
            f"The pretrained weights {repository} could not be read ({type(error).__name__}). Without a network, "
            f"save its model.safetensors as {file_name} in a folder and name that folder in THYROVIEW_WEIGHTS."
        ) from error


class _LayerNorm(layers.LayerNormalization):  # type: ignore[misc]
    """Layer normalisation in the textbook order of operations, which ONNX Runtime fuses into one."""

    def call(self, x: Tensor) -> Tensor:
        centred = ops.cast(x, "float32")
        centred = centred - ops.mean(centred, -1, keepdims=True)
        deviation = ops.sqrt(ops.mean(centred**2.0, -1, keepdims=True) + self.epsilon)
        return ops.cast(centred / deviation * self.gamma + self.beta, x.dtype)


class LayerSource:
    """Makes the layers of one published network, by their PyTorch names. Without weights they start at random."""

    def __init__(self, prefix: str, weights: Weights | None, epsilon: float) -> None:
        self.weights = weights
        self._prefix = prefix
        self._epsilon = epsilon

    def name(self, key: str) -> str:
        return f"{self._prefix}_{key.replace('.', '_')}"

    def conv(
        self,
        x: Tensor,
        key: str,
        filters: int | None,
        kernel: tuple[int, int],
        stride: int = 1,
        *,
        padded: bool = True,
        bias: bool = False,
    ) -> Tensor:
        """A convolution; depthwise where `filters` is None."""
        padding = "same" if padded and stride == 1 else "valid"
        if padded and stride > 1 and kernel != (1, 1):
            # Keras's "same" pads one side more at stride 2; PyTorch pads both alike.
            x = layers.ZeroPadding2D((kernel[0] // 2, kernel[1] // 2))(x)
        common = {"strides": stride, "padding": padding, "use_bias": bias, "name": self.name(key)}
        layer = (
            layers.Conv2D(filters, kernel, **common) if filters else layers.DepthwiseConv2D(kernel, **common)
        )
        y = layer(x)
        if self.weights is not None:
            values = self.weights[f"{key}.weight"]
            if filters and x.shape[-1] == 1:
                values = values.sum(axis=1, keepdims=True)  # grey is the same value in all three colours
            values = values.transpose((2, 3, 1, 0) if filters else (2, 3, 0, 1))
            layer.set_weights([values, self.weights[f"{key}.bias"]] if bias else [values])
        return y

    def batch_norm(self, x: Tensor, key: str) -> Tensor:
        layer = layers.BatchNormalization(
            momentum=BATCH_NORM_MOMENTUM, epsilon=self._epsilon, name=self.name(key)
        )
        return self._filled(layer, x, key, ("weight", "bias", "running_mean", "running_var"))

    def layer_norm(self, x: Tensor, key: str) -> Tensor:
        layer = _LayerNorm(epsilon=self._epsilon, name=self.name(key))
        return self._filled(layer, x, key, ("weight", "bias"))

    def dense(self, x: Tensor, key: str, units: int, scale_key: str | None = None) -> Tensor:
        """A linear layer, with the per-channel scale that follows it (`scale_key`) folded in."""
        layer = layers.Dense(units, name=self.name(key))
        y = layer(x)
        if self.weights is not None:
            scale = self.weights[scale_key] if scale_key else np.float32(1)
            layer.set_weights([self.weights[f"{key}.weight"].T * scale, self.weights[f"{key}.bias"] * scale])
        return y

    def _filled(self, layer: Any, x: Tensor, key: str, parts: tuple[str, ...]) -> Tensor:
        y = layer(x)
        if self.weights is not None:
            layer.set_weights([self.weights[f"{key}.{part}"] for part in parts])
        return y
