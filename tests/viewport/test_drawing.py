import math

import numpy as np
import pytest

from tests.findings.builders import picture, speckle
from tests.viewport.hand import CTRL, DELETE, ENTER, ESCAPE, MIDDLE, PLAIN, RIGHT, SHIFT, arc
from thyroview import geometry
from thyroview.findings.marks import Form
from thyroview.findings.store import StoreError
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.render.scene import Caliper, Shape
from thyroview.ui.viewport.tools import Tool

CENTRE = (200, 150)
KNOTS = [(150, 150), (200, 110), (250, 150), (200, 190)]


def radii(outline):
    return np.hypot(*(outline.points - CENTRE).T)


def test_freehand_stores_the_traced_circle_in_millimetres(grid, hand, stored, heard):
    drawn = heard(grid.outline_drawn)
    grid.set_tool(Tool.FREEHAND)
    hand.drag(*arc(CENTRE, 50))
    (outline,) = stored().outlines
    assert outline.size.long.length == pytest.approx(10, abs=0.05)
    assert outline.size.area == pytest.approx(math.pi * 25, rel=0.01)
    assert [event.outline.id for event in drawn] == [outline.id]
    assert grid.selected_nodule == outline.nodule_id


def test_a_stroke_that_runs_past_its_start_goes_round_once(grid, hand, stored):
    grid.set_tool(Tool.FREEHAND)
    hand.drag(*arc(CENTRE, 50, end=420))
    assert geometry.perimeter(stored().outlines[0].points) == pytest.approx(100 * math.pi, rel=0.02)


@pytest.mark.parametrize("tool", [Tool.FREEHAND, Tool.ELLIPSE, Tool.BOX])
def test_a_slip_of_the_hand_stores_nothing(grid, hand, stored, tool):
    grid.set_tool(tool)
    hand.click(CENTRE)
    hand.drag((100, 100), (140, 100), (180, 100))
    assert not stored().marks


def test_a_stroke_stops_at_the_edge_of_the_frame(grid, hand, stored):
    grid.set_tool(Tool.FREEHAND)
    hand.drag(*arc((10, 150), 50))
    assert stored().outlines[0].points.min() >= -0.5


@pytest.mark.parametrize("how", ["wheel", "right", "middle", "shift"])
def test_zoom_and_pan_in_mid_stroke_leave_the_line_true(grid, hand, stored, how):
    grid.set_tool(Tool.FREEHAND)
    before = hand.canvas.view
    hand.press((250, 150))
    hand.trace(arc(CENTRE, 50, end=180))
    if how == "wheel":
        hand.wheel(-2)
    elif how == "shift":
        hand.modifiers = SHIFT
        hand.slide(60, -40)
        hand.modifiers = PLAIN
    else:
        hand.pull(None, 30, -50, RIGHT if how == "right" else MIDDLE)
    hand.slide(0, 0)
    hand.trace(arc(CENTRE, 50, start=180))
    hand.release()
    assert hand.canvas.view != before
    assert grid.active.index == 0
    assert radii(stored().outlines[0]) == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize("ending", ["enter", "first point", "double click", "other tool", "other frame"])
def test_a_curve_runs_through_its_clicks(grid, hand, casebook, series, ending):
    grid.set_tool(Tool.CURVE)
    hand.click(*KNOTS[:3])
    (hand.double_click if ending == "double click" else hand.click)(KNOTS[3])
    if ending == "enter":
        hand.key(ENTER)
    elif ending == "first point":
        hand.click(KNOTS[0])
    elif ending == "other tool":
        grid.set_tool(Tool.RULER)
    elif ending == "other frame":
        grid.active.set_index(1)
    (outline,) = casebook.on_frame(series[0].key).outlines
    assert outline.form is Form.CURVE
    assert outline.knots == pytest.approx(np.array(KNOTS))


@pytest.mark.parametrize("clicks", [3, 4, 7])
def test_a_few_clicks_round_a_circle_give_that_circle(grid, hand, stored, clicks):
    grid.set_tool(Tool.CURVE)
    hand.click(*arc(CENTRE, 50, count=clicks + 1))
    assert radii(stored().outlines[0]) == pytest.approx(50, abs=0.1)


def test_undo_and_delete_take_back_one_click_of_a_curve(grid, hand, stored):
    grid.set_tool(Tool.CURVE)
    hand.click(*KNOTS, (20, 20), (30, 60))
    grid.undo()
    hand.key(DELETE)
    hand.key(ENTER)
    assert stored().outlines[0].knots == pytest.approx(np.array(KNOTS))


@pytest.mark.parametrize("tool", [Tool.ELLIPSE, Tool.BOX])
def test_sizes_show_while_drawing_and_equal_those_stored(grid, hand, stored, tool):
    grid.set_tool(tool)
    hand.press((260, 190))
    hand.move((140, 110))
    (live,) = (item for item in grid.active.scene().items if isinstance(item, Shape))
    hand.release()
    assert live.label[0] == "12.0 × 8.0 mm"
    assert live.label == stored().outlines[0].size.lines


