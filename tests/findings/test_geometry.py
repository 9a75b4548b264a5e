import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from thyroview import geometry
from thyroview.geometry import Box

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
spacings = st.tuples(st.floats(0.05, 2), st.floats(0.05, 2))


@st.composite
def blobs(draw):
    """Outlines that do not cross themselves, from nearly round to spiky."""
    radii = np.array(draw(st.lists(st.floats(8, 40), min_size=5, max_size=40)))
    angles = np.linspace(0, 2 * math.pi, len(radii), endpoint=False) + draw(st.floats(0, 6))
    return np.column_stack([50 + radii * np.cos(angles), 50 + radii * np.sin(angles)])


def turned(points, angle):
    return points @ np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


@seeded
@given(blobs(), spacings)
def test_area_is_the_shoelace_area_in_either_direction(blob, spacing):
    expected = abs(geometry.signed_area(blob)) * spacing[0] * spacing[1]
    assert geometry.area(blob, spacing) == pytest.approx(expected)
    assert geometry.area(blob[::-1], spacing) == pytest.approx(expected)


def test_area_counts_both_loops_of_a_figure_eight_and_an_overshoot_once():
    circle = geometry.ellipse_points(Box(0, 0, 20, 20))
    assert geometry.area([(0, 0), (5, 5), (10, 10), (10, 0), (5, 5), (0, 10)]) == pytest.approx(50)
    assert geometry.area(np.vstack([circle, circle[:30]])) == pytest.approx(geometry.area(circle))


@seeded
@given(blobs())
def test_a_mask_holds_the_pixels_whose_centres_are_inside(blob):
    mask = geometry.contour_to_mask(blob, (100, 100))
    assert abs(mask.sum() - geometry.area(blob)) < geometry.perimeter(blob) / 4
    blob = blob + np.array([1e-4, 1e-4])  # no centre exactly on an edge
    mask = geometry.contour_to_mask(blob, (100, 100))
    assert all(mask[y, x] == geometry.contains(blob, (x, y)) for y in (20, 45, 70) for x in (15, 40, 66, 80))


def test_a_mask_is_clipped_to_the_image():
    assert geometry.contour_to_mask(geometry.box_points(Box(-5, -5, 2.5, 99)), (4, 6)).sum() == 12


@seeded
@given(arrays(bool, (9, 11)))
def test_outlines_of_a_mask_give_its_pixels_back_with_holes_filled(mask):
    filled = np.zeros_like(mask)
    for contour in geometry.mask_to_contours(mask):
        filled |= geometry.contour_to_mask(contour, mask.shape)
    assert (filled >= mask).all()
    rim = np.ones_like(mask)
    rim[1:-1, 1:-1] = False
    assert (filled[rim] == mask[rim]).all()


@seeded
@given(blobs())
def test_a_smooth_mask_survives_the_round_trip_exactly(blob):
    mask = geometry.contour_to_mask(geometry.ellipse_points(geometry.bounding_box(blob)), (100, 100))
    (contour,) = geometry.mask_to_contours(mask)
    assert (geometry.contour_to_mask(contour, mask.shape) == mask).all()


@seeded
@given(st.floats(10, 80), st.floats(0.2, 0.9), st.floats(0, math.pi), spacings, st.sampled_from([96, 700]))
def test_axes_of_an_ellipse_hold_at_any_angle_and_pixel_shape(long, ratio, angle, spacing, count):
    pixels = turned(geometry.ellipse_points(Box(0, 0, long, long * ratio), count), angle) / spacing
    first, second = geometry.axes(pixels, spacing)
    assert (first.length, second.length) == pytest.approx((long, long * ratio), rel=3e-3)


@seeded
@given(blobs(), spacings)
def test_the_long_axis_is_the_longest_and_the_short_one_crosses_it_squarely(blob, spacing):
    long, short = geometry.axes(blob, spacing)
    true = blob * spacing
    assert long.length == pytest.approx(max(math.dist(a, b) for a in true for b in true))
    directions = [np.subtract(chord.end, chord.start) * spacing / chord.length for chord in (long, short)]
    assert directions[0] @ directions[1] == pytest.approx(0, abs=1e-6)
    assert geometry.area(blob, spacing) <= long.length * short.length + 1e-6


@seeded
@given(blobs(), st.integers(0, 127), st.booleans())
def test_interpolating_a_shape_with_itself_ignores_start_and_direction(blob, start, reverse):
    even = geometry.resample(geometry.smooth(geometry.resample(blob, 256), 6), 128)
    other = np.roll(even[::-1] if reverse else even, start, axis=0)
    middle = geometry.interpolate_contours(even, other + np.array([10, 0]), 0.5)
    assert geometry.area(middle) == pytest.approx(geometry.area(even), rel=0.02)
    assert middle.mean(axis=0) == pytest.approx(even.mean(axis=0) + np.array([5, 0]), abs=0.3)


def test_smoothing_removes_jitter_without_shrinking():
    circle = geometry.ellipse_points(Box(-10, -10, 10, 10), 40)
    jitter = np.where(np.arange(40) % 2, 1.05, 0.95)[:, None]
    assert np.hypot(*geometry.smooth(circle * jitter).T) == pytest.approx(10, abs=0.02)


@seeded
@given(blobs(), st.booleans())
def test_a_spline_passes_through_its_knots(knots, closed):
    assert geometry.spline(knots, closed, steps=5)[::5] == pytest.approx(knots)


def test_boxes():
    box = Box(0, 0, 4, 2)
    assert geometry.box_iou(box, Box(2, 0, 6, 2)) == pytest.approx(1 / 3)
    assert geometry.box_iou(box, Box(5, 5, 6, 6)) == 0
    assert np.zeros((9, 9))[Box(-3, 1, 2, 2).slices].shape == (2, 3)
    assert geometry.bounding_box(geometry.ellipse_points(box)) == pytest.approx(box)
