"""An int8 graph, rewritten to compute in float: GPU providers run quantised activations many times slower.

The weights keep their rounded values and the activations their limits. Only the activations' rounding goes.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from thyroview.analysis.errors import ModelError


def is_quantised(operator: str) -> bool:
    return "uantize" in operator or "Integer" in operator or operator.startswith(("QLinear", "QGemm"))


def as_float(content: bytes) -> bytes:
    """Return an ONNX file without its quantise/dequantise pairs and dynamically quantised products."""
    model = onnx.load_model_from_string(content)
    if not any(is_quantised(node.op_type) for node in model.graph.node):
        return content
    rewrite = _Rewrite(model.graph)
    nodes = [new for node in model.graph.node if (new := rewrite.replacement(node))]
    if left := {node.op_type for node in nodes if is_quantised(node.op_type)}:
        raise ModelError(f"its {min(left)} layers have no float form")
    used = {name for node in nodes for name in node.input} | {port.name for port in model.graph.output}
    graph = helper.make_graph(
        nodes,
        model.graph.name,
        [port for port in model.graph.input if port.name not in rewrite.constants],
        model.graph.output,
        [numpy_helper.from_array(array, name) for name, array in rewrite.constants.items() if name in used],
    )
    rewritten = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    return bytes(rewritten.SerializeToString())


class _Rewrite:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.constants: dict[str, NDArray[Any]] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        self._now_float: set[str] = set()

    def replacement(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """Return the node that stands for this one, or None where it became a constant."""
        source = node.input[0] if node.input else ""
        match node.op_type:
            case "Constant" if node.attribute[0].name == "value":
                self.constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
                return None
            case "DequantizeLinear" if source in self.constants:
                self.constants[node.output[0]] = self._dequantised(node)
                return None
            case "DequantizeLinear" if source in self._now_float:
                return helper.make_node("Identity", [source], node.output)
            case "QuantizeLinear" if node.input[1] in self.constants:
                return self._clip(node)
            case "DynamicQuantizeLinear":
                self._now_float.add(node.output[0])
                self.constants[node.output[1]] = np.ones((), np.float32)
                return helper.make_node("Identity", [source], node.output[:1])
            case "MatMulInteger" if source in self._now_float and node.input[1] in self.constants:
                # The weights' scale is applied by the nodes that follow, which stay.
                weights = f"{node.output[0]}/weights"
                zero = self._zero_point(node, 3).astype(np.float32)
                self.constants[weights] = self.constants[node.input[1]].astype(np.float32) - zero
                return helper.make_node("MatMul", [source, weights], node.output)
        return node

    def _zero_point(self, node: onnx.NodeProto, place: int) -> NDArray[Any]:
        name = node.input[place] if len(node.input) > place else ""
        return self.constants[name] if name else np.zeros((), np.uint8)

    def _dequantised(self, node: onnx.NodeProto) -> NDArray[np.float32]:
        values = self.constants[node.input[0]].astype(np.float32)
        scale, zero = self.constants[node.input[1]], self._zero_point(node, 2).astype(np.float32)
        if scale.size > 1:
            shape = [1] * values.ndim
            shape[next((each.i for each in node.attribute if each.name == "axis"), 1)] = -1
            scale, zero = scale.reshape(shape), zero.reshape(shape)
        return np.asarray((values - zero) * scale, np.float32).reshape(values.shape)

    def _clip(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """A quantiser's limits often stand in for a ReLU, so they must stay."""
        scale, zero = self.constants[node.input[1]], self._zero_point(node, 2)
        if scale.size > 1:
            return node
        limits = np.iinfo(zero.dtype)
        names = [f"{node.output[0]}/{end}" for end in ("lowest", "highest")]
        for name, limit in zip(names, (limits.min, limits.max), strict=True):
            self.constants[name] = np.array((limit - zero.item()) * scale.item(), np.float32)
        self._now_float.add(node.output[0])
        return helper.make_node("Clip", [node.input[0], *names], node.output)
