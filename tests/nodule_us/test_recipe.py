import numpy as np
import pytest

import thyroview
from tests.papers.builders import lesion, write_graded_cases
from thyroview.analysis.card import read_card
from thyroview.cli import main
from thyroview.geometry import bounding_box, box_iou
from thyroview.imaging.frame import Frame
from thyroview.training.evaluation.metrics import auc

pytest.importorskip("keras", reason="needs the train extra")


def test_the_recipe_learns_to_find_and_tell_lesions(tmp_path):
    options = {
        "finder_width": 64,
        "finder_height": 64,
        "reader_side": 56,
        "reader_blocks": 1,
        "batch_size": 8,
        "augmentation": 0.3,
    }
    settings = [word for name, value in options.items() for word in ("--option", f"{name}={value}")]
    data, out = write_graded_cases(tmp_path / "cases", 60), tmp_path / "model"
    assert main(["train", "nodule-us", str(data), "--out", str(out), "--epochs", "12", *settings]) == 0
    assert str(tmp_path) not in read_card(out).model_dump_json()

    scores, overlaps = [], []
    for seed in range(5000, 5020):
        image, outline = lesion(seed, seed % 2)
        frame = Frame.from_array(image)
        scores.append(thyroview.analyze(frame, contour=outline, model=out).findings[0].score)
        found = thyroview.analyze(frame, model=out).findings[:1]
        overlaps.append(any(box_iou(bounding_box(f.contour), bounding_box(outline)) > 0.5 for f in found))
    assert auc([0, 1] * 10, scores) > 0.8
    assert np.mean(overlaps) > 0.6


def test_the_heatmap_s_closed_form_is_grad_cam():
    import keras
    import tensorflow as tf

    from thyroview_plugins.nodule_us.networks import build_reader, with_explanation

    reader = build_reader(56, 1, pretrained=False)
    crop = tf.random.stateless_uniform((1, 56, 56, 2), (1, 2), 0, 255)
    probe = keras.Model(reader.input, [reader.get_layer("tokens").output, reader.outputs[1]])
    with tf.GradientTape() as tape:
        tokens, logit = probe(crop)
    weights = tape.gradient(logit, tokens).numpy().mean(axis=(1, 2))[0]
    evidence = with_explanation(reader)(crop)[3].numpy()[..., 0]
    assert evidence / evidence.size == pytest.approx(tokens.numpy() @ weights, abs=1e-6)
