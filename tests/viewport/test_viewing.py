import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage

from tests.findings.builders import LAST_YEAR, PATIENT, ct, finding, oval, picture, speckle, study
from tests.viewport.hand import CTRL, LEFT, MIDDLE, RIGHT, SHIFT, Hand
from thyroview import geometry
from thyroview.errors import LoadError
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series
from thyroview.imaging.study import Patient
from thyroview.render.images import to_rgb
from thyroview.render.pen import thinned
from thyroview.ui.viewport.cine import Cine
from thyroview.ui.viewport.figures import gaps_to_line
from thyroview.ui.viewport.tools import MouseButtons, Tool


class Troubled(Series):
    """Frame 1 is damaged, and frame 2 takes until `released` is set."""

    released = threading.Event()
    threads = set()  # noqa: RUF012

    def cached(self, index):
        return None

    def __getitem__(self, index):
        self.threads.add(threading.current_thread())
        if index == 1:
            raise LoadError("<clip>.dcm: the file is cut short")
        if index == 2:
            self.released.wait(10)
        return super().__getitem__(index)


@pytest.fixture
def troubled(series):
    Troubled.released.clear()
    Troubled.threads.clear()
    yield Troubled(series.refs)
    Troubled.released.set()


def bright_share(canvas):
    return (to_rgb(canvas.grab().toImage())[:250].max(axis=2) > 20).mean()


def clip(count=40, frame_ms=20):
    frames = [Frame.from_array(speckle(n, (60, 80))) for n in range(count)]
    return Series.from_frames(frames, frame_times_ms=[frame_ms] * count)


def test_left_drag_sets_window_and_level(grid, hand):
    hand.pull((200, 150), 100, 50)
    width, level = grid.active.window_level
    assert width > 255
    assert level > 127.5
    assert np.array_equal(
        grid.active.scene().picture.pixels, grid.active.frame.display(grid.active.window_level)
    )
    grid.active.apply_preset(0)
    assert grid.active.window_level is None


@pytest.mark.parametrize("how", ["right drag", "ctrl wheel"])
def test_zoom_keeps_the_point_under_the_pointer(hand, how):
    before = hand.canvas.view
    if how == "right drag":
        hand.pull((80, 60), 0, -100, RIGHT)
    else:
        hand.move((80, 60))
        hand.modifiers = CTRL
        hand.wheel(3)
    assert hand.canvas.view.zoom > 1.5 * before.zoom
    assert hand.canvas.view.to_device((80, 60)) == pytest.approx(before.to_device((80, 60)))


@pytest.mark.parametrize("how", ["middle", "shift", "right, as set"])
def test_pan(grid, hand, stored, how):
    before = hand.canvas.view
    grid.set_tool(Tool.ELLIPSE)
    grid.set_buttons(MouseButtons(right=Tool.PAN))
    hand.modifiers = SHIFT if how == "shift" else hand.modifiers
    hand.pull((80, 60), 30, 20, {"middle": MIDDLE, "shift": LEFT}.get(how, RIGHT))
    assert hand.canvas.view == before.panned(30, 20)
    assert not stored().marks


def test_wheel_and_keys_move_through_frames_keeping_the_zoom(grid, hand, qtbot):
    grid.active.zoom_by(2)
    view, visited = hand.canvas.view, []
    for key in (Qt.Key.Key_Down, Qt.Key.Key_End, Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_Home):
        hand.key(key)
        visited.append(grid.active.index)
    for _ in range(4):
        hand.wheel(-0.25)
    qtbot.waitUntil(lambda: grid.active.frame.index == 1)
    assert visited == [1, 2, 2, 1, 0]
    assert hand.canvas.view == view


def test_a_failed_frame_says_so_and_takes_the_last_picture_down(grid, show, troubled, qtbot):
    Troubled.released.set()
    hand = show(troubled)
    assert bright_share(hand.canvas) > 0.5
    grid.active.set_index(1)
    qtbot.waitUntil(lambda: grid.active.frame is None)
    assert "<clip>.dcm: the file is cut short" in hand.canvas.message.text()
    assert bright_share(hand.canvas) == 0
    assert threading.main_thread() not in Troubled.threads


def test_another_series_never_shows_the_last_picture_while_it_loads(grid, hand, troubled):
    grid.show_series(troubled, 2)
    assert grid.active.frame is None
    assert bright_share(hand.canvas) == 0


def test_a_late_frame_never_lands_on_another_series(grid, troubled, qtbot):
    other = picture()
    key = other[0].key
    grid.show_series(troubled, 2)
    qtbot.waitUntil(lambda: bool(Troubled.threads))
    grid.show_series(other)
    Troubled.released.set()
    qtbot.wait(50)
    assert grid.active.frame.key == key


def test_a_stroke_lands_on_the_frame_in_sight_not_on_one_still_loading(grid, show, troubled, casebook, qtbot):
    hand = show(troubled)
    key = grid.active.frame.key
    grid.set_tool(Tool.RULER)
    grid.active.set_index(2)
    hand.press((10, 10))
    Troubled.released.set()
    qtbot.wait(50)
    hand.drag((10, 10), (90, 90))
    assert (grid.active.index, grid.active.frame.key) == (0, key)
    assert len(casebook.on_frame(key).rulers) == 1


def test_a_stroke_survives_the_rest_of_the_folder_arriving(grid, show, series, casebook):
    preview = replace(series, refs=series.refs[1:2])
    hand = show(preview)
    grid.set_tool(Tool.ELLIPSE)
    hand.press((100, 100))
    grid.replace_series(preview, series)
    hand.move((200, 200))
    hand.release()
    assert grid.active.index == 1
    assert casebook.marked_frames(series) == [1]


