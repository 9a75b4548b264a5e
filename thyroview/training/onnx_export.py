"""Keras network to ONNX file, compared with the network it came from."""

import contextlib
import io
import logging
import sys
import tempfile
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization
from threadpoolctl import threadpool_limits

from thyroview.errors import ThyroViewError
from thyroview.training.fit import Network, predict
from thyroview.training.fusion import restore_fusable_forms
from thyroview.training.rounding import round_weights

_FLOAT_TOLERANCE = 1e-3
_INT8_TOLERANCE = 0.35
_EARLY_SHARE = 0.2  # ResNet50's first layers have outliers that eight bits cannot hold


class Precision(StrEnum):
    FLOAT = "float32"
    INT8 = "int8"  # weights and activations of convolutional networks, with ranges taken from examples
    INT8_MATMUL = "int8-matmul"  # a transformer's matrix products, with ranges found at run time


def export_onnx(
    network: Network, path: Path, examples: Sequence[NDArray[Any]], precision: Precision
) -> float:
    """Write `network` to `path`, with float32 inputs of any batch size and the outputs in the network's order.

    `examples` holds one array an input; give some 64 training samples for int8. Returns the file's largest
    root-mean-square error relative to an output of the network. A network that int8 would change too much is
    kept in float32, and one that strays even then is refused.
    """
    examples = [np.asarray(example, np.float32) for example in examples]
    few = [example[:4] for example in examples]
    expected = predict(network, few)
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch, "float.onnx")
        _convert(network, converted)
        content, error = converted.read_bytes(), _error(converted, few, expected)
        if not error <= _FLOAT_TOLERANCE:
            raise ThyroViewError(
                f"The ONNX export differs from the Keras network by {error:.2%}, and was not kept."
            )
        if precision is not Precision.FLOAT:
            for quantised in _quantisations(converted, examples, precision):
                if (coarse := _error(quantised, few, expected)) <= _INT8_TOLERANCE:
                    content, error = quantised.read_bytes(), coarse
                    break
            else:
                print(f"{path.name} stays in float32: int8 would change it by {coarse:.0%}.", file=sys.stderr)
    path.write_bytes(content)
    return error


def _convert(network: Network, path: Path) -> None:
    import tensorflow as tf  # fitting alone runs without it
    import tf2onnx

    signature = [
        tf.TensorSpec(x.shape, tf.float32, f"input_{number}") for number, x in enumerate(network.inputs)
    ]

    def run(*inputs: Any) -> list[Any]:
        return list(tf.nest.flatten(network(tf.nest.pack_sequence_as(network.input, inputs), training=False)))

    model, _ = tf2onnx.convert.from_function(tf.function(run), signature, opset=17)
    restore_fusable_forms(model.graph)
    # Folding batch norm and padding into the convolutions must come before quantising them.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, names: Sequence[str], examples: Sequence[NDArray[np.float32]]) -> None:
        self._feeds: Iterator[dict[str, NDArray[np.float32]]] = (
            {name: array[None] for name, array in zip(names, sample, strict=True)}
            for sample in zip(*examples, strict=True)
        )

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self._feeds, None)


def _quantisations(
    source: Path, examples: Sequence[NDArray[np.float32]], precision: Precision
) -> Iterator[Path]:
    """Yield one int8 form of the file after another, the fastest first."""
    path = source.with_stem("int8")
    # Seven-bit weights (`reduce_range`) cannot overflow on processors without VNNI, so all give the same answer.
    common = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    if precision is Precision.INT8_MATMUL:
        with _quietly():
            quantization.quantize_dynamic(source, path, op_types_to_quantize=["MatMul"], **common)
        yield path
        return
    model = onnx.load(source)
    inputs, heads = [x.name for x in model.graph.input], _heads(model.graph)
    with threadpool_limits(1):  # many small products: on a busy machine, threads only wait for each other
        round_weights(model, dict(zip(inputs, examples, strict=True)), heads)
    onnx.save(model, source)
    convolutions = [place for place, node in enumerate(model.graph.node) if node.op_type == "Conv"]
    for first in (0, *convolutions[round(_EARLY_SHARE * len(convolutions)) :][:1]):
        with _quietly():
            quantization.quantize_static(
                source,
                path,
                _Examples(inputs, examples),
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=[*heads, *(node.name for node in model.graph.node[:first])],
                **common,
            )
        yield path


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)  # the quantiser advises preprocessing that `_convert` has done
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _heads(graph: onnx.GraphProto) -> list[str]:
    """Name the nodes that stay in float: each output's small last layers, so that a score is not cut into 256 steps."""
    sizes = {weights.name: int(np.prod(weights.dims)) for weights in graph.initializer}
    producers = {output: node for node in graph.node for output in node.output}
    heads: set[str] = set()
    waiting = [output.name for output in graph.output]
    while waiting:
        node = producers.get(waiting.pop())
        if node is None or node.name in heads or node.op_type == "Relu":
            continue
        weighted = node.op_type in ("Conv", "Gemm", "MatMul")
        if not weighted or sizes.get(node.input[1], 0) < 20_000:
            heads.add(node.name)
        if not weighted:
            waiting.extend(node.input)
    return sorted(heads)


def _error(path: Path, inputs: Sequence[NDArray[np.float32]], expected: Sequence[NDArray[Any]]) -> float:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    outputs = session.run(
        None, {x.name: array for x, array in zip(session.get_inputs(), inputs, strict=True)}
    )
    errors = [
        np.sqrt(np.mean((got - wanted) ** 2) / max(np.mean(wanted**2), 1.0))
        for got, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.max(errors))