def test_escape_drops_the_stroke_and_the_release_stores_nothing(grid, hand, stored):
    grid.set_tool(Tool.ELLIPSE)
    hand.press((100, 100))
    hand.move((200, 200))
    hand.key(ESCAPE)
    hand.move((220, 220))
    hand.release()
    assert not stored().marks
    assert grid.active.window_level is None


def test_a_ruler_by_drag_or_by_two_clicks(grid, hand, stored):
    grid.set_tool(Tool.RULER)
    hand.drag((100, 100), (130, 140))
    hand.click((200, 50), (300, 50))
    assert [item.label for item in grid.active.scene().items if isinstance(item, Caliper)] == [
        "5.0 mm",
        "10.0 mm",
    ]
    assert len(stored().rulers) == 2


def test_a_ruler_may_start_on_the_selected_outlines_handle(grid, hand, stored):
    grid.set_tool(Tool.ELLIPSE)
    hand.drag((150, 100), (250, 200))
    grid.set_tool(Tool.RULER)
    hand.drag((250, 150), (150, 150))
    assert len(stored().rulers) == 1
    assert radii(stored().outlines[0]) == pytest.approx(50)


def test_an_arrow_points_where_the_drag_ends(grid, hand, stored):
    grid.set_tool(Tool.ARROW)
    hand.drag((10, 10), (80, 60))
    assert stored().arrows[0].end == pytest.approx((80, 60))


def test_text_is_typed_on_the_image_and_retyped_by_a_double_click(grid, hand, stored):
    grid.set_tool(Tool.TEXT)
    hand.click((50, 50))
    hand.type("<b>cyst</b>")
    hand.key(ENTER)
    grid.set_tool(Tool.WINDOW)
    hand.double_click((55, 53))
    hand.type("?")
    hand.key(ENTER)
    assert [text.text for text in stored().texts] == ["<b>cyst</b>?"]


@pytest.mark.parametrize("typed", ["25", "25,0", "2.5 cm", "25mm"])
def test_two_clicks_calibrate_that_image_alone(grid, show, typed):
    hand = show(Series.from_frames([Frame.from_array(speckle(n)) for n in range(2)]))
    grid.set_tool(Tool.CALIBRATE)
    hand.click((20, 50), (20, 150))
    hand.type(typed)
    hand.key(ENTER)
    assert grid.active.frame.distance_mm((0, 0), (40, 0)) == pytest.approx(10)
    grid.undo()
    assert grid.active.frame.distance_mm((0, 0), (40, 0)) is None


@pytest.mark.parametrize("typed", ["", "0", "ten", "-4", "1,000", "1 in"])
def test_a_length_that_is_not_one_calibrates_nothing(grid, show, heard, typed):
    hand, notices = show(picture()), heard(grid.notice)
    grid.set_tool(Tool.CALIBRATE)
    hand.click((20, 50), (20, 150))
    hand.type(typed)
    hand.key(ENTER)
    assert not grid.active.frame.calibration
    assert len(notices) == 1
    assert hand.canvas.mid_stroke


def test_assist_asks_for_a_point_or_a_box_and_stores_nothing(grid, hand, stored, heard):
    wanted = heard(grid.outline_wanted)
    grid.set_tool(Tool.ASSIST)
    hand.click(CENTRE)
    hand.drag((250, 200), (150, 100))
    assert wanted[0].point == pytest.approx(CENTRE)
    assert wanted[1].box == pytest.approx((150, 100, 250, 200))
    assert not stored().marks


def test_a_circle_on_the_screen_is_a_circle_in_non_square_pixels(grid, show, stored):
    hand = show(Series.from_frames([Frame.from_array(speckle(0, (150, 400)), spacing_mm=(0.1, 0.2))]))
    grid.set_tool(Tool.ELLIPSE)
    hand.pull((100, 30), 200, 200)
    size = stored().outlines[0].size
    assert size.short.length == pytest.approx(size.long.length, rel=1e-3)


def test_a_failed_save_keeps_the_stroke_for_another_try(grid, hand, casebook, stored, heard, monkeypatch):
    def refuse(record):
        raise StoreError("The disk is full.")

    notices = heard(grid.notice)
    grid.set_tool(Tool.FREEHAND)
    with monkeypatch.context() as full:
        full.setattr(casebook.store, "put", refuse)
        hand.drag(*arc(CENTRE, 50))
    assert notices[0].startswith("The disk is full.")
    hand.move((5, 5))
    hand.key(ENTER)
    assert radii(stored().outlines[0]) == pytest.approx(50, abs=0.5)


def test_drawing_brings_hidden_overlays_back(grid, hand):
    grid.set_overlays_visible(False)
    grid.set_tool(Tool.RULER)
    hand.modifiers = CTRL
    hand.drag((10, 10), (90, 90))
    assert grid.overlays_visible
