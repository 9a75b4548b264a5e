import numpy as np
import pytest

from tests.findings.builders import ct, oval, study
from tests.viewport.hand import Hand
from thyroview import geometry
from thyroview.render.scene import Caliper, Shape
from thyroview.ui.viewport.tools import Tool

POSITIONS = [0, 2, 4, 6, 8, 12, 16, 20, 24]


@pytest.fixture(params=[0.0, 0.3], ids=["upright", "sheared"])
def volume(request):
    return ct(POSITIONS, [10 * z for z in POSITIONS], shear=request.param)


@pytest.fixture
def planes(grid, show, volume, qtbot):
    show(volume, 4)
    grid.set_planes(True)
    settle(grid, qtbot)
    return grid.planes


def settle(grid, qtbot):
    def arrived():
        coronal, sagittal = (each.frame for each in grid.planes.others)
        through = (
            (sagittal.plane.origin[0], coronal.plane.origin[1]) if coronal and sagittal else (np.inf, np.inf)
        )
        return (
            np.allclose(through, grid.planes.point[:2], atol=0.26)
            and grid.active.frame.index == grid.active.index
        )

    qtbot.waitUntil(arrived)
    qtbot.wait(1)


def test_the_planes_are_lettered_as_radiologists_view_them(planes):
    assert [tuple(each.scene().letters) for each in planes.others] == [
        ("R", "L", "H", "F"),
        ("A", "P", "H", "F"),
    ]


def test_a_click_in_one_plane_brings_the_others_through_that_point(grid, planes, qtbot, heard):
    said, coronal = heard(grid.pointer_text), planes.others[0]
    target = np.array([10, planes.point[1], 16])
    Hand(coronal.board).click(coronal.frame.plane.to_pixels(target))
    settle(grid, qtbot)
    assert said[-1].endswith("160 HU")
    assert grid.active.index == POSITIONS.index(16)
    assert planes.others[1].frame.plane.origin[0] == pytest.approx(10, abs=0.26)


def test_scrolling_a_plane_moves_the_crosshair_along_one_axis(planes):
    before = planes.point.copy()
    Hand(planes.source.board).wheel(-1)
    Hand(planes.others[1].board).wheel(-4)
    assert planes.point - before == pytest.approx((2, 0, 4), abs=0.26)


def test_the_window_is_shared(grid, planes):
    Hand(planes.others[0].board).pull((20, 20), 40, 40)
    assert grid.active.window_level is not None
    assert {each.window_level for each in planes.others} == {grid.active.window_level}


def test_a_nodule_shows_in_all_three_planes_at_its_true_size(grid, planes, volume, casebook, qtbot):
    for index in (2, 6):
        ring = volume.plane(index).to_pixels(np.column_stack([oval(10, 6, 15, 20), np.zeros(96)]))
        outline = casebook.add_outline(volume, volume[index], ring)
    grid.show_nodule(outline.nodule_id)
    settle(grid, qtbot)
    for viewport, width_mm in zip(planes.others, (10, 6), strict=True):
        (shape,) = (item for item in viewport.scene().items if isinstance(item, Shape))
        box = geometry.bounding_box(shape.points * viewport.frame.plane.spacing_mm)
        assert (box.width, box.height) == pytest.approx((width_mm, 15), abs=0.1)


def test_a_ruler_on_a_reformat_is_in_true_millimetres_and_stays(grid, planes, qtbot):
    grid.set_tool(Tool.RULER)
    coronal = planes.others[0]
    Hand(coronal.board).drag(*coronal.frame.plane.to_pixels([(20, 0, 2), (20, 0, 20)]))
    grid.set_planes(False)
    grid.set_planes(True)
    settle(grid, qtbot)
    assert [item.label for item in grid.planes.others[0].scene().items if isinstance(item, Caliper)] == [
        "18.0 mm"
    ]


def test_an_outline_on_a_reformat_is_refused_in_words(grid, planes, casebook, heard):
    notices = heard(grid.notice)
    grid.set_tool(Tool.ELLIPSE)
    Hand(planes.others[0].board).drag((10, 10), (40, 40))
    assert len(notices) == 1
    assert casebook.undo_title is None


def test_another_series_ends_the_planes_of_the_last(grid, planes, show):
    show(study())
    assert not grid.planes_shown
    assert not grid.can_show_planes
