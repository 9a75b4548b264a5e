"""Undoes converter rewrites after which ONNX Runtime no longer fuses a transformer's parts."""

import math
from collections import defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper


def restore_fusable_forms(graph: onnx.GraphProto) -> None:
    """Put layer norm, GELU and dense layers back into their textbook forms, in place."""
    links = _Links(graph)
    for node in graph.node:
        if node.op_type == "GlobalAveragePool":
            _restore_layer_norm(node, links)
        elif node.op_type == "Erf":
            _restore_gelu(node, links, graph)
        elif node.op_type == "MatMul" and node.name.endswith("Tensordot/MatMul"):
            _restore_dense(node, links)
    _drop_unused(graph)


class _Links:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.producer = {output: node for node in graph.node for output in node.output}
        self._users = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._users[name].append(node)

    def chain(self, node: onnx.NodeProto, *kinds: str) -> list[onnx.NodeProto]:
        """Follow `node`'s output through nodes of these kinds; empty where the graph goes another way."""
        found = [node]
        for kind in kinds:
            found += [user for user in self._users[found[-1].output[0]] if user.op_type == kind][:1]
        return found[1:] if len(found) > len(kinds) else []


def _restore_layer_norm(mean: onnx.NodeProto, links: _Links) -> None:
    if chain := links.chain(mean, "Sub", "Pow", "GlobalAveragePool"):
        for pool in (mean, chain[-1]):
            pool.op_type = "ReduceMean"
            pool.attribute.append(helper.make_attribute("axes", [-1]))


def _restore_gelu(erf: onnx.NodeProto, links: _Links, graph: onnx.GraphProto) -> None:
    scale = links.producer[erf.input[0]]
    if scale.op_type != "Mul" or not (chain := links.chain(erf, "Add", "Mul", "Mul")):
        return
    plus_one, inner, outer = chain
    for name, value in (("root_two", math.sqrt(2)), ("half", 0.5)):
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), f"{erf.name}_{name}"))
    scale.op_type, scale.input[1] = "Div", f"{erf.name}_root_two"
    inner.input[:] = [scale.input[0], plus_one.output[0]]
    outer.input[:] = [inner.output[0], f"{erf.name}_half"]


def _restore_dense(product: onnx.NodeProto, links: _Links) -> None:
    """TensorFlow flattens the tokens before a dense layer and unfolds them after it; ONNX needs neither."""
    flatten, unfold = links.producer[product.input[0]], links.chain(product, "Reshape")
    if flatten.op_type == "Reshape" and unfold and unfold[0].name.endswith("Tensordot"):
        product.input[0] = flatten.input[0]
        unfold[0].op_type = "Identity"
        del unfold[0].input[1:]


def _drop_unused(graph: onnx.GraphProto) -> None:
    needed = {output.name for output in graph.output}
    for node in reversed(list(graph.node)):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            graph.node.remove(node)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)
