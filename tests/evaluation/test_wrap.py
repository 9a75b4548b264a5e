from importlib.util import find_spec

import numpy as np
import pytest
from onnx import helper

import thyroview
from tests.analysis.builders import network_of, small_network
from tests.evaluation.builders import class_folders, labelme, picture, printed_json, refusal
from thyroview.geometry import bounding_box
from thyroview.imaging.frame import Frame

CLASSES = ("--classes", "benign", "malignant")


def wrapped(capsys, network, *words):
    folder = network.parent / "model"
    printed_json(capsys, "wrap", network, "--out", folder, "--unscreened", *words)
    return lambda pixels, **hint: thyroview.analyze(Frame.from_array(pixels), model=folder, **hint)


def mean_classifier(path, *last):
    """Two outputs: 0, and the mean of a 3 x 8 x 8 input."""
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["logits"]),
        helper.make_node(*last or ("Identity",), ["logits"], ["y"]),
    ]
    path.write_bytes(network_of(nodes, ["n", 3, 8, 8], {"y": ["n", 2]}, w=np.tile([0, 1 / 192], (192, 1))))
    return path


@pytest.mark.parametrize(
    ("last", "words", "logit"),
    [
        ((), ("--scale", "0-1"), 0.8),
        (("Softmax",), ("--scale", "signed"), 0.6),
        ((), ("--scale", "0-1", "--positive-first"), -0.8),
        ((), ("--scale", "imagenet"), (0.315 / 0.229 + 0.344 / 0.224 + 0.394 / 0.225) / 3),
    ],
)
def test_an_onnx_classifier(tmp_path, capsys, last, words, logit):
    ask = wrapped(capsys, mean_classifier(tmp_path / "net.onnx", *last), *CLASSES, *words)
    (finding,) = ask(np.full((40, 50), 204, np.uint8)).findings
    assert finding.score == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-5)
    assert (finding.whole_frame, finding.band) == (True, "indeterminate")


def test_a_classifier_of_nodule_crops_sees_only_the_box(tmp_path, capsys):
    ask = wrapped(
        capsys, mean_classifier(tmp_path / "net.onnx"), *CLASSES, "--scale", "0-1", "--crop", "nodule"
    )
    pixels = np.zeros((40, 50), np.uint8)
    pixels[10:21, 10:21] = 255
    assert "needs an outline" in ask(pixels).declined
    assert ask(pixels, box=(10, 10, 20, 20)).findings[0].score == pytest.approx(1 / (1 + np.exp(-1)))


def test_a_whole_image_classifier_gets_no_figures_for_outlines(tmp_path, capsys):
    wrapped(capsys, mean_classifier(tmp_path / "net.onnx"), *CLASSES, "--scale", "0-1")
    for path in list(class_folders(tmp_path / "in", 2).rglob("*.png")):
        labelme(path.with_suffix(".json"), [("nodule", "polygon", [[10, 10], [30, 10], [30, 30]])])
    report = printed_json(capsys, "evaluate", "wrapped", tmp_path / "in", "--model", tmp_path / "model")
    assert [result["mode"] for result in report["results"]] == ["with outline", "unaided"]


def test_an_onnx_segmenter_of_any_size(tmp_path, capsys):
    shape = ["n", "h", "w", 1]
    network = tmp_path / "net.onnx"
    network.write_bytes(
        network_of([helper.make_node("Sub", ["x", "half"], ["y"])], shape, {"y": shape}, half=128)
    )
    assert "--size" in refusal(capsys, "wrap", network, "--out", tmp_path / "model", "--scale", "0-255")
    ask = wrapped(capsys, network, "--scale", "0-255", "--size", 32, 40)
    pixels = np.zeros((64, 80), np.uint8)
    pixels[10:30, 20:50] = pixels[44:56, 60:72] = 255
    assert [each.verdict for each in ask(pixels).findings] == ["nodule"] * 2
    assert bounding_box(ask(pixels, point=(25, 20)).findings[0].contour) == pytest.approx(
        (19.5, 9.5, 49.5, 29.5), abs=0.1
    )
    assert "rules nothing out" in ask(pixels * 0).note


def test_what_cannot_be_wrapped_leaves_nothing(tmp_path, capsys):
    network, words = tmp_path / "net.onnx", ("--out", tmp_path / "model", "--scale", "0-1")
    network.write_text("no network")
    assert "is not a" in refusal(capsys, "wrap", network, *words, *CLASSES)
    network.write_bytes(small_network())
    assert "4 classes" in refusal(capsys, "wrap", network, *words, *CLASSES)
    assert "--classes" in refusal(capsys, "wrap", mean_classifier(network), *words)
    assert not (tmp_path / "model").exists()


def test_a_keras_classifier_gives_the_answer_of_keras(tmp_path, capsys, require):
    require(find_spec("tensorflow"), "install the train extra")
    import keras

    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(4, 3), keras.layers.GlobalMaxPooling2D(), keras.layers.Dense(1, "sigmoid")]
    network = keras.Sequential([keras.Input((64, 80, 1)), *layers])
    network.save(tmp_path / "net.keras")
    ask = wrapped(capsys, tmp_path / "net.keras", *CLASSES, "--scale", "0-1")
    expected = network.predict_on_batch(picture(0)[None, ..., None] / 255).item()
    assert ask(picture(0)).findings[0].score == pytest.approx(expected, abs=1e-5)
