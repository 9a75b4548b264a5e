"""Every shipped model through the WebGPU provider, on a software Vulkan driver or a real GPU."""

import os
import queue
from contextlib import closing

import pytest

import thyroview
from tests.analysis.builders import flat_frame, write_plugin
from tests.analysis.test_analyze import USES_NETWORK
from thyroview.analysis.checkup import Checkup
from thyroview.analysis.jobs import Failed, Job, Progressed
from thyroview.analysis.lane import Lane
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.providers import find_gpus
from thyroview.analysis.runtime import POLICY
from thyroview.geometry import bounding_box, box_iou
from thyroview.imaging.series import Series
from thyroview.settings import save_settings
from thyroview.simulation.ct.demo import write_demo_ct
from thyroview.training.data.reading import read_dataset
from thyroview_plugins.screening.check import MODEL_FOLDER

SCORE_TOLERANCE = 0.05
BOX_OVERLAP = 0.9
PLUGINS = ("nodule-us", "cascade", "attention", "margin-vote", "nodule-ct")


@pytest.fixture
def on_gpu(monkeypatch, require):
    """Perform a task in a process that is forced onto the GPU, while this one stays on the CPU."""
    driver = os.environ.get("THYROVIEW_TEST_VULKAN_DRIVER")
    require(find_gpus() or driver, "set THYROVIEW_TEST_VULKAN_DRIVER to lavapipe's lvp_icd file")
    if driver:
        monkeypatch.setenv("VK_DRIVER_FILES", driver)
        monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    monkeypatch.setattr(POLICY, "device", Device.CPU)
    save_settings(AnalysisSettings(Device.GPU))
    events = queue.Queue()

    def perform(task):
        lane.submit(1, task)
        while isinstance(event := events.get(), Progressed):
            pass
        assert not isinstance(event, Failed), event.message
        return event

    with closing(Lane(events.put, patience_s=500)) as lane:
        yield perform


def jobs_for(plugin, data, folder):
    if plugin == "nodule-ct":
        write_demo_ct(folder)
        (series,) = thyroview.load(folder)
        whole = thyroview.analyze(series, plugin).findings[0].frame_index
        return [Job(Series.from_frames(series[max(whole - 1, 0) : whole + 2]), plugin)]
    case = next(case for case in read_dataset(data / "tn5000").cases if case.held_back)
    unaided = [Job(case.load(), plugin)] * (plugin == "nodule-us")
    return [Job(case.load(), plugin, contour=case.regions[0].outline), *unaided]


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_shipped_plugin_gives_the_cpus_answer(on_gpu, plugin, data, tmp_path):
    for job in jobs_for(plugin, data, tmp_path):
        ours, reference = on_gpu(job).result, job.perform(0, lambda *_: None).result
        assert (ours.device[:3], ours.device_notice) == ("GPU", "")
        assert "CPU" not in ours.device
        assert reference.findings
        for found, wanted in zip(ours.findings, reference.findings, strict=True):
            assert found.score == pytest.approx(wanted.score, abs=SCORE_TOLERANCE)
            if wanted.contour is not None:
                assert box_iou(bounding_box(found.contour), bounding_box(wanted.contour)) >= BOX_OVERLAP


def test_the_shared_input_check_passes_the_gpus_check(on_gpu):
    networks = on_gpu(Checkup("screening", MODEL_FOLDER)).networks
    assert networks
    assert [(network.gpu[:3], network.gpu_problem) for network in networks] == [("GPU", "")] * len(networks)


def test_a_driver_that_does_not_start_falls_back_with_a_notice(on_gpu, home, monkeypatch, require):
    require(os.environ.get("THYROVIEW_TEST_VULKAN_DRIVER"), "set THYROVIEW_TEST_VULKAN_DRIVER")
    monkeypatch.setenv("VK_DRIVER_FILES", str(home / "missing.json"))
    write_plugin(home, code=USES_NETWORK, card={})
    result = on_gpu(Job(flat_frame(), "bright")).result
    assert (result.device, result.findings[0].score) == ("CPU", 0.6)
    assert result.device_notice.startswith("Running on the CPU, because the GPU (WebGPU) failed")
    assert ".cc" not in result.device_notice
