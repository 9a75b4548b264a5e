import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Picture

import thyroview
from tests.findings.builders import ct, finding, oval, set_fields, speckle, study
from tests.imaging import build
from thyroview.analysis.panels import Curve, OutlinePanel, PicturePanel, PlotPanel, TablePanel, Tone
from thyroview.analysis.result import Value
from thyroview.errors import LoadError, ThyroViewError
from thyroview.findings import codec, sections
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Side
from thyroview.findings.marks import Form, Ruler, Text
from thyroview.findings.measure import measure, ruler_label
from thyroview.findings.store import StoreError
from thyroview.geometry import Box, box_points
from thyroview.imaging.calibration import Calibration, CalibrationSource, Region
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind


def test_measurements_follow_non_square_pixels():
    size = measure(Frame.from_array(speckle(0), spacing_mm=(0.1, 0.3)), oval(120, 60))
    assert size.lines == ("18.0 × 12.0 mm", "Area 169.5 mm²", "Height/width 1.50")


def test_no_millimetres_across_regions_or_without_a_scale():
    regions = (Region(0, 0, 199, 299, spacing_mm=(0.1, 0.1)), Region(200, 0, 399, 299, spacing_mm=(0.2, 0.2)))
    plain = Frame.from_array(speckle(0))
    split = replace(plain, calibration=Calibration(CalibrationSource.REGIONS, regions=regions))
    labels = [measure(split, oval(60, 40, x)).label for x in (100, 200, 300)]
    assert labels == ["6.0 × 4.0 mm", "60 × 40 px", "12.0 × 8.0 mm"]
    assert ruler_label(plain, (0, 0), (30, 40)) == ruler_label(split, (180, 0), (210, 40)) == "50 px"
    tall = replace(plain, pixel_aspect=2.0)
    assert ruler_label(tall, (0, 0), (30, 20)) == "50 px"
    assert measure(tall, [(0, 0), (30, 20), (15, 11)]).long.length == pytest.approx(50)


def test_a_box_measures_its_sides_and_not_its_diagonal(casebook):
    series = study()
    box = casebook.add_outline(series, series[0], box_points(Box(10, 10, 130, 100)), Form.BOX)
    assert box.size.label == "12.0 × 9.0 mm"


def test_an_outline_without_area_is_refused_and_leaves_nothing(casebook):
    series = study()
    for points in ([(0, 0), (5, 5), (9, 9)], [(0, 0), (5, math.nan), (9, 1)], []):
        with pytest.raises(ThyroViewError, match="enclose"):
            casebook.add_outline(series, series[0], points)
    assert casebook.on_frame(series[0].key).image is None
    assert casebook.undo_title is None


def test_work_follows_the_image_and_not_its_path(tmp_path):
    for folder, seed in (("a", 1), ("b", 2)):
        (tmp_path / folder).mkdir()
        Picture.fromarray(speckle(seed)).save(tmp_path / folder / "image.png")
    with Casebook() as casebook:
        (series,) = thyroview.load(tmp_path / "a/image.png")
        casebook.add_outline(series, series[0], oval(80, 40))
        casebook.put_note(series, series[0], Text(series[0].key, (5, 5), "<b>é甲</b>"))
    moved = (tmp_path / "a/image.png").rename(tmp_path / "moved.png")
    with Casebook() as casebook:
        (series,), (namesake,) = thyroview.load(moved), thyroview.load(tmp_path / "b/image.png")
        stored = casebook.on_frame(series[0].key)
        assert np.array_equal(stored.outlines[0].points, oval(80, 40))
        assert stored.texts[0].text == "<b>é甲</b>"
        assert (casebook.marked_frames(series), casebook.marked_frames(namesake)) == ([0], [])
        with pytest.raises(LoadError):
            stored.image.load()
        casebook.seen(series)
        assert casebook.on_frame(series[0].key).image.load().key == series[0].key
        assert casebook.undo_title is None


def test_a_cut_copy_of_a_cine_keeps_the_work_on_its_whole_frames(casebook, tmp_path):
    frames = [speckle(seed) for seed in range(3)]
    path = build.save(build.image(frames[0], frames), tmp_path / "cine")
    (whole,) = thyroview.load(path)
    for index in (0, 2):
        casebook.add_outline(whole, whole[index], oval(60, 40))
    path.write_bytes(path.read_bytes()[:-100])
    assert casebook.marked_frames(thyroview.load(path)[0]) == [0]


def test_a_manual_calibration_holds_for_one_image_and_is_undone(casebook):
    series = study(spacing=None)
    outline = casebook.add_outline(series, series[0], oval(100, 50))
    casebook.calibrate(series, series[0], Calibration.manual((0, 0), (0, 50), 10))
    size = casebook.mark(outline.id).size
    assert (size.label, size.manual) == ("20.0 × 10.0 mm", True)
    assert casebook.calibrated(series[1]).distance_mm((0, 0), (9, 9)) is None
    casebook.undo()
    assert casebook.mark(outline.id).size.label == "100 × 50 px"
    assert casebook.calibrated(series[0]) is series[0]


