"""The choice of device, with stand-in GPUs. test_gpu.py uses a real provider."""

import os
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from tests.analysis.builders import small_network
from thyroview.analysis import gpu_trial, runtime
from thyroview.analysis.dequantise import as_float, is_quantised
from thyroview.analysis.errors import ModelError
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.providers import cpu_session
from thyroview.analysis.runtime import Network
from thyroview.settings import save_settings

IMAGES = np.random.default_rng(1).random((8, 1, 16, 16), np.float32)
EXPECTED = cpu_session(small_network(), 1).run(None, {"x": IMAGES})[0]


def quantised(folder, kind, activations=quantization.QuantType.QUInt8):
    source, target = folder / "float.onnx", folder / "int8.onnx"
    source.write_bytes(small_network())

    class Examples(quantization.CalibrationDataReader):
        feeds = iter([{"x": IMAGES}])

        def get_next(self):
            return next(self.feeds, None)

    common = {"per_channel": True, "reduce_range": True}
    if kind == "dynamic":
        quantization.quantize_dynamic(source, target, op_types_to_quantize=["MatMul"], **common)
    else:
        layout = quantization.QuantFormat.QDQ if kind == "static" else quantization.QuantFormat.QOperator
        quantization.quantize_static(
            source, target, Examples(), layout, activation_type=activations, **common
        )
    return target.read_bytes()


@pytest.mark.parametrize(
    ("kind", "activations"),
    [("static", quantization.QuantType.QUInt8), ("static", quantization.QuantType.QInt8), ("dynamic", None)],
)
def test_the_float_form_has_no_quantised_layer_and_the_same_answer(tmp_path, kind, activations):
    int8 = quantised(tmp_path, kind, activations)
    rewritten = as_float(int8)
    before, after = (onnx.load_model_from_string(each).graph for each in (int8, rewritten))
    assert any(is_quantised(node.op_type) for node in before.node)
    assert not any(is_quantised(node.op_type) for node in after.node)
    assert {tensor.data_type for tensor in after.initializer} == {onnx.TensorProto.FLOAT}
    ours, theirs = (cpu_session(each, 1).run(None, {"x": IMAGES}) for each in (rewritten, int8))
    assert gpu_trial.difference(ours, theirs) < 0.02


def test_a_float_file_is_left_alone_and_integer_convolutions_are_refused(tmp_path):
    assert as_float(small_network()) == small_network()
    with pytest.raises(ModelError, match="no float form"):
        as_float(quantised(tmp_path, "operators"))


class StandIn:
    name = "GPU (stand-in)"
    identity = "stand-in"

    def __init__(self, monkeypatch, spoil=lambda output: output, delay=0.0):
        self.spoil, self.delay, self.sessions = spoil, delay, 0
        monkeypatch.setattr(runtime, "find_gpus", lambda: (self,))

    def session(self, content):
        self.sessions += 1
        self.cpu = cpu_session(content, 1)
        return self

    def run(self, names, feed):
        time.sleep(self.delay)
        return [self.spoil(output) for output in self.cpu.run(names, feed)]


def ran(device=None):
    network = Network("net", small_network(), "checksum", device)
    np.testing.assert_allclose(network(IMAGES)[0], EXPECTED, atol=1e-4)
    return network


def lose_device(output):
    raise RuntimeError("device lost")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda y: y * 1.02, "differ"), (lambda y: y * np.nan, "differ"), (lose_device, "lost")],
)
def test_a_gpu_that_fails_the_check_is_not_used_even_when_forced(monkeypatch, spoil, cause):
    StandIn(monkeypatch, spoil)
    network = ran(Device.GPU)
    assert network.device == "CPU"
    assert cause in network.notice


@pytest.mark.parametrize("spoil", [lose_device, lambda y: y * np.nan])
def test_a_gpu_that_fails_later_hands_over_to_the_cpu(monkeypatch, spoil):
    gpu = StandIn(monkeypatch)
    network = ran(Device.GPU)
    assert (network.device, network.notice) == (gpu.name, "")
    gpu.spoil = spoil
    np.testing.assert_allclose(network(IMAGES)[0], EXPECTED, atol=1e-4)
    assert network.device == "CPU"
    assert gpu.name in network.notice


def test_a_slower_gpu_is_timed_once_and_then_left_alone(monkeypatch):
    gpu = StandIn(monkeypatch, delay=0.1)
    assert [(network.device, network.notice) for network in (ran(), ran())] == [("CPU", "")] * 2
    assert gpu.sessions == 1


def test_a_faster_gpu_is_used_and_checked_at_every_load(monkeypatch):
    gpu = StandIn(monkeypatch)
    monkeypatch.setattr(gpu_trial, "best_ms", lambda session, feed: 1.0 if session is gpu else 5.0)
    assert ran().device == gpu.name
    gpu.spoil = lambda y: y + 1
    assert ran().device == "CPU"


def test_the_setting_forces_the_device(monkeypatch):
    gpu = StandIn(monkeypatch, delay=0.02)
    save_settings(AnalysisSettings(Device.CPU))
    assert (ran().device, gpu.sessions) == ("CPU", 0)
    save_settings(AnalysisSettings(Device.GPU))
    assert ran().device == gpu.name
    monkeypatch.setattr(runtime, "find_gpus", tuple)
    assert "no GPU was found" in ran().notice


def test_a_driver_that_killed_the_process_twice_is_not_tried_again(monkeypatch):
    gpu = StandIn(monkeypatch)
    key = gpu_trial.trial_key("checksum", gpu, runtime.POLICY.threads)
    on_record = []
    gpu.spoil = lambda y: on_record.append(gpu_trial.remembered()[key].unfinished) or y
    ran(Device.GPU)
    assert on_record == [1, 0]
    gpu_trial.remember(key, gpu_trial.Trial(unfinished=2))
    assert "crashed or hung" in ran(Device.GPU).notice
    gpu_trial.forget_trials()
    assert ran(Device.GPU).device == gpu.name


def test_a_wrong_input_is_a_clear_error_and_not_the_gpus_fault(monkeypatch):
    gpu = StandIn(monkeypatch)
    network = ran(Device.GPU)
    with pytest.raises(ModelError, match="does not run on this input"):
        network(IMAGES[:, :, :5])
    assert network.device == gpu.name


def test_telemetry_is_off_before_the_runtime_loads():
    script = (
        "import os, thyroview.analysis.errors, sys; print('onnxruntime' in sys.modules, os.environ[NAME])"
    )
    name = "ORT_DISABLE_TELEMETRY"
    printed = subprocess.check_output(
        [sys.executable, "-c", script.replace("NAME", repr(name))], env=os.environ | {name: "0"}, text=True
    )
    assert printed.split() == ["False", "1"]
