"""The recipe on tiny sets, with the small encoder and CNN-F's shallow branch, so that it takes a minute or two."""

import json
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

import thyroview
from thyroview.analysis.card import read_card
from thyroview.cli import main
from thyroview.geometry import Box, contour_to_mask, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.simulation.ct.neck import Grid
from thyroview.simulation.ct.scan import simulate_scan, write_scan
from thyroview.training.evaluation.metrics import auc, iou

SMALL = {"encoder": "b0-short", "branches": "shallow", "size": 64, "batch_size": 8}


@pytest.fixture(autouse=True)
def _train_extra(require):
    require(find_spec("tensorflow"), "install the train extra")


def train(data, out, *flags, **options):
    settings = [word for name, value in (SMALL | options).items() for word in ("--option", f"{name}={value}")]
    return main(["train", "nodule-ct", str(data), "--out", str(out), *flags, *settings])


def picture(seed):
    """A 512 x 512 picture with one nodule, bright if the seed is odd, and its outline."""
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.normal(150, 6, (32, 32)), (512, 512))
    (x, y), radius = rng.uniform(200, 312, 2), rng.uniform(26, 40)
    outline = ellipse_points(Box(x - radius, y - radius, x + radius, y + radius), 32)
    image[contour_to_mask(outline, image.shape)] = 240 if seed % 2 else 60
    return image.astype(np.uint8), outline


def test_labelme_pictures_teach_benign_and_malignant(tmp_path):
    data, out = tmp_path / "data", tmp_path / "model"
    data.mkdir()
    for seed in range(48):
        image, outline = picture(seed)
        cv2.imwrite(str(data / f"{seed}.jpg"), image)
        shape = {
            "label": ("benign", "malignant")[seed % 2],
            "points": outline.tolist(),
            "shape_type": "polygon",
        }
        (data / f"{seed}.json").write_text(json.dumps({"shapes": [shape], "imagePath": f"{seed}.jpg"}))
    assert train(data, out, segmenter_epochs=15, classifier_epochs=8) == 0

    findings, overlaps = [], []
    for seed in range(100, 112):
        image, outline = picture(seed)
        findings.append(thyroview.analyze(Frame.from_array(image, "CT"), model=out).findings[0])
        overlaps.append(
            iou(*(contour_to_mask(points, image.shape) for points in (outline, findings[-1].contour)))
        )
    assert np.mean(overlaps) > 0.6
    assert auc(np.arange(12) % 2, [finding.score for finding in findings]) >= 0.9
    assert findings[0].stamp.speaks_of_malignancy and not findings[0].stamp.caveat
    assert {"AUC", "IoU"} <= {score.name for score in read_card(out).scores}


def test_unlabelled_scans_teach_margins_and_one_is_kept_back(tmp_path):
    for seed in (14, 17):
        scan = simulate_scan(seed, (-2, 0, 2), Grid(200, 0.9, 100, 70))
        write_scan(tmp_path / "data" / str(seed), scan, f"Neck {seed}", f"SIMULATED-{seed}")
    assert train(tmp_path / "data", tmp_path / "model", "--epochs", "1", "--limit", "8") == 0
    card = read_card(tmp_path / "model")
    assert card.classes == ("smooth margin", "irregular margin")
    assert card.caveat == "trained on simulated nodules" and not card.speaks_of_malignancy
    assert card.data[0].cases == 3
    assert "Share found" in {score.name for score in card.scores}


def test_diagnoses_without_outlines_are_refused(tmp_path, capsys):
    for seed, name in ((14, "benign"), (17, "malignant")):
        write_scan(tmp_path / "data" / name, simulate_scan(seed, (0, 2), Grid(200, 0.9, 100, 70)), name)
    assert train(tmp_path / "data", tmp_path / "model") != 0
    assert "needs outlined nodules" in capsys.readouterr().err


def test_cnn_f_joins_two_branches_of_128_units_in_256():
    from thyroview_plugins.nodule_ct.training.networks import cnn_f, with_features

    network = with_features(cnn_f("fused", pretrained=False))
    join = [layer for layer in network.layers if type(layer).__name__ == "Concatenate"][-1]
    assert [tensor.shape for tensor in join.input] == [(None, 128)] * 2
    assert [tensor.shape for tensor in network.outputs] == [(None, 1), (None, 256)]
