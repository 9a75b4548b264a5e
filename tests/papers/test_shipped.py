"""The shipped models, through the public interface."""

import numpy as np
import pytest

import thyroview
from thyroview.analysis.discovery import find_plugin
from thyroview.imaging.frame import Frame
from thyroview.training.data.tn5000 import read_tn5000
from thyroview.training.evaluation.metrics import auc

TARGETS = {"cascade": 0.935, "attention": 0.93, "margin-vote": 0.84}


def test_the_three_models_stay_under_65_mb():
    folders = [find_plugin(name).model(None).folders[0] for name in TARGETS]
    assert sum(path.stat().st_size for folder in folders for path in folder.iterdir()) < 65e6


@pytest.mark.parametrize(("plugin", "target"), TARGETS.items())
def test_a_sample_of_val_bears_the_card_out(data, plugin, target):
    card = find_plugin(plugin).model(None).card
    assert card.classes == ("benign", "malignant")
    assert card.stamp().auc >= target
    cases = [case for case in read_tn5000(data / "tn5000").cases if case.held_back]
    truth, scores = [], []
    for case in [case for label in card.classes for case in [c for c in cases if c.label == label][::4][:30]]:
        contour = case.regions[0].outline if plugin == "margin-vote" else None
        for finding in thyroview.analyze(case.load(), plugin, contour=contour).findings:
            truth.append(case.label == "malignant")
            scores.append(finding.score)
    assert len(scores) >= 57
    assert auc(truth, scores) > card.stamp().auc - 0.08  # two standard errors of 60 cases


@pytest.mark.parametrize("plugin", TARGETS)
@pytest.mark.parametrize(
    "pixels", [np.zeros((300, 400)), np.random.default_rng(0).integers(0, 256, (300, 400))]
)
def test_what_is_no_ultrasound_is_declined(plugin, pixels):
    result = thyroview.analyze(Frame.from_array(pixels.astype(np.uint8)), plugin, box=(100, 100, 200, 200))
    assert result.declined
    assert not result.findings
