import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import thyroview
from tests.imaging.build import ct, image, noise, region, save, save_all
from thyroview.errors import ThyroViewError
from thyroview.imaging.calibration import Calibration, CalibrationSource
from thyroview.imaging.frame import Frame
from thyroview.simulation.ultrasound import simulate_frame


@pytest.fixture
def screen(tmp_path):
    def build(*regions, shape=(100, 200), **attributes):
        dataset = image(noise(*shape), SequenceOfUltrasoundRegions=list(regions) or None, **attributes)
        return thyroview.load(save(dataset, tmp_path / "us.dcm"))[0][0]

    return build


def test_each_region_has_its_own_scale_and_none_lies_across_two(screen):
    frame = screen(region(0, 0, 99, 99, 0.01), region(100, 0, 199, 99, 0.03))
    assert frame.distance_mm((10, 10), (40, 50)) == pytest.approx(5)
    assert frame.distance_mm((110, 10), (140, 50)) == pytest.approx(15)
    assert frame.distance_mm((90, 10), (110, 10)) is None


def test_two_panels_of_one_scale_are_still_two_places(screen):
    assert screen(region(0, 0, 99, 99), region(100, 0, 199, 99)).distance_mm((90, 10), (110, 10)) is None


@pytest.mark.parametrize(("spatial_format", "units"), [(2, (4, 3)), (3, (4, 7)), (2, (3, 3))])
def test_a_doppler_or_m_mode_strip_has_no_distance_whatever_else_the_file_says(screen, spatial_format, units):
    strip = region(0, 60, 199, 99, spatial_format=spatial_format, units=units)
    frame = screen(strip, region(0, 0, 199, 99), PixelSpacing=[0.1, 0.1])
    assert frame.distance_mm((10, 10), (20, 10)) == pytest.approx(1)
    assert frame.distance_mm((10, 70), (10, 90)) is None
    assert frame.with_calibration(0.2).distance_mm((10, 70), (10, 90)) is None


def test_a_colour_box_does_not_interrupt_its_image_but_a_zoomed_inset_does(screen):
    frame = screen(region(0, 0, 199, 99), region(20, 20, 60, 60, data_type=2), region(150, 0, 199, 40, 0.005))
    assert frame.distance_mm((30, 30), (100, 30)) == pytest.approx(7)
    assert frame.distance_mm((160, 10), (180, 10)) == pytest.approx(1)
    assert frame.distance_mm((100, 10), (180, 10)) is None


def test_nothing_is_measured_outside_the_regions(screen):
    assert screen(region(50, 20, 150, 90), PixelSpacing=[0.1, 0.1]).distance_mm((5, 5), (60, 30)) is None


def test_the_scale_may_change_between_the_stills_of_a_series(tmp_path):
    stills = [
        image(noise(50, 50), InstanceNumber=number, SequenceOfUltrasoundRegions=[region(0, 0, 49, 49, cm)])
        for number, cm in [(2, 0.02), (1, 0.01)]
    ]
    (series,) = thyroview.load(save_all(stills, tmp_path))
    assert [frame.distance_mm((0, 0), (10, 0)) for frame in series] == pytest.approx([1, 2])


def test_pixels_need_not_be_square_nor_deltas_positive(screen):
    frame = screen(region(0, 0, 199, 99, -0.01, 0.02))
    assert frame.distance_mm((0, 0), (30, 20)) == pytest.approx(5)
    assert frame.pixel_aspect == pytest.approx(2)


def test_an_aspect_ratio_alone_shapes_the_picture_and_gives_no_millimetres(screen):
    frame = screen(PixelAspectRatio=[4, 3])
    assert frame.pixel_aspect == pytest.approx(4 / 3) and frame.distance_mm((0, 0), (9, 9)) is None


def test_pixel_spacing_lists_rows_before_columns(tmp_path):
    frame = thyroview.load(save(ct(0, PixelSpacing=[0.5, 2]), tmp_path / "ct"))[0][0]
    assert (frame.distance_mm((0, 0), (1, 0)), frame.distance_mm((0, 0), (0, 1))) == (2, 0.5)
    assert frame.plane.to_patient((1, 1)).tolist() == [2, 0.5, 0]


