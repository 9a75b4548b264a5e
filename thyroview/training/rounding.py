"""Rounds convolution weights to seven bits so that each layer's output changes least.

Plain rounding moves a fine-tuned ResNet's features by a quarter. Here each weight's rounding error is made up
for by the weights not yet rounded, as far as their inputs are correlated (GPTQ: Frantar et al., 2023), and
what is left of the mean error goes into the bias.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import numpy_helper

Floats = NDArray[np.float32]
LEVELS = 64  # either side of zero, as in ONNX Runtime's reduced range
_BLOCK = 576  # inputs whose correlations are considered together
_CHUNK = 8
_WINDOWS_PER_EXAMPLE = 64
_DAMPING = 0.01


def round_weights(model: onnx.ModelProto, feed: Mapping[str, Floats], skipped: Collection[str]) -> None:
    """Put the weights of all but the `skipped` nodes on the quantiser's grid, judged on the examples in `feed`."""
    constants = {constant.name: constant for constant in model.graph.initializer}
    layers = [
        node
        for node in model.graph.node
        if node.op_type == "Conv"
        and node.name not in skipped
        and len(node.input) == 3
        and all(attribute.i == 1 for attribute in node.attribute if attribute.name == "group")
    ]
    if not layers:
        return
    statistics = [_Inputs(node, tuple(constants[node.input[1]].dims[2:])) for node in layers]
    watched = list(dict.fromkeys(node.input[0] for node in layers))
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    rng = np.random.default_rng(0)
    for start in range(0, len(next(iter(feed.values()))), _CHUNK):
        chunk = {name: array[start : start + _CHUNK] for name, array in feed.items()}
        maps = dict(zip(watched, session.run(watched, chunk), strict=True))
        for node, inputs in zip(layers, statistics, strict=True):
            inputs.add(maps[node.input[0]], rng)

    for node, inputs in zip(layers, statistics, strict=True):
        weights, bias = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
        rows = weights.reshape(len(weights), -1)
        rounded = round_rows(rows, inputs.covariances())
        changed = (rounded.reshape(weights.shape), bias + (rows - rounded) @ inputs.mean())
        for name, values in zip(node.input[1:], changed, strict=True):
            constants[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))


def round_rows(rows: Floats, covariances: Sequence[NDArray[np.float64]]) -> Floats:
    """Round each row to a grid of its own. `covariances` are those of the inputs, block by block."""
    step = np.maximum(np.abs(rows).max(axis=1), 1e-20) / LEVELS
    columns = np.ascontiguousarray(rows.T / step)
    # The quantiser finds each grid again from the row's largest weight, so that one must stay.
    largest = np.abs(columns) > LEVELS - 1e-3
    first = 0
    for covariance in covariances:
        count = len(covariance)
        damped = covariance + np.eye(count) * (_DAMPING * np.trace(covariance) / count + 1e-12)
        factor = np.linalg.cholesky(np.linalg.inv(damped)).astype(np.float32)
        errors = np.zeros((count, len(rows)), np.float32)
        for index, column in enumerate(columns[first : first + count]):
            wanted = column - factor[index, :index] @ errors[:index]
            column[:] = np.where(largest[first + index], column, wanted).round().clip(-LEVELS, LEVELS)
            errors[index] = (wanted - column) / factor[index, index]
        first += count
    return np.asarray((columns * step).T, np.float32)


class _Inputs:
    """The running moments of the windows that one convolution reads."""

    def __init__(self, node: onnx.NodeProto, kernel: tuple[int, ...]) -> None:
        top, left, bottom, right = next((a.ints for a in node.attribute if a.name == "pads"), (0, 0, 0, 0))
        self._padding = ((0, 0), (0, 0), (top, bottom), (left, right))
        self._kernel = kernel
        self._means: list[Floats] = []
        self._products: dict[int, Floats] = {}
        self._count = 0

    def add(self, maps: Floats, rng: np.random.Generator) -> None:
        windows = sliding_window_view(np.pad(maps, self._padding), self._kernel, (2, 3))
        places = (len(maps), *windows.shape[2:4])
        drawn = rng.permutation(np.prod(places))[: len(maps) * _WINDOWS_PER_EXAMPLE]
        example, row, column = np.unravel_index(drawn, places)
        values = windows[example, :, row, column].reshape(len(drawn), -1)
        self._means.append(values.mean(axis=0))
        self._count += len(values)
        values = values - self._means[-1]
        for first in range(0, values.shape[1], _BLOCK):
            block = values[:, first : first + _BLOCK]
            self._products[first] = block.T @ block + self._products.get(first, np.float32(0))

    def mean(self) -> Floats:
        return np.asarray(np.mean(self._means, axis=0), np.float32)

    def covariances(self) -> list[NDArray[np.float64]]:
        return [product.astype(np.float64) / self._count for product in self._products.values()]
