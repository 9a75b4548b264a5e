from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from thyroview.errors import ThyroViewError
from thyroview.training.job import TrainingJob

keras = pytest.importorskip("keras", reason="needs the train extra")

from thyroview.training import fit as fitting  # noqa: E402
from thyroview.training.fit import Samples, Schedule, fit, predict  # noqa: E402
from thyroview.training.onnx_export import Precision, export_onnx  # noqa: E402

LOSS = [keras.losses.BinaryCrossentropy(from_logits=True)]
SCHEDULE = Schedule(epochs=4, learning_rate=0.05, batch_size=8)


def build(pretrained):
    image = keras.Input((8, 8, 1))
    x = keras.layers.Conv2D(4, 3, activation="relu")(keras.layers.Rescaling(1 / 128, -1)(image))
    return keras.Model(image, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling2D()(x)))


def draw(index, rng):
    return (rng.integers(0, 128, (8, 8, 1), np.uint8) + np.uint8(100 * (index % 2)),), (
        np.float32([index % 2]),
    )


def examples():
    rng = np.random.default_rng(5)
    return [np.stack([draw(index, rng)[0][0] for index in range(16)])]


@pytest.fixture
def job(tmp_path):
    job = TrainingJob("recipe", "plugin", (), tmp_path / "model")
    job.claim_checkpoints()
    return job


def test_an_interrupted_run_resumes_to_the_same_weights(job, tmp_path, monkeypatch):
    whole = fit(job, "net", build, Samples(32, draw), LOSS, SCHEDULE)

    monkeypatch.setattr(fitting, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    other = replace(job, out=tmp_path / "other")
    other.claim_checkpoints()
    save, saved = fitting.Checkpoint.save, []

    def save_then_stop(self, network, epochs_done):
        save(self, network, epochs_done)
        saved.append(epochs_done)
        if epochs_done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting.Checkpoint, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(other, "net", build, Samples(32, draw), LOSS, SCHEDULE)
    resumed = fit(other, "net", build, Samples(32, draw), LOSS, SCHEDULE)

    assert saved == [1, 2, 3, 4]
    for ours, theirs in zip(resumed.get_weights(), whole.get_weights(), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    with pytest.raises(ThyroViewError, match="other data or settings"):
        replace(other, seed=1).claim_checkpoints()


@pytest.mark.parametrize("precision", list(Precision))
def test_the_export_answers_as_the_network_does(job, precision):
    network = fit(job, "net", build, Samples(32, draw), LOSS, SCHEDULE)
    export_onnx(network, job.out / "net.onnx", examples(), precision)
    session = onnxruntime.InferenceSession(job.out / "net.onnx")
    (logits,) = session.run(None, {session.get_inputs()[0].name: examples()[0].astype(np.float32)})
    assert (logits[:, 0] > 0).tolist() == [False, True] * 8
    assert logits == pytest.approx(predict(network, examples())[0], abs=0.1)