def test_a_decimal_comma_is_read(tmp_path):
    path = save(ct(0, PixelSpacing=[0.75, 0.75]), tmp_path / "ct")
    path.write_bytes(path.read_bytes().replace(b"0.75", b"0,75"))
    assert thyroview.load(path)[0][0].spacing_at((0, 0)) == (0.75, 0.75)


@pytest.mark.parametrize(
    ("corner", "shape", "holds"),
    [
        ((399, 199), (100, 200), False),
        ((150, 130), (100, 200), False),
        ((500, 370), (900, 1200), False),
        ((199, 160), (100, 200), True),
        ((200, 160), (100, 200), True),
        ((300, 99), (100, 200), True),
    ],
    ids=["halved", "shrunk", "enlarged", "cropped below", "cropped, edge off by one", "cropped at the right"],
)
def test_a_resized_image_loses_its_scale_and_a_cropped_one_keeps_it(screen, corner, shape, holds):
    frame = screen(region(0, 0, *corner), shape=shape, PixelSpacing=[0.1, 0.1])
    assert frame.distance_mm((10, 10), (20, 10)) == (pytest.approx(1) if holds else None)
    assert holds or "resized" in str(frame.calibration)


@pytest.mark.parametrize(("factor", "holds"), [(1, True), (1.15, False), (1.5, False)])
def test_a_screen_enlarged_within_its_old_regions_loses_its_scale(tmp_path, factor, holds):
    screen = np.zeros((480, 640), np.uint8)
    screen[60:400, 100:540] = simulate_frame(3, shape=(340, 440)).pixels
    dataset = image(
        cv2.resize(screen, None, fx=factor, fy=factor),
        SequenceOfUltrasoundRegions=[region(100, 60, 539, 399)],
    )
    (series,) = thyroview.load(save(dataset, tmp_path / "us.dcm"))
    assert bool(series.calibration(0)) == holds
    assert series[0].distance_mm((200, 200), (210, 200)) == (pytest.approx(1) if holds else None)


def test_a_region_over_a_part_of_the_echoes_keeps_its_scale(tmp_path):
    dataset = image(simulate_frame(3).pixels, SequenceOfUltrasoundRegions=[region(80, 80, 300, 250)])
    assert thyroview.load(save(dataset, tmp_path / "us.dcm"))[0][0].calibration


def test_scales_that_cannot_be_true_are_not_believed(screen):
    assert not screen(region(0, 0, 199, 99, cm=1)).calibration
    assert not screen(PixelSpacing=[1, 1]).calibration
    assert not screen(PixelSpacing=[0, 0]).calibration
    assert screen(PixelSpacing=[0.1, 0.1]).calibration.source is CalibrationSource.PIXEL_SPACING


def test_the_dpi_of_a_picture_is_no_scale(tmp_path):
    Image.fromarray(noise(20, 20)).save(tmp_path / "a.png", dpi=(254, 254))
    assert thyroview.load(tmp_path / "a.png")[0][0].distance_mm((0, 0), (10, 0)) is None


points = st.tuples(st.floats(0, 500), st.floats(0, 500))


@settings(derandomize=True, deadline=None)
@given(points, points, points, st.floats(0.5, 100), st.floats(0.5, 2))
def test_a_manual_scale_gives_back_its_length_and_is_a_metric(a, b, c, length, aspect):
    plain = Frame.from_array(noise(4, 4))
    if np.hypot(a[0] - b[0], (a[1] - b[1]) * aspect) < 1:
        with pytest.raises(ThyroViewError):
            Calibration.manual(a, b, length, aspect)
        return
    frame = plain.with_calibration(Calibration.manual(a, b, length, aspect))
    assert frame.distance_mm(a, b) == frame.distance_mm(b, a) == pytest.approx(length)
    assert frame.distance_mm(a, c) + frame.distance_mm(c, b) >= length * (1 - 1e-9)
    assert frame.key == plain.key and "manual" in str(frame.calibration) and not plain.calibration
