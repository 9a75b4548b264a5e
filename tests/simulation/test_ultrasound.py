import numpy as np
import pytest

from thyroview.geometry import bounding_box, contour_to_mask, perimeter
from thyroview.imaging.loading import load
from thyroview.simulation.ultrasound import NoduleSpec, ScanPlane, simulate_frame
from thyroview.simulation.ultrasound_demo import write_demo_study


def test_a_seed_gives_one_image():
    assert np.array_equal(simulate_frame(3).pixels, simulate_frame(3).pixels)
    assert not np.array_equal(simulate_frame(3).pixels, simulate_frame(3, speckle_seed=1).pixels)


@pytest.mark.parametrize("seed", range(20))
def test_nodules_lie_in_the_image_and_the_gland_and_clear_of_the_carotid(seed):
    scan = simulate_frame(seed, nodules=1 + seed % 2)
    rows, columns = shape = scan.pixels.shape
    for nodule in scan.nodules:
        box, inside = bounding_box(nodule), contour_to_mask(nodule, shape)
        assert 0 < box.x0 < box.x1 < columns and 0 < box.y0 < box.y1 < rows
        assert contour_to_mask(scan.gland, shape)[inside].mean() > 0.9
        assert not any(contour_to_mask(carotid, shape)[inside].any() for carotid in scan.carotids)


def test_a_nodule_has_the_size_brightness_and_margin_asked_for():
    smooth, irregular = (
        simulate_frame(5, nodules=[NoduleSpec(12, 8, rough, -12)], plane=ScanPlane.TRANSVERSE)
        for rough in (False, True)
    )
    (outline,) = smooth.nodules
    assert bounding_box(outline).width * smooth.spacing_mm == pytest.approx(12)
    assert perimeter(irregular.nodules[0]) > 1.05 * perimeter(outline)
    carotid, nodule, gland = (
        np.median(smooth.pixels[contour_to_mask(each, smooth.pixels.shape)])
        for each in (smooth.carotids[0], outline, smooth.gland)
    )
    assert carotid < nodule < gland


def test_the_demo_is_calibrated_marked_and_the_same_each_time(tmp_path):
    first, again = write_demo_study(tmp_path / "a"), write_demo_study(tmp_path / "b")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in again]
    opened = load(tmp_path / "a")
    assert {series.patient_name for series in opened} == {"SIMULATED^Demo"}
    assert len({series.study.date for series in opened}) == 2
    assert sorted(map(len, opened)) == [1, 1, 1, 1, 1, 24]
    assert all(series[0].distance_mm((100, 72), (100, 312)) == pytest.approx(17.5) for series in opened)
