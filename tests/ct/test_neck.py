import math

import numpy as np
import pytest

import thyroview
from thyroview.imaging.frame import Frame
from thyroview.imaging.plane import Plane
from thyroview.imaging.series import Series
from thyroview.simulation.ct.neck import Grid, draw_neck
from thyroview_plugins.nodule_ct.airway import confirmed, find_trachea, follow_trachea
from thyroview_plugins.nodule_ct.sections import (
    Settings,
    in_patient,
    neighbours_of,
    on_picture,
    section,
    windowed,
)
from thyroview_plugins.nodule_ct.slices import locate_neck


@pytest.mark.parametrize("seed", range(6))
def test_the_trachea_is_found_off_centre(seed):
    frame = Frame.from_array(draw_neck(seed, 0, Grid(300, 1.3, 115, 80))[0], "CT", 1.3)
    assert math.dist(find_trachea(frame), (115, 80)) < 3


def test_a_prone_patient_gives_the_same_section():
    hu = draw_neck(2, 0, Grid(256, 1.0, 120, 90))[0]
    supine = Frame.from_array(hu, "CT", plane=Plane((0, 0, 0), (1, 1)))
    prone = Frame.from_array(hu[::-1, ::-1], "CT", plane=Plane((0, 0, 0), (1, 1), (-1, 0, 0), (0, -1, 0)))
    first, second = (
        section(f, in_patient(f, find_trachea(f), 128, 0.8), Settings()) for f in (supine, prone)
    )
    assert np.abs(first.astype(int) - second).mean() < 2


def test_slices_of_the_chest_are_skipped():
    heights = range(-200, 21, 5)
    grid = Grid(200, 1.8, 100, 60)
    frames = [
        Frame.from_array(draw_neck(14, z, grid)[0], "CT", plane=Plane((0, 0, z), (1.8, 1.8))) for z in heights
    ]
    kept = [heights[index] for index in locate_neck(Series.from_frames(frames), Settings()).centres]
    assert set(range(-30, 21, 5)) <= set(kept)
    assert min(kept) > -110


def test_a_missed_slice_and_a_stray_pocket_of_gas_do_not_move_the_crop():
    found = {0: (100.0, 100.0), 1: (100.0, 100.0), 2: (180.0, 140.0), 4: (100.0, 100.0)}
    assert follow_trachea([0, 3, 6, 9, 12, 60], found) == dict.fromkeys(range(5), (100, 100))


def test_a_lone_pocket_of_gas_is_not_a_trachea():
    heights = list(range(0, 80, 4))
    looked = dict.fromkeys(range(20)) | {3: (50, 50), 10: (90, 90), 11: (91, 92), 12: (20, 20), 13: (92, 93)}
    assert list(confirmed(heights, looked, stray_px=15)) == [10, 11, 13]
    assert confirmed([0], {0: (50, 50)}, stray_px=15) == {0: (50, 50)}


def test_neighbours_are_neither_too_near_nor_too_far():
    assert neighbours_of(2, [0, 0.5, 1, 1.5, 2]) == (0, 2, 4)
    assert neighbours_of(0, [0, 2.5, 5]) == (0, 0, 1)
    assert neighbours_of(1, [0, 5, 10]) == (1, 1, 1)


def test_the_papers_window_and_crop():
    assert windowed(np.array([[-1000, -190, 60, 310, 900]], np.float32), Settings()).tolist() == [
        [0, 0, 128, 255, 255]
    ]
    picture = Frame.from_array(np.random.default_rng(0).integers(256, size=(512, 512), dtype=np.uint8), "CT")
    assert np.array_equal(
        section(picture, on_picture(picture, Settings()), Settings()), picture.pixels[128:384, 128:384]
    )


def test_every_real_slice_shows_one_steady_trachea(data):
    for series in thyroview.load(data / "ct"):
        centres = np.array([find_trachea(frame) for frame in series])
        assert np.linalg.norm(np.diff(centres, axis=0), axis=1).max() < 8
        assert all(
            frame.pixels[round(y), round(x)] < -700 for frame, (x, y) in zip(series, centres, strict=True)
        )
