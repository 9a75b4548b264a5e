import math

import numpy as np
import pytest

from thyroview.analysis.model import logit
from thyroview.geometry import Box, area, bounding_box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview_plugins.nodule_ct.components import Component, components, on_canvas, views
from thyroview_plugins.nodule_ct.joining import join
from thyroview_plugins.nodule_ct.measures import measures
from thyroview_plugins.nodule_ct.sections import Settings


def circle(x, y, radius):
    return ellipse_points(Box(x - radius, y - radius, x + radius, y + radius))


def part(x, y, radius):
    return Component(circle(x, y, radius), 0.9)


def test_the_threshold_is_0_3_and_specks_and_slivers_go():
    logits = np.full((256, 256), logit(0.01), np.float32)
    logits[20:40, 20:40] = logit(0.35)
    logits[20:40, 60:80] = logit(0.25)
    logits[100:102, 100:102] = logits[150:153, 100:140] = logits[200:210, 200:212] = logit(0.9)
    found = components(logits, Settings())
    assert [bounding_box(c.outline).centre for c in found] == [(29.5, 29.5), (205.5, 204.5)]
    assert [c.confidence for c in found] == pytest.approx([0.35, 0.9], abs=0.15)


def test_an_outline_level_tightens_a_part_but_loses_none():
    logits = np.full((256, 256), logit(0.01), np.float32)
    logits[18:42, 18:42] = logits[60:80, 60:80] = logit(0.4)
    logits[20:40, 20:40] = logit(0.9)
    found = components(logits, Settings(outline_level=0.7))
    assert [bounding_box(c.outline).width for c in found] == pytest.approx([20, 19.2], abs=0.5)


def test_a_nodule_lies_alone_on_the_canvas_at_its_own_place():
    canvas = on_canvas(np.full((128, 128), 90, np.uint8), circle(30, 80, 10))
    assert canvas.shape == (256, 256) and set(np.unique(canvas)) == {0, 90}
    assert np.argwhere(canvas).mean(axis=0) == pytest.approx((160.5, 60.5), abs=0.5)
    assert len({view.tobytes() for view in views(canvas)}) == 4


def test_sections_join_into_separate_nodules():
    found = {
        0: [part(50, 50, 4), part(90, 50, 5)],
        1: [part(90, 50, 6), part(51, 50, 8)],
        2: [part(48, 50, 3), part(55, 50, 2)],
        5: [part(50, 50, 5)],
    }
    nodules = join(found, [2.5 * index for index in range(6)])
    assert [(list(nodule.sections), nodule.largest) for nodule in nodules] == [
        ([0, 1, 2], 1),
        ([0, 1], 1),
        ([5], 5),
    ]


def test_a_thin_slice_on_which_a_nodule_was_missed_is_filled_in():
    (nodule,) = join({0: [part(50, 50, 4)], 2: [part(50, 50, 8)]}, [0, 1, 2])
    assert area(nodule.sections[1].outline) == pytest.approx(math.pi * 36, rel=0.03)


def test_measures_of_a_ball_on_uneven_slices_with_oblong_pixels():
    heights = [-12, -9, -7, -5.5, -4, -2, 0, 1, 2, 4, 6, 7.5, 9, 12]
    planes = [Plane((0, 0, z), (0.5, 0.8)) for z in heights]
    series = Series.from_frames(
        Frame.from_array(np.full((60, 80), 42, np.int16), "CT", plane=p) for p in planes
    )
    sections = {
        i: circle(20, 20, math.sqrt(100 - z**2)) / (0.5, 0.8) for i, z in enumerate(heights) if abs(z) < 10
    }
    values = {value.name: value.value for value in measures(series, sections, heights.index(0))}
    assert values["Long axis"] == values["Short axis"] == pytest.approx(20, abs=0.1)
    assert values["Length"] == pytest.approx(21)
    assert values["Volume"] == pytest.approx(4.19, rel=0.03)
    assert values["Mean density"] == 42
    cut_off = measures(series, {0: sections[1], **sections}, 6)
    assert {"Length, at least", "Volume, at least"} <= {value.name for value in cut_off}


def test_a_picture_gives_no_measures():
    series = Series.from_frames([Frame.from_array(np.zeros((60, 60), np.uint8), "CT")])
    assert measures(series, {0: circle(20, 20, 5)}, 0) == ()
