import numpy as np
import pytest

import thyroview
from tests.papers.builders import linear_patch_network, speckle, with_card
from thyroview.analysis.errors import RequestError
from thyroview.analysis.result import Band
from thyroview.geometry import Box, box_points, ellipse_points, resample
from thyroview.imaging.frame import Frame
from thyroview_plugins.margin_vote.patches import at_patch_scale, normalise, outline_pixels

WEIGHTS = np.random.default_rng(0).normal(0, 1, (50, 50))
WEIGHTS += 0.003 - WEIGHTS.mean()  # so that alpha sways some votes, and not all
PIXELS = speckle(1, (120, 160))


def margin_model(folder, weights=WEIGHTS, **settings):
    linear_patch_network(folder / "patch.onnx", weights)
    return with_card(folder, "margin-vote", **settings)


def vote_by_hand(image, x, y, alpha):
    def mirrored(index, size):
        return abs(index) if index < size else 2 * (size - 1) - index

    rows = [mirrored(row, image.shape[0]) for row in range(y - 25, y + 25)]
    columns = [mirrored(column, image.shape[1]) for column in range(x - 25, x + 25)]
    patch = image[np.ix_(rows, columns)].astype(float)
    stretched = (patch - patch.min()) / (patch.max() - patch.min())
    return ((stretched - alpha * stretched.mean()) * WEIGHTS).sum() > 0


def test_normalisation_by_hand():
    patches = np.array([[[10, 20], [30, 50]], [[7, 7], [7, 7]]], np.uint8)
    stretched = np.array([0, 0.25, 0.5, 1])
    assert normalise(patches, 0)[0].ravel() == pytest.approx(stretched)
    assert normalise(patches)[0].ravel() == pytest.approx(stretched - 0.4375)
    assert normalise(patches, -1.5)[0].ravel() == pytest.approx(stretched + 1.5 * 0.4375)
    assert not normalise(patches)[1].any()


@pytest.mark.parametrize("count", [4, 40, 4000])
def test_every_pixel_of_an_outline_counts_once_however_it_was_sampled(count):
    pixels = outline_pixels(resample(box_points(Box(5, 5, 15, 15)), count), (50, 50))
    ring = {(x, y) for x in range(5, 16) for y in range(5, 16) if {x, y} & {5, 15}}
    assert len(pixels) == 40
    assert set(map(tuple, pixels.tolist())) == ring


def test_the_pixels_of_a_curve_form_a_closed_chain():
    pixels = outline_pixels(ellipse_points(Box(10.3, 20.5, 180.1, 90.5)), (200, 200))
    assert (np.abs(pixels - np.roll(pixels, 1, axis=0)).max(axis=1) == 1).all()


def test_an_endless_scribble_is_refused():
    with pytest.raises(RequestError, match="longer than"):
        outline_pixels(np.tile([(0.0, 0.0), (150.0, 100.0)], (400, 1)), PIXELS.shape)


@pytest.mark.parametrize("box", [Box(40, 30, 120, 90), Box(0, 0, 159, 119)], ids=["inside", "along the edge"])
@pytest.mark.parametrize("options", [{}, {"alpha": -0.6}])
def test_the_answer_is_the_majority_of_the_single_patches(tmp_path, box, options):
    model = margin_model(tmp_path, alpha=0.9)
    (finding,) = thyroview.analyze(
        Frame.from_array(PIXELS), contour=box_points(box), model=model, options=options
    ).findings
    along, tally, plot = finding.panels
    votes = [vote_by_hand(PIXELS, x, y, options.get("alpha", 0.9)) for x, y in along.points.astype(int)]
    assert len(votes) == 2 * (box.width + box.height)
    assert 0 < sum(votes) < len(votes)
    assert along.values.tolist() == votes
    assert finding.score == pytest.approx(np.mean(votes))
    assert finding.label == ("malignant" if 2 * sum(votes) >= len(votes) else "benign")
    assert [row[:2] for row in tally.rows] == [
        ("malignant", str(sum(votes))),
        ("benign", str(votes.count(False))),
    ]
    assert (plot.curves[0].x[0], plot.curves[0].x[-1], len(plot.curves[0].y)) == (-1.5, 1.5, 11)


def test_the_alpha_plot_follows_the_vote(tmp_path):
    # The sum of a patch changes sign where its whole mean is taken off.
    model = margin_model(tmp_path, np.ones((50, 50)), alpha=0.0)
    (finding,) = thyroview.analyze(Frame.from_array(PIXELS), box=(40, 30, 120, 90), model=model).findings
    assert list(finding.panels[2].curves[0].y) == [1] * 9 + [0] * 2


def test_a_wider_span_votes_on_the_reduced_image(tmp_path):
    doubled = Frame.from_array(PIXELS.repeat(2, axis=0).repeat(2, axis=1))
    (finding,) = thyroview.analyze(
        doubled, box=(60, 50, 250, 200), model=margin_model(tmp_path, span=100)
    ).findings
    along = finding.panels[0]
    assert along.patch_size == 100
    assert along.values.tolist() == [vote_by_hand(PIXELS, x, y, 1) for x, y in along.points.astype(int) // 2]


def test_tall_pixels_are_made_square():
    frame = Frame.from_array(PIXELS, spacing_mm=(0.1, 0.2))
    image, points = at_patch_scale(frame, np.array([[10.0, 20.0]]), 50)
    assert image.shape == (240, 160)
    assert points.tolist() == [[10, 40.5]]


@pytest.mark.parametrize(
    "contour", [[(0, 0)], [(80, 60), (80.2, 60), (80, 60.2)], box_points(Box(157, 117, 162, 122))]
)
def test_a_tiny_outline_is_voted_on_but_claims_nothing(tmp_path, contour):
    result = thyroview.analyze(Frame.from_array(PIXELS), contour=contour, model=margin_model(tmp_path))
    assert result.findings[0].band is Band.INDETERMINATE
    assert "too short" in result.note


def test_only_the_part_on_the_image_votes(tmp_path):
    frame, model = Frame.from_array(PIXELS), margin_model(tmp_path)
    (finding,) = thyroview.analyze(frame, contour=box_points(Box(-30, 20, 50, 80)), model=model).findings
    assert len(finding.panels[0].values) == 50 + 50 + 61
    assert (
        "No part" in thyroview.analyze(frame, contour=box_points(Box(-9, -9, 300, 300)), model=model).declined
    )
    assert "needs an outline" in thyroview.analyze(frame, model=model).declined
