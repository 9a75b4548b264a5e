import cv2
import numpy as np
import pytest

import thyroview
from benchmarks.ct import HELD_OUT, overlaps
from thyroview.analysis.discovery import find_plugin
from thyroview.analysis.errors import Cancelled
from thyroview.geometry import bounding_box, contour_to_mask
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview.simulation.ct.neck import Grid
from thyroview.simulation.ct.nodules import SimulatedNodule, plant
from thyroview.simulation.ct.scan import simulate_scan
from thyroview.training.data.fingerprints import fingerprint
from thyroview.training.evaluation.metrics import iou


@pytest.fixture(scope="module")
def findings(demo):
    """The demo's findings, in the order of its planted nodules."""
    series, _, nodules = demo
    found = thyroview.analyze(series).findings
    assert len(found) == len(nodules)
    return [max(found, key=lambda finding: overlap(finding, truth)) for truth in nodules]


def overlap(finding, truth):
    return iou(contour_to_mask(finding.contour, truth.shape[1:]), truth[finding.frame_index])


def volume_of(stack):
    spacing = (stack.pixel_mm, stack.pixel_mm)
    planes = [Plane((0, 0, index * stack.gap_mm), spacing) for index in range(len(stack.hu))]
    return Series.from_frames(
        Frame.from_array(hu, "CT", plane=p) for hu, p in zip(stack.hu, planes, strict=True)
    )


def test_the_demos_nodules_are_outlined_measured_and_labelled(demo, findings):
    _, stack, nodules = demo
    assert [finding.label for finding in findings] == ["irregular margin", "smooth margin", "smooth margin"]
    for finding, truth in zip(findings, nodules, strict=True):
        values = {value.name: value.value for value in finding.values}
        assert overlap(finding, truth) > 0.855
        assert finding.sections[finding.frame_index] is finding.contour
        assert values["Volume"] == pytest.approx(
            truth.sum() * stack.pixel_mm**2 * stack.gap_mm / 1000, rel=0.2
        )
        assert values["Mean density"] == pytest.approx(stack.hu[truth].mean(), abs=6)


def test_it_never_speaks_of_malignancy(findings):
    stamp = findings[0].stamp
    assert stamp.caveat == "trained on simulated nodules" and not stamp.speaks_of_malignancy
    assert not any("suspicion" in finding.verdict for finding in findings)
    assert find_plugin("nodule-ct").manifest.runs == "on request"


def test_finding_nothing_is_not_called_negative():
    result = thyroview.analyze(volume_of(simulate_scan(901, range(-8, 9, 4), Grid(256, 0.8, 128, 90))))
    assert (result.findings, result.declined) == ([], None)
    assert "does not rule out" in result.note


def test_a_box_a_point_or_an_outline_picks_one_nodule(demo, findings):
    wanted = findings[1]
    frame, box = demo[0][wanted.frame_index], bounding_box(wanted.contour)
    assert len(thyroview.analyze(frame).findings) == 2
    for hint in ({"box": box.grown(4, 4)}, {"point": box.centre}, {"contour": wanted.contour}):
        (finding,) = thyroview.analyze(frame, **hint).findings
        assert finding.frame_index == frame.index and finding.label == wanted.label
        assert overlap(finding, demo[2][1]) > 0.85


def test_a_picture_of_a_slice_is_read_but_not_measured(demo):
    series, _, nodules = demo
    _, encoded = cv2.imencode(".jpg", series[15].grey)
    result = thyroview.analyze(Frame.from_array(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), "CT"))
    assert max(iou(contour_to_mask(f.contour, (384, 384)), nodules[1][15]) for f in result.findings) > 0.8
    assert all(finding.values == () for finding in result.findings)


def test_a_nodule_that_reaches_past_the_usual_crop_is_not_cut_short():
    stack = simulate_scan(9, range(-2, 3, 2), Grid(300, 0.7, 150, 120))
    truth = plant(np.random.default_rng(0), stack, SimulatedNodule(150 + 34 / 0.7, 118, 1, 38, 45, -80))
    assert max(overlap(finding, truth) for finding in thyroview.analyze(volume_of(stack)).findings) > 0.85


def test_thin_slices_that_begin_in_the_neck_are_read():
    stack = simulate_scan(9, np.arange(-6, 6.1, 0.6).tolist(), Grid(300, 0.7, 150, 120))
    truth = plant(np.random.default_rng(0), stack, SimulatedNodule(150 + 17 / 0.7, 118, 10, 10, 10, -90))
    assert max(overlap(finding, truth) for finding in thyroview.analyze(volume_of(stack)).findings) > 0.7


def test_progress_rises_and_cancel_stops_the_run(demo):
    shares = []

    def cancel_half_way(done, total):
        shares.append(done / total)
        if done > total / 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        thyroview.analyze(demo[0], progress=cancel_half_way)
    assert shares == sorted(shares) and len(shares) > 20 and shares[-1] < 0.6


def test_a_coronal_series_is_declined(demo):
    coronal = Plane((0, 0, 0), (0.6, 0.6), (1, 0, 0), (0, 0, -1))
    assert "axial" in thyroview.analyze(Frame.from_array(demo[0][17].pixels, "CT", plane=coronal)).declined


@pytest.mark.parametrize(
    "path",
    [
        "dcm_qa_ct/GE",
        "pydicom-data/693_J2KR.dcm",
        "pydicom-data/explicit_VR-UN.dcm",
        "pydicom/test_files/CT_small.dcm",
        "pylibjpeg-data/JPEGLS/CT1_JLSN.dcm",
    ],
)
def test_a_scan_without_the_neck_is_declined(data, path):
    result = thyroview.analyze(thyroview.load(data / "dicom" / path)[0], "nodule-ct")
    assert "neck" in result.declined and result.findings == []


def test_untouched_real_scans_give_at_most_one_finding(data):
    for series in thyroview.load(data / "ct") + thyroview.load(data / "dicom/cornerstone3D/CTImage.dcm"):
        result = thyroview.analyze(series)
        assert result.declined is None and len(result.findings) <= 1


def test_another_planters_nodules_are_found_in_the_patient_left_out(data):
    learnt = find_plugin("nodule-ct").model(None).card.fingerprints
    assert learnt and not any(
        fingerprint(frame) in learnt for frame in thyroview.load(data / "ct" / HELD_OUT)[0]
    )
    rows = {row.name: row.value for row in overlaps(HELD_OUT, 4)}
    assert rows[f"{HELD_OUT}: largest section"] >= 0.855  # of 20 nodules; the benchmark plants 100


def test_the_networks_stay_under_35_mb():
    model = find_plugin("nodule-ct").model(None)
    assert sum(model.network_path(name).stat().st_size for name in model.card.networks) < 35e6
