"""The five folds, with a rule of thumb in place of the two networks: `test_recipes` trains those."""

import json

import numpy as np
import pytest

from tests.papers.builders import write_graded_cases
from thyroview.cli import main

pytestmark = pytest.mark.usefixtures("train_extra")


@pytest.fixture
def splits(monkeypatch):
    """The split of each fold that was trained."""
    from thyroview_plugins.cascade import protocol

    seen = []

    def fit_networks(trainer, options):
        seen.append(trainer.split)
        for name in protocol.NETWORKS:
            (trainer.job.checkpoints / f"{name}.npz").touch()
        return dict.fromkeys(protocol.NETWORKS)

    def has_bright_rim(network, images):
        return np.array([0.9 if np.mean(image > 225) > 0.01 else 0.1 for image in images])

    monkeypatch.setattr(protocol, "fit_networks", fit_networks)
    monkeypatch.setattr(protocol, "keras_scores", has_bright_rim)
    return seen


def test_each_patient_is_tested_once_and_never_learnt_first(tmp_path, splits, capsys):
    data = write_graded_cases(tmp_path / "data", 30, images_each=2)
    command = ["evaluate", "cascade", str(data), "--folds", "--out", str(tmp_path / "out"), "--json"]
    assert main(command) == 0
    table = json.loads(capsys.readouterr().out)

    tested = [{case.patient for case in split.test} for split in splits]
    assert sorted(int(patient) for fold in tested for patient in fold) == list(range(1, 31))
    for split, patients in zip(splits, tested, strict=True):
        assert not patients & {case.patient for case in (*split.fit, *split.tune)}
    rows = {name: figures[:3] for name, *figures in table["rows"]}
    assert rows["Nguyen et al. on DDTI, MAX rule"] == ["92.05", "96.07", "65.69"]
    assert rows["Ours, MAX rule"] == ["100.00", "100.00", "100.00"]
    assert rows['Always "malignant"'] == ["66.67", "100.00", "0.00"]
    assert table["caption"].startswith("60 images of 30 patients")

    assert main(command) == 0
    assert json.loads(capsys.readouterr().out) == table
    assert len(splits) == 5, "finished folds are not trained again"
    assert main([*command, "--epochs", "2"]) != 0
    assert "other data or settings" in capsys.readouterr().err
