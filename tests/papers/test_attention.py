import math

import cv2
import numpy as np
import pytest

import thyroview
from tests.papers.builders import brightness_network, speckle, with_card
from thyroview.geometry import Box, bounding_box, contour_to_mask, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview_plugins.attention.shape import hot_regions, measure_shape

SPREAD = {"negative": [0.1, 0.2], "positive": [0.2, 0.3], "auc": 0.4, "p_value": 0.03}


@pytest.mark.parametrize(
    ("contour", "expected"),
    [
        (ellipse_points(Box(0, 0, 200, 200), 720), (1 / (4 * math.pi), 1, 1)),
        ([(0, 0), (10, 0), (10, 10), (0, 10)], (1 / 16, 1, 1)),
        # An L of three unit squares: its hull adds half a square, and cuts the corner with a diagonal.
        ([(0, 0), (1, 0), (1, 1), (2, 1), (2, 2), (0, 2)], (3 / 64, 3 / 3.5, 8 / (6 + math.sqrt(2)))),
    ],
)
def test_shape_measures_of_known_figures(contour, expected):
    assert measure_shape(np.array(contour, float)) == pytest.approx(expected, rel=1e-4)


def test_shapes_are_measured_in_true_proportions():
    square_on_tall_pixels = np.array([(0, 0), (10, 0), (10, 5), (0, 5)], float)
    assert measure_shape(square_on_tall_pixels, pixel_aspect=2).form_parameter == pytest.approx(1 / 16)


def test_the_hot_region_is_what_the_papers_colours_show_as_red():
    y, x = np.mgrid[:200, :200]
    heatmap = np.exp(-((x - 90) ** 2 + (y - 110) ** 2) / 9000).astype(np.float32)
    colours = cv2.applyColorMap((heatmap * 255).astype(np.uint8), cv2.COLORMAP_JET)
    red = cv2.cvtColor(colours, cv2.COLOR_BGR2HSV)[..., 0] <= 10
    (region,) = hot_regions(heatmap)
    inside = contour_to_mask(region, heatmap.shape)
    assert (inside & red).sum() / (inside | red).sum() > 0.93
    assert hot_regions(heatmap * 0) == ()


def attention_model(folder, level, **settings):
    brightness_network(folder / "classifier.onnx", level)
    return with_card(folder, "attention", size=64, **settings)


@pytest.mark.parametrize(("level", "spot", "label"), [(100, 255, "malignant"), (125, 20, "benign")])
def test_the_heatmap_marks_what_speaks_for_the_answer(tmp_path, level, spot, label):
    pixels = np.zeros((300, 400), np.uint8)
    pixels[40:280, 60:380] = speckle(0, (240, 320))
    cv2.circle(pixels, (300, 100), 25, spot, -1)
    result = thyroview.analyze(
        Frame.from_array(pixels), model=attention_model(tmp_path, level, spreads=[SPREAD] * 3)
    )
    (finding,) = result.findings
    assert finding.label == label
    assert finding.contour is None, "a hot region is no nodule"
    assert bounding_box(finding.hot_regions[0]).centre == pytest.approx((300, 100), abs=2)
    assert not finding.heatmap[:30].any()
    assert [panel.markers[0].y for panel in finding.panels] == [value.value for value in finding.values]
    assert [violin.label for violin in finding.panels[0].violins] == ["benign", "malignant"]
    assert "not a nodule's border" in result.note


def test_a_split_screen_is_cut_in_two(tmp_path):
    pixels = np.zeros((300, 620), np.uint8)
    pixels[30:280, 20:300] = speckle(0, (250, 280), 70)
    pixels[30:280, 320:600] = speckle(1, (250, 280), 140)
    frame, model = Frame.from_array(pixels), attention_model(tmp_path, 100)
    whole = thyroview.analyze(frame, model=model)
    assert whole.findings[0].label == "malignant"
    assert not whole.findings[0].heatmap[:, :300].any()
    assert "split screen" in whole.note
    assert thyroview.analyze(frame, model=model, point=(150, 150)).findings[0].label == "benign"
