"""Small networks, models and plugins for tests."""

import textwrap

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from thyroview.analysis.card import LabelKind, ModelCard, write_card
from thyroview.analysis.result import Cut
from thyroview.imaging.frame import Frame

BRIGHTNESS = """
def analyze(request, model):
    grey = request.frame.grey
    if not grey.any():
        return Result(declined="The frame is black.")
    contour = request.contour if request.box is None else box_points(request.box)
    part = grey if contour is None else grey[bounding_box(contour).slices]
    features = np.array([part.mean() / 255, part.std() / 64], np.float32)
    return Result([model.finding(part.mean() / 255, contour=contour, features=features)])
"""
PRELUDE = """\
import os, time
import numpy as np
from thyroview.analysis.result import Result
from thyroview.geometry import bounding_box, box_points
"""


def flat_frame(level=200, modality="US"):
    return Frame.from_array(np.full((60, 80), level, np.uint8), modality)


def write_plugin(home, name="bright", code=BRIGHTNESS, needs="frame", extra="", card=None):
    """Put a plugin into the user's folder. With `card`, a dict of fields, it ships a model."""
    folder = home / "plugins" / name
    folder.mkdir(parents=True)
    classes = "" if card is not None else 'classes = ["dark", "bright"]'
    (folder / "manifest.toml").write_text(
        f'name = "{name}"\ntitle = "{name.title()}"\ninterface = 1\nmodalities = ["US"]\n'
        f'needs = "{needs}"\n{classes}\n{extra}'
    )
    (folder / "plugin.py").write_text(PRELUDE + textwrap.dedent(code))
    if card is not None:
        write_model(folder / "model", name, **card)
    return folder


def write_model(folder, plugin="bright", **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "net.onnx").write_bytes(small_network())
    defaults = {
        "name": "Test model",
        "classes": ("benign", "malignant"),
        "label_kind": LabelKind.PATHOLOGY,
        "low": Cut(0.3),
        "high": Cut(0.7),
    }
    return write_card(folder, ModelCard(plugin=plugin, **defaults | fields))


def network_of(nodes, shape, outputs, **weights):
    """Serialise a graph whose one input is named x."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, size) for name, size in outputs.items()],
        [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def small_network():
    """Two convolutions and a matrix product, from N x 1 x 16 x 16 to N x 4."""
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Conv", ["x", "w1", "b1"], ["c1"], name="c1"),
        helper.make_node("Relu", ["c1"], ["r1"], name="r1"),
        helper.make_node("Conv", ["r1", "w2"], ["c2"], name="c2"),
        helper.make_node("Relu", ["c2"], ["r2"], name="r2"),
        helper.make_node("GlobalAveragePool", ["r2"], ["pooled"], name="pool"),
        helper.make_node("Flatten", ["pooled"], ["flat"], name="flat"),
        helper.make_node("MatMul", ["flat", "w3"], ["y"], name="head"),
    ]
    shapes = {"w1": (8, 1, 3, 3), "b1": (8,), "w2": (16, 8, 3, 3), "w3": (16, 4)}
    weights = {name: random.normal(0, 0.4, shape) for name, shape in shapes.items()}
    return network_of(nodes, ["n", 1, 16, 16], {"y": ["n", 4]}, **weights)
