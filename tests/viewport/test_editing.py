import math

import numpy as np
import pytest

from tests.findings.builders import ct, finding, oval
from tests.viewport.hand import DELETE, ENTER, ESCAPE, arc
from thyroview import geometry
from thyroview.analysis.panels import OutlinePanel
from thyroview.findings.marks import Form
from thyroview.render.scene import Heatmap, Shape
from thyroview.ui.viewport.gestures.base import At
from thyroview.ui.viewport.patch import patch_at
from thyroview.ui.viewport.tools import Tool

CENTRE = (200, 150)


@pytest.fixture
def circle(grid, hand, stored):
    grid.set_tool(Tool.FREEHAND)
    hand.drag(*arc(CENTRE, 50))
    return stored().outlines[0]


@pytest.fixture
def proposal(casebook, series, hand):
    found = finding(contour=oval(100, 100), heatmap=np.ones((300, 400), np.float32))
    return casebook.propose(series, "first", [found], series[0])[0]


def extent(stored):
    (outline,) = stored().outlines
    return geometry.bounding_box(outline.points)


def test_dragging_the_line_bends_only_its_neighbourhood(grid, hand, stored, circle):
    grid.set_tool(Tool.SELECT)
    hand.drag((250, 150), (265, 150))
    assert extent(stored) == pytest.approx((150, 100, 265, 200), abs=0.5)
    grid.undo()
    assert np.array_equal(stored().outlines[0].points, circle.points)
    grid.redo()
    assert extent(stored).x1 == pytest.approx(265, abs=0.5)


def test_dragging_the_inside_moves_it_but_not_off_the_frame(grid, hand, stored, circle):
    grid.set_tool(Tool.SELECT)
    hand.drag(CENTRE, (399, 160))
    assert extent(stored) == pytest.approx((299, 110, 399, 210), abs=0.5)


def test_window_level_over_an_outline_leaves_it_alone(grid, hand, stored, circle):
    grid.set_tool(Tool.WINDOW)
    hand.drag(CENTRE, (230, 170))
    assert grid.active.window_level is not None
    assert np.array_equal(stored().outlines[0].points, circle.points)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("apex", [275, 225])
def test_a_stroke_from_the_line_to_the_line_redraws_that_part(hand, stored, circle, apex, direction):
    top, bottom = arc(CENTRE, 50, -50, 50, 2)
    hand.drag(*geometry.spline([top, (apex, 150), bottom], closed=False)[::direction])
    (outline,) = stored().outlines
    assert outline.id == circle.id
    assert geometry.contains(outline.points, (apex - 3, 150))
    assert not geometry.contains(outline.points, (apex + 3, 150))
    assert extent(stored)[:2] == pytest.approx((150, 100), abs=0.5)


def test_a_neighbour_that_touches_is_a_second_nodule(hand, stored, circle):
    hand.drag(*arc((280, 150), 30, 180, 540))
    assert len(stored().nodules) == 2
    assert np.array_equal(stored().outlines[0].points, circle.points)


def test_tracing_an_outline_again_replaces_it(hand, stored, circle):
    hand.drag(*arc(CENTRE, 53))
    assert extent(stored).width == pytest.approx(106, abs=0.5)


def test_a_curve_keeps_its_points_and_gains_one_where_its_line_is_pulled(grid, hand, stored):
    grid.set_tool(Tool.CURVE)
    hand.click((150, 150), (200, 100), (250, 150), (200, 200), (150, 150))
    hand.drag((250, 150), (270, 150))
    grid.set_tool(Tool.SELECT)
    hand.drag(stored().outlines[0].points[6], (150, 100))
    expected = [(150, 150), (150, 100), (200, 100), (270, 150), (200, 200)]
    assert stored().outlines[0].knots == pytest.approx(np.array(expected))


def test_an_ellipse_turns_and_stretches_by_an_end_of_its_axis(grid, hand, stored):
    grid.set_tool(Tool.ELLIPSE)
    hand.drag((150, 130), (250, 170))
    hand.drag((250, 150), (270, 100))
    (outline,) = stored().outlines
    assert outline.form is Form.ELLIPSE
    assert (outline.size.long.length, outline.size.short.length) == pytest.approx((13, 4), abs=0.01)


def test_a_box_stays_a_box(grid, hand, stored):
    grid.set_tool(Tool.BOX)
    hand.drag((150, 130), (250, 170))
    hand.drag((150, 170), (100, 220))
    assert stored().outlines[0].points == pytest.approx(geometry.box_points(geometry.Box(100, 130, 250, 220)))


def test_a_rulers_end_can_be_corrected_by_one_pixel(grid, hand, stored):
    grid.set_tool(Tool.RULER)
    hand.drag((100, 100), (200, 100))
    hand.drag((201, 101), (202, 101))
    assert stored().rulers[0].end == pytest.approx((201, 100))


