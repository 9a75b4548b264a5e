from dataclasses import replace

import numpy as np
import pytest

from tests.findings.builders import finding, oval, study
from thyroview.analysis.packed_heatmap import PackedHeatmap
from thyroview.analysis.result import Band
from thyroview.findings.casebook import Casebook
from thyroview.imaging.calibration import Calibration, CalibrationSource, Region
from thyroview.render import colours
from thyroview.render.builders import finding_colour, finding_items, mm_per_column, stored_items
from thyroview.render.painter import render
from thyroview.render.scene import Corners, Heatmap, LegendEntry, Picture, Scene, Shape
from thyroview.render.view import View

pytestmark = pytest.mark.usefixtures("qapp")
BLACK = Picture(np.zeros((300, 400), np.uint8))


def centre_of(weights):
    rows, columns = np.indices(weights.shape)
    return np.average(columns, weights=weights), np.average(rows, weights=weights)


def test_zooming_keeps_the_point_under_the_pointer():
    view = View.fit((300, 400), 1000, 700, aspect=1.5)
    under = view.to_frame((620, 130))
    assert np.allclose(view.zoomed(3, (620, 130)).to_device(under), (620, 130))
    assert view.to_device((-0.5, 299.5))[1] == pytest.approx(700)


def test_an_outline_is_centred_on_the_pixel_it_surrounds_at_any_aspect():
    pixels, view = BLACK.pixels.copy(), View(1200, 1800, zoom=3, aspect=2)
    pixels[150, 200] = 255
    dot = render(Scene(Picture(pixels)), view)[..., 1]
    ring = render(Scene(BLACK, (Shape(oval(40, 40)),)), view)[..., 1]
    assert centre_of(ring) == pytest.approx(centre_of(dot), abs=0.3)


def test_the_scale_bar_has_the_length_it_states():
    picture = render(Scene(BLACK, mm_per_column=0.1), View(800, 600, zoom=2))
    bar = np.flatnonzero(picture[579:584].max(axis=(0, 2)) > 100)
    assert np.ptp(bar) == pytest.approx(100, abs=2)  # 5 mm is the longest step within a fifth of the width


def test_in_a_narrow_view_the_patients_line_is_not_painted_over():
    patient, view = ("ID 12345678 · F · 51 y",), View(220, 200)
    alone = render(Scene(corners=Corners(patient)), view)
    beside = render(Scene(corners=Corners(patient, ("Neck with contrast, venous phase",))), view)
    end = np.flatnonzero(alone.max(axis=(0, 2)) > 100).max() + 1
    assert np.array_equal(beside[:, :end], alone[:, :end]) and beside[:, end:].max() > 100


def test_two_scales_give_no_scale_bar():
    regions = Region(0, 0, 199, 299, spacing_mm=(0.1, 0.1)), Region(200, 0, 399, 299, spacing_mm=(0.2, 0.2))
    frame = study()[0]
    assert mm_per_column(frame) == 0.1
    assert (
        mm_per_column(replace(frame, calibration=Calibration(CalibrationSource.REGIONS, None, regions)))
        is None
    )


def test_heat_fades_in_without_an_edge_and_obeys_opacity():
    scene = Scene(BLACK, (Heatmap(PackedHeatmap.of(np.tile(np.linspace(0, 1, 400), (300, 1)))),), opacity=1)
    line = render(scene, View(400, 300))[20].astype(int)
    assert not line[0].any()
    assert line[-1].max() > 240
    assert np.abs(np.diff(line, axis=0)).max() <= 4
    assert not render(replace(scene, opacity=0), View(400, 300)).any()


def test_blue_and_red_are_for_malignancy_alone_and_come_with_words():
    high = finding(contour=oval(80, 50))
    shapes = replace(high, label="irregular", stamp=replace(high.stamp, speaks_of_malignancy=False))
    pair = [colours.LOW_SUSPICION, colours.HIGH_SUSPICION]
    assert [finding_colour(replace(high, band=band)) for band in (Band.LOW, Band.HIGH)] == pair
    assert not {finding_colour(replace(shapes, band=band)) for band in Band} & set(pair)
    legend = [
        item.text for item in finding_items(study()[0], [high, shapes]) if isinstance(item, LegendEntry)
    ]
    assert legend == ["High suspicion (Model first)", "irregular (Model first)"]


def test_the_worse_answer_colours_an_outline_until_it_is_edited():
    series = study()
    frame = series[0]
    with Casebook() as casebook:
        outline = casebook.add_outline(series, frame, oval(80, 50))
        casebook.attach(outline, finding(contour=outline.points))
        casebook.attach(outline, replace(finding(0.1, "second", contour=outline.points), band=Band.LOW))
        assert stored_items(frame, casebook.on_frame(frame.key))[0].colour == colours.HIGH_SUSPICION
        casebook.reshape(series, frame, outline.id, oval(90, 50))
        (shape,) = stored_items(frame, casebook.on_frame(frame.key))
    assert (shape.colour, shape.label[1:]) == (colours.DRAWN, ("9.0 × 5.0 mm", "Changed since it was scored"))
