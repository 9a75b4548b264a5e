import cmath
import itertools
import math

import numpy as np
import pytest

import thyroview
from tests.papers.builders import brightness_network, speckle, with_card
from thyroview.analysis.panels import PicturePanel, PlotPanel, TablePanel
from thyroview.analysis.result import Band
from thyroview.geometry import Box
from thyroview.imaging.frame import Frame
from thyroview_plugins.cascade.crop import thyroid_region
from thyroview_plugins.cascade.decision import Rule, Shortcut, fit_shortcut, fuse
from thyroview_plugins.cascade.spectrum import fft_score, power_spectrum


def test_fft_score_of_a_wave_is_its_known_share_of_power():
    wave = np.tile([150, 100, 50, 100], (32, 8)).astype(np.uint8)  # 100 + 50 cos, eight cycles across
    power = power_spectrum(wave)
    assert fft_score(power, 7) == pytest.approx(100**2 / (100**2 + 50**2 / 2))
    assert fft_score(power, 8) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(8, 8), (7, 10)])
def test_fft_score_matches_the_transform_written_out(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    height, width = shape
    inside = 0
    for v, u in itertools.product(range(-2, 3), repeat=2):
        if math.hypot(u, v) <= 2:
            turns = ((int(grey), u * x / width + v * y / height) for (y, x), grey in np.ndenumerate(image))
            inside += abs(sum(grey * cmath.exp(-2j * math.pi * turn) for grey, turn in turns)) ** 2
    total = image.size * (image.astype(float) ** 2).sum()  # Parseval
    assert fft_score(power_spectrum(image), 2) == pytest.approx(inside / total)


def test_a_black_picture_has_a_score():
    assert fft_score(power_spectrum(np.zeros((8, 8), np.uint8)), 2) == 1


@pytest.mark.parametrize(("rule", "benign"), [(Rule.MIN, 0.2), (Rule.MAX, 0.7), (Rule.SUM, 0.45)])
def test_rules_act_on_the_benign_scores_as_in_the_paper(rule, benign):
    assert fuse(rule, 1 - 0.2, 1 - 0.7) == pytest.approx(1 - benign)


def test_the_region_is_the_box_of_the_largest_bright_component():
    pixels = np.full((100, 120), 5, np.uint8)
    pixels[20:70, 30:100] = 120
    pixels[2:8, 2:40] = 255
    frame = Frame.from_array(pixels)
    assert thyroid_region(frame, Box(0, 0, 119, 99)) == Box(30, 20, 99, 69)
    assert thyroid_region(frame, Box(50, 10, 119, 99)) == Box(50, 20, 99, 69)


def test_a_lower_threshold_keeps_dark_tissue():
    pixels = np.full((100, 100), 200, np.uint8)
    pixels[50:], pixels[90:] = 60, 0
    frame, whole = Frame.from_array(pixels), Box(0, 0, 99, 99)
    assert thyroid_region(frame, whole).y1 == 49
    assert thyroid_region(frame, whole, 0.7).y1 == 89
    assert thyroid_region(Frame.from_array(pixels * 0), whole) == whole


def test_a_score_at_chance_opens_no_shortcut():
    rng = np.random.default_rng(0)
    shortcut = fit_shortcut(rng.random(400) < 0.7, rng.uniform(0.8, 1, 400))
    assert all(shortcut.decide(score) is None for score in (0, 0.5, 0.9, 1, 1 + 1e-12))


def test_a_telling_score_opens_a_shortcut_that_is_never_wrong():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.5
    scores = rng.uniform(0.5, 0.8, 400) + 0.15 * truth
    shortcut = fit_shortcut(truth, scores)
    decided = [(shortcut.decide(score), positive) for score, positive in zip(scores, truth, strict=True)]
    right = [(score > 0.5) == positive for score, positive in decided if score is not None]
    assert len(right) > 80
    assert all(right)


def cascade_model(folder, **settings):
    brightness_network(folder / "resnet50.onnx", level=80)
    brightness_network(folder / "inception_v3.onnx", level=130)
    return with_card(folder, "cascade", size=224, radius=8, fusion="MAX", **settings)


@pytest.mark.parametrize(
    ("options", "pick"), [({}, min), ({"fusion": "min"}, max), ({"fusion": "SUM"}, np.mean)]
)
def test_an_ambiguous_frame_gets_the_fused_score_and_shows_its_way(tmp_path, options, pick):
    frame = Frame.from_array(speckle(0, (200, 260)))
    (finding,) = thyroview.analyze(frame, model=cascade_model(tmp_path), options=options).findings
    networks = [1 / (1 + math.exp(-0.05 * (finding.seen.mean() - level))) for level in (80, 130)]
    assert finding.score == pytest.approx(pick(networks), abs=1e-3)
    assert finding.contour is None
    assert finding.seen.shape == (224, 224)
    assert finding.heatmap.shape == (200, 260)
    assert finding.heatmap.max() == 1
    assert [type(panel) for panel in finding.panels] == [PicturePanel, PicturePanel, PlotPanel, TablePanel]
    assert dict(finding.panels[-1].rows)["ResNet50"] == f"{networks[0]:.3f}"


@pytest.mark.parametrize(
    ("shortcut", "score", "label"),
    [
        (Shortcut(low=1, score_below=0.02), 0.02, "benign"),
        (Shortcut(high=0.1, score_above=0.97), 0.97, "malignant"),
    ],
)
def test_the_shortcut_answers_without_the_networks(tmp_path, shortcut, score, label):
    model = with_card(tmp_path, "cascade", size=224, radius=8, fusion="MAX", shortcut=shortcut.model_dump())
    (finding,) = thyroview.analyze(Frame.from_array(speckle(0, (200, 260))), model=model).findings
    assert (finding.score, finding.label, finding.heatmap) == (score, label, None)
    assert finding.values[0].value == "the FFT score"


def test_a_nodule_that_the_crop_cuts_off_gets_no_verdict(tmp_path):
    frame = Frame.from_array(np.vstack([speckle(0, (120, 260), 200), speckle(1, (120, 260), 50)]))
    model = cascade_model(tmp_path)
    assert thyroview.analyze(frame, model=model, box=(100, 30, 150, 80)).findings[0].band is Band.HIGH
    result = thyroview.analyze(frame, model=model, box=(100, 160, 150, 210))
    assert result.findings[0].band is Band.INDETERMINATE
    assert "outside" in result.note