def test_delete_takes_the_selected_mark_and_nothing_else(grid, hand, stored, circle):
    grid.set_tool(Tool.RULER)
    hand.drag((10, 10), (90, 10))
    hand.key(DELETE)
    hand.key(DELETE)
    assert [mark.id for mark in stored().marks] == [circle.id]
    grid.set_tool(Tool.WINDOW)
    hand.click(CENTRE)
    hand.key(DELETE)
    assert not stored().marks


def test_enter_and_escape_decide_on_the_proposal_in_sight(grid, hand, proposal, heard):
    accepted, rejected = heard(grid.accept_requested), heard(grid.reject_requested)
    hand.key(ENTER)
    hand.key(ESCAPE)
    grid.set_overlays_visible(False)
    hand.key(ENTER)
    assert accepted == rejected == [proposal.id]


@pytest.mark.parametrize("key", [ENTER, ESCAPE])
@pytest.mark.parametrize("tool", [Tool.CURVE, Tool.TEXT, Tool.RULER])
def test_a_key_that_ends_a_drawing_decides_nothing_even_if_held(grid, hand, proposal, heard, tool, key):
    decided = heard(grid.accept_requested), heard(grid.reject_requested)
    grid.set_tool(tool)
    hand.click(*[(20, 20), (60, 20), (40, 60)][: 3 if tool is Tool.CURVE else 1])
    hand.key(key)
    hand.key(key, repeat=True)
    assert not hand.canvas.mid_stroke
    assert decided == ([], [])


def test_a_corrected_proposal_becomes_an_outline_in_one_undo_step(grid, hand, stored, proposal, heard):
    drawn = heard(grid.outline_drawn)
    hand.drag((250, 150), (265, 150))
    assert extent(stored).x1 == pytest.approx(265, abs=0.5)
    assert not stored().answers
    assert len(drawn) == 1
    grid.undo()
    assert [answer.id for answer in stored().proposals] == [proposal.id]
    assert not stored().outlines


def test_a_corrected_3d_proposal_keeps_its_other_sections(grid, show, casebook):
    series, ring = ct(range(6)), oval(30, 30, 48, 48)
    hand = show(series, 2)
    casebook.propose(
        series, "first", [finding(contour=ring, frame_index=3, sections=dict.fromkeys((2, 3, 4), ring))]
    )
    hand.drag((63, 48), (68, 48))
    sections = casebook.sections(series, grid.selected_nodule)
    assert [round(each.points[:, 0].max()) for each in sections.values()] == [68, 63, 63]


def test_overlays_hide_together_and_heatmaps_alone(grid, proposal):
    def kinds():
        return {type(item) for item in grid.active.scene().items}

    assert {Heatmap, Shape} <= kinds()
    grid.set_heatmaps_visible(False)
    assert kinds() & {Heatmap, Shape} == {Shape}
    grid.set_overlays_visible(False)
    assert not kinds()


def test_opacity_changes_what_is_painted(grid, hand, proposal):
    def centre_colour(opacity):
        grid.set_overlay_opacity(opacity)
        return hand.canvas.grab().toImage().pixelColor(*map(round, hand.canvas.view.to_device(CENTRE)))

    assert centre_colour(0).saturation() == 0 < centre_colour(1).saturation()


def test_hovering_over_a_vote_shows_the_patch_that_was_voted_on(hand, casebook, series, circle):
    points = np.array([(250.0, 150.0), (150.0, 150.0)])
    votes = OutlinePanel("Votes", points, np.array([0.9, 0.2]), patch_size=50)
    casebook.attach(circle, finding(contour=circle.points, panels=(votes,)))
    hand.move(CENTRE)
    without = hand.canvas.grab().toImage()
    hand.move((150, 150))
    patch = patch_at(hand.canvas.sheet, At(tuple(hand.place), (150, 150)))
    assert np.array_equal(patch.picture.pixels, series[0].pixels[125:175, 125:175])
    assert patch.caption == "Votes benign, 0.20"
    assert hand.canvas.grab().toImage() != without


def test_outlines_on_two_slices_make_one_nodule_with_those_between(grid, show, casebook, qtbot):
    series = ct(range(8))
    hand = show(series, 1)
    grid.set_tool(Tool.FREEHAND)
    hand.drag(*arc((48, 48), 10))
    hand.wheel(-4)
    qtbot.waitUntil(lambda: grid.active.frame.index == 5)
    hand.drag(*arc((48, 48), 20))
    sections = casebook.sections(series, grid.selected_nodule)
    assert list(sections) == [1, 2, 3, 4, 5]
    assert sections[3].size.area == pytest.approx(math.pi * 7.5**2, rel=0.02)
    assert grid.active.bar.slider.annotated == {1, 2, 3, 4, 5}