def test_an_answer_comes_back_whole_on_reopening():
    series = study()
    panels = (
        PicturePanel("Crop", speckle(1, (8, 8))),
        PlotPanel("Plot", curves=(Curve("c", [0.0, 1.0], np.array([2.0, 3.0]), Tone.POSITIVE),)),
        TablePanel("Table", ("a", "b"), (("1", "2"),)),
        OutlinePanel("Votes", oval(9, 9), np.ones(96, np.float32)),
    )
    heatmap = np.random.default_rng(0).random((300, 400), np.float32)
    rich = finding(
        heatmap=heatmap, panels=panels, spread=(0.1, 0.9), values=(Value("n", 2.0), Value("s", "x"))
    )
    with Casebook() as casebook:
        outline = casebook.add_outline(series, series[0], oval(80, 40))
        casebook.accept(series, casebook.attach(outline, rich).id)
        casebook.attach(outline, finding(plugin="second"))
    with Casebook() as casebook:
        first, second = casebook.answers(outline.nodule_id)
    assert (first.accepted, second.accepted, second.plugin) == (True, False, "second")
    assert np.abs(first.finding.packed_heatmap.values - heatmap).max() <= 1 / 509
    assert codec.to_json(replace(first.finding, packed_heatmap=None)) == codec.to_json(
        replace(rich, heatmap=None)
    )


def test_an_answer_that_cannot_be_stored_harms_nothing(casebook):
    series = study()
    outline = casebook.add_outline(series, series[0], oval(80, 40))
    for odd in (object(), Value("no", "panel")):
        with pytest.raises(StoreError, match="cannot be saved"):
            casebook.attach(outline, finding(panels=(odd,)))
    assert len(casebook.on_frame(series[0].key).outlines) == 1


def test_an_accepted_answer_goes_stale_and_is_never_replaced_by_a_run(casebook):
    series = study()
    outline = casebook.add_outline(series, series[0], oval(80, 40))
    casebook.attach(outline, finding(0.1))
    casebook.accept(series, casebook.attach(outline, finding(0.2)).id)
    edited = casebook.reshape(series, series[0], outline.id, oval(90, 40))
    casebook.attach(edited, finding(0.3))

    def states():
        return [
            (a.finding.score, a.accepted, a.stale, a.reportable) for a in casebook.answers(outline.nodule_id)
        ]

    assert states() == [(0.2, True, True, False), (0.3, False, False, False)]
    casebook.undo()
    assert states() == [(0.2, True, False, True)]
    casebook.redo()
    casebook.accept(series, casebook.answers(outline.nodule_id)[1].id)
    assert states() == [(0.3, True, False, True)]


def test_a_late_answer_arrives_stale_or_not_at_all(casebook):
    series = study()
    sent = casebook.add_outline(series, series[0], oval(80, 40))
    casebook.reshape(series, series[0], sent.id, oval(90, 40))
    late = casebook.attach(sent, finding())
    with pytest.raises(ThyroViewError, match="changed"):
        casebook.accept(series, late.id)
    casebook.undo()
    casebook.undo()
    assert casebook.attach(sent, finding()) is None


def test_a_proposal_becomes_a_nodule_in_one_step_and_is_not_proposed_again(casebook):
    series = study()
    found = [finding(contour=oval(80, 40)), finding(contour=oval(30, 30, 60, 60))]
    first, _ = casebook.propose(series, "first", found, series[1])
    assert casebook.nodules(casebook.exam(series, series[1]).id) == []
    nodule_id = casebook.accept(series, first.id)
    assert casebook.sections(series, nodule_id)[1].form is Form.MODEL
    casebook.undo()
    assert (casebook.nodule(nodule_id), len(casebook.proposals(series))) == (None, 2)
    casebook.redo()
    assert len(casebook.propose(series, "first", found, series[1])) == len(casebook.proposals(series)) == 1
    casebook.propose(series, "first", [finding(contour=oval(20, 20, 350, 250))], series[1], keep_others=True)
    casebook.add_outline(series, series[1], oval(32, 30, 60, 60))
    assert [each.finding.contour[0, 0] for each in casebook.proposals(series)] == [360]


def test_a_contour_found_in_a_box_replaces_the_box_but_never_a_drawn_outline(casebook):
    series = study()
    box = casebook.add_outline(series, series[0], box_points(Box(150, 120, 250, 180)), Form.BOX)
    drawn = casebook.add_outline(series, series[1], oval(100, 60))
    for outline in (box, drawn):
        casebook.accept(series, casebook.attach(outline, finding(contour=oval(80, 40))).id)
    assert [casebook.mark(each.id).size.label for each in (box, drawn)] == ["8.0 × 4.0 mm", "10.0 × 6.0 mm"]
    assert casebook.answers(box.nodule_id)[0].reportable


