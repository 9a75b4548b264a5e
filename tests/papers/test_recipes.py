"""Each recipe learns a bright rim from a tiny set, exports, and answers through the viewer's runtime."""

import numpy as np
import pytest

import thyroview
from tests.papers.builders import lesion, write_class_folders, write_graded_cases
from thyroview.analysis.card import read_card
from thyroview.cli import main
from thyroview.imaging.frame import Frame
from thyroview.training.evaluation.metrics import auc

pytestmark = pytest.mark.usefixtures("train_extra")


def train(recipe, data, out, epochs, **options):
    settings = [word for name, value in options.items() for word in ("--option", f"{name}={value}")]
    return main(["train", recipe, str(data), "--out", str(out), "--epochs", str(epochs), *settings])


def findings_on_new_pictures(model, with_outline=False):
    findings = []
    for seed in range(20):
        image, outline = lesion(5000 + seed, seed % 2)
        result = thyroview.analyze(
            Frame.from_array(image), model=model, contour=outline if with_outline else None
        )
        findings.append(result.findings[0])
    assert auc(np.arange(20) % 2, [finding.score for finding in findings]) >= 0.9
    return findings


def test_cascade(tmp_path):
    data = write_class_folders(tmp_path / "data", ("benign", "malignant"), 48)
    assert (
        train("cascade", data, tmp_path / "model", 5, size=80, batch_size=8, learning_rate=1e-3, frozen=1)
        == 0
    )
    finding = findings_on_new_pictures(tmp_path / "model")[0]
    assert finding.values[0].value == "both networks, MAX rule"
    card = read_card(tmp_path / "model")
    assert set(card.networks) == {"resnet50", "inception_v3"}
    assert "size 80 for 224" in card.notes[0]


def test_attention(tmp_path):
    data = write_graded_cases(tmp_path / "data", 48)
    options = {
        "size": 64,
        "batch_size": 8,
        "learning_rate": 1e-3,
        "guidance": 0.1,
        "augment": 0.5,
        "frozen": 0.9,
    }
    assert train("attention", data, tmp_path / "model", 8, **options) == 0
    findings = findings_on_new_pictures(tmp_path / "model")
    assert findings[1].hot_regions
    assert len(findings[1].panels) == 3


def test_follicular(tmp_path):
    data = write_class_folders(tmp_path / "data", ("adenoma", "carcinoma"), 48)
    options = {"size": 64, "batch_size": 8, "learning_rate": 1e-3, "balanced": True, "frozen": 1}
    assert train("follicular", data, tmp_path / "model", 6, **options) == 0
    findings = findings_on_new_pictures(tmp_path / "model")
    assert {finding.label for finding in findings} == {"adenoma", "carcinoma"}
    assert findings[1].stamp.plugin == "attention"
    assert not findings[1].stamp.speaks_of_malignancy
    assert findings[1].heatmap.max() == 1
    assert findings[1].hot_regions


def test_margin_vote(tmp_path):
    data = write_graded_cases(tmp_path / "data", 36)
    assert train("margin-vote", data, tmp_path / "model", 10, batch_size=64, learning_rate=1e-3) == 0
    findings = findings_on_new_pictures(tmp_path / "model", with_outline=True)
    assert [finding.label for finding in findings] == ["benign", "malignant"] * 10


def test_margin_vote_says_that_it_needs_outlines(tmp_path, capsys):
    data = write_class_folders(tmp_path / "data", ("benign", "malignant"), 12)
    assert train("margin-vote", data, tmp_path / "model", 1) != 0
    assert "outlines or boxes" in capsys.readouterr().err


def test_balancing_keeps_every_case_of_the_rarer_class():
    from thyroview.training.data.case import Case
    from thyroview_plugins.attention.follicular import balance

    cases = [Case(str(number), Frame, "carcinoma" if number < 3 else "adenoma") for number in range(10)]
    kept = balance(cases, seed=0)
    assert len(set(kept)) == 6
    assert set(cases[:3]) < set(kept)


def test_alpha_is_fitted_for_both_classes_alike():
    from thyroview_plugins.margin_vote.recipe import best_column

    truth = np.array([False] + [True] * 9)
    always_positive, parted = np.ones(10), np.where(truth, 0.6, 0.4)
    assert best_column(truth, np.column_stack([always_positive, parted, 1 - parted])) == 1
