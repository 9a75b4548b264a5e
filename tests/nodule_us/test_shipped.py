import cv2
import numpy as np
import pytest

import thyroview
from thyroview.geometry import area, bounding_box, box_iou, contour_to_mask
from thyroview.imaging.frame import Frame
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.simulation.ultrasound_demo import write_demo_study
from thyroview.training.data.reading import read_dataset
from thyroview.training.evaluation.metrics import auc


@pytest.fixture(scope="module")
def cases(data):
    return [case for case in read_dataset(data / "tn5000").cases if case.held_back][::6]


@pytest.fixture(scope="module")
def plain(cases):
    """A frame on which the model finds the boxed nodule."""
    for case in cases:
        frame, box = case.load(), case.regions[0].box
        findings = thyroview.analyze(frame).findings
        if len(findings) == 1 and box.width > 80 and box_iou(bounding_box(findings[0].contour), box) > 0.8:
            return frame, box, findings[0]
    pytest.fail("no nodule was found well")


def test_an_outline_is_scored_as_drawn(cases):
    findings = [thyroview.analyze(c.load(), contour=c.regions[0].outline).findings for c in cases]
    answered = [(case, found[0]) for case, found in zip(cases, findings, strict=True) if found]
    assert len(answered) >= len(cases) - 2
    assert auc([c.label == "malignant" for c, _ in answered], [f.score for _, f in answered]) > 0.93
    for case, finding in answered:
        assert np.array_equal(finding.contour, case.regions[0].outline)
        assert finding.heatmap.shape == case.load().pixels.shape[:2]
        assert (finding.heatmap.min(), finding.heatmap.max()) == (0, 1)


def test_the_first_finding_is_usually_the_boxed_nodule(cases):
    firsts = [(case, thyroview.analyze(case.load()).findings[:1]) for case in cases]
    assert (
        np.mean(
            [
                any(box_iou(bounding_box(f.contour), c.regions[0].box) >= 0.5 for f in first)
                for c, first in firsts
            ]
        )
        > 0.8
    )


def test_a_click_and_a_loose_box_give_the_same_nodule(plain):
    frame, box, _ = plain
    for hint in ({"point": box.centre}, {"box": box.grown(0.2 * box.width, 0.2 * box.height)}):
        (finding,) = thyroview.analyze(frame, **hint).findings
        assert box_iou(bounding_box(finding.contour), box) > 0.7


def test_a_split_screen_under_a_banner_gives_both_nodules(plain):
    frame, box, _ = plain
    left = max(int(box.centre[0]) - 200, 0)
    half = frame.grey[:, left : left + 400]
    screen = np.pad(np.hstack([half, np.zeros((len(half), 12), np.uint8), half]), ((90, 40), (60, 60)))
    cv2.putText(screen, "GENERAL HOSPITAL 12/03/2026", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    centres = sorted(
        bounding_box(f.contour).centre[0] for f in thyroview.analyze(Frame.from_array(screen)).findings[:2]
    )
    first = box.centre[0] - left + 60
    assert centres == pytest.approx([first, first + half.shape[1] + 12], abs=20)


def test_doppler_over_the_nodule_is_declined(plain):
    frame, box, found = plain
    rgb = np.dstack([frame.grey] * 3)
    x, y = map(int, box.centre)
    rgb[y - 15 : y + 5, x - 20 : x + 15] = (200, 40, 10)
    for hint in ({}, {"contour": found.contour}):
        result = thyroview.analyze(Frame.from_array(rgb), **hint)
        assert "Doppler" in result.declined
        assert not result.findings


def test_no_other_ultrasound_gets_a_nodule(data):
    series = [s for s in thyroview.load(data / "dicom") if s.modality == "US"]
    assert len(series) > 15
    results = {
        s.file_name(i): thyroview.analyze(s[i]) for s in series for i in range(0, len(s), max(len(s) // 3, 1))
    }
    assert [name for name, result in results.items() if result.findings] == []
    thyroid = thyroview.analyze(thyroview.load(data / "dicom/weasis-dicom-tools/ybrFull-RLE.dcm")[0][0])
    assert thyroid.declined is None
    assert "does not rule" in thyroid.note


def test_a_ct_slice_saved_as_a_picture_and_plain_noise_are_declined(data):
    pictures = [
        thyroview.load(data / "ct/lung-pet-ct-dx-a0001")[0][2].grey,
        np.random.default_rng(0).integers(0, 256, (400, 500), np.uint8),
        np.zeros((400, 500), np.uint8),
    ]
    for picture in pictures:
        assert thyroview.analyze(Frame.from_array(picture)).declined
        assert thyroview.analyze(Frame.from_array(picture), box=(100, 100, 200, 200)).declined


def test_the_carotid_and_the_trachea_are_not_nodules():
    necks = [simulate_frame(seed, nodules=0) for seed in range(9000, 9020)]
    for neck in necks:
        for finding in thyroview.analyze(Frame.from_array(neck.pixels)).findings:
            found = contour_to_mask(finding.contour, neck.pixels.shape)
            for other in (*neck.carotids, *([] if neck.trachea is None else [neck.trachea])):
                assert (found & contour_to_mask(other, found.shape)).sum() < 0.5 * found.sum()
    assert sum(bool(neck.carotids) for neck in necks) > 5


def test_a_sweep_gives_one_finding_at_its_largest_section(tmp_path):
    write_demo_study(tmp_path)
    cine = next(s for s in thyroview.load(tmp_path) if s.frame_times_ms)
    finding = thyroview.analyze(cine).findings[0]
    assert len(finding.sections) > len(cine) / 4
    assert finding.frame_index == max(finding.sections, key=lambda index: area(finding.sections[index]))
    assert finding.spread[0] <= finding.score <= finding.spread[1]