def test_deleting_the_last_outline_keeps_a_nodule_only_if_it_holds_entries(casebook):
    series = study()
    blank, placed = (casebook.add_outline(series, series[0], oval(40, 40, x)) for x in (100, 300))
    set_fields(casebook, casebook.nodule(placed.nodule_id), side=Side.LEFT)
    for outline in (blank, placed):
        casebook.remove(series, outline)
    assert [nodule.number for nodule in casebook.nodules(casebook.exam(series, series[0]).id)] == [2]


def test_listeners_hear_each_saved_step_once(casebook):
    series, heard = study(), []
    casebook.add_listener(lambda: heard.append(len(casebook.on_frame(series[0].key).rulers)))
    with casebook.edit("Two rulers"):
        for y in (1, 2):
            casebook.put_note(series, series[0], Ruler(series[0].key, (0, y), (9, y)))
    casebook.undo()
    assert (heard, casebook.redo_title) == ([2, 0], "Two rulers")


def circle(diameter, y=48):
    return oval(diameter, diameter, 48, y)


def test_ct_sections_join_and_interpolate_by_true_position(casebook):
    series = ct([0, 1, 2, 3, 7, 8, 9], values=[0, 10, 20, 30, 40, 50, 0])
    low = casebook.add_outline(series, series[1], circle(20))
    high = casebook.add_outline(series, series[5], circle(48))
    assert high.nodule_id == low.nodule_id
    found = casebook.sections(series, low.nodule_id)
    diameters = np.array([10, 12, 14, 22, 24])
    assert [each.size.long.length for each in found.values()] == pytest.approx(diameters, rel=2e-3)
    solid = sections.solid(found.values())
    shares = math.pi / 4 * diameters**2 * [1, 1, 2.5, 2.5, 1]
    assert (solid.length_mm, solid.volume_ml) == pytest.approx((8, shares.sum() / 1000), rel=5e-3)
    mean = np.average([10, 20, 30, 40, 50], weights=shares)
    deviation = np.sqrt(np.average((np.array([10, 20, 30, 40, 50]) - mean) ** 2, weights=shares))
    assert solid.density.describe() == f"{mean:.0f} ± {deviation:.0f} HU (10 to 50)"
    casebook.remove(series, high)
    assert list(casebook.sections(series, low.nodule_id)) == [1]
    assert sections.solid(casebook.outlines(low.nodule_id)).volume_ml is None


def test_ct_interpolation_stays_on_the_anatomy_when_slices_shift(casebook):
    series = ct([0, 1, 5], shear=1.0)
    first = casebook.add_outline(series, series[0], circle(30, y=48))
    casebook.add_outline(series, series[2], circle(30, y=38))
    assert casebook.sections(series, first.nodule_id)[1].points.mean(axis=0) == pytest.approx(
        (48, 46), abs=0.05
    )


def test_ct_outlines_far_apart_or_on_one_slice_are_two_nodules(casebook):
    series = ct([0, 5, 60])
    outlines = [casebook.add_outline(series, series[index], circle(20)) for index in (0, 0, 2)]
    assert len({outline.nodule_id for outline in outlines}) == 3


def test_slices_that_are_no_volume_give_no_length_or_volume(casebook):
    series = replace(ct([0, 5]), kind=SeriesKind.STILLS)
    first = casebook.add_outline(series, series[0], circle(20))
    casebook.add_outline(series, series[1], circle(20), nodule_id=first.nodule_id)
    solid = sections.solid(casebook.outlines(first.nodule_id))
    assert (solid.length_mm, solid.volume_ml) == (None, None)


def test_a_ct_nodule_is_not_edited_with_its_other_slices_closed(casebook):
    series = ct(range(5))
    first = casebook.add_outline(series, series[0], circle(20))
    casebook.add_outline(series, series[4], circle(20))
    part = Series.from_frames(series[:2], patient=series.patient, study=series.study)
    with pytest.raises(ThyroViewError, match="whole series"):
        casebook.reshape(part, part[0], first.id, circle(30))
    with pytest.raises(ThyroViewError, match="whole series"):
        casebook.add_outline(part, part[1], circle(30))


def test_a_ct_answer_goes_stale_when_any_of_its_sections_changes(casebook):
    series = ct(range(5))
    found = finding(contour=circle(30), frame_index=2, sections={1: circle(20), 2: circle(30), 3: circle(20)})
    casebook.propose(series, "first", [found])
    longer = ct(range(-2, 5))
    (proposal,) = casebook.proposals(longer)
    assert (proposal.finding.frame_index, list(proposal.finding.sections)) == (4, [3, 4, 5])
    nodule_id = casebook.accept(longer, proposal.id)
    assert casebook.answers(nodule_id)[0].reportable
    casebook.reshape(longer, longer[3], casebook.sections(longer, nodule_id)[3].id, circle(22))
    assert casebook.answers(nodule_id)[0].stale
