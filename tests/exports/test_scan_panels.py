import numpy as np
import pytest

from thyroview.geometry import Box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview.simulation.ultrasound import simulate_frame
from thyroview.training.data.reading import read_dataset


def panels(pixels):
    return scan_panels(Frame.from_array(pixels))


def test_a_screen_gives_its_image_with_or_without_regions(still):
    assert np.abs(np.subtract(scan_panels(still[0]), [(84, 72, 703, 551)])).max() <= 3
    (box,) = panels(still[0].pixels)
    assert np.abs(np.subtract(box[:3], (84, 72, 703))).max() <= 3
    assert 548 <= box.y1 < 570


@pytest.mark.parametrize("gutter", [0, 8])
def test_a_split_screen_gives_two(gutter):
    screen = np.zeros((480, 760), np.uint8)
    for seed, left in ((1, 50), (2, 380 + gutter)):
        screen[40:440, left : left + 330] = simulate_frame(seed, shape=(400, 330)).pixels
    first, second = panels(screen)
    edges = first.x0, first.x1, second.x0, second.x1
    assert np.abs(np.subtract(edges, (50, 379, 380 + gutter, 709 + gutter))).max() <= 3


@pytest.mark.parametrize("seed", range(6))
def test_a_cropped_picture_stays_whole_however_dark_its_depths(seed):
    pixels = simulate_frame(seed).pixels
    pixels = (pixels * np.linspace(1.5, -0.5, len(pixels)).clip(0, 1)[:, None]).astype(np.uint8)
    assert panels(pixels) == [Box(0, 0, 575, 447)]


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (300, 400)])
@pytest.mark.parametrize("level", [0, 128])
def test_a_frame_without_echoes_is_one_panel(shape, level):
    assert panels(np.full(shape, level, np.uint8)) == [Box(0, 0, shape[1] - 1, shape[0] - 1)]


@pytest.mark.parametrize(("name", "every"), [("tn5000", 20), ("ddti", 3)])
def test_public_nodules_lie_inside_and_printed_diagnoses_outside(name, every, data):
    cut = []
    for case in read_dataset(data / name).cases[::every]:
        frame = case.load()
        inside = np.zeros(frame.grey.shape, bool)
        for box in scan_panels(frame):
            inside[box.slices] = True
        cut += [case.name for region in case.regions if inside[region.box.slices].mean() < 0.93]
        if name == "ddti":
            assert np.count_nonzero((frame.grey > 200)[335:] & inside[335:]) < 30, case.name
    assert cut == []
