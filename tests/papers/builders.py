"""Small networks with known answers, and tiny data sets with a pattern that can be learnt."""

import json

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from thyroview.analysis.card import LabelKind, ModelCard, write_card
from thyroview.analysis.result import Cut
from thyroview.geometry import Box, contour_to_mask, ellipse_points


def _save(path, nodes, constants, outputs):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", "h", "w", 1])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)


def brightness_network(path, level, gain=0.05):
    """A whole-frame classifier whose evidence is `gain * (grey - level)`, and whose logit is the mean of that."""
    nodes = [
        helper.make_node("Sub", ["x", "level"], ["above"]),
        helper.make_node("Mul", ["above", "gain"], ["evidence"]),
        helper.make_node("ReduceMean", ["evidence"], ["logit"], axes=[1, 2], keepdims=0),
        helper.make_node("Identity", ["logit"], ["features"]),
    ]
    constants = {"level": np.float32(level), "gain": np.float32(gain)}
    _save(path, nodes, constants, ["logit", "evidence", "features"])


def linear_patch_network(path, weights):
    """A patch classifier whose logit is the sum of the normalised patch times 50 x 50 `weights`."""
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logit"]),
        helper.make_node("Identity", ["logit"], ["features"]),
    ]
    _save(path, nodes, {"weights": np.float32(weights).reshape(-1, 1)}, ["logit", "features"])


def with_card(folder, plugin, **settings):
    card = ModelCard(
        plugin=plugin,
        name="Test model",
        classes=("benign", "malignant"),
        label_kind=LabelKind.SIMULATED,
        settings=settings,
        screened=False,
        low=Cut(0.3),
        high=Cut(0.7),
    )
    write_card(folder, card)
    return folder


def speckle(seed, shape, level=110):
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 45, shape), (0, 0), 1.5)
    return np.clip(level + grain, 1, 255).astype(np.uint8)


def lesion(seed, positive):
    """Return a picture with a dark ellipse, which has a bright rim if `positive`, and the ellipse's outline."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(60, 100, 2)
    outline = ellipse_points(Box(x, y, x, y).grown(*rng.uniform(25, 45, 2)), 32)
    shading = cv2.resize(rng.uniform(0.7, 1.2, (5, 5)), (160, 160))
    image = np.clip(speckle(seed, (160, 160)) * shading, 0, 255).astype(np.uint8)
    image[contour_to_mask(outline, image.shape)] //= 3
    if positive:
        cv2.polylines(image, [outline.round().astype(np.int32)], True, 250, 7)
    return image, outline


def write_class_folders(folder, classes, count):
    for index in range(count):
        place = folder / classes[index % 2]
        place.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(place / f"{index}.png"), lesion(index, index % 2)[0])
    return folder


def write_graded_cases(folder, count, images_each=1):
    """Write outlined cases in DDTI's layout; every third one is benign."""
    folder.mkdir(parents=True)
    for case in range(1, count + 1):
        marks = ""
        for number in range(1, images_each + 1):
            image, outline = lesion(case * 10 + number, case % 3 > 0)
            cv2.imwrite(str(folder / f"{case}_{number}.jpg"), image)
            shape = {"regionType": "freehand", "points": [{"x": x, "y": y} for x, y in outline.tolist()]}
            marks += f"<mark><image>{number}</image><svg>{json.dumps([shape])}</svg></mark>"
        (folder / f"{case}.xml").write_text(f"<case><tirads>{5 if case % 3 else 2}</tirads>{marks}</case>")
    return folder