@pytest.mark.parametrize(
    ("speed", "loop", "expected"),
    [(1, True, [0, 0, 1, 2, 2, 0]), (2, True, [0, 1, 0, 0, 2, 0]), (1, False, [0, 0, 1, 2, 2, 2])],
)
def test_cine_follows_the_clock_at_each_frames_own_duration(qapp, heard, speed, loop, expected):
    now = 0.0
    cine = Cine(clock=lambda: now)
    cine.load([100, 10, 90])
    cine.set_speed(speed)
    cine.set_loop(loop)
    due = heard(cine.due)
    cine.play(0)
    for now in (0.052, 0.105, 0.111, 0.199, 0.201):  # noqa: B007
        cine.tick()
    assert due == expected
    assert cine.playing == loop
    cine.pause()


def test_a_clip_plays_by_its_button_and_stops_when_scrubbed_or_drawn_on(grid, show, qtbot):
    hand, bar = show(clip()), grid.active.bar
    qtbot.mouseClick(bar.play, LEFT)
    qtbot.waitUntil(lambda: grid.active.frame.index > 2)
    qtbot.mouseClick(bar.slider, LEFT, pos=QPoint(round(bar.slider.x_of(30)), 10))
    assert (grid.active.playing, grid.active.index) == (False, 30)
    grid.active.toggle_cine()
    grid.set_tool(Tool.FREEHAND)
    hand.press((10, 10))
    assert not grid.active.playing


def test_the_slider_marks_annotated_and_found_frames(grid, show, casebook):
    series, ring = clip(), oval(20, 20, 40, 30)
    show(series)
    casebook.add_outline(series, series[4], ring)
    casebook.propose(
        series, "first", [finding(contour=ring, frame_index=21, sections=dict.fromkeys((20, 21), ring))]
    )
    assert (grid.active.bar.slider.annotated, grid.active.bar.slider.found) == ({4}, {20, 21})


def test_ct_has_presets_letters_and_hu_under_the_pointer(grid, show, heard):
    said = heard(grid.pointer_text)
    hand = show(ct(range(3), [-80, 60, 900]))
    grid.active.apply_preset(1)
    hand.move((10, 20))
    assert grid.active.window_level == (500, 60)
    assert said[-1] == "x 10  y 20    -80 HU"
    assert tuple(grid.active.scene().letters) == ("R", "L", "A", "P")


def test_a_ct_preset_does_not_black_out_an_ultrasound(grid, hand, heard):
    notices = heard(grid.notice)
    grid.active.apply_preset(3)
    assert grid.active.window_level is None
    assert len(notices) == 1


def banners(grid, qtbot):
    qtbot.waitUntil(lambda: all(each.frame for each in grid.viewports))
    return [each.banner.text() if each.banner.isVisible() else "" for each in grid.viewports]


def test_a_prior_is_marked_with_its_date_beside_today_and_alone(grid, hand, series, qtbot):
    prior = study(1, date=LAST_YEAR)
    grid.show_beside(prior)
    assert banners(grid, qtbot) == ["", "PRIOR  2025-01-10"]
    grid.set_opened([series, prior])
    grid.set_layout(1)
    assert banners(grid, qtbot) == ["PRIOR  2025-01-10"]


@pytest.mark.parametrize("other", [Patient("SIM-2", "SIMULATED^Two"), replace(PATIENT, name="SIMULATED^Two")])
def test_two_patients_are_both_named_in_different_colours(grid, hand, qtbot, other):
    grid.show_beside(study(1, patient=other, date=LAST_YEAR))
    first, second = banners(grid, qtbot)
    assert first.startswith("DIFFERENT PATIENTS  ·  SIMULATED, One")
    assert second.startswith("DIFFERENT PATIENTS  ·  SIMULATED, Two")
    assert "PRIOR" not in second
    assert len({each.banner.styleSheet() for each in grid.viewports}) == 2
    grid.set_layout(1)
    assert banners(grid, qtbot) == [""]


def test_a_plain_picture_is_not_taken_for_the_patient_beside_it(grid, hand, qtbot):
    grid.show_beside(picture())
    assert all(text.startswith("MAY BE DIFFERENT PATIENTS") for text in banners(grid, qtbot))


def test_a_click_makes_a_viewport_active_and_it_outlasts_a_smaller_layout(grid, hand, series, heard, qtbot):
    grid.set_layout(4)
    grid.show_beside(study(1))
    changes = heard(grid.active_changed)
    qtbot.wait(1)
    Hand(grid.viewports[0].board).click((5, 5))
    assert len(changes) == 1
    grid.set_layout(1)
    assert [each.series for each in grid.viewports] == [series]


def test_high_dpi_paints_every_physical_pixel(grid, show):
    hand = show(picture())
    image = QImage(hand.canvas.size() * 2, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(2)
    hand.canvas.zoom_by(0.5 / hand.canvas.view.zoom)
    hand.canvas.render(image)
    left, top = round(hand.canvas.view.left * 2), round(hand.canvas.view.top * 2)
    assert np.array_equal(to_rgb(image)[top : top + 300, left : left + 400, 0], grid.active.frame.pixels)


@pytest.mark.parametrize("seed", range(5))
def test_thinning_moves_a_painted_outline_by_under_half_a_pixel(seed):
    knots = np.random.default_rng(seed).uniform(0, 600, (9, 2))
    line = geometry.spline(knots, steps=60)
    thin = thinned(line)
    assert len(thin) < 0.75 * len(line)
    assert max(gaps_to_line(thin, point, closed=False).min() for point in line) < 0.5
