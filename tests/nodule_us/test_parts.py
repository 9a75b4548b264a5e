import numpy as np
import pytest

from thyroview.geometry import Box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.simulation.ultrasound import simulate_frame
from thyroview_plugins.nodule_us.cine import Section, Tracks
from thyroview_plugins.nodule_us.views import Tissue, finder_view, reader_view
from thyroview_plugins.screening.doppler import shows_doppler


@pytest.mark.parametrize("spacing", [(0.1, 0.1), (0.1, 0.2)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_view_puts_a_spot_where_it_says_and_keeps_it_round(spacing, mirrored):
    rows, columns = np.mgrid[:700, :900]
    spot = np.hypot((columns - 610.5) * spacing[0], (rows - 320) * spacing[1]) < 4
    tissue = Tissue.of(
        Frame.from_array(spot.astype(np.uint8) * 255, spacing_mm=spacing), Box(100, 50, 850, 650)
    )
    for view in (finder_view(tissue, (256, 192)), reader_view(tissue, Box(540, 260, 660, 370), 140)):
        view = view.mirrored() if mirrored else view
        seen = view.look(tissue).astype(float)
        y, x = np.mgrid[: seen.shape[0], : seen.shape[1]]
        centre = np.array([[np.average(x, weights=seen), np.average(y, weights=seen)]])
        assert view.to_frame(centre)[0] == pytest.approx((610.5, 320), abs=0.5)
        assert np.ptp(x[seen > 127]) == pytest.approx(np.ptp(y[seen > 127]), abs=1)


def section(frame_index, x):
    return Section(frame_index, ellipse_points(Box(x, 50, x + 40, 90)), 0.0, 1.0, np.zeros(1, np.float32))


def test_tracks_follow_drift_bridge_a_short_gap_and_keep_neighbours_apart():
    tracks = Tracks()
    for index in (0, 1, 2, 6, 7, 30):
        tracks.add([section(index, 200 - min(index, 7)), section(index, 100 + 2 * min(index, 7))])
    assert [[s.frame_index for s in track] for track in tracks.tracks] == [[0, 1, 2, 6, 7]] * 2 + [[30]] * 2
    assert all(s.outline[:, 0].min() > 190 for s in tracks.tracks[0])


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.5, 1, 0.4), (0.7, 1, 1.4)])
def test_flow_counts_as_doppler_but_a_tint_or_a_caliper_does_not(tint):
    rgb = np.clip(simulate_frame(3).pixels[..., None] * np.array(tint), 0, 255).astype(np.uint8)
    rgb[200:202, 280:320] = rgb[180:220, 299:301] = (255, 255, 0)
    around = Box(260, 160, 340, 240)
    assert not shows_doppler(Frame.from_array(rgb.copy()))
    assert not shows_doppler(Frame.from_array(rgb.copy()), around)
    rgb[170:200, 270:310] = (220, 30, 20)
    assert shows_doppler(Frame.from_array(rgb))
    assert shows_doppler(Frame.from_array(rgb), around)
    assert not shows_doppler(Frame.from_array(rgb), Box(60, 160, 140, 240))
